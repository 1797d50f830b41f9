"""A job: one input file to one output file. It is plain data, so that any machine can run it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from padfold._core import VERSION

if TYPE_CHECKING:
    from padfold.passes.base import Pass
    from padfold.weights import Rule

Kind = Literal["model", "checkpoint", "shard", "index"]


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
    """For an index: the jobs that it vouches for."""


class Outcome(NamedTuple):
    status: Literal["written", "current", "failed"]
    seconds: float = 0.0
    error: str | None = None
    notes: tuple[str, ...] = ()


def execute(
    job: Job, options: Options, path: str, progress: Callable[[int, int], object]
) -> tuple[str, ...]:
    """Write the job's output to `path`, and return what the user should know about it."""
    if job.kind == "model":
        return _model(job, options, path, progress)
    from padfold.weights.checkpoint import open_checkpoint
    from padfold.weights.plan import Planner
    from padfold.weights.safetensors import File

    planner = Planner(options.rules)
    if job.kind == "shard":
        planner.shard(File(job.source)).save(path, progress)
    else:
        planner.checkpoint(open_checkpoint(job.source)).save(path, progress)
    return ()


def _model(
    job: Job, options: Options, path: str, progress: Callable[[int, int], object]
) -> tuple[str, ...]:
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
