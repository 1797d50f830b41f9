"""Bad input gets a typed error that says where and why."""

# ruff: noqa: E501

import random
import subprocess
import sys
from pathlib import Path

import pytest

import padfold
from padfold import LimitError, ParseError, VerifyError

ARGUMENTS = "%t: tensor<4x6xf32>, %v: tensor<4xf32>, %f: f32, %i: i32, %n: index, %p: i1"
BORDER = "{ ^bb0(%a: index): tensor.yield %f : f32 }"
COPY = "{ ^bb0(%x: f32, %y: f32): linalg.yield %x : f32 }"


def generic(first, second, iterators='"parallel"', body=COPY):
    maps = f"affine_map<(i) -> ({first})>, affine_map<(i) -> ({second})>"
    return (
        f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} "
        f"ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) {body} -> tensor<4xf32>"
    )


@pytest.mark.parametrize(
    ("op", "error", "cause"),
    [
        ("arith.addf %f, %missing : f32", ParseError, "%missing is not defined"),
        ("arith.constant {value = 1 : i32} 2 : i32", ParseError, "value stands twice"),
        (
            "linalg.transpose {permutation = array<i64: 0, 1>} ins(%t : tensor<4x6xf32>) outs(%t : tensor<4x6xf32>) permutation = [1, 0]",
            ParseError,
            "permutation stands twice",
        ),
        ("%f = arith.negf %f : f32", ParseError, "%f is defined twice"),
        ("%x = arith.negf %x : f32", VerifyError, "does not dominate"),
        ("%x, %y = arith.negf %f : f32", ParseError, "1 results, but 2 are named"),
        ("arith.negf %f#1 : f32", ParseError, "only 1 results"),
        ("%é = arith.negf %f : f32", ParseError, "ASCII"),
        ("arith.addf %f,\u00a0%f : f32", ParseError, r"U\+00A0|ASCII"),
        ("arith.addf %f, %i : f32", VerifyError, "has the type i32, but is used as f32"),
        ("arith.addf %i, %i : i32", VerifyError, "works on floats"),
        ("arith.addff %f, %f : f32", ParseError, "did you mean arith.addf"),
        ("arith.maxf %f, %f : f32", ParseError, "successor is arith.maximumf"),
        ("addf %f, %f : f32", ParseError, "successor is arith.addf"),
        ("arith.extf %f : f32 to f16", VerifyError, "wider"),
        ("arith.cmpi less, %i, %i : i32", ParseError, "one of eq, ne"),
        ("arith.negf %f fastmath<quick> : f32", VerifyError, "bad attribute fastmath"),
        ("arith.constant 256 : i8", ParseError, "does not fit"),
        ("arith.constant 1e-7 : f32", ParseError, "decimal point"),
        ("arith.constant dense<[1, 2]> : tensor<3xi8>", ParseError, "shape"),
        ("arith.constant dense<1> : tensor<?xi8>", ParseError, "static shape"),
        ('arith.constant dense<"0x01G2"> : tensor<2xi8>', ParseError, "hex digit"),
        ('arith.constant dense<"0x010"> : tensor<2xi8>', ParseError, "odd length"),
        ('arith.constant dense<"0x010203"> : tensor<2xi8>', ParseError, "3 bytes"),
        ("arith.constant #nowhere", ParseError, "#nowhere is not defined"),
        ('"arith.addf"(%f) : (f32) -> f32', VerifyError, "cannot take 1 operands"),
        ('"tensor.pad"(%v) : (tensor<4xf32>) -> tensor<4xf32>', VerifyError, "regions"),
        ("tensor.empty() : tensor<?xf32>", VerifyError, "1 dynamic sizes"),
        ("tensor.empty() : tensor<4xfloat>", ParseError, "unknown type float"),
        ("tensor.extract %t[%n] : tensor<4x6xf32>", VerifyError, "2 indices"),
        ("tensor.cast %v : tensor<4xf32> to tensor<5xf32>", VerifyError, "shape"),
        ("tensor.extract_slice %v[2] [2] [2] : tensor<4xf32> to tensor<2xf32>", VerifyError, "bounds"),
        ("tensor.extract_slice %v[0] [2] [1] : tensor<4xf32> to tensor<3xf32>", VerifyError, "slice"),
        (f"tensor.pad %v low[1] high[1] {BORDER} : tensor<4xf32> to tensor<5xf32>", VerifyError, "<6xf32"),
        ("tensor.collapse_shape %t [[1, 0]] : tensor<4x6xf32> into tensor<24xf32>", VerifyError, "in order"),
        ("tensor.collapse_shape %t [[0, 1]] : tensor<4x6xf32> into tensor<25xf32>", VerifyError, "disagree"),
        ("tensor.concat dim(0) %v, %v : (tensor<4xf32>, tensor<4xf32>) -> tensor<9xf32>", VerifyError, "add up"),
        ("linalg.transpose ins(%t : tensor<4x6xf32>) outs(%t : tensor<4x6xf32>) permutation = [1, 0]", VerifyError, "extent"),
        ("linalg.transpose ins(%t : tensor<4x6xf32>) outs(%t : tensor<4x6xf32>) permutation = [0, 0]", VerifyError, "permutation"),
        ("linalg.pack %v inner_dims_pos = [0] inner_tiles = [0] into %t : tensor<4xf32> -> tensor<4x6xf32>", VerifyError, "positive"),
        (generic("i + 1", "i"), VerifyError, "reaches index 4"),
        (generic("0", "0"), VerifyError, "no operand gives"),
        (generic("i * i", "i"), ParseError, "not affine"),
        (generic("i mod 0", "i"), ParseError, "divides by zero"),
        (generic("i", "i", '"window"'), VerifyError, "iterator_types"),
        (generic("i", "i", body="{ ^bb0(%x: f32): linalg.yield %x : f32 }"), VerifyError, "block arguments"),
        ("linalg.index 0 : index", VerifyError, "body of a linalg op"),
        ("scf.if %p -> f32 { scf.yield %f : f32 }", VerifyError, "one block"),
        ("scf.if %p { %x = arith.negf %f : f32 } arith.negf %x : f32", ParseError, "%x is not defined"),
        ("func.call @absent() : () -> ()", VerifyError, "@absent"),
        ("func.return %f : f32 ^next:", VerifyError, "operands of type"),
        ("cf.br ^nowhere ^next:", ParseError, r"\^nowhere is not defined"),
        ("made.up (%f : f32", ParseError, "mlir-print-op-generic"),
    ],
)  # fmt: skip
def test_a_bad_op_is_refused_on_its_line(op, error, cause):
    with pytest.raises(error, match=cause) as caught:
        padfold.parse(f"func.func @f({ARGUMENTS}) {{\n{op}\nreturn\n}}", "bad.mlir")
    assert caught.value.location[:2] == ("bad.mlir", 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"ML\xefR\x0d\x00", "cannot read this bytecode"),
        ("module {}".encode("utf-16"), "UTF-16"),
        (b"func.func private @f()\nfunc.func private @f()", "@f is defined twice"),
        (b'module attributes {a.x = dense<"0x0102', "cut off"),
        (b"module {", "cut off"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(ParseError, match=cause):
        padfold.parse(content)


def test_a_long_line_is_clipped():
    with pytest.raises(ParseError) as caught:
        padfold.parse(
            f'module attributes {{a.x = dense<"0x{"00" * 10**6}zz"> : tensor<2xi8>}} {{}}'
        )
    assert caught.value.location.column > 2 * 10**6
    assert len(str(caught.value)) < 500


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.mlir")), ids=lambda p: p.stem)
def test_a_damaged_file_is_refused_or_read_whole(path):
    content, rng, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(300):
        start = rng.randrange(len(content))
        end = rng.choice([start + 1, start + 9, len(content)])
        try:
            padfold.parse(
                content[:start] + rng.randbytes(rng.randrange(2)) + content[end:]
            ).verify()
        except padfold.Error as error:
            refused += error.location is not None
    assert refused > 150


def attribute(text):
    return f"module attributes {{a.x = {text}}} {{}}"


PAST_A_LIMIT = {
    "regions": "module {" * 10**5,
    "arrays": attribute("[" * 10**5),
    "types": attribute("tuple<" * 10**5),
    "parentheses": attribute("affine_map<(i) -> " + "(" * 10**5),
    "products": attribute("affine_map<(i) -> (i" + " * 1" * 10**5 + ")>"),
    "rank": attribute("tensor<" + "1x" * 10**5 + "i8>"),
    "alias depth": "#a0 = 1\n" + "".join(f"#a{n + 1} = [#a{n}]\n" for n in range(10**4)),
    "alias growth": "!a0 = i8\n" + "".join(f"!a{n + 1} = tuple<!a{n}, !a{n}>\n" for n in range(90)),
    "alias uses": f'#a = "{"x" * 10**5}"\n' + attribute(f"[{'#a, ' * 10**5}1]"),
    "elements": attribute(f"dense<1> : tensor<{2**40}x{2**40}xi8>"),
}
CAPPED = """
import resource, sys, padfold
resource.setrlimit(resource.RLIMIT_AS, (2**29, 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
try:
    padfold.load("-")
except padfold.LimitError as error:
    print(error.location.line, error.message)
"""


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(name):
    command = [sys.executable, "-c", CAPPED]
    done = subprocess.run(
        command, input=PAST_A_LIMIT[name], capture_output=True, text=True, check=True
    )
    assert "limit" in done.stdout


def test_input_at_the_limits_is_read():
    deep = "module {" * 199 + "}" * 199
    assert str(padfold.parse(deep)).count("module") == 199
    assert padfold.ir.Type("tensor<" + "1x" * 64 + "i8>").rank == 64
    with pytest.raises(LimitError):
        padfold.ir.Type("tensor<" + "1x" * 65 + "i8>")
