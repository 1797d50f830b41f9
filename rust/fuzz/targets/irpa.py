"""Fuzzes the reader of IREE's parameter archives with Atheris. The arguments are libFuzzer's.

Any bytes either are refused with a padfold error, or give tensors that survive being written and
read again.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["padfold.checkpoints"]):
    from padfold.checkpoints import irpa

from padfold._core.data import Data, Source
from padfold.checkpoints.tensor import Contents, Entry, Tensor, nbytes
from padfold.errors import LimitError, ParseError


def summary(contents: Contents) -> object:
    """Everything that a file holds, with only the start of each tensor, as a splat may be huge."""

    def start(tensor: Entry | Tensor) -> bytes:
        data = (tensor.tensor() if isinstance(tensor, Entry) else tensor).data
        return data.read(0, min(data.size, 64))

    tensors = {k: (t.dtype, t.shape, nbytes(t), start(t)) for k, t in contents.entries.items()}
    return tensors, contents.metadata


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, seeds = Path(folder, "archive"), Path(folder, "seeds")

        def read(raw: bytes) -> Contents:
            # Emptying a file that holds data makes ext4 write it to disk first.
            path.unlink(missing_ok=True)
            path.write_bytes(raw)
            return irpa.read(Source(path))

        def attempt(raw: bytes) -> None:
            try:
                contents = read(raw)
            except (LimitError, ParseError):
                return
            assert summary(read(irpa.document(*contents).to_bytes())) == summary(contents)

        matrix = Tensor("F16", (2, 3), Data.from_bytes([6], 2, bytes(range(12))))
        splat = irpa._splat("s", irpa._note(matrix), 12, b"abcd", 4)
        seeds.mkdir()
        seed = irpa.document({"s": splat, "w": matrix}, "{}").to_bytes()
        (seeds / "seed").write_bytes(seed.rstrip(b"\0"))
        atheris.Setup([sys.argv[0], str(seeds), *sys.argv[1:]], attempt)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
