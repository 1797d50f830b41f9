"""A product of bytes with zero points -> a product of signed bytes, and sums of each factor.

    sum((a - x) * (b - y)) = sum(a * b) - y * sum(a) - x * sum(b - y)

Integers wrap, so that is exact. It covers `linalg.quantized_matmul` and its convolutions, which
subtract in their body, and ONNX's form, which subtracts first and sums in 64 bits.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from padfold.analysis.bodies import Converted, multiply_add
from padfold.analysis.products import Access, annotations_of, has_window
from padfold.analysis.scalars import uniform
from padfold.ir import AffineMap, Builder, Size, Type, Value, linalg, loop_extents, shape_of
from padfold.rewriting.pattern import Declined, Outcome, pattern

_BYTE, _TOTAL = Type("i8"), Type("i32")
_OTHER = Declined("it is no product of bytes with zero points", quiet=True)
# An unsigned byte is its signed twin, which has the top bit flipped, plus this.
_BIAS = 128
# How many elementwise ops may lie between the bytes and their product.
_DEPTH = 6


class _Term(NamedTuple):
    """An integer, which is widened with or without its sign."""

    access: Access
    is_unsigned: bool


class _Factor(NamedTuple):
    """`bytes - point`."""

    bytes: _Term
    point: _Term | None


@pattern
def narrow_sum(op: linalg.Generic, build: Builder) -> Outcome:
    """trunci(a product that sums in 64 bits) -> the same product in 32 bits."""
    steps, source = op.body.ops[:-1], op.operands[0] if op.operands else None
    if [step.name for step in steps] != ["arith.trunci"] or source is None or steps[0].flags:
        return _OTHER
    product = source.op
    is_plain = len(op.operands) == 2 and all(map.is_identity for map in op.maps)
    if not is_plain or not isinstance(product, linalg.Structured) or source.use_count > 1:
        return _OTHER
    start = uniform(product.operands[-1])
    if steps[0].operands[0] != op.body.arguments[0] or op.body.yielded != steps[0].results:
        return _OTHER
    if op.type.element != _TOTAL or start is None or start.item() or not _factors(product):
        return _OTHER
    init = build.fill(build.constant(0, _TOTAL), build.empty(shape_of(source), _TOTAL))
    return build.cast(_split(build, product, init), op.type)


@pattern
def split_zero_points(op: linalg.Structured, build: Builder) -> Outcome:
    factors = _factors(op) if op.results and op.results[0].type.element == _TOTAL else None
    if not factors or not any(x.point or x.bytes.is_unsigned for x in factors):
        return _OTHER
    return build.cast(_split(build, op, op.inits[0]), op.type)


def _factors(op: linalg.Structured) -> tuple[_Factor, _Factor] | None:
    found = None if op.is_parallel or not op.on_tensors else multiply_add(op)
    if found is None or found.add.name != "arith.addi" or found.term.steps or annotations_of(op):
        return None
    if not _is_wrapping(op) or not op.maps[-1].is_projection or 0 in op.loop_shape:
        return None
    whole = AffineMap.identity(len(op.iterators))
    left, right = (_factor(op, whole, value, _DEPTH) for value in found.multiply.operands)
    if left is None or right is None:
        return None
    kept = op.maps[-1].used
    varying = {loop for loop, extent in enumerate(op.loop_shape) if extent != 1}
    if any(x.point and not x.point.access.map.used & varying <= kept for x in (left, right)):
        return None
    if not varying - kept <= left.bytes.access.map.used & right.bytes.access.map.used:
        return None
    return left, right


def _is_wrapping(op: linalg.Structured) -> bool:
    steps = op.body.ops[:-1]
    is_plain = not any(x.type.encoding for x in op.operands)
    return is_plain and not any(
        x.flags or x.may_trap or not x.is_elementwise for x in steps if x.operands
    )


def _factor(op: linalg.Structured, loops: AffineMap, value: Value, depth: int) -> _Factor | None:
    """`value`, from the body of `op`. `loops` gives the loops of `op` from the product's."""
    source, steps = Converted.of(value)
    inner = source.op
    # A difference of two bytes is the same number in 32 bits as in more.
    if inner and inner.name == "arith.subi" and inner.type.bits >= _TOTAL.bits:
        if any(step.name != "arith.extsi" for step in steps):
            return None
        found = _factor(op, loops, inner.operands[0], depth)
        point = _term(op, loops, inner.operands[1])
        is_exact = point and (point.access.value.type.element == _BYTE or not steps)
        return found._replace(point=point) if found and not found.point and is_exact else None
    term = _term(op, loops, value)
    if term is None:
        return None
    tensor = term.access.value
    if tensor.type.element == _BYTE:
        return _Factor(term, None) if tensor.type.is_tensor else None
    producer = tensor.op
    if term.is_unsigned or not depth or not isinstance(producer, linalg.Structured):
        return None
    if not (producer.is_parallel and producer.on_tensors and producer.maps[-1].is_permutation):
        return None
    if (
        len(producer.results) != 1
        or producer.reads(len(producer.inputs))
        or not _is_wrapping(producer)
    ):
        return None
    found = _factor(
        producer,
        producer.maps[-1].inverse.compose(term.access.map),
        producer.body.yielded[0],
        depth - 1,
    )
    # A zero point of 32 bits may make the difference wrap, which a wider sum would not undo.
    is_exact = found and (
        not steps or not found.point or found.point.access.value.type.element == _BYTE
    )
    return found if is_exact else None


