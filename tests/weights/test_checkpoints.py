"""Whole files and sharded checkpoints: what is kept, what is refused, and the memory it takes."""

import json
import resource
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support.checkpoints import (
    INDEX,
    PADFOLD,
    command,
    contents,
    read_raw,
    write_header,
    write_raw,
    write_sharded,
)

from padfold.errors import ArgumentError, FileError, OptionError, ParseError
from padfold.weights import Change, PadToMultiple, Rule, Transpose, rewrite

A = np.arange(15, dtype=np.float32).reshape(3, 5)
B = np.arange(14, dtype=np.float16).reshape(7, 2)
RULES = [Rule("a", [Transpose([1, 0])]), Rule("b", [PadToMultiple([4, 1])])]
ENTRY = '"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}'


@pytest.fixture
def index(tmp_path):
    return write_sharded(tmp_path / "in", {"a": A}, {"b": B, "bias": B[0]}, {"c": A})


def test_metadata_and_other_tensors_keep_their_bytes(tmp_path):
    metadata = '{ "z" : "caf\\u00e9 \\/ 日本", "a":"\\"" }'
    others = '"ü\\"":{"dtype":"F4","shape":[3,2],"data_offsets":[2,5]}'
    header = f'{{{ENTRY}, "__metadata__" : {metadata},\r\n{others}}}  '
    source, out = write_header(tmp_path / "in", header, b"12345"), tmp_path / "out"
    changes = rewrite(source, out, [Rule("a", [PadToMultiple([3])])])
    assert changes == [Change("a", "U8", (2,), (3,), 2, 3)]
    assert metadata.encode() in out.read_bytes()
    assert read_raw(out) == {"a": ("U8", [3], b"12\0"), 'ü"': ("F4", [3, 2], b"345")}


def test_an_unknown_type_is_copied_but_not_moved(tmp_path):
    source = write_raw(tmp_path / "in", {"a": ("U8", [1], b"1"), "q": ("Q3", [8], b"xyz")})
    rewrite(source, tmp_path / "out", [Rule("a", [PadToMultiple([2])])])
    assert (tmp_path / "out").read_bytes().endswith(b"1\0xyz")
    with pytest.raises(ArgumentError, match="Q3 is unknown"):
        rewrite(source, None, [Rule("q", [PadToMultiple([2])])])


def test_tensors_stay_aligned(tmp_path):
    source = write_raw(tmp_path / "in", {"a": ("U8", [4], b"1234"), "b": ("F32", [1], b"wxyz")})
    rewrite(source, tmp_path / "out", [Rule("a", [PadToMultiple([5])])])
    assert (tmp_path / "out").read_bytes().index(b"wxyz") % 4 == 0


def test_only_a_large_tensor_that_is_computed_pads_the_header(tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    save_file({"a": A, "large": np.zeros((8192, 4096), np.int8)}, source)
    rewrite(source, out, [Rule("a", [Transpose([1, 0])])])
    assert out.stat().st_size == source.stat().st_size
    rewrite(source, out, [Rule("large", [Transpose([1, 0])])])
    assert out.stat().st_size == (64 << 10) + A.nbytes + (32 << 20)
    assert load_file(out)["large"].shape == (4096, 8192)


def test_rules_apply_in_order_and_in_place(tmp_path):
    path = tmp_path / "é.safetensors"
    save_file({"h[0]": A, "h1": A, "h2": A}, path)
    rules = [Rule("h*", [Transpose([1, 0])], exclude="*2"), Rule("h[0]", [PadToMultiple([1, 4])])]
    rewrite(path, path, rules)
    expected = {"h[0]": np.pad(A.T, [(0, 0), (0, 1)]), "h1": A.T, "h2": A}
    np.testing.assert_equal(load_file(path), expected)


@pytest.mark.parametrize(("source", "output"), [("in", "out"), (f"in/{INDEX}", f"out/{INDEX}")])
def test_shards_and_their_index(tmp_path, index, source, output):
    calls = []
    rewrite(tmp_path / source, tmp_path / output, RULES, progress=lambda *call: calls.append(call))
    before, after = contents(tmp_path / "in"), contents(tmp_path / "out")
    assert after.keys() == before.keys()
    assert after["model-3.safetensors"] == before["model-3.safetensors"]
    written = json.loads(after[INDEX])
    assert written["weight_map"] == json.loads(before[INDEX])["weight_map"]
    arrays = {n: load_file(tmp_path / "out" / s)[n] for n, s in written["weight_map"].items()}
    expected = {"a": A.T, "b": np.pad(B, [(0, 1), (0, 0)]), "bias": B[0], "c": A}
    np.testing.assert_equal(arrays, expected)
    assert written["metadata"] == {
        "total_size": sum(array.nbytes for array in expected.values()),
        "total_parameters": sum(array.size for array in expected.values()),
    }
    assert calls == sorted(calls)
    assert calls[-1] == (sum(map(len, after.values())),) * 2


@pytest.mark.parametrize(("old", "new"), [(46.0, 48), ("46", 48), (None, None)])
def test_other_spellings_of_a_total(tmp_path, index, old, new):
    listing = json.loads(index.read_text())
    index.write_text(json.dumps(listing | {"metadata": {"total_parameters": old}}))
    rewrite(index, tmp_path / "out", RULES)
    assert json.loads(contents(tmp_path / "out")[INDEX])["metadata"] == {"total_parameters": new}


def test_a_glob_that_matches_nothing_stops_every_shard(tmp_path, index):
    with pytest.raises(ArgumentError, match=r"rule 3 \('bais'\) matches no tensor.*mean bias"):
        rewrite(index, tmp_path / "out", [*RULES, Rule(["c", "bais"], [Transpose([1, 0])])])
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("output", ["in", "in/other.index.json", "out.safetensors"])
def test_outputs_that_shards_cannot_take(tmp_path, index, output):
    before = contents(tmp_path)
    with pytest.raises(OptionError):
        rewrite(index, tmp_path / output, RULES)
    assert contents(tmp_path) == before


def test_a_failure_at_a_late_shard_leaves_the_old_checkpoint(tmp_path, index):
    rewrite(index, tmp_path / "out", [])
    before = contents(tmp_path / "out")
    with pytest.raises(FileError, match=r"out/model-2\.safetensors"):
        rewrite(index, tmp_path / "out", [RULES[0], Rule("b", [PadToMultiple([2**55, 1])])])
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"weight_map": {"a": "../in/model-1.safetensors"}}', "no file of its folder"),
        ('{"weight_map": {"a": "model-2.safetensors"}}', "does not hold it"),
        ('{"vocab_size": 5}', "no weight_map"),
        ('{"weight_map":\n{', r"json:2:2: error: not valid JSON"),
    ],
)
def test_a_bad_index(index, text, cause):
    index.write_text(text)
    with pytest.raises(ParseError, match=cause):
        rewrite(index, None, [])


