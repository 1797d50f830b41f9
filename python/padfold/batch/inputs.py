"""Turns files and folders into jobs, and refuses outputs that would collide."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from padfold.batch.job import Job, Kind
from padfold.checkpoints.formats import SUFFIXES
from padfold.checkpoints.index import (
    CONFIG,
    STANDARD_NAMES,
    holds_tensors,
    indexes,
    is_index,
    read_index,
    shard_names,
    visible_names,
)
from padfold.errors import Error, FileError, OptionError
from padfold.outputs import same_file
from padfold.weights.model_folder import side_files

_MODELS = (".mlir", ".mlirbc")


def find_jobs(inputs: Sequence[str], out_dir: str, *, whole: bool, report: str | None) -> list[Job]:
    """A job for each model, checkpoint and side file, by name.

    Shards are inside the job of their index. With `whole`, that one job writes them all.
    """
    out_dir = os.path.abspath(out_dir)
    paths = list(dict.fromkeys(map(os.path.abspath, inputs)))
    # The files of different models have the same names, so each then needs a folder of its own.
    models = set(filter(_is_model_folder, paths))
    jobs = []
    for given in paths:
        if not os.path.isdir(given):
            jobs.append(_job(given, out_dir, os.path.basename(given), whole))
            continue
        top = os.path.dirname(given) if given in models and len(models) > 1 else given
        for path, is_side_file in _walk(given, {os.path.realpath(out_dir)}, out_dir):
            name = os.path.relpath(path, top)
            if not is_side_file:
                jobs.append(_job(path, out_dir, name, whole))
            elif not (report and same_file(path, report)):
                jobs.append(Job("file", path, out_dir, name))
    if not jobs:
        kinds = ", ".join((*_MODELS, *SUFFIXES))
        raise FileError(f"found no model or checkpoint ({kinds}) in {', '.join(inputs)}")
    shards = [shard for job in jobs for shard in job.shards]
    _refuse_collisions([*jobs, *shards], out_dir)
    taken = {shard.name for shard in shards}
    by_name = {job.name: job for job in jobs if job.name not in taken}
    return [by_name[name] for name in sorted(by_name)]


def _is_model_folder(folder: str) -> bool:
    """Whether it is laid out as `transformers` saves a model."""
    try:
        names = visible_names(folder)
    except FileError:
        return False
    is_standard = any(name in names for name in STANDARD_NAMES)
    return is_standard or (CONFIG in names and any(map(holds_tensors, names)))


def _walk(folder: str, barred: set[str], out_dir: str) -> Iterator[tuple[str, bool]]:
    """Each input, and whether it is a side file, which is only copied.

    It follows links, except into `barred`: the outputs, and the folders around this one.
    """
    try:
        names = visible_names(folder)
        has_sides = CONFIG in names and any(map(holds_tensors, names))
        sides = side_files(folder, (), out_dir).copied if has_sides else []
    except FileError:
        # Its job fails with the reason, and stops nothing else.
        yield folder, False
        return
    yield from ((os.path.join(folder, name), True) for name in sides if not _is_input(name))
    barred = barred | {os.path.realpath(folder)}
    found = indexes(folder, names)
    for name in names:
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            if os.path.realpath(path) not in barred:
                yield from _walk(path, barred, out_dir)
        elif name in found or _is_input(name):
            yield path, False


def _is_input(name: str) -> bool:
    return name.lower().endswith(_MODELS) or holds_tensors(name)


def _job(source: str, out_dir: str, name: str, whole: bool) -> Job:
    if not is_index(source):
        kind: Kind = "checkpoint" if holds_tensors(source) else "model"
        return Job(kind, source, out_dir, name)
    try:
        names = shard_names(read_index(source))
    except Error:
        # Its job meets the same error, and reports it.
        names = []
    here, there = os.path.dirname(source), os.path.dirname(name)
    shards = (Job("shard", os.path.join(here, n), out_dir, os.path.join(there, n)) for n in names)
    return Job("checkpoint" if whole else "index", source, out_dir, name, tuple(shards))


def _refuse_collisions(jobs: list[Job], out_dir: str) -> None:
    real = {job.source: os.path.realpath(job.source) for job in jobs}
    inputs = set(real.values())
    writers: dict[str, Job] = {}
    for job in jobs:
        output = job.output
        other = writers.setdefault(job.name, job)
        if real[other.source] != real[job.source]:
            raise OptionError(f"{other.source} and {job.source} would both be written to {output}")
        if os.path.realpath(output) in inputs:
            raise OptionError(f"the output {output} is also an input; choose another --out-dir")
    for job in jobs:
        folder = job.name
        while folder := os.path.dirname(folder):
            if folder in writers:
                raise OptionError(
                    f"{writers[folder].source} and the folder of {job.source} would both be "
                    f"written to {os.path.join(out_dir, folder)}"
                )
