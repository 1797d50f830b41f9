"""What a batch did: a summary for people, and JSON for programs."""

from __future__ import annotations

import os
from typing import Any

from padfold._core import VERSION as PADFOLD
from padfold.batch.job import Job, Outcome
from padfold.batch.run import size

VERSION = 1
_STATUSES = ("written", "current", "failed")


def report(outcomes: dict[Job, Outcome], seconds: float) -> dict[str, Any]:
    files = []
    for job, outcome in sorted(outcomes.items(), key=lambda item: item[0].name):
        output = os.path.join(job.out_dir, job.name)
        files.append(
            {
                "input": job.source,
                "output": output,
                "kind": job.kind,
                "status": outcome.status,
                "input_bytes": size(job.source),
                "output_bytes": 0 if outcome.status == "failed" else size(output),
                "seconds": round(outcome.seconds, 3),
                "error": outcome.error,
                "notes": list(outcome.notes),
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
    """The warnings, then each failure with its error."""
    files = report["files"]
    lines = [f"{file['input']}: warning: {note}" for file in files for note in file["notes"]]
    return lines + [f"failed: {file['input']}\n{file['error']}" for file in files if file["error"]]
