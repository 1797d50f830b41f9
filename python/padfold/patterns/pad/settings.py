"""The options of `--pad-ops` as they apply to one op, or the option that does not fit it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from padfold.ir import Constant, Type, linalg
from padfold.patterns.pad.hoisting import nest_around
from padfold.rewriting.pattern import Declined


class Options(NamedTuple):
    """The options as they were given. `passes.PadOps` documents each."""

    ops: Sequence[str] | None
    dims: Sequence[int] | None
    multiples: Sequence[int] | None
    values: Sequence[complex | None] | None
    unchecked: bool
    nofold: Sequence[bool] | None
    copy_back: str
    hoist: Sequence[int] | None
    transpose: Sequence[Sequence[int] | None] | None


class Settings(NamedTuple):
    """All but `multiples` have one entry per operand."""

    multiples: Mapping[int, int]
    values: tuple[Constant | None, ...]
    nofold: Sequence[bool]
    hoist: Sequence[int]
    transpose: Sequence[Sequence[int] | None]

    @staticmethod
    def of(op: linalg.Structured, options: Options) -> Settings | Declined:
        name, types, loops = op.name, [value.type for value in op.operands], len(op.iterators)
        dims = range(loops) if options.dims is None else options.dims
        if beyond := [dim for dim in dims if dim >= loops]:
            return Declined(f"dims names loop {beyond[0]}, but {name} has {loops} loops")
        multiples = options.multiples or [1] * len(dims)
        if len(multiples) != len(dims):
            return Declined(f"multiples has {len(multiples)} entries, but {name} has {loops} loops")
        count = len(types)
        for option in ("values", "nofold", "hoist", "transpose"):
            entries = getattr(options, option)
            if entries is not None and len(entries) != count:
                return Declined(
                    f"{option} has {len(entries)} entries, but {name} has {count} operands"
                )

        hoist, depth = options.hoist or [0] * count, len(nest_around(op))
        if max(hoist, default=0) > depth:
            return Declined(
                f"hoist asks for {max(hoist)} levels, but {name} is in {depth} scf.for loops"
            )
        orders = options.transpose or [None] * count
        values: list[Constant | None] = []
        for n, (type, order) in enumerate(zip(types, orders, strict=True)):
            if order is not None and len(order) != type.rank:
                return Declined(f"transpose has {len(order)} dimensions for operand {n}, a {type}")
            number = options.values[n] if options.values and type.is_tensor else None
            values.append(None if number is None else _constant(number, type.element))
            if number is not None and values[-1] is None:
                return Declined(
                    f"values gives {number} for operand {n}, which holds {type.element}"
                )
        tensors = [type.is_tensor for type in types]
        return Settings(
            dict(zip(dims, multiples, strict=True)),
            tuple(values),
            [
                bool(flag) and t
                for flag, t in zip(options.nofold or [False] * count, tensors, strict=True)
            ],
            [levels * t for levels, t in zip(hoist, tensors, strict=True)],
            [order and list(order) for order in orders],
        )


def _constant(number: complex, element: Type) -> Constant | None:
    try:
        if element.kind == "complex":
            return Constant.of(complex(number), element)
        if element.kind == "float":
            return None if number.imag else Constant.of(float(number.real), element)
        return Constant.of(int(number.real), element) if number == int(number.real) else None
    except (ValueError, OverflowError):
        return None
