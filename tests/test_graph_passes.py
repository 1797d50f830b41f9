"""What the `.mlir` cases cannot show of the graph passes: long chains, and bad options."""

from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from support.programs import generate

import padfold
from padfold import passes
from padfold.errors import OptionError
from padfold.patterns.fuse import convert_elementwise as converting
from padfold.patterns.fuse import elementwise as fusing
from padfold.rewriting.driver import Driver

FUSE = [passes.ConvertElementwiseToLinalg(), passes.FuseElementwiseOps()]


def chain(type, length, step):
    lines = "\n".join(step.format(old=f"%v{n}", new=f"%v{n + 1}", t=type) for n in range(length))
    head = f"func.func @main(%v0: {type}, %b: {type}) -> {type}"
    return padfold.parse(f"{head} {{\n{lines}\nreturn %v{length} : {type}\n}}")


@pytest.mark.parametrize("type", ["tensor<3xi32>", "tensor<?xi32>"])
def test_a_long_chain_of_diamonds_fuses_in_one_rewrite(type):
    step = "{new}s = arith.muli {old}, %b : {t}\n{new} = arith.addi {new}s, {old} : {t}"
    module = chain(type, 1500, step)
    report = padfold.rewrite(module, FUSE)
    assert report.applied["fuse_elementwise"] == 1
    assert len(module.walk("linalg.generic")) == 1
    a, b = np.int32([1, 5, -3]), np.int32([2, 4, 6])
    expected = a
    for _ in range(1500):
        expected = expected * b + expected
    np.testing.assert_array_equal(padfold.run(module, a, b)[0], expected)


def test_a_chain_with_reshapes_is_not_copied_once_per_link():
    step = (
        "{new}c = tensor.collapse_shape {old} [[0, 1]] : {t} into tensor<6xi32>\n"
        "{new}m = arith.muli {new}c, {new}c : tensor<6xi32>\n"
        "{new}e = tensor.expand_shape {new}m [[0, 1]] output_shape [2, 3] "
        ": tensor<6xi32> into {t}\n"
        "{new} = arith.addi {new}e, %b : {t}"
    )
    module = chain("tensor<2x3xi32>", 200, step)
    report = padfold.rewrite(module, FUSE)
    assert len(module.walk("linalg.generic")) == 1
    assert report.applied["fuse_elementwise"] <= 2


def outputs(steps):
    texts = [x.read_text() for x in Path(__file__).parent.glob("rewrites/elementwise/*.mlir")]
    texts += [generate(seed, "elementwise", junk=True).text for seed in range(200)]
    modules = [padfold.parse(text) for text in texts]
    reports = [padfold.rewrite(module, steps) for module in modules]
    return [(str(x), dict(y.applied), y.remarks) for x, y in zip(modules, reports, strict=True)]


def test_the_core_converts_elementwise_ops_as_the_pattern_does(monkeypatch):
    monkeypatch.setattr(converting, "blank", by_pattern := Mock(wraps=converting.blank))
    quick, left = outputs(FUSE[:1]), by_pattern.call_count
    monkeypatch.setattr(Driver, "is_checked", True)
    assert quick == outputs(FUSE[:1])
    assert 0 < left < by_pattern.call_count - left - 100


def test_plain_producers_fuse_as_they_do_the_long_way(monkeypatch):
    monkeypatch.setattr(fusing, "fuse_maps", long_way := Mock(wraps=fusing.fuse_maps))
    quick, left = outputs(FUSE), long_way.call_count
    monkeypatch.setattr(fusing, "_plain_inputs", lambda *_: None)
    assert quick == outputs(FUSE)
    assert 0 < left < long_way.call_count - left - 100


def test_a_mistyped_fill_gets_a_suggestion():
    with pytest.raises(OptionError, match="did you mean boundary"):
        passes.FusePad(fill="boundry")
