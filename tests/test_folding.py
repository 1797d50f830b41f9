"""What the `.mlir` cases cannot show of `--fold-constants`: growth, sharing and storage."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support.programs import generate

import padfold
from padfold.errors import OptionError
from padfold.passes import FoldConstants
from padfold.patterns.fold.folder import Folder

# Past the 1 MiB that any fold may add.
WEIGHT = np.random.default_rng(0).integers(-99, 99, (1200, 1000), np.int8)
OLD, NEW = "tensor<1200x1000xi8>", "tensor<1000x1200xi8>"
DIGITS = WEIGHT.tobytes().hex().upper()
BLOB = f'{{-# dialect_resources: {{ builtin: {{ w: "0x01000000{DIGITS}" }} }} #-}}'
RESOURCE = f"%w = arith.constant dense_resource<w> : {OLD}"


def transposed(name):
    return f"""{name}_e = tensor.empty() : {NEW}
    {name} = linalg.transpose ins(%w : {OLD}) outs({name}_e : {NEW}) permutation = [1, 0]"""


def padded(name, source, shape, rows):
    old, new = (f"tensor<{n}x{shape[1]}xi8>" for n in (shape[0], shape[0] + rows))
    return f"""{name}_z = arith.constant 7 : i8
    {name} = tensor.pad {source} low[0, 0] high[{rows}, 0] {{
    ^bb0(%i: index, %j: index): tensor.yield {name}_z : i8 }} : {old} to {new}"""


def function(name, lines, **results):
    types, names = ", ".join(results.values()), ", ".join(f"%{key}" for key in results)
    body = "\n".join(lines)
    return f"func.func @{name}() -> ({types}) {{\n{body}\nreturn {names} : {types}\n}}\n"


def fold(text, **options):
    module = padfold.parse(text)
    report = padfold.rewrite(module, [FoldConstants(**options)])
    return padfold.parse(str(module)), report


def copies(module):
    return str(module).count('"0x')


def test_a_resource_stays_a_resource_and_the_dead_blob_goes():
    module, _ = fold(function("main", [RESOURCE, transposed("%t")], t=NEW) + BLOB)
    (constant,) = module.walk("arith.constant")
    assert constant.attributes["value"].is_resource
    assert copies(module) == 1
    np.testing.assert_array_equal(constant.result.constant.numpy(), WEIGHT.T)


def test_an_untouched_blob_is_copied_as_it_was_written():
    text = function("main", [RESOURCE], w=OLD) + BLOB.lower()
    assert DIGITS.lower() in str(fold(text)[0])


@pytest.mark.parametrize(
    "text",
    [
        function("main", [RESOURCE, transposed("%t")], w=OLD, t=NEW),
        function("main", [RESOURCE, transposed("%t")], t=NEW) + function("b", [RESOURCE], w=OLD),
    ],
    ids=["one value", "one blob"],
)
def test_tied_weights_stay_tied_unless_growth_is_allowed(text):
    module, report = fold(text + BLOB)
    assert (copies(module), len(module.walk("linalg.transpose"))) == (1, 1)
    assert "max-growth" in report.remarks[0].reason
    for growth in ("unlimited", WEIGHT.nbytes):
        module, _ = fold(text + BLOB, max_growth=growth)
        assert (copies(module), len(module.walk("linalg.transpose"))) == (2, 0)


@pytest.mark.parametrize(
    "text",
    [
        function("main", [RESOURCE, transposed("%t"), transposed("%u")], t=NEW, u=NEW),
        "".join(function(name, [RESOURCE, transposed("%t")], t=NEW) for name in ("main", "b")),
    ],
    ids=["one function", "two functions"],
)
def test_equal_folds_share_a_result(text):
    module, _ = fold(text + BLOB)
    assert (copies(module), len(module.walk("linalg.transpose"))) == (1, 0)
    np.testing.assert_array_equal(padfold.run(module)[-1], WEIGHT.T)


@pytest.mark.parametrize(
    ("rows", "growth", "folds"),
    [(1200, None, True), (1201, None, False), (1201, "unlimited", True), (1, 999, False)],
)
def test_a_fold_may_add_what_it_frees(rows, growth, folds):
    lines = [RESOURCE, padded("%p", "%w", WEIGHT.shape, rows)]
    text = function("main", lines, p=f"tensor<{1200 + rows}x1000xi8>") + BLOB
    module, _ = fold(text, max_growth=growth)
    assert bool(module.walk("tensor.pad")) != folds
    expected = np.pad(WEIGHT, [(0, rows), (0, 0)], constant_values=7)
    np.testing.assert_array_equal(padfold.run(module)[0], expected)


def test_a_large_weight_is_flipped_as_a_view():
    flip = f"""%last = arith.constant 999 : index
    %e = tensor.empty() : {OLD}
    %g = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>],
        iterator_types = ["parallel", "parallel"]}} outs(%e : {OLD}) {{
    ^bb0(%o: i8):
      %i = linalg.index 0 : index
      %j = linalg.index 1 : index
      %k = arith.subi %last, %j : index
      %x = tensor.extract %w[%i, %k] : {OLD}
      linalg.yield %x : i8
    }} -> {OLD}"""
    module, report = fold(function("main", [RESOURCE, flip], g=OLD) + BLOB)
    assert (report.applied, copies(module)) == ({"fold_gather": 1}, 1)
    np.testing.assert_array_equal(padfold.run(module)[0], WEIGHT[:, ::-1])


def test_a_long_chain_of_folds_gives_one_constant():
    lines = ["%p0 = arith.constant dense<[[1, 2]]> : tensor<1x2xi8>"]
    lines += [padded(f"%p{n + 1}", f"%p{n}", (n + 1, 2), 1) for n in range(3000)]
    module, _ = fold(function("main", lines, p3000="tensor<3001x2xi8>"))
    (constant,) = module.walk("arith.constant")
    expected = np.pad([[1, 2]], [(0, 3000), (0, 0)], constant_values=7)
    np.testing.assert_array_equal(constant.result.constant.numpy(), expected)


@pytest.mark.parametrize(
    ("words", "folds", "stays"),
    [("private", True, False), ("private mutable", False, True), ("public", False, True)],
)
def test_an_immutable_global_is_a_constant(words, folds, stays):
    lines = [f"%w = util.global.load @g : {OLD}", transposed("%t")]
    head = f"util.global {words} @g = dense_resource<w> : {OLD}\n"
    module, _ = fold(head + function("main", lines, t=NEW) + BLOB)
    assert bool(module.walk("linalg.transpose")) != folds
    assert bool(module.walk("util.global")) == stays
    assert copies(module) == 1


@pytest.mark.parametrize(
    ("text", "size"),
    [("4096", 4096), ("64KiB", 2**16), ("2GB", 2 * 10**9), ("2G", 2**31), ("1.5m", 3 * 2**19)],
)
def test_sizes_take_units(text, size):
    assert FoldConstants.parse(f"max-growth={text}").max_growth == size


def test_a_bad_size_names_the_option():
    with pytest.raises(OptionError, match="max-growth"):
        FoldConstants.parse("max-growth=-1")


def test_the_core_folds_small_constants_as_the_patterns_do(monkeypatch):
    cases = [path.read_text() for path in Path(__file__).parent.glob("rewrites/fold/*.mlir")]
    texts = [text for text in cases if "// refusal:" not in text]
    texts += [generate(seed, "layout", junk=True).text for seed in range(400)]
    in_core = Counter()

    def counting(self, driver):
        shortcut(self, driver)
        in_core.update(driver.report.applied)

    def outputs():
        return [(str(module), dict(report.applied)) for module, report in map(fold, texts)]

    shortcut = Folder.fold_small_constants
    monkeypatch.setattr(Folder, "fold_small_constants", counting)
    quick = outputs()
    monkeypatch.setattr(Folder, "fold_small_constants", lambda *_: None)
    for text, ours, theirs in zip(texts, quick, outputs(), strict=True):
        assert ours == theirs, text
    assert len(in_core) == 5
    assert min(in_core.values()) >= 3
