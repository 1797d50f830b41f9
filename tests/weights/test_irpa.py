"""IREE's parameter archives, against IREE's own writer, reader and tools."""

import random
import struct
import subprocess
import sys
from pathlib import Path

import iree.runtime as runtime
import numpy as np
import pytest
from safetensors.numpy import save_file

from padfold.checkpoints import formats, irpa
from padfold.checkpoints.tensor import Entry
from padfold.errors import LimitError, ParseError
from padfold.outputs import save

ARRAYS = {
    "w": np.arange(6, dtype=np.float32).reshape(2, 3),
    'é "q"': np.int8([1, 2, 3]),
    "scalar": np.array(2.5, np.float16),
    "flags": np.bool([[1], [0]]),
}


@pytest.fixture(autouse=True)
def _archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index = runtime.ParameterIndex()
    for name, array in ARRAYS.items():
        runtime.parameter_index_add_numpy_ndarray(index, name, array)
    index.add_buffer("raw", b"12345", metadata="mine")
    index.add_buffer("bare", b"6")
    index.add_splat("splat", np.float32([2]), 2**40, metadata="also mine")
    index.create_archive_file("in.irpa")


def seen_by_iree(path):
    index = runtime.ParameterIndex()
    index.load(path)
    return {
        key: (e.length, e.metadata, bytes(e.splat_pattern if e.is_splat else e.file_view))
        for key, e in index.items()
    }


def rewrite(source, target):
    save(formats.format_for(target).document(*formats.read_file(source)), target)


def test_types_and_shapes_come_from_the_notes():
    entries = formats.read_file("in.irpa").entries
    assert {name: (entry.dtype, entry.shape) for name, entry in entries.items()} == {
        "w": ("F32", (2, 3)),
        'é "q"': ("I8", (3,)),
        "scalar": ("F16", ()),
        "flags": ("BOOL", (2, 1)),
        "raw": ("U8", (5,)),
        "bare": ("U8", (1,)),
        "splat": ("U8", (2**40,)),
    }
    for name, array in ARRAYS.items():
        assert entries[name].tensor().data.read() == array.tobytes()
    assert entries["splat"].data.read(2**39, 8) == np.float32([2, 2]).tobytes()


def test_a_copy_is_the_same_to_iree():
    rewrite("in.irpa", "out.irpa")
    assert seen_by_iree("out.irpa") == seen_by_iree("in.irpa")
    entries = formats.read_file("out.irpa").entries.values()
    assert {entry.start % 64 for entry in entries if isinstance(entry, Entry)} == {0}


def test_a_checkpoint_keeps_everything_on_its_way_through_an_archive():
    save_file(ARRAYS | {"empty": np.zeros((0, 2))}, "a.safetensors", {"format": "pt"})
    rewrite("a.safetensors", "b.irpa")
    rewrite("b.irpa", "c.safetensors")
    assert Path("c.safetensors").read_bytes() == Path("a.safetensors").read_bytes()
    index = runtime.ParameterIndex()
    index.load("b.irpa")
    entries = dict(index.items())
    assert entries.keys() == {*ARRAYS, "empty"}
    for name, array in ARRAYS.items():
        read = runtime.parameter_index_entry_as_numpy_ndarray(entries[name])
        np.testing.assert_array_equal(read, array, strict=True)
    dump = Path(sys.executable).with_name("iree-dump-parameters")
    subprocess.run(
        [dump, "--parameters=b.irpa", "--parameter_mode=preload", "--extract=w=w.bin"], check=True
    )
    assert Path("w.bin").read_bytes() == ARRAYS["w"].tobytes()


def test_linked_archives_are_read_as_one():
    runtime.save_archive_file({"more": np.uint8([9])}, "more.irpa")
    first = bytearray(Path("in.irpa").read_bytes())
    struct.pack_into("<Q", first, 16, len(first))
    Path("both.irpa").write_bytes(first + Path("more.irpa").read_bytes())
    rewrite("both.irpa", "out.irpa")
    assert seen_by_iree("out.irpa") == seen_by_iree("in.irpa") | seen_by_iree("more.irpa")


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [
        (4, b"\1", "version is 1.0"),
        (16, b"\x60", "no header at byte 96"),
        (32, b"\xff" * 8, "an entry reaches past the end of the table"),
        (80, b"\xff" * 8, "the data reaches past the end of the file"),
        (96, bytes(8), "an entry has only 0 bytes"),
        (104, b"\3", "w lies in another file"),
        (164, b"\xff" * 8, "the data of w reaches past"),
    ],
)
def test_a_damaged_archive_is_refused(offset, value, cause):
    raw = bytearray(Path("in.irpa").read_bytes())
    raw[offset : offset + len(value)] = value
    Path("in.irpa").write_bytes(raw)
    with pytest.raises(ParseError, match=f"in.irpa is not a valid .*{cause}"):
        formats.read_file("in.irpa")


def test_an_index_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(irpa, "_LARGEST_INDEX", 500)
    with pytest.raises(LimitError, match="index"):
        formats.read_file("in.irpa")


def test_random_damage_is_refused_or_survives_a_copy():
    rng, whole, refused = random.Random(0), Path("in.irpa").read_bytes(), 0
    for _ in range(300):
        raw = bytearray(whole)
        raw[rng.randrange(4, 700)] = rng.randrange(256)
        Path("bad.irpa").write_bytes(raw)
        try:
            entries = formats.read_file("bad.irpa").entries
        except ParseError:
            refused += 1
            continue
        rewrite("bad.irpa", "out.irpa")
        assert seen_by_iree("out.irpa").keys() == entries.keys()
    assert 0 < refused < 300