@pytest.mark.parametrize(
    ("header", "data", "cause"),
    [
        (f"{{{ENTRY}}}", b"1", "cut off, after"),
        (f"{{{ENTRY}}}", b"123", "1 bytes follow"),
        (f"{{{ENTRY},{ENTRY}}}", b"12", "holds a twice"),
        (f"{{{ENTRY},{ENTRY.replace('a', 'b', 1)}}}", b"12", "b does not start where"),
        (f"{{{ENTRY.replace('U8', 'F32')}}}", b"12", "has 2 bytes for F32"),
        (f"{{{ENTRY.replace('[2]', '[-2]')}}}", b"12", "needs a dtype"),
        ("[]", b"", "not a JSON object"),
        ('{"a":' + "[" * 5000, b"", "recursion"),
    ],
    ids=range(8),
)
def test_a_bad_header(tmp_path, header, data, cause):
    with pytest.raises(ParseError, match=cause):
        rewrite(write_header(tmp_path / "in", header, data), None, [])


def test_every_cut_of_a_file_is_refused(tmp_path):
    save_file({"a": A}, path := tmp_path / "in", {"k": "v"})
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ParseError, match="cut off"):
            rewrite(path, None, [])


def test_a_git_lfs_pointer_is_recognised(tmp_path):
    (tmp_path / "in").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in command("weights", tmp_path / "in", "--dry-run", status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss counts KiB on Linux")
@pytest.mark.parametrize("step", ["--transpose=1,0", "--pad-to-multiple=64,64"])
def test_a_tensor_larger_than_the_memory_bound(tmp_path, step):
    size = 9000 * 9000 * 4
    header = {"w": {"dtype": "F32", "shape": [9000, 9000], "data_offsets": [0, size]}}
    source, out = write_header(tmp_path / "in", json.dumps(header)), tmp_path / "out"
    with source.open("ab") as file:
        file.truncate(file.tell() + size)
    # A child starts with its parent's peak, so a small process stands between it and pytest.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    arguments = [*PADFOLD, "weights", source, "-o", out, step]
    assert int(subprocess.check_output([sys.executable, "-c", measure, *arguments])) < 160 * 1024
    assert out.stat().st_size > size
    out.unlink()
    source.unlink()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps to RLIMIT_AS")
def test_a_file_larger_than_the_address_space(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))

    size = 1 << 30
    large = {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}
    source = write_header(tmp_path / "in", json.dumps({"w": large}))
    with source.open("ab") as file:
        file.truncate(file.tell() + size - 2)
        file.write(b"ab")
    assert f"[{size}]" in command("weights", source, "--dry-run", preexec_fn=limit).stdout
    command("weights", source, "-o", tmp_path / "out", f"--slice={size - 3}:", preexec_fn=limit)
    assert read_raw(tmp_path / "out") == {"w": ("U8", [3], b"\0ab")}
    refusal = command("opt", source, status=1, preexec_fn=limit).stderr
    assert f"cannot read {source}: Cannot allocate memory" in refusal


def test_more_shards_than_may_be_open_at_once(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    # A smaller file would be read whole, and closed at once.
    array = np.arange(20_000, dtype=np.float32).reshape(100, 200)
    index = write_sharded(tmp_path / "in", *({f"w{n}": array + n} for n in range(40)))
    command("weights", index, "-o", tmp_path / "out", "--transpose=1,0", preexec_fn=limit)
    assert np.array_equal(load_file(tmp_path / "out/model-40.safetensors")["w39"], array.T + 39)
