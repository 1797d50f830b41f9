"""Steps that rename, drop, cut up and join tensors, and moves along one axis, against NumPy."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from support.checkpoints import INDEX, contents, read_raw, write_raw, write_sharded

from padfold.cli.weights import main
from padfold.errors import ArgumentError, Error
from padfold.weights import (
    Change,
    Concat,
    Drop,
    Pad,
    PadToMultiple,
    Rename,
    Rule,
    Slice,
    Split,
    Stack,
    Transpose,
    Unstack,
    load_recipe,
    rewrite,
)

Q, K, V = np.split(np.arange(48, dtype=np.float32).reshape(8, 6), [4, 6])
ATTENTION = {
    "l.q.w": Q,
    "l.k.w": K,
    "l.v.w": V,
    "l.q.b": Q[:, 0],
    "l.k.b": K[:, 0],
    "l.v.b": V[:, 0],
}
ATTENTION = {name: array.copy() for name, array in ATTENTION.items()}
FUSED = {"l.qkv.w": np.concatenate([Q, K, V]), "l.qkv.b": np.arange(0, 48, 6, dtype=np.float32)}
# There are more than ten, so the order of the alphabet is not that of the numbers.
EXPERTS = {f"e.{n}.w": K + 100 * n for n in range(12)}
FUSE = Rule(["*.q.*", "*.k.*", "*.v.*"], [Concat("{1}.qkv.{2}")])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def result(tensors, *rules):
    save_file(tensors, "in.safetensors")
    rewrite("in.safetensors", "out.safetensors", rules)
    return load_file("out.safetensors")


def assert_tensors(actual, expected):
    assert actual.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_array_equal(actual[name], array, name, strict=True)


def test_concat_follows_the_globs_and_split_undoes_it():
    assert_tensors(result(ATTENTION, FUSE), FUSED)
    split = Split(["{1}.q.{2}", "{1}.k.{2}", "{1}.v.{2}"], sizes=[4, 2, 2])
    assert_tensors(result(FUSED, Rule("*.qkv.*", [split])), ATTENTION)


def test_the_last_axis_in_equal_parts():
    halves = dict(zip("ab", np.split(Q, 2, -1), strict=True))
    assert_tensors(result({"w": Q}, Rule("w", [Split(["a", "b"], axis=-1)])), halves)
    rules = Rule("w", [Split(["a", "b"], axis=1)]), Rule(["b", "a"], [Concat("w", -1)])
    assert_tensors(result({"w": Q}, *rules), {"w": np.roll(Q, 3, 1)})


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_stack_follows_the_numbers_and_unstack_gives_the_file_back(axis):
    stacked = result(EXPERTS, Rule("e.*.w", [Stack("e", axis)]))
    assert_tensors(stacked, {"e": np.stack(list(EXPERTS.values()), axis)})
    rewrite("out.safetensors", "back.safetensors", [Rule("e", [Unstack("e.{i}.w", axis)])])
    assert Path("back.safetensors").read_bytes() == Path("in.safetensors").read_bytes()


def test_later_steps_and_rules_see_the_new_tensors():
    first = Rule("e.*.w", [Transpose([1, 0]), Stack("e"), Split(["a", "b"], axis=1)])
    stacked = np.stack([array.T for array in EXPERTS.values()])
    actual = result(EXPERTS, first, Rule("a", [Drop()]), Rule("b", [Rename("{0}.kept")]))
    assert_tensors(actual, {"b.kept": stacked[:, 3:]})


def test_names_may_be_swapped_and_hold_any_character():
    rule = Rule("*.*", [Rename("{2}.{1}")])
    swapped = result({"a.é": Q, "é.a": K, 'x"{.y': V}, rule)
    assert_tensors(swapped, {"é.a": Q, "a.é": K, 'y.x"{': V})


def test_a_dry_run_lists_the_names_that_go_and_come():
    save_file({"w": K}, "in.safetensors")
    assert rewrite("in.safetensors", None, [Rule("w", [Unstack("w{i}")])]) == [
        Change("w", "F32", (2, 6), None, 48, 0),
        Change("w0", "F32", None, (6,), 0, 24),
        Change("w1", "F32", None, (6,), 0, 24),
    ]


def test_a_join_across_shards_leaves_no_empty_one():
    shards = {"l.q.w": Q, "other": Q}, {"l.k.w": K, "l.v.w": V}, {"last": V}
    rewrite(write_sharded(Path("in"), *shards), "out", [FUSE])
    places = json.loads(Path("out", INDEX).read_text())["weight_map"]
    assert {*places.values(), INDEX} == contents("out").keys()
    assert places["last"] == "model-00002-of-00002.safetensors"
    actual = {name: load_file(f"out/{shard}")[name] for name, shard in places.items()}
    assert_tensors(actual, {"l.qkv.w": FUSED["l.qkv.w"], "other": Q, "last": V})


def test_packed_elements_are_joined_in_whole_bytes():
    write_raw(Path("in"), {"a": ("F4", [2, 2], b"ab"), "b": ("F4", [2, 4], b"cdef")})
    rewrite("in", "out", [Rule(["a", "b"], [Concat("w", 1)])])
    assert read_raw(Path("out")) == {"w": ("F4", [2, 6], b"acdbef")}
    with pytest.raises(ArgumentError, match="would split bytes"):
        rewrite("in", None, [Rule("b", [Split(["x", "y"], [1, 3], 1)])])


def test_a_step_on_one_axis_fits_every_rank():
    tensors = {"w": Q, "b": Q[0], "cube": Q.reshape(2, 2, 6)}
    steps = [PadToMultiple([4], axis=-1), Slice([slice(1, None)], -1), Pad([2], [0], 7, -1)]
    expected = {
        name: np.float32(np.insert(np.insert(array[..., 1:], [5, 5], 0, -1), [0, 0], 7, -1))
        for name, array in tensors.items()
    }
    assert_tensors(result(tensors, Rule("*", steps)), expected)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(("dtype", "kind"), [("BF16", ml_dtypes.bfloat16), ("F32", np.float32)])
def test_padding_with_the_mean(dtype, kind, axis):
    # A sum in the tensor's own type would lose most of these.
    array = np.random.default_rng(0).integers(100, 200, (90, 3, 4100)).astype(kind)
    write_raw(Path("in"), {"w": (dtype, array.shape, array.tobytes())})
    rewrite("in", "out", [Rule("w", [Pad([1], [2], "mean", axis)])])
    mean = np.float64(array).mean(axis, keepdims=True).astype(kind)
    expected = np.concatenate([mean, array, mean, mean], axis)
    assert read_raw(Path("out"))["w"] == (dtype, [*expected.shape], expected.tobytes())


def test_an_optional_rule_may_match_nothing():
    assert_tensors(result({"w": Q}, Rule("typo", [Concat("x")], optional=True)), {"w": Q})


@pytest.mark.parametrize(
    ("tensors", "match", "step", "cause"),
    [
        (ATTENTION, "l.?.w", Concat("w"), "their order is open"),
        (ATTENTION, ["*.q.*", "*.k.w*"], Concat("{1}"), "equally many tensors"),
        (ATTENTION, ["*.q.w", "*.k.w"], Stack("w"), r"does not go with l.q.w, F32 \[4, 6\]"),
        ({"a": Q, "b": np.float16(Q)}, ["a", "b"], Concat("w"), "b, F16.* does not go with a"),
        ({"e.0": Q, "e.2": Q}, "e.*", Stack("e"), "number 1 is missing"),
        ({"e.1": Q, "e.2": Q}, "e.*", Stack("e"), "number 0 is missing"),
        ({"w": Q}, "w", Split(["a", "b", "c"]), "does not make 3 equal parts"),
        ({"w": Q}, "w", Split(["a", "b"], [1, 2]), r"does not make parts of \[1, 2\]"),
        ({"w": Q}, "w", Unstack("{i}", 2), "rank 2 has no dimension 2"),
        ({"a": Q, "b": Q}, "a", Rename("b"), "two tensors the name b"),
        ({"a": Q, "b": Q}, "*", Rename("c"), "two tensors the name c"),
        ({"a": Q}, "a", Rename("__metadata__"), "the name is reserved"),
        ({"a": np.int8(Q)}, "a", Pad([0], [1], "mean", 0), "a mean needs one of"),
    ],
)
def test_what_does_not_fit_is_refused(tensors, match, step, cause):
    with pytest.raises(ArgumentError, match=cause):
        result(tensors, Rule(match, [step]))
    assert [path.name for path in Path().iterdir()] == ["in.safetensors"]


@pytest.mark.parametrize(
    ("flags", "table", "step"),
    [
        (["--rename", "m.{1}"], 'rename = "m.{1}"', Rename("m.{1}")),
        (["--drop"], "drop = true", Drop()),
        (
            ["--split", "a{1}, b{1} sizes=2,4 axis=-1"],
            'split = ["a{1}", "b{1}"], sizes = [2, 4], axis = -1',
            Split(["a{1}", "b{1}"], [2, 4], -1),
        ),
        (["--concat", "e axis=1"], 'concat = "e", axis = 1', Concat("e", 1)),
        (["--stack", "e"], 'stack = "e"', Stack("e")),
        (["--unstack", "{1}.{i}"], 'unstack = "{1}.{i}"', Unstack("{1}.{i}")),
        (["--pad", "1:2 axis=0"], "pad = [1, 2], axis = 0", Pad([1], [2], axis=0)),
        (["--slice", ":3 axis=1"], 'slice = ":3", axis = 1', Slice([slice(3)], 1)),
        (
            ["--pad-to-multiple", "4 axis=0", "--pad-value", "mean"],
            'pad-to-multiple = 4, axis = 0, value = "mean"',
            PadToMultiple([4], "mean", 0),
        ),
    ],
)
def test_flags_and_recipes_spell_the_same_step(flags, table, step):
    expected = result(EXPERTS, Rule("e.*.w", [step]))
    main(["in.safetensors", "-o", "flags.safetensors", "--match", "e.*.w", *flags])
    assert_tensors(load_file("flags.safetensors"), expected)
    recipe = f'version = 1\n[[rule]]\nmatch = "e.*.w"\noptional = true\nsteps = [{{ {table} }}]'
    Path("r.toml").write_text(recipe)
    assert load_recipe("r.toml") == [Rule("e.*.w", [step], optional=True)]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--rename", "{2}"], r"uses \{2\}, but '\*' has 1"),
        (["--rename", "{name}"], "expected a name"),
        (["--rename", "{1.x}"], "expected a name"),
        (["--rename", "a{"], "expected a name"),
        (["--unstack", "w"], r"needs \{i\}"),
        (["--split", "a,b sizes=1"], "one entry for each name"),
        (["--stack", "w axes=1"], "did you mean axis"),
        (["--pad-to-multiple", "4,4 axis=0"], "give one entry"),
    ],
)
def test_bad_flags(flags, cause):
    with pytest.raises(Error, match=cause):
        main(["in.safetensors", "-o", "out.safetensors", *flags])
