"""What a batch did: a summary for people, and JSON for programs."""

from __future__ import annotations

import os
from typing import Any

from padfold._core import VERSION as PADFOLD
from padfold.batch.delivery import NOT_DONE
from padfold.batch.job import Job, JobResult
from padfold.batch.run import input_bytes, size
from padfold.checkpoints.index import shards_of

VERSION = 1
_STATUSES = ("written", "current", "failed")


def report(results: dict[Job, JobResult], seconds: float) -> dict[str, Any]:
    files = []
    for job, result in sorted(results.items(), key=lambda item: item[0].output):
        files.append(
            {
                "input": job.source,
                "output": job.output,
                "kind": job.kind,
                "status": result.status,
                "input_bytes": input_bytes(job),
                "output_bytes": 0 if result.status == "failed" else _output_bytes(job),
                "seconds": round(result.seconds, 3),
                "error": result.error,
                "notes": list(result.notes),
            }
        )
    counts = {status: sum(file["status"] == status for file in files) for status in _STATUSES}
    head = {"version": VERSION, "padfold": PADFOLD, "seconds": round(seconds, 3)}
    return {**head, "counts": counts, "files": files}


def summary(report: dict[str, Any]) -> str:
    layout = "{:8}{:>7}{:>18}{:>18}"
    lines = [layout.format("", "files", "bytes in", "bytes out")]
    for status in _STATUSES:
        files = [file for file in report["files"] if file["status"] == status]
        sizes = (f"{sum(file[key] for file in files):,}" for key in ("input_bytes", "output_bytes"))
        lines.append(layout.format(status, len(files), *sizes))
    return "\n".join(lines)


def problems(report: dict[str, Any]) -> list[str]:
    """The notes, then each failure with its error. Files that were never tried have no line."""
    files = report["files"]
    lines = [f"{file['input']}: {note}" for file in files for note in file["notes"]]
    failed = [file for file in files if file["error"] not in (None, NOT_DONE)]
    return lines + [f"failed: {file['input']}\n{file['error']}" for file in failed]


def _output_bytes(job: Job) -> int:
    shards = shards_of(job.output) if job.writes_shards else []
    folder = os.path.dirname(job.output)
    return size(job.output) + sum(size(os.path.join(folder, name)) for name in shards)
