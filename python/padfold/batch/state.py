"""What makes a batch resumable: a stamp for each finished output, and a place for unfinished ones.

Each output has its own stamp, so there is no journal to corrupt. A stamp's text names what went in.
Its modification time is the output's, which ties the two together and keeps the text the same from
run to run.
"""

from __future__ import annotations

import glob
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from padfold.batch.job import Job, Options, Place
from padfold.checkpoints.index import shards_of
from padfold.errors import FileError
from padfold.outputs import file_errors

VERSION = 1
FOLDER = ".padfold"


def fingerprint(job: Job, options: Options) -> str:
    """Changes whenever the output might: with an input, an option that it uses, or padfold."""
    parts: list[object] = [options.version]
    for source in (job.source, *(shard.source for shard in job.shards)):
        with file_errors("read", source):
            status = os.stat(source)
        # The change time also moves when a file is replaced by one of the same size and date.
        parts += os.path.realpath(source), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    if job.kind == "file":
        return _digest(parts)
    if job.kind != "model":
        return _digest([*parts, options.rules])
    for path in (step for step in options.passes if isinstance(step, str)):
        with file_errors("read", path):
            parts.append(Path(path).read_bytes())
    return _digest([*parts, options.passes, options.verify])


def is_current(job: Job, inputs: str) -> bool:
    try:
        output, stamp = os.stat(job.output), _stamp(job)
        same_time = stamp.stat().st_mtime_ns == output.st_mtime_ns
        return same_time and stamp.read_bytes() == _text(job, inputs, output.st_size)
    except OSError:
        return False


@contextmanager
def publishing(job: Job, inputs: str) -> Iterator[Place]:
    """Gives the places to write. On a clean exit the files move to their names, and get a stamp.

    The batch holds the outputs against other runs. A worker may be on another machine, so it cannot
    use the batch's stand-ins, and has its own in the batch's hidden folder.
    """
    scratch = Path(job.out_dir, FOLDER, "partial")
    sweep(job)
    with file_errors("write", job.output):
        scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_digest(job.name), dir=scratch) as folder:
            written: dict[str, Path] = {}

            def place(name: str) -> str:
                # The suffix stays, since it picks the format of a model.
                return str(
                    written.setdefault(name, Path(folder, _digest(name) + Path(name).suffix))
                )

            try:
                yield place
            except FileError as error:
                for name, path in written.items():
                    error.message = error.message.replace(str(path), str(Path(job.out_dir, name)))
                raise
            if job.writes_shards:
                withdraw(job)
            _stamp(job).unlink(missing_ok=True)
            status, stamp = written[job.name].stat(), Path(folder, "stamp")
            for name, path in written.items():
                Path(job.out_dir, name).parent.mkdir(parents=True, exist_ok=True)
                path.replace(Path(job.out_dir, name))
            stamp.write_bytes(_text(job, inputs, status.st_size))
            os.utime(stamp, ns=(status.st_atime_ns, status.st_mtime_ns))
            stamp.replace(_stamp(job))


def withdraw(job: Job) -> None:
    """Removes the output of an index, and then those of its shards that have no job of their own.

    A job that writes a whole checkpoint may number its shards anew, so old ones would stay behind.
    """
    shards = _written_shards(job) if _stamp(job).exists() else []
    own = {shard.name for shard in job.shards}
    with file_errors("replace", job.output):
        Path(job.output).unlink(missing_ok=True)
        for name in shards:
            if name in own:
                has_own_job = not job.writes_shards
            else:
                has_own_job = _stamp(replace(job, name=name)).exists()
            if not has_own_job:
                Path(job.out_dir, name).unlink(missing_ok=True)


def sweep(job: Job) -> None:
    """Remove what a killed attempt at this job left."""
    scratch = Path(job.out_dir, FOLDER, "partial")
    for name in glob.glob(f"{_digest(job.name)}*", root_dir=scratch):
        shutil.rmtree(scratch / name, ignore_errors=True)


def _written_shards(job: Job) -> list[str]:
    return [os.path.join(os.path.dirname(job.name), name) for name in shards_of(job.output)]


def _stamp(job: Job) -> Path:
    return Path(job.out_dir, FOLDER, f"{_digest(job.name)}.json")


def _text(job: Job, inputs: str, size: int) -> bytes:
    stamp = {"version": VERSION, "output": job.name, "bytes": size, "inputs": inputs}
    if job.writes_shards:
        found = {name: Path(job.out_dir, name).stat() for name in _written_shards(job)}
        stamp["shards"] = {name: [each.st_size, each.st_mtime_ns] for name, each in found.items()}
    return json.dumps(stamp).encode() + b"\n"


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
