"""What casts tell of a value's shape, and the edits that move a cast across a block's border."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.errors import Error, VerifyError
from padfold.ir import Block, Builder, Op, Type, Value, tensor
from padfold.ir.shapes import Shape
from padfold.ir.view import Mixed
from padfold.signatures import narrowed, unranked_element


class ContradictionError(Error):
    """An op cannot run on operands of the shapes that it is now known to get."""


def require_valid(build: Builder) -> None:
    """The verifier knows each op's rules, and static types let it apply them to the new ops."""
    try:
        build._editor.check((), (), ())
    except VerifyError as error:
        raise ContradictionError(error.message) from None


def is_dynamic(type: Type) -> bool:
    """Whether it is a tensor with an unknown extent or rank."""
    return not type.is_static if type.is_tensor else unranked_element(type) is not None


def meet(type: Type, shape: Shape) -> Type:
    """`type` with the static extents of `shape` too."""
    if any(extent is not None and extent < 0 for extent in shape):
        raise ContradictionError(f"a {type} would have a negative extent")
    if any(extent is not None and extent >= 2**63 for extent in shape):
        raise ContradictionError(f"a {type} would have an extent that does not fit 64 bits")
    found = narrowed(type, shape)
    if found is None:
        text = "x".join("?" if extent is None else str(extent) for extent in shape)
        raise ContradictionError(f"a {type} would need the shape {text}")
    return found


def join(types: Sequence[Type], declared: Type) -> Type:
    """What all of `types` have in common. Each is a refinement of `declared`."""
    if not all(type.is_tensor and type.rank == types[0].rank for type in types):
        return declared
    extents = zip(*(type.shape for type in types), strict=True)
    return types[0].with_shape([each[0] if len(set(each)) == 1 else None for each in extents])


def _origin(value: Value) -> tuple[Value, Type]:
    """What `value` was cast from at first, and its type with every extent stated on the way."""
    known = value.type
    while isinstance(cast := value.op, tensor.Cast):
        source = cast.source.type
        if source.encoding != value.type.encoding:
            break
        # A cast that must fail stays where it is, and tells nothing.
        if source.is_tensor and narrowed(known, source.shape) is None:
            break
        known = meet(known, source.shape) if source.is_tensor else known
        value = cast.source
    return value, known


def known_type(value: Value) -> Type:
    return _origin(value)[1]


def as_type(build: Builder, value: Value, type: Type) -> Value:
    """`value` as `type`, through at most one cast from where its casts began."""
    return value if value.type == type else build.cast(_origin(value)[0], type)


def sharpened(build: Builder, value: Value, shape: Shape | None = None) -> Value:
    """`value` with its known type, and with the static extents of `shape` too."""
    type = known_type(value)
    return as_type(build, value, type if shape is None else meet(type, shape))


def valid_offsets(
    build: Builder, offsets: Sequence[Mixed], whole: Value, sizes: Sequence[Mixed]
) -> Sequence[Mixed]:
    """MLIR rejects a static offset at the end of `whole`, even for a slice without elements."""
    valid = []
    for offset, extent, size in zip(offsets, whole.type.shape, sizes, strict=True):
        may_be_empty = size == 0 or not isinstance(size, int)
        is_past = isinstance(offset, int) and extent is not None and offset >= extent
        valid.append(build.index(offset) if may_be_empty and is_past else offset)
    return valid


def narrow_arguments(build: Builder, block: Block, types: Sequence[Type]) -> None:
    """Gives the last arguments these types, in place. Their users read a cast to the old type."""
    editor = build._editor
    arguments = block.arguments[len(block.arguments) - len(types) :]
    with build.before(block.ops[0]):
        for argument, type in zip(arguments, types, strict=True):
            old, uses = argument.type, argument.uses
            if type != old:
                editor.set_type(argument, type)
                cast = build.cast(argument, old)
                for user, position in uses:
                    editor.set_operand(user, position, cast)


def narrow_operands(build: Builder, terminator: Op, types: Sequence[Type]) -> None:
    """Casts the last operands to these types, in place."""
    first = len(terminator.operands) - len(types)
    with build.before(terminator):
        for position, type in enumerate(types, first):
            value = as_type(build, terminator.operands[position], type)
            build._editor.set_operand(terminator, position, value)
