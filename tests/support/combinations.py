"""Each scalar op of the op table, with each attribute and element type, and operands to try.

Nothing here lists ops. Their names and attributes come from the table, and their signatures are
those that the verifier accepts.
"""

import itertools
import math
import re
from functools import cache
from typing import NamedTuple

import ml_dtypes
import numpy as np

import padfold
from padfold._core import op_attributes, op_names
from padfold.interpreter.numbers import from_bits, make_complex, narrow, raw, wrap
from padfold.ir import Constant, Type
from padfold.ir.dtypes import dtype_of

NAMES = [name for name in op_names("all") if name.startswith("affine.")] + op_names("elementwise")
INTEGERS = ["i1", "i4", "i8", "i16", "i32", "i64", "index"]
FLOATS = ["f16", "bf16", "f32", "f64", "f8E5M2", "f8E4M3", "f8E3M4", "f8E4M3FN", "f8E5M2FNUZ"]
FLOATS += ["f8E4M3FNUZ", "f8E4M3B11FNUZ", "f8E8M0FNU", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN"]
ELEMENTS = [*INTEGERS, *FLOATS, "complex<f32>", "complex<f64>"]
# An op that takes a form of signature takes it with some of these.
_PROBES = ["i1", "i16", "i64", "index", "f16", "bf16", "f32", "complex<f32>"]
# Operands, then results. Those with two unknowns come last, as they are slower to search.
_FORMS = ["T>T", "T>i1", "T>T T", "T T>T", "T T>i1", "T T>T T", "T T>T i1", "T T T>T", "i1 T T>T"]
_FORMS += ["T>U", "T T>U", "T f8E8M0FNU>U", "T f32>U", "T U>T"]

_FASTMATH = ["nnan", "ninf", "nsz", "reassoc,arcp,contract,afn", "fast"]
_MAPS = ["d0 + d1 * 3", "d0 floordiv 4 - d1", "d0 ceildiv 3 + d1", "d0 mod 5 + d1", "d0, d1 - 2"]
VALUES = {
    "fastmath": [f"#arith.fastmath<{flag}>" for flag in _FASTMATH],
    "overflowFlags": [f"#arith.overflow<{flags}>" for flags in ("nsw", "nuw", "nsw, nuw")],
    "isExact": ["unit"],
    "nonNeg": ["unit"],
    "roundingmode": [f"{mode} : i32" for mode in range(5)],
    "predicate": [f"{predicate} : i64" for predicate in range(16)],
    "map": [f"affine_map<(d0, d1) -> ({results})>" for results in _MAPS],
}
"""What to try for each attribute. A row that lists a new one needs an entry."""
_REQUIRED = ("predicate", "map")


class Combination(NamedTuple):
    name: str
    operands: tuple
    results: tuple
    attributes: tuple
    """Each as `key = value`."""

    def __str__(self):
        return self.statement("%r", [f"%a{n}" for n in range(len(self.operands))])

    def statement(self, result, operands):
        head = f'{result}:{len(self.results)} = "{self.name}"({", ".join(operands)})'
        signature = f"({', '.join(self.operands)}) -> ({', '.join(self.results)})"
        properties = f" <{{{', '.join(self.attributes)}}}>" if self.attributes else ""
        return f"{head}{properties} : {signature}"

    def function(self):
        """A function that is this op on scalars."""
        arguments = ", ".join(f"%a{n}: {type}" for n, type in enumerate(self.operands))
        returned = ", ".join(f"%r#{n}" for n in range(len(self.results)))
        types = ", ".join(self.results)
        body = f"{self}\nreturn {returned} : {types}"
        return f"func.func @main({arguments}) -> ({types}) {{\n{body}\n}}\n"

    def op(self):
        return padfold.parse(self.function()).walk()[1]


def _refusal(combination):
    try:
        combination.op()
    except padfold.VerifyError as error:
        return error.message
    return None


def _signatures(form, elements):
    for t, u in itertools.product(elements, elements if "U" in form else [None]):
        sides = (side.split() for side in form.split(">"))
        yield tuple(tuple({"T": t, "U": u}.get(word, word) for word in side) for side in sides)


@cache
def signatures(name):
    """The operand and result types with which padfold accepts the op."""
    needed = tuple(f"{key} = {VALUES[key][0]}" for key in op_attributes(name) if key in _REQUIRED)

    found = {}

    def new(form, elements):
        pairs = (pair for pair in _signatures(form, elements) if pair not in found)
        return (pair for pair in pairs if not _refusal(Combination(name, *pair, needed)))

    for form in _FORMS:
        refusal = _refusal(Combination(name, *next(_signatures(form, _PROBES)), needed))
        is_hopeless = re.search(r"cannot take \d operands|has \d results", refusal or "")
        if not is_hopeless and any(new(form, _PROBES)):
            found |= dict.fromkeys(new(form, ELEMENTS))
    return list(found)


@cache
def settings(name):
    """The op's attributes: each value of a required one, with at most one optional one."""
    required, optional = [], [()]
    for key in op_attributes(name):
        entries = [(f"{key} = {value}",) for value in VALUES[key]]
        (required if key in _REQUIRED else optional).extend(entries)
    found = (a + b for a in required or [()] for b in optional)
    return [it for it in found if not _refusal(Combination(name, *signatures(name)[0], it))]


def combinations(name):
    return [Combination(name, *pair, it) for pair in signatures(name) for it in settings(name)]


def _integers(type, count):
    bits, top = type.bits, 2 ** (type.bits - 1)
    numbers = [0, 1, -1, top - 1, -top, 2, -7, bits - 1, bits, 3, 1 - top, 100]
    # Each of these lies just beyond a tie of some float format.
    numbers += [sign * (2**n + 2 ** (n - p) + 1) for sign in (1, -1) for n, p in _TIES]
    return wrap(np.array(numbers[:count], np.int64), type)


_TIES = [(6, 3), (7, 4), (14, 11), (30, 8), (60, 8), (30, 24), (60, 24), (60, 53)]


def _floats(type, count):
    if count is None and type.bits <= 8:
        return from_bits(np.arange(2**type.bits), type)
    dtype = dtype_of(type)
    limits = ml_dtypes.finfo(dtype)
    largest, least = float(limits.max), float(limits.smallest_subnormal)
    numbers = [0.0, -0.0, 1.0, -2.5, math.inf, math.nan, largest, least, -math.inf, -1.0, 0.3]
    numbers += [float(limits.smallest_normal), 1 + float(limits.eps), -largest, -least, 0.5, 1.5]
    numbers += [0.5 - float(limits.epsneg) / 2, -0.5, -0.9, 7.0, 127.5, -128.5, 255.9, 464.0]
    numbers += [sign * 2.0**n for sign in (1, -1) for n in (15, 31, 32, 63, 64, -20, -140)]
    # The ties of narrower formats, and their neighbours, which show a value that is rounded twice.
    numbers += [1 + 2.0**-n + extra for n in (2, 3, 4, 5, 8, 11, 24) for extra in (0, 2.0**-50)]
    with np.errstate(all="ignore"):
        return narrow(np.array(numbers[:count]), dtype)


@cache
def edge_values(element, count):
    """At most `count` values, the most awkward first. None gives the whole list."""
    type = Type(element)
    if type.kind == "complex":
        parts = _floats(type.part, 11)
        pairs = [(0, 0), (2, 3), (10, 9), (1, 2), (3, 10), (4, 5), (6, 7), (9, 1), (2, 8)][:count]
        return make_complex(*(parts[list(side)] for side in zip(*pairs, strict=True)))
    values = _floats(type, count) if type.kind == "float" else _integers(type, count)
    return values[np.sort(np.unique(raw(values), return_index=True)[1])]


@cache
def points(operands):
    """One array per operand type. Together they hold every tuple of edge values."""
    columns = [edge_values(type, {1: None, 2: 13, 3: 7}[len(operands)]) for type in operands]
    grids = np.meshgrid(*(np.arange(len(column)) for column in columns), indexing="ij")
    return [column[grid.ravel()] for column, grid in zip(columns, grids, strict=True)]


def in_generic(combination, arrays):
    """A function that maps the op over constants."""
    # The folder does not let constants grow, so a wide input that does nothing makes room.
    inputs, results, extent = [*combination.operands, "i64"], combination.results, len(arrays[0])
    ins, outs = ([f"tensor<{extent}x{it}>" for it in side] for side in (inputs, results))
    pairs = zip([*arrays, np.arange(extent)], map(Type, ins), strict=True)
    constants = (Constant.from_numpy(*pair).attribute for pair in pairs)
    lines = [f"%in{n} = arith.constant {constant}" for n, constant in enumerate(constants)]
    lines += [f"%init{n} = tensor.empty() : {type}" for n, type in enumerate(outs)]
    arguments = ", ".join(f"%a{n}: {type}" for n, type in enumerate([*inputs, *results]))

    def listed(prefix, types):
        return f"{', '.join(f'{prefix}{n}' for n in range(len(types)))} : {', '.join(types)}"

    maps, head = ", ".join(["affine_map<(i) -> (i)>"] * len(ins + outs)), "\n".join(lines)
    return f"""func.func @main() -> ({", ".join(outs)}) {{
      {head}
      %all:{len(outs)} = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel"]}}
          ins({listed("%in", ins)}) outs({listed("%init", outs)}) {{
      ^bb0({arguments}):
        %room = arith.andi %a{len(inputs) - 1}, %a{len(inputs) - 1} : i64
        {combination}
        linalg.yield {listed("%r#", results)}
      }} -> ({", ".join(outs)})
      return {listed("%all#", outs)}
    }}"""


def ones(element):
    return np.ones(2, dtype_of(Type(element)))
