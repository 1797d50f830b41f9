"""The answers that several passes share."""

import pytest

import padfold
from padfold.analysis import maps
from padfold.analysis.constants import is_made_of_constants
from padfold.ir.affine import AffineMap, loops
from padfold.ir.loops import match_loops

SOURCES = """
util.global private @fixed : tensor<4xf32>
util.global private mutable @state : tensor<4xf32>
func.func private @outside(tensor<4xf32>) -> tensor<4xf32>
func.func @main(%argument: tensor<4xf32>) -> tensor<4xf32> {{
  %weight = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %fixed = util.global.load @fixed : tensor<4xf32>
  %state = util.global.load @state : tensor<4xf32>
  %called = func.call @outside(%weight) : (tensor<4xf32>) -> tensor<4xf32>
  %overwritten = linalg.copy ins(%weight : tensor<4xf32>) outs(%argument : tensor<4xf32>)
    -> tensor<4xf32>
  %sum = arith.addf %weight, %{} : tensor<4xf32>
  return %sum : tensor<4xf32>
}}"""


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("weight", True),
        ("fixed", True),
        ("overwritten", True),
        ("argument", False),
        ("state", False),
        ("called", False),
    ],
)
def test_what_is_made_of_constants(name, expected):
    module = padfold.parse(SOURCES.format(name))
    assert is_made_of_constants(module.walk("arith.addf")[0].result) is expected


def test_a_loop_has_the_first_static_extent_of_a_dimension_that_it_indexes_alone():
    i, j = loops(2)
    reads = AffineMap(2, [i + j]), AffineMap(2, [i, j]), AffineMap(2, [j, i])
    found = match_loops(reads, ((9,), (None, None), (None, 5)))
    assert found == ((5, None), {0: (2, 1), 1: (1, 1)}, None)
    assert match_loops(reads, ((9,), (4, 3), (3, 5))).clash == (0, 2, 5)


def test_the_prover_takes_no_wrong_linear_form(monkeypatch):
    i, j = loops(2)
    assert maps.checked_form(2 * i - j + 3) == (3, {0: 2, 1: -1})
    monkeypatch.setattr(maps, "linear_form", lambda index: maps.Linear(3, {0: 2, 1: 1}))
    assert maps.checked_form(2 * i - j + 3) is None
