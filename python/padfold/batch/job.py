"""A job: one input to one output. It is plain data, so that any machine can run it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from padfold import saving
from padfold._core import VERSION
from padfold._core.data import Document
from padfold.checkpoints.index import is_index
from padfold.errors import ArgumentError
from padfold.outputs import Outputs, Progress
from padfold.weights.plan import Plan
from padfold.weights.rewriting import plan_rules
from padfold.weights.saving import checkpoint_files, whole_file, write
from padfold.weights.sharding import (
    Sharding,
    index_document,
    json_document,
    kept_shards,
    shard_output,
)

if TYPE_CHECKING:
    from padfold.align.planning import Aligned
    from padfold.align.request import Request
    from padfold.passes.base import Pass
    from padfold.weights import Rule

Kind = Literal["model", "checkpoint", "shard", "index", "file"]
Place: TypeAlias = Callable[[str], str]
"""Gives the path to write for an output, which is named by its path from the job's folder."""


@dataclass(frozen=True)
class Options:
    passes: tuple[Pass | str, ...] = ()
    """A string is the absolute path of a file of patterns."""
    verify: bool | Literal["strict"] = False
    reorder_sums: bool = False
    rules: tuple[Rule, ...] = ()
    move_quantised: bool = False
    align: Request | None = None
    """Its paths are absolute."""
    version: str = VERSION


@dataclass(frozen=True)
class Job:
    kind: Kind
    source: str
    """Absolute, as is `folder`."""
    folder: str
    """Where its group is written."""
    name: str
    """The output's path from `folder`."""
    shards: tuple[Job, ...] = field(default=(), compare=False)
    """The shards of the index at `source`. They are jobs of their own if the kind is "index"."""
    group: str = ""
    """Tells its group from the others in the folder, also from one run to the next."""
    aligned_by: tuple[str, ...] = field(default=(), compare=False)
    """For the checkpoint and the config of a folder to align, all the files that decide how."""

    @property
    def output(self) -> str:
        return os.path.join(self.folder, self.name)

    @property
    def sources(self) -> list[str]:
        return [self.source, *(shard.source for shard in self.shards)]

    @property
    def writes_shards(self) -> bool:
        return self.kind == "checkpoint" and is_index(self.name)


class JobResult(NamedTuple):
    status: Literal["written", "current", "failed"]
    seconds: float = 0.0
    error: str | None = None
    notes: tuple[str, ...] = ()
    inputs: str | None = None
    """From a worker: the fingerprint under which it staged the files."""


def plan_of(job: Job, options: Options) -> Plan:
    """What becomes of the checkpoint or shard at the job's source."""
    if options.align:
        return _aligned(job, options.align).plan
    rules = options.rules
    if job.kind == "shard":
        # A glob may match in another shard only. The batch has checked the whole checkpoint.
        rules = tuple(replace(rule, optional=True) for rule in rules)
    return plan_rules(job.source, rules, move_quantised=options.move_quantised)


def whole_sharding(job: Job, plan: Plan) -> Sharding:
    """The files of a job that writes its own shards, by their paths from the job's folder."""
    return shard_output(plan, job.output, None, from_folder=False)


def execute(job: Job, options: Options, place: Place, progress: Progress) -> list[str]:
    """Write the job's output, and return the notes and warnings that a single run would print."""
    if job.kind == "model":
        return _model(job, options, place(job.name), progress)

    def put(name: str, document: Document, advance: Progress | None) -> None:
        with _outputs(job, path := place(name)) as outputs:
            outputs.write(path, document, advance)

    if job.kind == "file":
        if options.align and job.aligned_by:
            put(job.name, json_document(_aligned(job, options.align).new_config), progress)
        else:
            put(job.name, whole_file(job.source), progress)
        return []
    plan = plan_of(job, options)
    if job.writes_shards:
        write(checkpoint_files(plan, whole_sharding(job, plan)), put, progress)
    elif job.kind == "index":
        put(job.name, index_document(plan, Sharding("", kept_shards(plan))), progress)
    else:
        put(job.name, kept_shards(plan).popitem()[1].document(), progress)
    return [] if job.kind == "shard" else [f"warning: {note}" for note in plan.notes]


def _aligned(job: Job, request: Request) -> Aligned:
    from padfold.align.planning import plan_alignment

    if not job.aligned_by:
        raise ArgumentError(
            f"{job.source} cannot be aligned by itself; give the folder that also holds its config"
        )
    return plan_alignment(os.path.dirname(job.source), request)


def _model(job: Job, options: Options, path: str, progress: Progress) -> list[str]:
    import padfold
    from padfold.rewriting.loading import load_patterns
    from padfold.rewriting.notes import notes_of

    module = padfold.load(job.source)
    steps: list[Pass | padfold.Pattern] = []
    for step in options.passes:
        steps += load_patterns(step) if isinstance(step, str) else [step]
    asked: dict[str, Any] = {"reorder_sums": True} if options.reorder_sums else {}
    report = padfold.rewrite(module, steps, verify=options.verify, **asked)
    with _outputs(job, path) as outputs:
        saving.write(outputs, path, [module], False, False, progress)
    notes = [note for done in report.passes for note in notes_of(done)]
    return [*notes, *map(str, report.unproved)]


def _outputs(job: Job, path: str) -> Outputs:
    # If the file system refuses locks, the batch has said so once for all its jobs.
    return Outputs([path], inputs=job.sources, warn=lambda text: None)