def _term(op: linalg.Structured, loops: AffineMap, value: Value) -> _Term | None:
    source, steps = Converted.of(value)
    names = [step.name for step in reversed(steps)]
    if any(name != "arith.extsi" for name in names[1:]) or names[:1] not in (
        [],
        ["arith.extsi"],
        ["arith.extui"],
    ):
        return None
    if source.type.kind != "int" or source.type.bits > _TOTAL.bits:
        return None
    is_unsigned = names[:1] == ["arith.extui"]
    if source.block != op.body or source.constant:
        return _Term(Access(source, AffineMap(loops.dims, [])), is_unsigned)
    if source.op is not None or source.index >= len(op.inputs):
        return None
    return _Term(
        Access(op.operands[source.index], op.maps[source.index].compose(loops)), is_unsigned
    )


def _split(build: Builder, op: linalg.Structured, init: Value) -> Value:
    factors = _factors(op)
    assert factors is not None
    written, extents = op.maps[-1], loop_extents(op)
    left, right = (_signed(build, factor.bytes) for factor in factors)
    x, y = (_Point.of(build, factor) for factor in factors)

    def multiplied(a: Value, b: Value, total: Value) -> Value:
        a, b = (build.value("arith.extsi", each, type=_TOTAL) for each in (a, b))
        return build.value("arith.addi", total, build.value("arith.muli", a, b))

    maps = [left.map, right.map, written]
    (total,) = build.generic([left.value, right.value], [init], maps, op.iterators, multiplied)
    # Each is a zero point, and the sums that it multiplies.
    corrections = []
    if y is not None:
        corrections.append((y, _sums(build, op, left, None, right, extents)))
    if x is not None:
        corrections.append((x, _sums(build, op, right, y, left, extents)))
    for point, sums in corrections:
        total = _corrected(build, total, written, point, sums)
    return total


def _signed(build: Builder, term: _Term) -> Access:
    value = term.access.value
    if not term.is_unsigned:
        return term.access

    def flipped(byte: Value, _: Value) -> Value:
        return build.value("arith.xori", byte, build.constant(-_BIAS, _BYTE))

    def make() -> Value:
        rank, dest = value.type.rank, build.empty(shape_of(value), _BYTE)
        maps = [AffineMap.identity(rank)] * 2
        return build.generic([value], [dest], maps, ["parallel"] * rank, flipped)[0]

    return term.access._replace(value=build.shared(("signed", value), make))


