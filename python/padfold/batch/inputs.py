"""Turns files and folders into groups of jobs, and refuses outputs that would collide."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from padfold.batch.job import Job, Kind, Options
from padfold.checkpoints.formats import SUFFIXES
from padfold.checkpoints.index import (
    ADAPTER_CONFIG,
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
from padfold.weights.replacing import checkpoint_name
from padfold.weights.side_files import ModelFolder, SideFiles, side_files

if TYPE_CHECKING:
    from padfold.align.request import Request

MODELS = (".mlir", ".mlirbc")


@dataclass
class Group:
    """Jobs whose outputs make sense only together: a checkpoint, or a model's whole folder."""

    folder: str
    like: str | None
    """The input folder that `folder` mirrors."""
    jobs: list[Job]
    """Shards are inside the job of their index."""
    is_folder: bool = False
    notes: list[str] = field(default_factory=list)

    def parts(self) -> dict[str, str]:
        """For each output as the inputs name it, the checkpoint or file that it is part of."""
        parts: dict[str, str] = {}
        for job in self.jobs:
            shards = [shard.name for shard in job.shards]
            whole = job.name if job.kind == "file" else checkpoint_name(job.name, shards)
            parts |= dict.fromkeys([*shards, job.name], whole)
        return parts


def find_groups(
    inputs: Sequence[str], out_dir: str, options: Options, report: str | None
) -> list[Group]:
    """A job for each model, checkpoint and side file."""
    out_dir = os.path.abspath(out_dir)
    paths = list(dict.fromkeys(map(os.path.abspath, inputs)))
    search, groups = _Search(out_dir, options, report), []
    # The files of different models have the same names, so each then needs a folder of its own.
    models = set(filter(search.is_model_folder, paths))
    for given in paths:
        if not os.path.isdir(given):
            groups.append(Group(out_dir, None, [search.job(given, out_dir)]))
            continue
        is_nested = given in models and len(models) > 1
        target = os.path.join(out_dir, os.path.basename(given)) if is_nested else out_dir
        groups += search.walk(given, target, {os.path.realpath(out_dir)})
    if not groups:
        kinds = ", ".join((*MODELS, *SUFFIXES))
        raise FileError(f"found no model or checkpoint ({kinds}) in {', '.join(inputs)}")
    _refuse_collisions(all_jobs(groups))
    return _merged(groups)


def all_jobs(groups: list[Group]) -> list[Job]:
    return [each for group in groups for job in group.jobs for each in (job, *job.shards)]


def is_input(name: str) -> bool:
    return name.lower().endswith(MODELS) or holds_tensors(name)


class _Search:
    def __init__(self, out_dir: str, options: Options, report: str | None) -> None:
        self.out_dir, self.report, self.align = out_dir, report, options.align
        steps = (step for rule in options.rules for step in rule.steps)
        self.whole = bool(self.align) or any(step.spans_shards for step in steps)
        """Whether one job writes all the shards of a checkpoint."""

    def is_model_folder(self, folder: str) -> bool:
        """Whether it is laid out as `transformers` saves a model, or for `align`, an adapter."""
        try:
            names = visible_names(folder)
        except FileError:
            return False
        is_standard = any(name in names for name in STANDARD_NAMES)
        has_config = CONFIG in names or bool(self.align and ADAPTER_CONFIG in names)
        return is_standard or (has_config and any(map(holds_tensors, names)))

    def walk(self, folder: str, target: str, barred: set[str]) -> Iterator[Group]:
        """It follows links, except into `barred`: the outputs, and the folders around this one."""
        try:
            names = visible_names(folder)
            is_model = self.is_model_folder(folder)
            model = ModelFolder(folder) if is_model else None
            sides = side_files(folder, (), self.out_dir) if is_model else SideFiles([], [], [])
        except FileError:
            # Its job fails with the reason, and stops nothing else.
            parent, name = os.path.split(target)
            where = (target, os.path.basename(folder)) if target == self.out_dir else (parent, name)
            yield Group(where[0], None, [Job("model", folder, *where)])
            return
        barred = barred | {os.path.realpath(folder)}
        found, own, others = indexes(folder, names), [], list[Group]()
        # A subfolder that holds a layer of this model has no group of its own.
        layers = {name.split(os.sep)[0] for name in sides.copied if holds_tensors(name)}
        for name in names:
            path = os.path.join(folder, name)
            if os.path.isdir(path):
                is_open = name not in layers and (model is None or model.may_follow(path))
                if is_open and os.path.realpath(path) not in barred:
                    others += self.walk(path, os.path.join(target, name), barred)
            elif is_model and (name in found or holds_tensors(name)):
                own.append(self.job(path, target))
            elif name in found or is_input(name):
                others.append(Group(target, folder, [self.job(path, target)]))
        if is_model:
            yield self._model(Group(target, folder, own, is_folder=True), sides, others)
        yield from others

    def job(self, source: str, folder: str) -> Job:
        name = os.path.basename(source)
        if not is_index(source):
            kind: Kind = "checkpoint" if holds_tensors(source) else "model"
            return Job(kind, source, folder, name)
        try:
            names = shard_names(read_index(source))
        except Error:
            # Its job meets the same error, and reports it.
            names = []
        shards = (Job("shard", os.path.join(os.path.dirname(source), n), folder, n) for n in names)
        return Job("checkpoint" if self.whole else "index", source, folder, name, tuple(shards))

    def _model(self, group: Group, sides: SideFiles, others: list[Group]) -> Group:
        """Adds the side files, and a note of what no job takes."""
        assert group.like
        if self.align:
            group.jobs = _aligning(group, self.align)
        taken = {os.path.relpath(job.source, group.like) for job in all_jobs([group, *others])}
        for name in sides.copied:
            path = os.path.join(group.like, name)
            if name not in taken and not (self.report and same_file(path, self.report)):
                kind: Kind = "checkpoint" if holds_tensors(name) and not self.align else "file"
                group.jobs.append(Job(kind, path, group.folder, name))
        taken |= {name.split(os.sep)[0] + os.sep for name in taken}
        weights, rest = ([name for name in names if name not in taken] for names in sides[1:])
        group.notes = [f"warning: {note}" for note in SideFiles([], weights, rest).notes()]
        return group


