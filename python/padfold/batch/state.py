"""What makes a batch resumable: a stamp for each finished output, and a place for unfinished ones.

Each output has its own stamp, so there is no journal to corrupt and no lock to hold. A stamp's
text names what went in. Its modification time is the output's, which ties the two together and
keeps the text the same from run to run.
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
from pathlib import Path

from padfold.batch.job import Job, Options
from padfold.errors import FileError
from padfold.weights.files import file_errors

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
    if job.kind != "model":
        return _digest([*parts, options.rules])
    for path in (step for step in options.passes if isinstance(step, str)):
        with file_errors("read", path):
            parts.append(Path(path).read_bytes())
    return _digest([*parts, options.passes, options.verify])


def is_current(job: Job, inputs: str) -> bool:
    try:
        output, stamp = os.stat(Path(job.out_dir, job.name)), _stamp(job)
        same_time = stamp.stat().st_mtime_ns == output.st_mtime_ns
        return same_time and stamp.read_bytes() == _text(job, inputs, output.st_size)
    except OSError:
        return False


@contextmanager
def publishing(job: Job, inputs: str) -> Iterator[str]:
    """Gives a path to write. On a clean exit that file becomes the output, and gets its stamp."""
    output, scratch = Path(job.out_dir, job.name), Path(job.out_dir, FOLDER, "partial")
    sweep(job)
    with file_errors("write", str(output)):
        scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_digest(job.name), dir=scratch) as folder:
            written, stamp = Path(folder, "output"), Path(folder, "stamp")
            try:
                yield str(written)
            except FileError as error:
                raise FileError(error.message.replace(str(written), str(output))) from None
            status = written.stat()
            stamp.write_bytes(_text(job, inputs, status.st_size))
            os.utime(stamp, ns=(status.st_atime_ns, status.st_mtime_ns))
            _stamp(job).unlink(missing_ok=True)
            output.parent.mkdir(parents=True, exist_ok=True)
            written.replace(output)
            stamp.replace(_stamp(job))


def withdraw(job: Job) -> None:
    """Remove an output that is about to become false."""
    output = Path(job.out_dir, job.name)
    with file_errors("replace", str(output)):
        output.unlink(missing_ok=True)


def sweep(job: Job) -> None:
    """Remove what a killed attempt at this job left."""
    scratch = Path(job.out_dir, FOLDER, "partial")
    for name in glob.glob(f"{_digest(job.name)}*", root_dir=scratch):
        shutil.rmtree(scratch / name, ignore_errors=True)


def _stamp(job: Job) -> Path:
    return Path(job.out_dir, FOLDER, f"{_digest(job.name)}.json")


def _text(job: Job, inputs: str, size: int) -> bytes:
    stamp = {"version": VERSION, "output": job.name, "bytes": size, "inputs": inputs}
    return json.dumps(stamp).encode() + b"\n"


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
