"""A job: one input to one output. It is plain data, so that any machine can run it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from padfold._core import VERSION
from padfold.checkpoints.index import is_index
from padfold.weights.layout import Layout, index_document, kept_shards, lay_out
from padfold.weights.rewriting import plan_rules
from padfold.weights.saving import Progress, checkpoint_files, whole_file, write

if TYPE_CHECKING:
    from padfold.passes.base import Pass
    from padfold.weights import Rule

Kind = Literal["model", "checkpoint", "shard", "index", "file"]
Place: TypeAlias = Callable[[str], str]
"""Gives the path to write for an output, which is named by its path from `out_dir`."""


@dataclass(frozen=True)
class Options:
    passes: tuple[Pass | str, ...] = ()
    """A string is the absolute path of a file of patterns."""
    verify: bool | Literal["strict"] = False
    rules: tuple[Rule, ...] = ()
    version: str = VERSION


@dataclass(frozen=True)
class Job:
    kind: Kind
    source: str
    """Absolute, as is `out_dir`."""
    out_dir: str
    name: str
    """The output's path from `out_dir`."""
    shards: tuple[Job, ...] = ()
    """The shards of the index at `source`. They are jobs of their own if the kind is "index"."""

    @property
    def output(self) -> str:
        return os.path.join(self.out_dir, self.name)

    @property
    def writes_shards(self) -> bool:
        return self.kind == "checkpoint" and is_index(self.name)


class JobResult(NamedTuple):
    status: Literal["written", "current", "failed"]
    seconds: float = 0.0
    error: str | None = None
    notes: tuple[str, ...] = ()


def execute(job: Job, options: Options, place: Place, progress: Progress) -> tuple[str, ...]:
    """Write the job's output, and return what the user should know about it."""
    if job.kind == "model":
        return _model(job, options, place(job.name), progress)
    if job.kind == "file":
        whole_file(job.source).save(place(job.name), progress)
        return ()
    if job.kind == "shard":
        # A glob may match in another shard only. The batch has checked the whole checkpoint.
        plan = plan_rules(job.source, [rule._replace(optional=True) for rule in options.rules])
    else:
        plan = plan_rules(job.source, options.rules)
    if job.writes_shards:
        files = checkpoint_files(plan, lay_out(plan, job.output, None, from_folder=False))
        write(files, lambda name: place(os.path.join(os.path.dirname(job.name), name)), progress)
    elif job.kind == "index":
        index_document(plan, Layout("", kept_shards(plan))).save(place(job.name), progress)
    else:
        kept_shards(plan).popitem()[1].document().save(place(job.name), progress)
    return () if job.kind == "shard" else tuple(plan.notes)


def _model(job: Job, options: Options, path: str, progress: Progress) -> tuple[str, ...]:
    import padfold
    from padfold.rewriting.loading import load_patterns

    module = padfold.load(job.source)
    steps: list[Pass | padfold.Pattern] = []
    for step in options.passes:
        steps += load_patterns(step) if isinstance(step, str) else [step]
    report = padfold.rewrite(module, steps, verify=options.verify)
    module.save(path, progress=progress)
    stopped = [
        f"{run.name} stopped at its step limit" for run in report.passes if run.hit_step_limit
    ]
    unproved = [f"{len(report.unproved)} rewrites were not proved"] if report.unproved else []
    return (*stopped, *unproved)
