"""The complex dialect."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from padfold.interpreter.machine import SEMANTICS, Frame, executes
from padfold.interpreter.math import precisely
from padfold.interpreter.numbers import Array, make_complex, signed
from padfold.ir import Op
from padfold.ir.dtypes import dtype_of


def _plain(function: Callable[..., Any], op: Op, frame: Frame, *operands: Array) -> Array:
    return function(*operands)


def _approximated(function: Callable[..., Any], op: Op, frame: Frame, *operands: Array) -> Array:
    return precisely(function, np.complex128, *operands).astype(dtype_of(op.type))


def _multiply(a: Array, b: Array) -> Array:
    """By parts, because NumPy's own product fuses its operations on some processors."""
    return make_complex(a.real * b.real - a.imag * b.imag, a.imag * b.real + a.real * b.imag)


@executes("complex.powi")
def _integer_power(op: Op, frame: Frame, base: Array, exponent: Array) -> Array:
    return _approximated(np.power, op, frame, base, signed(exponent))


_PLAIN: dict[str, Callable[..., Any]] = {
    "create": make_complex,
    "re": np.real,
    "im": np.imag,
    "add": np.add,
    "sub": np.subtract,
    "mul": _multiply,
    "neg": np.negative,
    "conj": np.conj,
    "eq": np.equal,
    "neq": np.not_equal,
}
_SAME_NAME = "abs angle exp expm1 log log1p sqrt sin cos tan tanh sign pow"
_APPROXIMATED: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _SAME_NAME.split()},
    "div": np.divide,
    "rsqrt": lambda z: 1 / np.sqrt(z),
    "atan2": lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y)),
}
SEMANTICS.update({f"complex.{name}": partial(_plain, f) for name, f in _PLAIN.items()})
SEMANTICS.update({f"complex.{n}": partial(_approximated, f) for n, f in _APPROXIMATED.items()})
