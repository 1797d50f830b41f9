"""The proof of a whole network grows with its depth, and no faster. Work is counted, not timed."""

import numpy as np
import pytest
from support.proofs import main_claim

import padfold
from padfold.passes import PackMatmuls, PadToMultiple
from padfold.smt import Budget
from padfold.verify.symbolic.prover import prove

X, W = "tensor<10x12xf32>", "tensor<12x12xf32>"
PASSES = {"padded": PadToMultiple.parse("4"), "packed": PackMatmuls.parse("tiles=4,4,1")}


def elementwise(name, result, left, right):
    return f"""%{result} = linalg.generic {{indexing_maps = [#id, #id, #id],
        iterator_types = ["parallel", "parallel"]}}
        ins(%{left}, %{right} : {X}, {X}) outs(%e : {X}) {{
      ^bb0(%a: f32, %b: f32, %o: f32):
        %c = arith.{name} %a, %b : f32
        linalg.yield %c : f32
      }} -> {X}"""


def network(layers, wrong=None, zero_bias=False):
    """Each layer adds its product to a residual stream, and then gates the stream."""
    rng, lines = np.random.default_rng(0), []
    for n in range(layers):
        weight = rng.standard_normal((12, 12), np.float32).tobytes().hex()
        lines += [
            f'%w{n} = arith.constant dense<"0x{weight}"> : {W}',
            f"%{'q' if zero_bias else 'p'}{n} = linalg.matmul ins(%x{n}, %w{n} : {X}, {W})",
            f"outs(%z : {X}) -> {X}",
            elementwise("addf", f"p{n}", f"q{n}", "z") * zero_bias,
            elementwise("subf" if n == wrong else "addf", f"s{n}", f"x{n}", f"p{n}"),
            elementwise("mulf", f"t{n}", f"s{n}", f"p{n}"),
            elementwise("divf", f"x{n + 1}", f"t{n}", f"s{n}"),
        ]
    body = "\n".join(lines)
    return padfold.parse(f"""#id = affine_map<(i, j) -> (i, j)>
    func.func @main(%x0: {X}) -> {X} {{
      %e = tensor.empty() : {X}
      %zero = arith.constant 0.0 : f32
      %z = linalg.fill ins(%zero : f32) outs(%e : {X}) -> {X}
      {body}
      return %x{layers} : {X}
    }}""")


def rewritten(module, name):
    assert padfold.rewrite(module, [PASSES[name]]).applied
    return module


@pytest.mark.parametrize("name", PASSES)
def test_three_times_the_layers_take_three_times_the_work(name):
    work = []
    for layers in (12, 36):
        budget = Budget(20)
        assert (
            prove(main_claim(network(layers), rewritten(network(layers), name)), budget)[0] is None
        )
        work.append(20 - budget.seconds)
    assert work[1] < 3.6 * work[0]


def test_biases_of_zeros_cost_little_work():
    work = []
    for zero_bias in (False, True):
        before, after = (network(12, zero_bias=zero_bias) for _ in range(2))
        padfold.rewrite(after, [PackMatmuls(target="avx2")])
        budget = Budget(20)
        assert prove(main_claim(before, after), budget)[0] is None
        work.append(20 - budget.seconds)
    assert work[1] < 1.5 * work[0]


def test_a_fault_behind_ties_is_not_proved():
    before, after = network(9), rewritten(network(9, wrong=8), "packed")
    assert prove(main_claim(before, after), Budget(2))[0] is not None


def test_a_layout_that_agrees_only_in_its_first_element_is_not_tied():
    before, text = network(9), str(network(9))
    # The fifth layer's result repeats one of its rows.
    swap = f"""%u = tensor.extract_slice %x5[8, 0] [1, 12] [1, 1] : {X} to tensor<12xf32>
      %v = tensor.insert_slice %u into %x5[9, 0] [1, 12] [1, 1] : tensor<12xf32> into {X}
      %w5 ="""
    head, tail = text.split("%w5 =")
    after = padfold.parse(head + swap + tail.replace("%x5", "%v"))
    assert prove(main_claim(before, after), Budget(0.5))[0] is not None
