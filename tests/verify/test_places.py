"""`check` says where two programs part. Each bug is planted by hand, so its place is known."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

import padfold
from padfold.cli import main
from padfold.parameters import Parameters
from padfold.passes import FuseElementwiseOps, PackMatmuls
from padfold.signatures import entry_function
from padfold.verify import functions
from padfold.verify.locating.pairing import pair

RNG = np.random.default_rng(0)
WEIGHTS = {
    "table": RNG.normal(size=(300, 20)).astype(np.float32),
    "first": RNG.normal(size=(20, 37)).astype(np.float32),
    "bias": RNG.normal(size=37).astype(np.float32),
    "second": RNG.normal(size=(37, 9)).astype(np.float32),
}
MODEL = """#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
#layer = loc("model.py":12:4)
func.func @main(%ids: tensor<13xi64>, %x: tensor<13x20xf32>) -> tensor<13x9xf32> {
  %table = arith.constant dense_resource<table> : tensor<300x20xf32>
  %first = arith.constant dense_resource<first> : tensor<20x37xf32>
  %bias = arith.constant dense_resource<bias> : tensor<37xf32>
  %second = arith.constant dense_resource<second> : tensor<37x9xf32>
  %zero = arith.constant 0.0 : f32
  %two = arith.constant 2.0 : f32
  %rows = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, #all],
      iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<13xi64>) outs(%x : tensor<13x20xf32>) {
  ^bb0(%id: i64, %old: f32):
    %row = arith.index_cast %id : i64 to index
    %j = linalg.index 1 : index
    %element = tensor.extract %table[%row, %j] : tensor<300x20xf32>
    %placed = arith.addf %element, %old : f32
    linalg.yield %placed : f32
  } -> tensor<13x20xf32>
  %wide = tensor.empty() : tensor<13x37xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%wide : tensor<13x37xf32>) -> tensor<13x37xf32>
  %product = linalg.matmul ins(%rows, %first : tensor<13x20xf32>, tensor<20x37xf32>)
      outs(%zeros : tensor<13x37xf32>) -> tensor<13x37xf32>
  %shifted = linalg.generic {indexing_maps = [#all, #column, #all],
      iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias : tensor<13x37xf32>, tensor<37xf32>) outs(%wide : tensor<13x37xf32>) {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %less = arith.subf %a, %b : f32
    linalg.yield %less : f32
  } -> tensor<13x37xf32> loc("shift"(#layer))
  %scaled = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%shifted : tensor<13x37xf32>) outs(%wide : tensor<13x37xf32>) {
  ^bb0(%a: f32, %out: f32):
    %twice = arith.mulf %a, %two : f32
    linalg.yield %twice : f32
  } -> tensor<13x37xf32>
  %narrow = tensor.empty() : tensor<13x9xf32>
  %start = linalg.fill ins(%zero : f32) outs(%narrow : tensor<13x9xf32>) -> tensor<13x9xf32>
  %r = linalg.matmul ins(%scaled, %second : tensor<13x37xf32>, tensor<37x9xf32>)
      outs(%start : tensor<13x9xf32>) -> tensor<13x9xf32>
  return %r : tensor<13x9xf32>
}
"""
LAYOUTS = {
    "unchanged": [],
    "packed": [PackMatmuls(tiles=(4, 8, 3), self_check=False)],
    "for avx512": [PackMatmuls(target="avx512", self_check=False)],
    "fused": [FuseElementwiseOps()],
}


def text_of(old="", new="", **weights):
    blobs = (f'{k}: "0x04000000{x.tobytes().hex()}"' for k, x in (WEIGHTS | weights).items())
    resources = f"{{-# dialect_resources: {{ builtin: {{ {', '.join(blobs)} }} }} #-}}"
    return MODEL.replace(old, new) + resources


def line(start):
    return MODEL[: MODEL.index(start)].count("\n") + 1


def changed(name, index, value):
    weight = WEIGHTS[name].copy()
    weight[index] = value
    return {name: weight}


def checked(text, passes=(), original=None, effort=1):
    module = padfold.parse(text)
    padfold.rewrite(module, passes)
    before = padfold.parse(original or text_of(), "before.mlir")
    return padfold.check(before, padfold.parse(str(module), "after.mlir"), effort=effort).functions[
        0
    ]


@pytest.fixture(params=[False, True], ids=["small", "large"])
def _either_size(request, monkeypatch):
    """A large program is traced in its first run, and a small one once it differs."""
    if request.param:
        monkeypatch.setattr("padfold.verify.refuting.replay._QUICK_RUN", 0)


@pytest.mark.usefixtures("_either_size")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_wrong_op_is_found_with_both_values(layout):
    result = checked(text_of("mulf %a, %two", "divf %a, %two"), LAYOUTS[layout])
    (ids, x), (old, new) = result.counterexample.inputs, (result.place.before, result.place.after)
    shifted = (WEIGHTS["table"][ids] + x) @ WEIGHTS["first"] - WEIGHTS["bias"]
    assert (old.location.line, old.op, new.location.file) == (
        line("%scaled ="),
        "linalg.generic",
        "after.mlir",
    )
    assert float(old.value) == pytest.approx(shifted[old.index] * 2, 1e-4)
    assert float(new.value) == pytest.approx(shifted[old.index] / 2, 1e-4)
    if layout == "fused":
        assert result.place.since.location.line == line("%shifted =")
    else:
        assert result.place.cause.before.location.line == line("%twice =")


@pytest.mark.usefixtures("_either_size")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_changed_weight_is_named_by_resource_and_element(layout):
    place = checked(text_of(**changed("first", (17, 34), 1.5)), LAYOUTS[layout]).place
    assert (place.before.location.line, place.before.index[1]) == (line("%product ="), 34)
    old, new = place.cause.before, place.cause.after
    assert (old.resource, old.index, old.value) == (
        "first",
        (17, 34),
        str(WEIGHTS["first"][17, 34]),
    )
    assert new.value == "1.5"


def test_one_byte_is_found_among_bytes_in_another_layout():
    def program(weight):
        return f"""func.func @main(%x: tensor<3x40xi8>, %c: tensor<3x50xi32>) -> tensor<3x50xi32> {{
          %w = arith.constant dense<"0x{weight.tobytes().hex()}"> : tensor<40x50xi8>
          %r = linalg.matmul ins(%x, %w : tensor<3x40xi8>, tensor<40x50xi8>)
            outs(%c : tensor<3x50xi32>) -> tensor<3x50xi32>
          return %r : tensor<3x50xi32>
        }}"""

    weight = RNG.integers(-8, 8, (40, 50), np.int8)
    other = weight.copy()
    other[31, 22] ^= 1
    cause = checked(program(other), LAYOUTS["packed"], program(weight)).place.cause
    assert (cause.before.index, int(cause.after.value)) == ((31, 22), other[31, 22])


@pytest.mark.usefixtures("_either_size")
def test_a_row_of_a_table_that_no_random_input_reads_is_looked_up():
    result = checked(text_of(**changed("table", (271, 5), 1.5)), LAYOUTS["packed"])
    assert 271 in result.counterexample.inputs[0]
    assert result.place.before.location.line == line("%rows =")
    assert (result.place.cause.before.resource, result.place.cause.before.index) == (
        "table",
        (271, 5),
    )


def test_a_last_digit_that_is_rounded_away_is_not_proved(monkeypatch):
    monkeypatch.setattr("padfold.verify.refuting.replay._QUICK_RUN", 0)
    tiny = np.float32(1e-30)
    texts = (text_of(**changed("bias", 3, x)) for x in (np.nextafter(tiny, 1), tiny))
    result = checked(next(texts), (), next(texts), effort=0.15)
    assert result.verdict == "tested"
    assert (result.place.before.resource, result.place.before.index) == ("bias", (3,))


WRAPPED = """func.func private @layer(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %t = linalg.transpose ins(%x : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) permutation = [1, 0]
  %r = arith.subf %t, %x : tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}
func.func @main(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %y = call @layer(%x) : (tensor<4x4xf32>) -> tensor<4x4xf32>
  %r = arith.mulf %y, %x : tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}"""


def test_the_right_values_in_a_wrong_order_are_found_inside_a_call():
    after = WRAPPED.replace("[1, 0]", "[0, 1]").replace("@layer", "@renamed")
    (result,) = padfold.check(padfold.parse(WRAPPED), padfold.parse(after)).functions
    old, (x,) = result.place.before, result.counterexample.inputs
    assert (old.location.line, old.op, old.index) == (2, "linalg.transpose", (0, 1))
    assert (old.value, result.place.after.value) == (str(x[1, 0]), str(x[0, 1]))


def test_a_constant_that_was_cut_to_f32_is_named():
    text = """func.func @main(%x: f32) -> f32 {{
      %c = arith.constant {}
      %r = {}
      return %r : f32
    }}"""
    before = text.format("0.1 : f64", "arith.mulf %x, %n : f32").replace(
        "%r =", "%n = arith.truncf %c : f64 to f32 %r ="
    )
    result = checked(text.format("0.099999994 : f32", "arith.mulf %x, %c : f32"), (), before)
    assert (result.place.before.value, result.place.after.value) == ("0.1", "0.099999994")


@pytest.mark.parametrize("layout", ["packed", "for avx512"])
def test_each_computed_tensor_finds_its_partner_and_no_other_does(layout):
    before, after = padfold.parse(text_of()), padfold.parse(text_of())
    padfold.rewrite(after, LAYOUTS[layout])
    claim = functions.claim_of(entry_function(before, None), entry_function(after, None))
    inputs = [np.arange(13), RNG.normal(size=(13, 20)).astype(np.float32)]
    pairing, named = (
        pair(claim.before, claim.after, inputs),
        {x.result.name: x.result for x in claim.before.ops},
    )
    partners = [
        set(pairing.partners(named[name])) for name in ("rows", "product", "shifted", "scaled", "r")
    ]
    assert all(partners)
    assert sum(map(len, partners)) == len(set().union(*partners))
    assert claim.after.results[0] in partners[-1]


def test_the_text_and_the_reports_carry_the_place(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mlir").write_text(text_of())
    (tmp_path / "b.mlir").write_text("\n" + text_of("subf %a, %b", "subf %b, %a"))
    assert main(["check", "a.mlir", "b.mlir", "--json=r.json", "--junit=r.xml"]) == 1
    at, source = line("%shifted ="), 'loc("shift"("model.py":12:4))'
    first, second = capsys.readouterr().out.splitlines()[2:4]
    assert first.startswith(f"    a.mlir:{at}: linalg.generic : tensor<13x37xf32> at [0, 0] is ")
    assert first.endswith(source)
    assert second.startswith(f"    b.mlir:{at + 1}: ")
    (entry,) = json.loads((tmp_path / "r.json").read_text())["functions"]
    old, new = entry["place"]["before"], entry["place"]["after"]
    assert (old["file"], old["line"], old["index"], old["source"]) == ("a.mlir", at, [0, 0], source)
    assert float(old["value"]) == -float(new["value"])
    assert entry["reason"].startswith("result 0 at")
    case = ElementTree.parse(tmp_path / "r.xml").find(".//testcase")
    assert (case.get("file"), case.get("line")) == ("b.mlir", str(at + 1))
    assert f"a.mlir:{at}" in case.find("failure").get("message")


def test_each_side_takes_its_parameter_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    module = padfold.parse(text_of())
    Parameters(module).save("a.irpa", resources=True)
    module.save("a.mlir")
    files = ["--parameters=a.irpa", "--parameters-out=b.irpa"]
    assert main(["opt", "a.mlir", "--pack-matmuls=tiles=4,8,1", "-o", "b.mlir", *files]) == 0
    command = ["check", "a.mlir", "b.mlir", "--before-parameters=a.irpa"]
    assert main([*command, "--after-parameters=b.irpa"]) == 0
    assert main([*command, "--after-parameters=b.irpa", "--json=b.irpa"]) == 2

    def flip(path):
        data = bytearray((tmp_path / path).read_bytes())
        data[data.index(WEIGHTS["second"][30, 8].tobytes()) + 2] ^= 1
        (tmp_path / "bad.irpa").write_bytes(data)

    flip("b.irpa")
    capsys.readouterr()
    assert main([*command, "--after-parameters=bad.irpa"]) == 1
    assert "weight 'second' : tensor<37x9xf32> at [30, 8]" in capsys.readouterr().out
    flip("a.irpa")
    module = padfold.load("a.mlir")
    result = padfold.check(module, module, before_parameters="a.irpa", after_parameters="bad.irpa")
    assert result.verdict == "differs"
    assert all(op.result.constant is None for op in module.walk("util.global.load"))


def test_a_mutable_parameter_with_other_bytes_is_not_proved(tmp_path):
    from safetensors.numpy import save_file

    module = padfold.parse("""
      util.global private mutable @w = #flow.parameter.named<"w"> : tensor<2xf32>
      func.func @main() -> tensor<2xf32> {
        %w = util.global.load @w : tensor<2xf32>
        return %w : tensor<2xf32>
      }""")
    one, two = tmp_path / "1.safetensors", tmp_path / "2.safetensors"
    save_file({"w": np.ones(2, np.float32)}, one)
    save_file({"w": np.zeros(2, np.float32)}, two)
    assert padfold.check(module, module, before_parameters=one, after_parameters=one)
    result = padfold.check(module, module, before_parameters=one, after_parameters=two)
    assert (result.verdict, result.functions[-1].name) == ("unknown", "<module>")
