"""Takes one group from its jobs to its published files.

An earlier model in the folder stays whole until every job of the group has finished, and is then
replaced in one step. Where there is none to lose, each file appears as soon as it is finished, and
the file that a loader opens first comes after those that it needs.
"""

from __future__ import annotations

from concurrent.futures import Executor

from padfold import interrupts
from padfold.batch import staging
from padfold.batch.inputs import Group
from padfold.batch.job import Job, JobResult, Options, plan_of, whole_sharding
from padfold.batch.staging import Staged, Stages
from padfold.checkpoints.index import shards_of
from padfold.errors import Error
from padfold.outputs import Outputs
from padfold.outputs.access import Access
from padfold.outputs.records import Records
from padfold.outputs.sets import FileSet
from padfold.weights.replacing import check_folder

NOT_DONE = "error: the batch ended before this file was done"


class Delivery:
    def __init__(
        self, group: Group, options: Options, outputs: Outputs, overwrite: bool, cleaner: Executor
    ) -> None:
        """`cleaner` removes the stages that have been published."""
        self.group = group
        self.results: dict[Job, JobResult] = {}
        self.pending: dict[Job, str] = {}
        """The jobs to run, with their fingerprints."""
        self._options, self._cleaner = options, cleaner
        self._staged: dict[Job, tuple[Staged, float]] = {}
        self._entries = [job for job in group.jobs if job.kind in ("checkpoint", "index")]
        self._is_replacing = False
        self._files = FileSet(
            outputs,
            group.folder,
            group.parts(),
            is_folder=group.is_folder,
            like=group.like,
            overwrite=overwrite,
        )

    def plan(self, records: Records) -> None:
        """Finds the jobs that are not current. Raises if a file would be lost. Changes nothing."""
        for job in self.group.jobs:
            try:
                self._plan(job, records)
            except Error as error:
                self.results[job] = JobResult("failed", error=str(error))
        if self._entries:
            notes = check_folder(self._files, records, [job.name for job in self._entries])
            self.group.notes += (f"warning: {note}" for note in notes)
        else:
            self._files.check(records)
        self._is_replacing = self._files.has_predecessor

    def resume(self, stages: Stages) -> None:
        """Takes over what an earlier batch finished and did not publish."""
        for job, staged in stages.sweep(self.group.jobs[0].group, self.pending).items():
            del self.pending[job]
            self._staged[job] = staged, 0.0
        self._advance()

    def finish(self, job: Job, result: JobResult) -> None:
        with interrupts.deferred():
            expected = self.pending.pop(job)
            # A worker may also have finished without the news getting through.
            if staged := staging.read(self._files.root, job, result.inputs or expected):
                self._staged[job] = staged, result.seconds
            elif result.status == "failed":
                self.results[job] = result
            else:
                error = f"error: what a worker wrote for {job.output} is not visible here"
                self.results[job] = result._replace(status="failed", error=error)
            self._advance()

    def close(self, stages: Stages | None) -> None:
        """Gives every job a result. `stages` is None while workers may still be writing."""
        failed = [job for job, result in self.results.items() if result.status == "failed"]
        for job in list(self.pending):
            self.finish(job, JobResult("failed", error=NOT_DONE))
        for job in self._staged:
            causes = (f"error: {job.name} is left out, because {x.name} failed" for x in failed)
            self.results[job] = JobResult("failed", error=next(causes, NOT_DONE))
        if stages:
            waiting = {job: staged.inputs for job, (staged, _) in self._staged.items()}
            stages.sweep(self.group.jobs[0].group, waiting)
        if self._entries and self.group.notes:
            result = self.results[first := self._entries[0]]
            self.results[first] = result._replace(notes=(*result.notes, *self.group.notes))

    def _plan(self, job: Job, records: Records) -> None:
        jobs = (*job.shards, job) if job.kind == "index" else (job,)
        inputs = {each: staging.fingerprint(each, self._options) for each in jobs}
        names = shards_of(job.output) if job.writes_shards else []
        current = {e for e in jobs if self._is_current([e.name, *names], inputs[e], records)}
        if len(current) < len(jobs) and (job.kind == "index" or job.writes_shards):
            # Only the whole checkpoint shows whether each rule matches, and which shards it has.
            plan = plan_of(job, self._options)
            names = list(whole_sharding(job, plan).files) if job.writes_shards else []
            current.discard(job)
        if job.writes_shards:
            parts = self._files.files
            for shard in job.shards:
                parts.pop(shard.name, None)
            parts |= dict.fromkeys(names, parts[job.name])
        for each in jobs:
            if each in current:
                notes = staging.shown_notes(each, records.by_name[each.name].notes)
                self.results[each] = JobResult("current", notes=notes)
            else:
                self.pending[each] = inputs[each]

    def _is_current(self, names: list[str], inputs: str, records: Records) -> bool:
        wanted = inputs, self._files.files[names[0]], self.group.is_folder
        found = map(records.intact, names)
        return all(r and (r.inputs, r.part_of, r.with_folder) == wanted for r in found)

    def _advance(self) -> None:
        missing = {job for job, result in self.results.items() if result.status == "failed"}
        missing.update(self.pending)
        if not missing:
            self._publish(list(self._staged))
        elif not self._is_replacing:
            lacks_sides = any(job.kind == "file" for job in missing)
            ready = [
                job
                for job in self._staged
                if job not in self._entries or (not lacks_sides and missing.isdisjoint(job.shards))
            ]
            if ready:
                self._publish(ready)

    def _publish(self, jobs: list[Job]) -> None:
        with interrupts.deferred():
            ready = {job: self._staged.pop(job) for job in jobs}
            try:
                for job, (staged, _) in ready.items():
                    access = Access.of(job.sources)
                    for name, path in staged.files.items():
                        notes = staged.notes if name == job.name else ()
                        self._files.adopt(name, path, access, staged.inputs, notes)
                self._files.publish()
            except Error as error:
                self._files.forget()
                # With no job to publish, it was the removal of an old file that failed.
                for job in jobs or self.group.jobs[:1]:
                    self.results[job] = JobResult("failed", error=str(error))
                return
            for job, (staged, seconds) in ready.items():
                self._cleaner.submit(staging.discard, staged.folder)
                notes = staging.shown_notes(job, staged.notes)
                self.results[job] = JobResult("written", seconds, notes=notes)
