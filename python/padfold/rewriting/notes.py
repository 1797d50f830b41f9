"""The notes and warnings of a report, which every command that runs passes shows."""

from __future__ import annotations

from padfold.rewriting.report import PassReport


def notes_of(done: PassReport) -> list[str]:
    lines = [note if note.startswith("warning:") else f"{done.name}: {note}" for note in done.notes]
    if done.hit_step_limit:
        lines.append(f"warning: {done.name} hit its step limit; do its patterns undo each other?")
    return lines
