"""Lazy constants against NumPy, and the files that they are read from and written to."""

from __future__ import annotations

import errno
import math
import os
import signal
import stat
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from padfold._core.data import Data, Document, Source, set_threads, threads
from padfold.errors import ArgumentError, FileError
from padfold.outputs import save

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's files and limits")


def noise(rng, shape, width):
    return np.frombuffer(rng.bytes(math.prod(shape) * width), f"V{width}").reshape(shape)


def lazy(array):
    return Data.from_bytes(array.shape, array.itemsize, array.tobytes())


def window(rng, shape, steps):
    """The offsets, sizes and strides of a random slice, and the same as a NumPy index."""
    offsets, sizes, strides = [], [], []
    for extent in shape:
        step, margin = int(rng.choice(steps)), int(rng.integers(extent // 3 + 1))
        most = len(range(margin, extent, abs(step) or 1))
        offsets.append(margin if step >= 0 else max(extent - 1 - margin, 0))
        sizes.append(most - int(rng.integers(most // 3 + 1)))
        strides.append(step)
    picks = (o + s * np.arange(n) for o, n, s in zip(offsets, sizes, strides, strict=True))
    return offsets, sizes, strides, (*np.ix_(*picks), ...)


def transform(rng, data, array):
    """One random transform, done lazily and by NumPy."""
    shape, rank, width = array.shape, array.ndim, array.itemsize
    match rng.integers(8):
        case 0:
            low, high = rng.integers(0, 3, (2, rank))
            value = noise(rng, (), width)
            result = np.full(low + shape + high if rank else (), value)
            result[tuple(map(slice, low, low + shape))] = array
            return data.pad(list(low), list(high), value.tobytes()), result
        case 1:
            offsets, sizes, strides, index = window(rng, shape, [1, 1, 1, 1, 2, -1, -2, 0])
            return data.slice(offsets, sizes, strides), array[index]
        case 2:
            offsets, sizes, strides, index = window(rng, shape, [1, 1, 2, 3, 7, -1, -2])
            result, part = array.copy(), noise(rng, sizes, width)
            new = lazy(part)
            if rng.integers(2):
                new = data.slice([0] * rank, sizes, [1] * rank)
                part = array[(*map(slice, sizes), ...)]
            result[index] = part
            return data.insert(new, offsets, strides), result
        case 3 if rank:
            dim = int(rng.integers(rank))
            other = noise(rng, (*shape[:dim], int(rng.integers(3)), *shape[dim + 1 :]), width)
            parts = [data, lazy(other), data]
            return Data.concat(parts, dim), np.concatenate([array, other, array], dim)
        case 4 if array.size:
            extents = [array.size]
            for _ in range(rng.integers(3)):
                factor = math.gcd(extents[-1], int(rng.integers(1, 60)))
                extents[-1:] = [factor, extents[-1] // factor]
            extents = list(rng.permutation(extents))
            return data.reshape(extents), array.reshape(extents)
        case 5 if rank < 4:
            at = int(rng.integers(rank + 1))
            unit, grown = ([*shape[:at], extent, *shape[at:]] for extent in (1, 2))
            return data.reshape(unit).broadcast(grown), np.broadcast_to(array.reshape(unit), grown)
        case 6 if 0 < array.size < 10_000:
            sizes = rng.integers(1, math.isqrt(array.size) + 1, 2)
            strides = [int(rng.integers(-(n := array.size // 2 // size), n + 1)) for size in sizes]
            picks = np.tensordot(strides, np.indices(sizes), 1)
            result = array.reshape(-1)[picks - picks.min()]
            return data.gather(list(sizes), -picks.min(), strides), result
    order = rng.permutation(rank)
    return data.transpose(list(order)), array.transpose(order)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([0, 1, 2, 3, 4, 6, 7, 12, 20]), max_size=3),
    st.sampled_from([1, 2, 3, 4, 8, 10, 16, 32]),
    st.integers(0, 2**32),
)
def test_chains_of_transforms(shape, width, seed):
    rng = np.random.default_rng(seed)
    array = noise(rng, shape, width)
    data = lazy(array)
    for _ in range(7):
        data, array = transform(rng, data, array)
        assert data.shape == array.shape
        assert data.read() == array.tobytes()
    first, stop = sorted(rng.integers(0, array.size + 1, 2))
    assert data.read(first, stop - first) == array.reshape(-1)[first:stop].tobytes()


@pytest.mark.parametrize("seed", range(24))
def test_chains_from_file_to_file(tmp_path, seed):
    rng = np.random.default_rng(seed)
    shape = [(700, 611), (90, 500, 3, 3), (3, 150_000), (64, 64, 96)][seed % 4]
    array = noise(rng, shape, int(rng.choice([1, 2, 3, 4, 8])))
    is_hex = seed % 3 > 0
    stored = array.tobytes().hex().encode() if is_hex else array.tobytes()
    (tmp_path / "in").write_bytes(b"head " + stored + b" tail")
    source = Source(tmp_path / "in")
    data = (source.hex_data if is_hex else source.data)(shape, array.itemsize, 5, source.size - 5)
    data, array = data.reshape([*shape[:-1], 1, shape[-1]]), array[..., None, :]
    for _ in range(3):
        data, array = transform(rng, data, array)

    document = Document()
    document.copy(source, 0, 5)
    document.hex(data)
    document.write(b"\n")
    document.raw(data)
    save(document, tmp_path / "out")
    expected = b"head " + array.tobytes().hex().upper().encode() + b"\n" + array.tobytes()
    assert document.size == len(expected)
    assert_same_bytes((tmp_path / "out").read_bytes(), expected)
    assert_same_bytes(document.to_bytes(), expected)
    first = array.size // 7
    assert_same_bytes(data.read(first), array.reshape(-1)[first:].tobytes())


def assert_same_bytes(actual, expected):
    """Without pytest's diff, which takes minutes on megabytes."""
    np.testing.assert_array_equal(np.frombuffer(actual, "u1"), np.frombuffer(expected, "u1"))


def test_a_chain_deeper_than_the_stack_is_read_and_freed():
    def build_and_read():
        data = Data.from_bytes([1, 1], 1, b"\xff")
        for i in range(10_000):
            data = data.pad([0, 0], [0, 1], bytes([i % 251])).reshape([i + 2, 1]).transpose([1, 0])
        return data.read()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(build_and_read).result() == bytes([255, *np.arange(10_000) % 251])


def test_a_constant_inserted_into_itself_many_times_is_not_read_once_a_path():
    array = np.arange(40, dtype=np.uint8)
    data = lazy(array)
    for i in range(200):
        data = data.insert(data.slice([i % 7], [30], [1]), [i % 11], [1])
        array[i % 11 :][:30] = array[i % 7 :][:30].copy()
    assert data.read() == array.tobytes()


def test_thousands_of_overlapping_inserts_apply_in_order():
    rng = np.random.default_rng(0)
    array = noise(rng, (40, 3000), 2).copy()
    data = lazy(array)
    for column in rng.integers(2999, size=3000):
        array[1:, column : column + 2] = part = noise(rng, (39, 2), 2)
        data = data.insert(lazy(part), [1, column], [1, 1])
    assert_same_bytes(data.read(), array.tobytes())


def test_a_splat_stays_a_splat_where_it_can():
    huge = Data.splat([2**20, 2**20], b"ab")
    kept = huge.pad([1, 1], [1, 1], b"ab").pack([0], [5], None, b"ab").transpose([2, 0, 1])
    assert Data.concat([kept, kept], 1).splat_value == b"ab"
    bordered = huge.pad([0, 1], [0, 0], b"cd")
    assert bordered.splat_value is None
    assert bordered.read(2**20, 3) == b"abcdab"


def test_transforms_that_cancel_give_back_the_constant():
    data = Data.from_bytes([2, 3], 1, b"abcdef")
    assert data.transpose([1, 0]).transpose([1, 0]).id == data.id != data.transpose([1, 0]).id


@pytest.mark.parametrize("count", [10, 3_000_000])
def test_collect_joins_chunks(count):
    array = np.arange(count, dtype=np.uint32)
    data = Data.collect([2, count // 2], 4, np.array_split(array, 7))
    assert_same_bytes(data.transpose([1, 0]).read(), array.reshape(2, -1).T.tobytes())


@pytest.mark.parametrize(
    ("misfit", "cause"),
    [
        (lambda data: Data.splat([2], b""), "at least one byte"),
        (lambda data: Data.splat([0, 2**40, 2**40], b"a"), "too large"),
        (lambda data: Data.from_bytes([2], 2, b"abc"), "takes 4 bytes, not 3"),
        (lambda data: Data.collect([2], 1, [b"a"]), "1 bytes short"),
        (lambda data: Data.collect([2], 1, [b"abc"]), "overfill"),
        (lambda data: Data.concat([], 0), "nothing to join"),
        (lambda data: Data.concat([data, data.transpose([1, 0])], 0), "do not join"),
        (lambda data: data.pad([0, 0], [0, 1], b"ab"), "do not mix"),
        (lambda data: data.slice([0, 1], [1, 3], [1, 1]), "leave dimension 1"),
        (lambda data: data.slice([0, 0], [2, 1], [-1, 1]), "leave dimension 0"),
        (lambda data: data.slice([0, 0], [1, 3], [1, 2**62]), "leave dimension 1"),
        (lambda data: data.insert(data, [0, 0], [0, 1]), "twice"),
        (lambda data: data.reshape([7]), "cannot be reshaped"),
        (lambda data: data.broadcast([4, 3]), "cannot be broadcast"),
        (lambda data: data.gather([2], 3, [3]), "reads past"),
        (lambda data: data.read(5, 2), "not among"),
        (lambda data: data.read_into(b"abcdef"), "read-only"),
    ],
)
def test_a_misfit_is_named(misfit, cause):
    with pytest.raises(ArgumentError, match=cause):
        misfit(Data.from_bytes([2, 3], 1, b"abcdef"))


def document_of(data):
    document = Document()
    document.raw(data)
    return document


NEW = document_of(Data.from_bytes([3], 1, b"new"))


def test_the_target_may_be_the_input_and_keeps_its_permissions(tmp_path):
    path, array = tmp_path / "weights", noise(np.random.default_rng(0), (500, 700), 4)
    path.write_bytes(array.tobytes())
    path.chmod(0o640)
    mode = path.stat().st_mode
    save(document_of(Source(path).data(array.shape, 4, 0, array.nbytes).transpose([1, 0])), path)
    assert_same_bytes(path.read_bytes(), array.T.tobytes())
    assert (path.stat().st_mode, os.listdir(tmp_path)) == (mode, ["weights"])


def test_a_new_file_gets_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()
    save(NEW, tmp_path / "new")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


@on_linux
def test_links_are_followed_and_pipes_and_devices_are_written_into(tmp_path):
    (tmp_path / "link").symlink_to("absent")
    save(NEW, tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "absent").read_bytes() == b"new"

    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(lambda: Source(tmp_path / "pipe").read(0, 3))
        save(NEW, tmp_path / "pipe")
        assert reader.result() == b"new"
    assert stat.S_ISFIFO((tmp_path / "pipe").stat().st_mode)

    with (tmp_path / "held").open("w+b") as held:
        save(NEW, f"/dev/fd/{held.fileno()}")
        assert held.read() == b"new"


@on_linux
def test_a_closed_pipe_is_an_error_with_its_number(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: (tmp_path / "pipe").open("rb").close())
        with pytest.raises(FileError) as caught:
            save(document_of(Data.splat([2**22], b"a")), tmp_path / "pipe")
    assert caught.value.errno == errno.EPIPE


def test_a_failure_leaves_the_old_output(tmp_path):
    def stop(done, total):
        assert done <= total == 3
        raise TimeoutError

    target = tmp_path / "out"
    target.write_bytes(b"old")
    with pytest.raises(TimeoutError):
        save(NEW, target, stop)
    with pytest.raises(FileError, match="cannot write"):
        save(document_of(Data.splat([2**58], b"a")), target)
    with pytest.raises(FileError, match="cannot write"):
        save(NEW, tmp_path / "absent" / "out")
    assert (target.read_bytes(), os.listdir(tmp_path)) == (b"old", ["out"])


@on_linux
def test_an_input_that_is_cut_short_is_an_error(tmp_path):
    (tmp_path / "in").write_bytes(bytes(2**20))
    data = Source(tmp_path / "in").data([2**20], 1, 0, 2**20)
    os.truncate(tmp_path / "in", 10)
    with pytest.raises(FileError, match="cut short"):
        save(document_of(data), tmp_path / "out")
    assert os.listdir(tmp_path) == ["in"]


@pytest.mark.parametrize("digits", [0, 127, 128, 2**21 - 7, 2**23 + 5])
def test_the_first_byte_that_is_not_hex_is_located(tmp_path, digits):
    text = "\ufeff\né " + ("0aF9" * (digits // 4 + 1))[:digits] + "g" + "0" * 2**22
    (tmp_path / "in").write_text(text, "utf-8", newline="")
    with pytest.raises(ArgumentError, match="expected a hex digit") as caught:
        Source(tmp_path / "in").hex_data([digits // 2 + 1], 1, 7, 9 + digits // 2 * 2)
    assert caught.value.location[1:3] == (2, 3 + digits)


def run(script, folder):
    preamble = "import os, signal, sys\nfrom padfold._core.data import *\ndocument = Document()\n"
    preamble += "from padfold.outputs import save\n"
    command = [sys.executable, "-c", preamble + textwrap.dedent(script)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


@on_linux
@pytest.mark.parametrize("number", [signal.SIGINT, 9])
def test_a_signal_leaves_the_old_output(tmp_path, number):
    (tmp_path / "out").write_bytes(b"old")
    script = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        document.raw(Data.splat([2**24], b"a"))
        save(document, "out", lambda done, total: signal.raise_signal({int(number)}))
    """
    assert run(script, tmp_path).returncode == -number
    assert ((tmp_path / "out").read_bytes(), os.listdir(tmp_path)) == (b"old", ["out"])


@on_linux
def test_a_tensor_is_transposed_in_less_memory_than_its_size(tmp_path):
    shape = (8000, 5000)
    array = np.arange(math.prod(shape), dtype=np.uint32).reshape(shape)
    array.tofile(tmp_path / "in")
    script = f"""
        set_threads(2)
        document.raw(Source("in").data({shape}, 4, 0, {array.nbytes}).transpose([1, 0]))
        save(document, "out")
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    assert int(run(script, tmp_path).stdout) * 1024 < 0.7 * array.nbytes
    assert np.array_equal(np.fromfile(tmp_path / "out", np.uint32).reshape(shape[::-1]), array.T)


@on_linux
def test_threads_work_after_a_fork_and_numpy_is_not_imported(tmp_path):
    script = """
        set_threads(3)
        data = Data.splat([2**23], b"a")
        data.read()
        if os.fork() == 0:
            os._exit(data.read() != b"a" * 2**23)
        print(os.wait()[1], "numpy" in sys.modules)
    """
    assert run(script, tmp_path).stdout == "0 False\n"


def test_the_thread_count_can_be_set_and_restored():
    default = threads()
    set_threads(default + 1)
    changed = threads()
    set_threads(0)
    assert (changed, threads()) == (default + 1, default)


@pytest.mark.parametrize(
    ("shape", "width", "tiles"),
    [((2051, 1301), 2, None), ((9001, 1301), 2, None), ((1030, 4099), 1, 2), ((515, 2103), 4, 1)],
)
def test_tensors_larger_than_the_cache_are_transposed_and_packed(tmp_path, shape, width, tiles):
    array = noise(np.random.default_rng(0), shape, width).view(f"u{width}")
    (tmp_path / "in").write_bytes(b"odd" + array.tobytes())
    data = Source(tmp_path / "in").data(shape, width, 3, 3 + array.nbytes)
    if tiles is None:
        data, expected = data.transpose([1, 0]), array.T
    else:
        data = data.pack([1, 0], [16, tiles], [1, 0], bytes(width))
        whole = np.pad(array, [(0, -shape[0] % tiles), (0, -shape[1] % 16)])
        expected = whole.reshape(-1, tiles, whole.shape[1] // 16, 16).transpose(2, 0, 3, 1)
    document = Document()
    document.write(b"x")
    document.raw(data)
    save(document, tmp_path / "out")
    assert_same_bytes((tmp_path / "out").read_bytes(), b"x" + expected.tobytes())


@pytest.mark.parametrize("digit", ["a", "g"])
def test_a_model_that_is_scanned_ahead_is_checked_to_the_last_digit(tmp_path, digit):
    digits = "0" * 7_000_000 + digit + "0" * 999_999
    text = f'%w = arith.constant dense<"0x{digits}"> : tensor<1000000xi32>'
    (tmp_path / "in.mlir").write_text(text)
    command = [sys.executable, "-m", "padfold", "opt", tmp_path / "in.mlir"]
    done = subprocess.run(command, capture_output=True, text=True)
    if digit == "a":
        assert (done.returncode, digits in done.stdout) == (0, True)
    else:
        assert f"in.mlir:1:{text.index('g0') + 1}: error: expected a hex digit" in done.stderr


@pytest.mark.parametrize("name", ["portable", "no such thing"])
def test_the_environment_can_choose_the_instructions(name):
    script = "from padfold._core.data import vectors; print(vectors())"
    ask = [sys.executable, "-c", script]
    usual = {key: value for key, value in os.environ.items() if key != "PADFOLD_VECTORS"}
    chosen = subprocess.check_output(ask, env=usual | {"PADFOLD_VECTORS": name}, text=True)
    best = subprocess.check_output(ask, env=usual, text=True)
    assert chosen == ("portable\n" if name == "portable" else best)
