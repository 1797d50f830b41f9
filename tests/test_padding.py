"""The padding passes as a user meets them: options, errors, remarks, figures and bounds."""

import itertools
import random
from pathlib import Path

import numpy as np
import pytest

import padfold
from padfold.analysis.bounds import upper_bound
from padfold.errors import ArgumentError, OptionError
from padfold.interpreter import differences, run
from padfold.passes import FoldConstants, PadOps, PadToMultiple
from padfold.patterns.pad import neutral, search, standard

CASES = Path(__file__).parent / "rewrites"
EXAMPLES = Path(__file__).parent.parent / "examples"


def case(name):
    return padfold.load(next(CASES.glob(f"pad-*/{name}.mlir")))


def padded(name, options):
    module = case(name)
    return module, padfold.rewrite(module, [PadOps.parse(options)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("ops=linalg.matmull", "ops: .* did you mean linalg.matmul"),
        ("dims=0,0", "dims must name distinct"),
        ("dims=x", "bad dims"),
        ("dims=3", "dims names loop 3"),
        ("dims=0,1 multiples=4", "multiples has 1 entries"),
        ("multiples=4,4", "multiples has 2 entries"),
        ("dims=0 multiples=0", "multiples must be at least 1"),
        ("values=0,0", "values has 2 entries"),
        ("values=0,zero,0", "bad values"),
        ("values=(1,2),0,0", "values gives"),
        ("unchecked=1", "unchecked needs values"),
        ("nofold=1", "nofold has 1 entries"),
        ("nofold=1,2,0", "bad nofold"),
        ("copy-back=move", "copy-back must be"),
        ("hoist=0,3,0", "hoist asks for 3 levels"),
        ("hoist=0,-1,0", "hoist counts"),
        ("hoist=0,1,0 copy-back=copy", "hoist needs copy-back=none"),
        ("hoist=0,1,0 transpose=_,1:1,_", "transpose: 1:1 is not a permutation"),
        ("hoist=0,1,0 transpose=_,2:0:1,_", "transpose has 3 dimensions"),
        ("transpose=_,1:0,_", "transpose applies to hoisted"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(OptionError, match=message):
        padded("tile_bounding_box", options)


@pytest.mark.parametrize("multiple", [0, -8, 2**40, 2.5])
def test_a_bad_multiple_is_refused(multiple):
    with pytest.raises(OptionError, match="multiple"):
        PadToMultiple(multiple)


@pytest.mark.parametrize(
    ("name", "options", "counterexample"),
    [
        ("max", "values=0,0", r"reads \(0.0\) and turns the accumulator -0.0 into 0.0"),
        ("product", "values=0,0", r"turns the accumulator 1.0 into 0.0"),
        ("exp_sum", "values=0,0", r"turns the accumulator 1.0 into 2.0"),
        ("count", "values=0,0", r"turns the accumulator 1 into 2"),
        ("divsi", "values=1,0,0", r"reads \(1, 0\) and traps"),
        ("matmul_negzero", "values=0,0,0", r"turns the accumulator -0.0 into 0.0"),
        ("matmul_negzero", "values=inf,auto,auto", r"reads \(inf, 0.0\)"),
    ],
)
def test_a_wrong_value_is_an_error_with_a_counterexample(name, options, counterexample):
    module = case(name)
    before, loop = str(module), 2 * name.startswith("matmul")
    with pytest.raises(ArgumentError, match=counterexample) as raised:
        padfold.rewrite(module, [PadOps.parse(f"dims={loop} multiples=4 {options}")])
    assert raised.value.location.file.endswith(f"{name}.mlir")
    assert str(module) == before


def test_unchecked_values_are_used_as_given():
    module, _ = padded("product", "multiples=4 values=5,0 unchecked=1")
    (result,) = run(module, np.float32([1, 2, 3]), np.float32(1))
    assert result == 30


def test_zero_is_accepted_where_the_sum_starts_at_plus_zero():
    module, _ = padded("shared_operand", "ops=linalg.matmul dims=2 multiples=4 values=0,0,0")
    assert {op.operands[0].type.shape for op in module.walk("linalg.matmul")} == {(2, 4)}


def test_minus_infinity_is_accepted_for_a_sum_of_exponentials_that_has_a_real_term():
    module, _ = padded("exp_sum", "multiples=4 values=-inf,0")
    assert module.walk("tensor.pad")[0].border.constant.item() == -np.inf
    with pytest.raises(ArgumentError, match=r"turns the accumulator -0\.0 into 0\.0"):
        padded("exp_sum_may_be_empty", "values=-inf,0")


def test_a_complex_value_is_read_as_a_pair():
    module, _ = padded("complex_default", "multiples=4 values=(1,-2.5),_")
    assert module.walk("tensor.pad")[0].border.constant.item() == 1 - 2.5j


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("dynamic_other_dim", "dims=0", "loop 0 has no constant bound"),
        ("conv_window_inf", "dims=1 multiples=4", "reaches real elements of operand 0"),
        ("quantized_matmul", "dims=2 multiples=4", "leaves the result unchanged"),
        ("reversed_index", "multiples=4", "does not rise"),
        ("tile_bounding_box", "hoist=0,0,1", "a value that the loop carries"),
        ("shared_operand", "dims=2 multiples=4", "dims names loop 2, but linalg.fill has 2"),
    ],
)
def test_a_refusal_says_why(name, options, reason):
    assert any(reason in remark.reason for remark in padded(name, options)[1].remarks)


@pytest.mark.parametrize(
    ("name", "old", "new", "options", "reason"),
    [
        ("product", "3x", f"{2**63 - 1}x", "multiples=4", "is too large"),
        ("divsi", "i32", "i200", "multiples=4", "up to 128 bits"),
        ("hoist_two_loops", "constant 3 :", "constant 0 :", "hoist=0,2,0", "step is not positive"),
    ],
)
def test_an_outlandish_op_is_declined(name, old, new, options, reason):
    module = padfold.parse(str(case(name)).replace(old, new))
    report = padfold.rewrite(module, [PadOps.parse(options)])
    assert any(reason in remark.reason for remark in report.remarks)


def test_a_nofold_pad_keeps_its_packing_loop():
    module, _ = padded("hoist_folds", "hoist=0,2,0")
    marked = padfold.parse(str(module).replace(" low[", " nofold low["))
    report = padfold.rewrite(marked, [FoldConstants()])
    assert len(marked.walk("scf.for")) == 3
    assert any(remark.pattern == "fold_packing" for remark in report.remarks)


def test_nofold_marks_the_pad_that_is_there_and_adds_no_other():
    module, _ = padded("tile_bounding_box", "ops=linalg.matmul")
    before, again = len(module.walk("tensor.pad")), PadOps.parse("ops=linalg.matmul nofold=1,0,0")
    assert [padfold.rewrite(module, [again]).applied["pad_op"] for _ in range(2)] == [1, 0]
    assert len(module.walk("tensor.pad")) == before
    assert module.walk("linalg.matmul")[0].operands[0].op.nofold


def test_each_body_is_solved_once(monkeypatch):
    calls, solve = [], search.search
    monkeypatch.setattr(neutral, "_CACHE", {})
    monkeypatch.setattr(standard, "search", lambda *_: standard.ASK_SOLVER)
    monkeypatch.setattr(search, "search", lambda *given: calls.append(1) or solve(*given))
    _, report = padded("shared_operand", "ops=linalg.matmul dims=2 multiples=4")
    assert (report.passes[0].figures["ops padded"], len(calls)) == (2, 1)


def test_the_figures_count_what_is_left():
    module = case("two_layers_stay_padded")
    figures = padfold.rewrite(module, [PadToMultiple(8)]).passes[0].figures
    assert (figures["ops aligned"], figures["ops declined"], figures["masks added"]) == (2, 0, 1)
    assert (figures["pads left at run time"], figures["slices left at run time"]) == (1, 1)
    assert figures["arithmetic growth in percent"] == round(100 * (2 * 8**3 / (60 + 36) - 1), 1)
    assert figures["weight growth in bytes"] >= 4 * (2 * 64 - 30 - 18)


def test_an_op_that_cannot_be_aligned_is_counted_and_explained():
    report = padfold.rewrite(case("quantized_matmul"), [PadToMultiple(4)])
    assert report.passes[0].figures["ops declined"] == 1
    assert [remark.pattern for remark in report.remarks] == ["align"]


@pytest.mark.parametrize("name", ["tiny_cnn", "tiny_block"])
@pytest.mark.parametrize("multiple", [5, 32])
def test_a_model_keeps_its_bits_and_aligning_again_changes_nothing(name, multiple):
    before, image = padfold.load(EXAMPLES / f"{name}.mlir"), np.load(EXAMPLES / f"{name}.in0.npy")
    after = before.clone()
    figures = padfold.rewrite(after, [PadToMultiple(multiple)]).passes[0].figures
    assert figures["ops aligned"] > 0
    assert figures["ops declined"] == 0
    assert not differences(*run(before, image, exact=True), *run(after, image, exact=True)).any()
    assert not padfold.rewrite(after, [PadToMultiple(multiple)]).applied


SIZES = [
    ("affine.min affine_map<(i) -> (4, 10 - i)>(%i)", lambda i, j: min(4, 10 - i)),
    ("affine.min affine_map<(i) -> (64, 10 - i)>(%i)", lambda i, j: 10 - i),
    ("affine.apply affine_map<(i, j) -> (j - i)>(%i, %j)", lambda i, j: j - i),
    ("affine.apply affine_map<(i) -> (i ceildiv 3)>(%i)", lambda i, j: -(-i // 3)),
    ("affine.max affine_map<(i, j) -> (2 * i, 7 - j)>(%i, %j)", lambda i, j: max(2 * i, 7 - j)),
    ("arith.subi %end, %j : index", lambda i, j: min(i + 5, 10) - j),
    ("arith.muli %i, %i : index", lambda i, j: i * i),
    ("arith.divui %i, %c5 : index", lambda i, j: i // 5),
    ("arith.minui %unknown, %c5 : index", lambda i, j: 5),
]


@pytest.mark.parametrize(("text", "size"), SIZES)
def test_a_bound_is_the_largest_value_in_the_nest(text, size):
    for lower, step in itertools.product((0, 1, 7), (1, 4)):
        module = padfold.parse(f"""
          func.func @f(%unknown: index) {{
            %lower = arith.constant {lower} : index
            %step = arith.constant {step} : index
            %c5 = arith.constant 5 : index
            %c10 = arith.constant 10 : index
            %c1 = arith.constant 1 : index
            scf.for %i = %lower to %c10 step %step {{
              %next = arith.addi %i, %c5 : index
              %end = arith.minsi %next, %c10 : index
              scf.for %j = %i to %end step %c1 {{
                %size = {text}
              }}
            }}
            return
          }}""")
        nest = [(i, j) for i in range(lower, 10, step) for j in range(i, min(i + 5, 10))]
        value = module.walk("scf.for")[1].body.ops[0].result
        assert upper_bound(value) == max(size(i, j) for i, j in nest)


def test_a_bound_comes_through_the_extent_of_a_carried_tensor():
    module = padfold.parse("""
      func.func @f(%t: tensor<9xf32>, %n: index, %x: f32) -> tensor<?xf32> {
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %size = affine.min affine_map<(n) -> (n, 6)>(%n)
        %part = tensor.extract_slice %t[0] [%size] [1] : tensor<9xf32> to tensor<?xf32>
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%carried = %part) -> (tensor<?xf32>) {
          %filled = linalg.fill ins(%x : f32) outs(%carried : tensor<?xf32>) -> tensor<?xf32>
          scf.yield %filled : tensor<?xf32>
        }
        return %r : tensor<?xf32>
      }""")
    padfold.rewrite(module, [PadOps()])
    assert module.walk("linalg.fill")[0].type.shape == (6,)


def tiled_matmul(shape, loops, weight):
    """`c + a @ weight`. Each loop, a letter of "mnk" and a step, tiles what the outer ones left."""
    (m, n, k), lines, carried = shape, [], "%c"
    out, part = f"tensor<{m}x{n}xi32>", "tensor<?x?xi32>"
    tile = {name: ("%c0", f"%{name}") for name in "mnk"}
    for level, (name, step) in enumerate(loops):
        offset, size = tile[name]
        lines += [
            f"%step{level} = arith.constant {step} : index",
            f"%r{level} = scf.for %i{level} = %c0 to {size} step %step{level} "
            f"iter_args(%carried{level} = {carried}) -> ({out}) {{",
            f"%at{level} = arith.addi {offset}, %i{level} : index",
            f"%size{level} = affine.min affine_map<(i, n) -> ({step}, n - i)>(%i{level}, {size})",
        ]
        carried, tile[name] = f"%carried{level}", (f"%at{level}", f"%size{level}")
    ta, tb, tc = (
        f"[{tile[x][0]}, {tile[y][0]}] [{tile[x][1]}, {tile[y][1]}] [1, 1]"
        for x, y in ("mk", "kn", "mn")
    )
    ends = "".join(f"}}\nscf.yield %r{level} : {out}\n" for level in range(len(loops) - 1, 0, -1))
    return padfold.parse(f"""
      func.func @main(%a: tensor<{m}x{k}xi32>, %c: {out}) -> {out} {{
        %b = arith.constant dense<{weight.tolist()}> : tensor<{k}x{n}xi32>
        %c0 = arith.constant 0 : index
        %m = tensor.dim %a, %c0 : tensor<{m}x{k}xi32>
        %n = arith.constant {n} : index
        %k = arith.constant {k} : index
        {chr(10).join(lines)}
        %ta = tensor.extract_slice %a{ta} : tensor<{m}x{k}xi32> to {part}
        %tb = tensor.extract_slice %b{tb} : tensor<{k}x{n}xi32> to {part}
        %tc = tensor.extract_slice {carried}{tc} : {out} to {part}
        %mm = linalg.matmul ins(%ta, %tb : {part}, {part}) outs(%tc : {part}) -> {part}
        %in = tensor.insert_slice %mm into {carried}{tc} : {part} into {out}
        scf.yield %in : {out}
        {ends}}}
        return %r0 : {out}
      }}""")


@pytest.mark.parametrize("seed", range(60))
def test_any_tiling_packs_and_matches_numpy(seed):
    """Odd seeds have tiles of tiles, and every third one a number of rows that may be 0."""
    pick, numbers, dynamic = random.Random(seed), np.random.default_rng(seed), seed % 3 == 0
    (m, n, k), multiples = ([pick.randint(1, top) for _ in "mnk"] for top in (9, 3))
    m -= dynamic
    a, b, c = (numbers.integers(-99, 99, shape, np.int32) for shape in ((m, k), (k, n), (m, n)))
    names = pick.sample("mnk", 3) + pick.sample("nk", 2 * (seed % 2))
    loops = [(name, pick.randint(1, 5)) for name in names]
    module = tiled_matmul(("?" if dynamic else m, n, k), loops, b)
    transpose = [pick.choice([None, (1, 0)]) for _ in "ab"]
    hoist = (pick.randint(1, len(loops)), len(loops), 0)
    options = PadOps(multiples=multiples, hoist=hoist, transpose=[*transpose, None])
    report = padfold.rewrite(module, [options, FoldConstants()])
    assert report.applied["fold_packing"] == 1, report.remarks
    assert all(value.type.is_static for value in module.walk("linalg.matmul")[0].operands)
    np.testing.assert_array_equal(run(module, a, c, undefined=1)[0], c + a @ b)
