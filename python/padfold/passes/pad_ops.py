"""The pass that pads linalg ops to static, aligned shapes."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn, TypeVar

from padfold._core import op_names
from padfold.errors import OptionError, suggest
from padfold.passes.base import Pass, option, parse_flag
from padfold.rewriting.driver import Driver

T = TypeVar("T")


def _list_of(parse: Callable[[str], T]) -> Callable[[str], tuple[T, ...]]:
    def parse_all(text: str) -> tuple[T, ...]:
        # The comma of a complex number, `(1,2)`, divides nothing.
        return tuple(map(parse, re.split(r",(?![^(]*\))", text)))

    return parse_all


def parse_integer(text: str) -> int:
    if not text[text.startswith(("-", "+")) :].isdecimal():
        raise ValueError(f"{text!r} is not an integer")
    return int(text)


def _number(text: str) -> complex | None:
    if text in ("auto", "_"):
        return None
    if re.fullmatch(r"[-+]?\d+", text) and not re.fullmatch(r"-0+", text):
        return int(text)
    if text in ("false", "true"):
        return parse_flag(text)
    try:
        if parts := re.fullmatch(r"\((.*),(.*)\)", text):
            return complex(float(parts[1]), float(parts[2]))
        return complex(text) if text.endswith(("j", "j)")) else float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not auto or a number such as 3, -inf or (1,2)") from None


def _values(text: str) -> tuple[complex | None, ...] | None:
    return None if text == "auto" else _list_of(_number)(text)


def _order(text: str) -> tuple[int, ...] | None:
    return None if text == "_" else tuple(map(parse_integer, text.split(":")))


@dataclass(frozen=True)
class PadOps(Pass):
    """Pad the operands of linalg ops to static, aligned shapes, and slice the results back."""

    flag = "pad-ops"

    ops: Sequence[str] | None = option(None, _list_of(str))
    """The names of the ops to pad. None is every linalg op."""
    dims: Sequence[int] | None = option(None, _list_of(parse_integer))
    """The loops to pad. None is all of them."""
    multiples: Sequence[int] | None = option(None, _list_of(parse_integer))
    """One per loop in `dims`."""
    values: Sequence[complex | None] | None = option(None, _values)
    """Per operand, the padding value. The solver finds those that are None."""
    unchecked: bool = option(False, parse_flag)
    """Use `values` even if they change the result."""
    nofold: Sequence[bool] | None = option(None, _list_of(parse_flag))
    """Per operand, whether it gets a `nofold` pad, even where its shape fits."""
    copy_back: Literal["none", "copy", "materialize"] = option("none", str)
    """How a result returns to the original init."""
    hoist: Sequence[int] | None = option(None, _list_of(parse_integer))
    """Per operand, how many `scf.for` levels up its tiles are packed."""
    transpose: Sequence[Sequence[int] | None] | None = option(None, _list_of(_order))
    """Per operand, the permutation under which its hoisted tiles are stored."""

    def __post_init__(self) -> None:
        known = op_names("structured") if self.ops else []
        for name in self.ops or ():
            if name not in known:
                _refuse(f"ops: {name} is not a structured linalg op{suggest(name, known)}")
        dims, multiples, hoist = self.dims or (), self.multiples or (), self.hoist or ()
        if any(dim < 0 for dim in dims) or len(set(dims)) < len(dims):
            _refuse("dims must name distinct loops, counted from 0")
        if any(not 1 <= multiple < 2**31 for multiple in multiples):
            _refuse("multiples must be at least 1, and below 2^31")
        if dims and multiples and len(dims) != len(multiples):
            _refuse(f"multiples has {len(multiples)} entries, but dims has {len(dims)}")
        if self.copy_back not in ("none", "copy", "materialize"):
            _refuse(f"copy-back must be none, copy or materialize, not {self.copy_back!r}")
        if self.unchecked and (self.values is None or None in self.values):
            _refuse("unchecked needs values, with a number for each operand")
        if any(levels < 0 for levels in hoist):
            _refuse("hoist counts loop levels, so it cannot be negative")
        if any(hoist) and self.copy_back != "none":
            _refuse("hoist needs copy-back=none")
        for operand, order in enumerate(self.transpose or ()):
            if order is not None and sorted(order) != list(range(len(order))):
                _refuse(f"transpose: {':'.join(map(str, order))} is not a permutation")
            if order is not None and not any(hoist[operand : operand + 1]):
                _refuse(f"transpose applies to hoisted tiles, but hoist is 0 for operand {operand}")

    def run(self, driver: Driver) -> None:
        from padfold.patterns.pad.pad_op import pad_ops
        from padfold.patterns.pad.settings import Options

        pad_ops(driver, Options(**vars(self)))


def _refuse(message: str) -> NoReturn:
    raise OptionError(f"--pad-ops: {message}")
