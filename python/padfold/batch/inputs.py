"""Turns files and folders into jobs, and refuses outputs that would collide."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from padfold.batch.job import Job, Kind
from padfold.errors import Error, FileError, OptionError
from padfold.weights.checkpoint import indexes, is_index, read_index, shard_names
from padfold.weights.safetensors import SUFFIX


def find_jobs(inputs: Sequence[str], out_dir: str) -> list[Job]:
    """A job for each model and checkpoint, by name. Shards are inside the job of their index."""
    out_dir = os.path.abspath(out_dir)
    jobs = []
    for given in map(os.path.abspath, inputs):
        if os.path.isdir(given):
            paths = _walk(given, {os.path.realpath(out_dir)})
            jobs += [_job(path, out_dir, os.path.relpath(path, given)) for path in paths]
        else:
            jobs.append(_job(given, out_dir, os.path.basename(given)))
    if not jobs:
        raise FileError(f"found no .mlir or {SUFFIX} file in {', '.join(inputs)}")
    shards = [shard for job in jobs for shard in job.shards]
    _refuse_collisions([*jobs, *shards], out_dir)
    taken = {shard.name for shard in shards}
    by_name = {job.name: job for job in jobs if job.name not in taken}
    return [by_name[name] for name in sorted(by_name)]


def _walk(folder: str, barred: set[str]) -> Iterator[str]:
    """Follows links, except into `barred`: the outputs, and the folders around this one."""
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError:
        # Its job fails with the reason, and stops nothing else.
        yield folder
        return
    barred = barred | {os.path.realpath(folder)}
    found = indexes(folder, names)
    for name in names:
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            if os.path.realpath(path) not in barred:
                yield from _walk(path, barred)
        elif name in found or name.lower().endswith((".mlir", SUFFIX)):
            yield path


def _job(source: str, out_dir: str, name: str) -> Job:
    if not is_index(source):
        kind: Kind = "checkpoint" if source.lower().endswith(SUFFIX) else "model"
        return Job(kind, source, out_dir, name)
    try:
        names = shard_names(read_index(source))
    except Error:
        # Its job meets the same error, and reports it.
        names = []
    here, there = os.path.dirname(source), os.path.dirname(name)
    shards = (Job("shard", os.path.join(here, n), out_dir, os.path.join(there, n)) for n in names)
    return Job("index", source, out_dir, name, tuple(shards))


def _refuse_collisions(jobs: list[Job], out_dir: str) -> None:
    real = {job.source: os.path.realpath(job.source) for job in jobs}
    inputs = set(real.values())
    writers: dict[str, Job] = {}
    for job in jobs:
        output = os.path.join(out_dir, job.name)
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