def _aligning(group: Group, request: Request) -> list[Job]:
    """The jobs for a model's checkpoint and config. Any other checkpoint would be stale."""
    from padfold.align.planning import files_read

    assert group.like
    try:
        config, checkpoint, *others = files_read(group.like, request)
    except Error:
        # The job meets the same error, and reports it.
        return [replace(job, aligned_by=(job.source,)) for job in group.jobs[:1]]
    jobs = [job for job in group.jobs if job.source == checkpoint]
    jobs.append(Job("file", config, group.folder, os.path.basename(config)))
    return [replace(job, aligned_by=(config, checkpoint, *others)) for job in jobs]


def _merged(groups: list[Group]) -> list[Group]:
    """Joins the groups that share a file or a checkpoint's name, and keeps one job per file."""
    shards = {job.output for job in all_jobs(groups) if job.kind == "shard"}
    homes: dict[str, Group] = {}
    for group in groups:
        group.jobs = [job for job in group.jobs if job.output not in shards]
        for other in {id(homes[key]): homes[key] for key in _keys(group) if key in homes}.values():
            if other.folder == group.folder:
                group.jobs += other.jobs
                group.is_folder |= other.is_folder
                group.like, group.notes = other.like or group.like, other.notes or group.notes
                other.jobs = []
            else:
                # A file in a subfolder of a model is also an input by itself.
                outer, inner = sorted([group, other], key=lambda each: len(each.folder))
                held = {job.output for job in outer.jobs}
                inner.jobs = [job for job in inner.jobs if job.output not in held]
        homes |= dict.fromkeys(_keys(group), group)
    kept = [_settled(group) for group in groups if group.jobs]
    return sorted(kept, key=lambda group: group.jobs[0].output)


def _settled(group: Group) -> Group:
    name = os.curdir if group.is_folder else min(group.parts().values())

    def joined(job: Job) -> Job:
        return replace(job, group=name, shards=tuple(map(joined, job.shards)))

    return replace(group, jobs=list({job.name: joined(job) for job in group.jobs}.values()))


def _keys(group: Group) -> list[str]:
    parts = group.parts()
    names = [*parts, *parts.values(), *[os.curdir] * group.is_folder]
    return [os.path.join(group.folder, name) for name in names]


def _refuse_collisions(jobs: list[Job]) -> None:
    real = {job.source: os.path.realpath(job.source) for job in jobs}
    inputs = set(real.values())
    writers: dict[str, Job] = {}
    for job in jobs:
        output = job.output
        other = writers.setdefault(output, job)
        if real[other.source] != real[job.source]:
            raise OptionError(f"{other.source} and {job.source} would both be written to {output}")
        if os.path.realpath(output) in inputs:
            raise OptionError(f"the output {output} is also an input; choose another --out-dir")
    for job in jobs:
        path = job.output
        while (folder := os.path.dirname(path)) != path:
            if folder in writers:
                raise OptionError(
                    f"{writers[folder].source} and the folder of {job.source} would both be "
                    f"written to {folder}"
                )
            path = folder
