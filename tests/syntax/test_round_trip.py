"""What padfold writes is the module that it read, in MLIR's eyes and in its own."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.mlir import generic_form, mlir_opt
from support.programs import programs

import padfold
from padfold.ir import Attribute, Constant, Type
from padfold.ir.dtypes import dtype_of

TESTS = Path(__file__).parent.parent
SAMPLES = sorted([*TESTS.glob("syntax/*.mlir"), *TESTS.glob("models/*.mlir")])
each_sample = pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)


def without_defaults(text):
    """IREE's custom parsers add these attributes, and its generic parser does not."""
    return re.sub(r", tied_operands = \[-1 : index\]| \{operandSegmentSizes = [^}]*\}", "", text)


@each_sample
def test_mlir_reads_the_same_module(path):
    module, expected = padfold.load(path), generic_form(path.read_text(encoding="utf-8"))
    assert generic_form(module.text()) == expected
    assert generic_form(module.text(debuginfo=True)) == expected
    assert without_defaults(generic_form(module.text(generic=True))) == without_defaults(expected)
    assert without_defaults(generic_form(padfold.parse(expected).text())) == without_defaults(
        expected
    )


@each_sample
@pytest.mark.parametrize("generic", [False, True])
def test_printing_is_a_fixed_point(path, generic):
    text = padfold.load(path).text(generic=generic)
    assert padfold.parse(text).text(generic=generic) == text


@given(programs())
def test_both_forms_of_a_generated_program_give_the_same_ir(program):
    module = padfold.parse(program.text)
    again = padfold.parse(module.text(generic=True))
    assert again.text(generic=True) == module.text(generic=True)
    assert [op.attributes for op in padfold.parse(str(module)).walk("linalg.generic")] == [
        op.attributes for op in again.walk("linalg.generic")
    ]


@each_sample
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
        lambda text: text.replace("\n", "  // été }\n"),
        lambda text: text.replace(" = ", "\t=  "),
    ],
    ids=["crlf", "byte-order mark", "no final newline", "comments", "tabs"],
)
def test_how_a_file_was_saved_changes_nothing(path, save):
    text = path.read_text(encoding="utf-8")
    assert str(padfold.parse(save(text))) == str(padfold.parse(text))


def test_names_and_locations_survive():
    module = padfold.load(TESTS / "syntax/builtin.mlir")
    assert '%pair:2, %third = "made.up"(%x)' in str(module)
    assert 'loc("name"("file":1:2))' in module.text(debuginfo=True)
    assert '#after = loc("model.py":9:2)' in module.text(debuginfo=True)
    assert 'loc("name"' not in str(module)


@pytest.mark.parametrize("index", ["i * 1 + 0", "0 + 1 * i", "(i floordiv 1) - 0", "i + 0 * i"])
def test_a_loop_with_unit_stride_and_no_offset_is_bare(index):
    text = f"module attributes {{a.x = affine_map<(i) -> ({index}, 0 - i)>}} {{}}"
    assert "-> (d0, " in str(padfold.parse(text))
    assert generic_form(str(padfold.parse(text))) == generic_form(text)


def test_a_very_long_list_is_written_in_hex():
    numbers = np.arange(2**16 + 1, dtype="<i4")
    listed = f"dense<{numbers.tolist()}> : tensor<{numbers.size}xi32>"
    text = str(padfold.parse(f"module attributes {{a.x = {listed}}} {{}}"))
    assert f'"0x{numbers.tobytes().hex().upper()}"' in text


def test_only_the_locations_of_ops_and_arguments_leave_an_unknown_op():
    text = 'x.op loc(3) {at = loc("kept":1:2)} (%a: i8 loc("gone")) {\n  x.end loc("gone")\n}'
    assert 'x.op loc(3) {at = loc("kept":1:2)} (%a: i8) {' in (written := str(padfold.parse(text)))
    assert "gone" not in written


def test_an_empty_file_is_an_empty_module():
    assert str(padfold.parse("")) == str(padfold.parse("// nothing\n")) == "module {\n}\n"


