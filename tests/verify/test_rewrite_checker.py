"""Verification of single rewrites: users' patterns, right and wrong."""

import numpy as np
import pytest

import padfold
from padfold.ir import Constant, linalg, tensor
from padfold.rewriting.pattern import Declined, pattern
from padfold.testing import assert_proved
from padfold.verify import RewriteError, rewrites

PLUS = """func.func @main(%x: f32) -> f32 {{
  %zero = arith.constant {} : f32
  %r = arith.addf %x, %zero : f32
  return %r : f32
}}"""


@pattern("arith.addf")
def drop_zero(op, build):
    left, right = op.operands
    return left if right.constant and right.constant.item() == 0 else Declined("no zero")


def test_a_wrong_pattern_is_refuted_and_undone():
    module = padfold.parse(PLUS.format("0.0"))
    text = str(module)
    with pytest.raises(RewriteError) as caught:
        padfold.rewrite(module, [drop_zero], verify=True)
    error = caught.value
    assert (error.pattern, error.location.line) == ("drop_zero", 3)
    assert error.counterexample.inputs[0].tobytes() == np.float32(-0.0).tobytes()
    assert "result 0 is 0.0 before, and -0.0 after" in str(error)
    assert str(module) == text


def test_the_helper_wants_a_rewrite_and_a_proof():
    assert not assert_proved(drop_zero, PLUS.format("-0.0")).walk("arith.addf")
    with pytest.raises(AssertionError, match="counterexample"):
        assert_proved(drop_zero, PLUS.format("0.0"))
    with pytest.raises(AssertionError, match=r"(?s)nothing was rewritten.*no zero"):
        assert_proved(drop_zero, PLUS.format("1.0"))


def test_a_cached_proof_does_not_cover_another_constant():
    text = PLUS.format("-0.0") + PLUS.format("0.0").replace("main", "b") + PLUS.format("-0.0")
    with pytest.raises(RewriteError):
        padfold.rewrite(padfold.parse(text.replace("main", "a", 1)), [drop_zero], verify=True)


def test_equal_rewrites_are_proved_once(monkeypatch):
    calls, prove = [], rewrites.prove
    monkeypatch.setattr(rewrites, "prove", lambda *given: calls.append(given) or prove(*given))
    text = "".join(PLUS.format("-0.0").replace("main", f"f{n}") for n in range(5))
    report = padfold.rewrite(padfold.parse(text), [drop_zero], verify=True)
    assert (report.verdicts, len(calls)) == ({"proved": 5}, 1)


def test_only_strict_refuses_what_is_merely_tested():
    @pattern("math.cos")
    def cosine_is_even(op, build):
        source = op.operands[0].op
        return build.value("math.cos", source.operands[0]) if source else Declined("no sign")

    text = """func.func @main(%x: f32) -> f32 {
      %n = arith.negf %x : f32
      %r = math.cos %n : f32
      return %r : f32
    }"""
    report = padfold.rewrite(padfold.parse(text), [cosine_is_even], verify=True)
    assert report.verdicts == {"tested": 1}
    assert [remark.pattern for remark in report.unproved] == ["cosine_is_even"]
    with pytest.raises(RewriteError, match="not proved") as caught:
        padfold.rewrite(padfold.parse(text), [cosine_is_even], verify="strict")
    assert caught.value.counterexample is None


def weight(count):
    data = np.arange(count * count, dtype=np.int32).tobytes().hex()
    return f"""func.func @main(%e: tensor<{count}x{count}xi32>) -> tensor<{count}x{count}xi32> {{
      %w = arith.constant dense<"0x{data}"> : tensor<{count}x{count}xi32>
      %r = linalg.transpose ins(%w : tensor<{count}x{count}xi32>)
          outs(%e : tensor<{count}x{count}xi32>) permutation = [1, 0]
      return %r : tensor<{count}x{count}xi32>
    }}"""


def folding(make):
    @pattern
    def fold(op: linalg.Transpose, build):
        return build.constant(make(op.inputs[0].constant))

    return fold


def test_a_fold_is_proved_without_its_data(monkeypatch):
    def unreadable(constant):
        raise AssertionError("the data was read")

    monkeypatch.setattr(Constant, "tobytes", unreadable)
    monkeypatch.setattr(Constant, "numpy", unreadable)
    assert_proved(folding(lambda w: w.transposed([1, 0])), weight(64))
    assert_proved(folding(lambda w: w.gathered([64, 64], 0, [1, 64])), weight(64))


def test_a_fold_through_numpy_is_compared_in_full():
    def off_by_one(w):
        array = w.numpy().T.copy()
        array[40, 41] += 1
        return Constant.from_numpy(array)

    assert_proved(folding(lambda w: Constant.from_numpy(w.numpy().T)), weight(64))
    with pytest.raises(AssertionError, match=r"at \[40, 41\]"):
        assert_proved(folding(off_by_one), weight(64))
    with pytest.raises(AssertionError, match="counterexample"):
        assert_proved(folding(lambda w: w.reshaped([64, 64])), weight(64))


LOOP = """func.func @main(%n: index, %a: i32, %b: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %a) -> i32 {
    %q = arith.divui %a, %b : i32
    %low = arith.maxsi %i, %c0 : index
    %k = arith.index_cast %low : index to i32
    %t = arith.addi %q, %k : i32
    scf.yield %t : i32
  }
  return %r : i32
}"""