class _Point(NamedTuple):
    """What to subtract from a signed byte: an optional term, less a bias."""

    term: _Term | None
    bias: int

    @staticmethod
    def of(build: Builder, factor: _Factor) -> _Point | None:
        """None if it is known to be zero."""
        term, bias = factor.point, _BIAS * factor.bytes.is_unsigned
        if term and (known := uniform(term.access.value)):
            bias -= int.from_bytes(known.tobytes(), "little", signed=not term.is_unsigned)
            term = None
        return _Point(term, bias) if term or bias else None

    @property
    def accesses(self) -> list[Access]:
        return [self.term.access] if self.term else []

    def element(self, build: Builder, elements: Sequence[Value]) -> Value:
        if self.term is None:
            return build.constant((2**31 - self.bias) % 2**32 - 2**31, _TOTAL)
        (value,) = elements
        if value.type != _TOTAL:
            value = build.value(
                "arith.extui" if self.term.is_unsigned else "arith.extsi", value, type=_TOTAL
            )
        return (
            build.value("arith.subi", value, build.constant(self.bias, _TOTAL))
            if self.bias
            else value
        )


def _sums(
    build: Builder,
    op: linalg.Structured,
    factor: Access,
    point: _Point | None,
    other: Access,
    extents: Sequence[Size],
) -> Access:
    """The sums of `factor - point` along K, as the product's loops read them."""
    inputs = [factor, *(point.accesses if point else ())]
    used = sorted(frozenset().union(*(access.map.used for access in inputs)))
    kept = [loop for loop in op.maps[-1].positions if loop is not None and loop in used]
    loops = [*kept, *(loop for loop in used if loop not in kept)]
    index = AffineMap.identity(len(loops)).results
    renamed = AffineMap(
        len(loops), [index[loops.index(x)] if x in loops else 0 for x in range(len(extents))]
    )
    maps = [access.map.compose(renamed) for access in inputs]
    values = [access.value for access in inputs]
    if has_window(factor.map):
        # No index of an image is a tap alone, so an operand that is not read gives their extents.
        taps = range(len(kept), len(loops))
        values.append(build.empty([extents[loops[at]] for at in taps], _BYTE))
        maps.append(AffineMap.select(len(loops), taps))

    def body(byte: Value, *rest: Value) -> Value:
        term = build.value("arith.extsi", byte, type=_TOTAL)
        if point is not None:
            term = build.value(
                "arith.subi", term, point.element(build, rest[: len(point.accesses)])
            )
        return build.value("arith.addi", rest[-1], term)

    def make() -> Value:
        init = build.fill(
            build.constant(0, _TOTAL), build.empty([extents[x] for x in kept], _TOTAL)
        )
        iterators = [op.iterators[loop] for loop in loops]
        all_maps = [*maps, AffineMap.select(len(loops), range(len(kept)))]
        return build.generic(values, [init], all_maps, iterators, body)[0]

    key = "sums", *inputs, point, *(extents[loop] for loop in loops)
    return Access(build.shared(key, make), AffineMap.select(len(extents), kept))


def _corrected(
    build: Builder, total: Value, written: AffineMap, point: _Point, sums: Access
) -> Value:
    """`total - point * sums`."""
    rank, positions = total.type.rank, written.positions
    index = AffineMap.identity(rank).results
    loops = AffineMap(
        rank, [index[positions.index(x)] if x in positions else 0 for x in range(written.dims)]
    )
    inputs = [sums, *point.accesses]

    def body(running: Value, sum: Value, *rest: Value) -> Value:
        share = build.value("arith.muli", point.element(build, rest[:-1]), sum)
        return build.value("arith.subi", running, share)

    whole = AffineMap.identity(rank)
    maps = [whole, *(access.map.compose(loops) for access in inputs), whole]
    values = [total, *(access.value for access in inputs)]
    dest = build.empty(shape_of(total), _TOTAL)
    return build.generic(values, [dest], maps, ["parallel"] * rank, body)[0]