def test_spellings_before_mlir_22_are_kept():
    ops = [
        "tensor.pack %a inner_dims_pos = [0] inner_tiles = [2] into %p : T -> tensor<1x2x2xf32>",
        "linalg.matmul_transpose_b ins(%a, %a : T, T) outs(%a : T) -> T",
        "linalg.elemwise_unary {fun = #linalg.unary_fn<negf>} ins(%a : T) outs(%a : T) -> T",
        "linalg.map ins(%a : T) outs(%a : T)\n      (%x: f32) {"
        "\n        linalg.yield %x : f32\n      }",
    ]
    ops = [op.replace("T", "tensor<2x2xf32>") for op in ops]
    body = "".join(f"%{n} = {op}\n" for n, op in enumerate(ops))
    text = str(
        padfold.parse(
            f"func.func @f(%a: tensor<2x2xf32>, %p: tensor<1x2x2xf32>) {{ {body} return }}"
        )
    )
    for op in ops:
        assert op in text


def test_a_named_op_with_its_own_body_keeps_it():
    text = (
        "func.func @f(%a: tensor<2xf32>) { linalg.add ins(%a, %a : T, T) outs(%a : T) -> T return }"
    )
    generic = padfold.parse(text.replace("T", "tensor<2xf32>")).text(generic=True)
    assert "arith.subf" in str(padfold.parse(generic.replace("arith.addf", "arith.subf")))


SMALL_FLOATS = ["f16", "bf16", "f8E5M2", "f8E4M3", "f8E3M4", "f8E4M3FN", "f8E5M2FNUZ", "f8E4M3FNUZ"]
SMALL_FLOATS += ["f8E4M3B11FNUZ", "f8E8M0FNU", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN"]


@pytest.mark.parametrize("name", [*SMALL_FLOATS, "f32", "f64"])
def test_mlir_reads_printed_floats_as_the_same_bits(name):
    type = Type(name)
    bits = np.random.default_rng(0).integers(0, 2**type.bits, 2000, np.uint64)
    bits = np.append(bits, np.uint64(0x15AE43FD)) if name == "f32" else bits
    bits = np.arange(2**type.bits) if type.bits <= 8 else bits
    raw = bits.astype(f"<u{type.width}").tobytes().hex().upper()
    listed = f"dense<[{', '.join(f'0x{n:X}' for n in bits)}]> : tensor<{len(bits)}x{name}>"
    text = f"module attributes {{a.x = {Attribute(listed)}}} {{}}"
    assert f'"0x{raw}"' in mlir_opt(text, "--mlir-print-elementsattrs-with-hex-if-larger=0")
    assert padfold.parse(text).op.attr("a.x").tobytes().hex().upper() == raw


@pytest.mark.parametrize("name", [name for name in SMALL_FLOATS if name != "f8E8M0FNU"])
@given(data=st.data())
def test_decimals_round_as_in_ml_dtypes(name, data):
    type = Type(name)
    largest = float(ml_dtypes.finfo(dtype_of(type)).max)
    number = data.draw(st.floats(-largest, largest, width=32))
    assert (
        Constant.of(number, type).tobytes() == np.float32(number).astype(dtype_of(type)).tobytes()
    )


def many_functions(body):
    """Enough ops for several threads to share."""
    functions = (f"func.func @f{n}(%x: i32) -> i32 {{\n{body(n)}\n}}" for n in range(6000))
    return "#used = [1, 2]\n#unused = [3]\n" + "\n".join(functions)


def test_a_large_module_is_written_in_order():
    text = many_functions(lambda n: f"return {'{a.note = #used}' * (n == 5000)} %x : i32")
    written = str(padfold.parse(text))
    assert re.findall(r"@f(\d+)", written) == list(map(str, range(6000)))
    assert re.findall(r"^#\w+", written, re.M) == ["#used"]
    assert generic_form(written) == generic_form(text)


def test_a_large_module_gives_its_first_error():
    text = many_functions(lambda n: "return" if n >= 2040 else "return %x : i32")
    with pytest.raises(padfold.VerifyError) as caught:
        padfold.parse(text)
    assert caught.value.location.line == 4 + 3 * 2040