def test_a_loop_bounds_its_counter():
    assert_proved(pattern("arith.maxsi")(lambda op, build: op.operands[0]), LOOP)


def test_a_trap_must_not_leave_a_loop_that_may_be_empty():
    @pattern("arith.divui")
    def hoist(op, build):
        if op.parent.name != "scf.for":
            return Declined("it is outside")
        with build.before(op.parent):
            return build.clone(op).result

    with pytest.raises(AssertionError, match=r"not proved.*may trap"):
        assert_proved(hoist, LOOP)


def test_a_trap_must_not_move_ahead_of_a_call():
    @pattern("arith.divui", "arith.maxui")
    def hoist(op, build):
        first = op.block.ops[0]
        if op == first or first.name != "func.call":
            return Declined("it is ahead of the call")
        with build.before(first):
            return build.clone(op).result

    text = """func.func private @stop(i32)
    func.func @main(%x: i32, %y: i32) -> i32 {
      call @stop(%y) : (i32) -> ()
      %q = arith.§ %x, %y : i32
      return %q : i32
    }"""
    assert_proved(hoist, text.replace("§", "maxui"))
    with pytest.raises(AssertionError, match=r"not proved.*may trap"):
        assert_proved(hoist, text.replace("§", "divui"))


def test_a_trap_says_nothing_to_an_earlier_call():
    @pattern("arith.divui")
    def divisor_is_positive(op, build):
        (clamp,) = op.parent.walk("arith.maxui") or [None]
        if clamp is None:
            return Declined("it is done")
        build.replace(clamp.result, clamp.operands[0])
        return build.clone(op).result

    text = """func.func private @show(i32)
    func.func @main(%x: i32) -> (i32, i32) {
      %one = arith.constant 1 : i32
      %y = arith.maxui %x, %one : i32
      §
      %r = arith.divui %one, %x : i32
      return %r, %y : i32, i32
    }"""
    assert_proved(divisor_is_positive, text.replace("§", ""))
    with pytest.raises(AssertionError, match="not proved"):
        assert_proved(divisor_is_positive, text.replace("§", "call @show(%y) : (i32) -> ()"))


def test_a_pattern_may_rely_on_producers():
    @pattern
    def lanes_are_known(pad: tensor.Pad, build):
        source = pad.source.op
        return source.source if isinstance(source, tensor.ExtractSlice) else Declined("no slice")

    text = """func.func @main(%x: tensor<3xi32>) -> tensor<4xi32> {{
      %zero = arith.constant 0 : i32
      %p = tensor.pad %x low[0] high[1] {{
      ^bb0(%i: index):
        tensor.yield %zero : i32
      }} : tensor<3xi32> to tensor<4xi32>
      %k = arith.constant dense<5> : tensor<4xi32>
      %a = arith.muli %p, %p : tensor<4xi32>
      %b = arith.{} %a, %k : tensor<4xi32>
      %s = tensor.extract_slice %b[0] [3] [1] : tensor<4xi32> to tensor<3xi32>
      %r = tensor.pad %s low[0] high[1] {{
      ^bb0(%i: index):
        tensor.yield %zero : i32
      }} : tensor<3xi32> to tensor<4xi32>
      return %r : tensor<4xi32>
    }}"""
    assert_proved(lanes_are_known, text.format("muli"))
    with pytest.raises(AssertionError, match=r"at \[3\] is 0 before, and 5 after"):
        assert_proved(lanes_are_known, text.format("addi"))


def test_a_cached_proof_does_not_bound_a_tensor_that_is_never_stored():
    @pattern("tensor.dim")
    def cap(op, build):
        (size,) = op.operands[0].op.operands
        return build.value("arith.minsi", size, build.index(2**56))

    stored = """func.func @stored(%n: index) -> (index, tensor<?xi8>) {
      %c0 = arith.constant 0 : index
      %e = tensor.empty(%n) : tensor<?xi8>
      %r = tensor.dim %e, %c0 : tensor<?xi8>
      return %r, %e : index, tensor<?xi8>
    }"""
    measured = (
        stored.replace("stored", "measured").replace(", tensor<?xi8>", "").replace(", %e", "")
    )
    report = padfold.rewrite(padfold.parse(stored + measured), [cap], verify=True)
    assert report.verdicts == {"proved": 1, "tested": 1}


def test_a_race_among_the_producers_is_not_taken_to_run_in_order():
    @pattern("linalg.reduce")
    def reuse(op, build):
        return op.module.walk("linalg.generic")[0].result

    text = """func.func @main(%a: tensor<4xf32>, %s: tensor<f32>) -> tensor<f32> {
      %race = linalg.generic {iterator_types = ["§"],
        indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>]}
        ins(%a : tensor<4xf32>) outs(%s : tensor<f32>) {
      ^bb0(%x: f32, %sum: f32):
        %t = arith.addf %sum, %x : f32
        linalg.yield %t : f32
      } -> tensor<f32>
      %r = linalg.reduce { arith.addf } ins(%a : tensor<4xf32>) outs(%s : tensor<f32>)
        dimensions = [0]
      return %r : tensor<f32>
    }"""
    module = padfold.parse(text.replace("§", "parallel"))
    with pytest.raises(RewriteError):
        padfold.rewrite(module, [reuse], verify="strict")
    assert_proved(reuse, text.replace("§", "reduction"))
