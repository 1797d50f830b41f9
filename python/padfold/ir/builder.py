"""How a pattern makes ops. They go before the root, and vanish unless the pattern succeeds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

from padfold._core import Attribute, Block, Editor, Op, Type, Value
from padfold.errors import ArgumentError, StaleHandleError
from padfold.ir.affine import AffineMap, Variable
from padfold.ir.constant import Constant
from padfold.ir.dim import Dim, Node, Size, evaluate, leaves
from padfold.ir.linalg import Structured
from padfold.ir.loops import match_loops
from padfold.ir.shapes import Extent, collapsed_type_shape, padded_type_shape, type_shape
from padfold.ir.view import DYNAMIC, static

if TYPE_CHECKING:
    from padfold._core import _AttributeLike

Index: TypeAlias = int | Dim | Value
Body: TypeAlias = Callable[..., Value | Sequence[Value]]
"""Takes a block's arguments, builds its ops, and returns what it yields."""

INDEX = Type("index")
_UNIT = Attribute("unit")
_SAME_EXTENTS = ("linalg.transpose", "linalg.broadcast", "linalg.map", "linalg.reduce")
_ARITH = {
    "mul": "arith.muli",
    "floordiv": "arith.floordivsi",
    "ceildiv": "arith.ceildivsi",
    "mod": "arith.remsi",
    "min": "arith.minsi",
    "max": "arith.maxsi",
}


@lru_cache(maxsize=1024)
def _segments(*sizes: int) -> Attribute:
    return Attribute.integers(sizes, 32)


@lru_cache(maxsize=1024)
def _integers(*entries: int) -> Attribute:
    return Attribute.integers(entries)


@lru_cache(maxsize=1024)
def _corner_attributes(type: Type) -> dict[str, Any]:
    return {
        "static_offsets": _integers(*[0] * type.rank),
        "static_sizes": _integers(*type.shape),
        "static_strides": _integers(*[1] * type.rank),
        "operandSegmentSizes": _segments(1, 0, 0, 0),
    }


@lru_cache(maxsize=1024)
def loop_attributes(
    inputs: int, maps: tuple[AffineMap, ...], iterators: tuple[str, ...]
) -> dict[str, Attribute]:
    """The attributes that make a generic. Equal generics share them, so do not change them."""
    kinds = ", ".join(f"#linalg.iterator_type<{kind}>" for kind in iterators)
    return {
        "indexing_maps": Attribute(f"[{', '.join(str(map.attribute) for map in maps)}]"),
        "iterator_types": Attribute(f"[{kinds}]"),
        "operandSegmentSizes": _segments(inputs, len(maps) - inputs),
    }


def is_usable(value: Value, user: Op) -> bool:
    """Whether a value that an earlier rewrite made is in reach of `user`.

    The driver erases what a declined rewrite built, and what later ones left unused.
    """
    try:
        return value.dominates(user)
    except StaleHandleError:
        return False


class Builder:
    """Makes ops just before a pattern's root. They vanish unless the pattern succeeds.

    A method that is named for an op makes that op, from integers, `Dim`s or values.
    """

    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        # What the rewrite under way does, besides replacing its root. The driver reads these.
        self._replaced: list[tuple[Value, Value]] = []
        self._erased: list[Op] = []
        self._constants: dict[Value, Constant] = {}
        self._shared: dict[Hashable, Value] = {}

    def shared(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What `make` gave for an equal `key` earlier in this pass, if the root can use that.

        Otherwise `make` runs now. Call this only while building directly before the root.
        """
        value = self._shared.get(key)
        if value is None or not is_usable(value, self._erased[0]):
            value = self._shared[key] = make()
        return value

    def op(
        self,
        name: str,
        operands: Sequence[Value] = (),
        types: Sequence[Type] = (),
        attributes: Mapping[str, _AttributeLike] | None = None,
        blocks: Sequence[Block] = (),
    ) -> Op:
        """Any op, as in generic form, with one region per block. A named op gets its body."""
        return self._editor.create(name, operands, types, dict(attributes or ()), blocks)

    def value(
        self, name: str, *operands: Value, type: Type | None = None, **attributes: _AttributeLike
    ) -> Value:
        """The result of an op, which has the type of its last operand unless `type` is given."""
        types = (type or operands[-1].type,)
        return self._editor.create(name, operands, types, attributes, ()).result

    def block(self, types: Sequence[Type], terminator: str, body: Body) -> Block:
        """A block for `op`, which ends in a `terminator` of what `body` returns."""
        editor = self._editor
        block = editor.block(types)
        editor.enter(block)
        yielded = body(*block.arguments)
        editor.create(
            terminator, (yielded,) if isinstance(yielded, Value) else yielded, (), None, ()
        )
        editor.leave()
        return block

    def around(self, op: Op, types: Sequence[Type], terminator: str) -> Block:
        """A block that applies a copy of `op` to its first arguments, and yields the results.

        The results have the types of the remaining arguments.
        """
        count = len(op.operands)
        return self.block(
            types, terminator, lambda *xs: self.clone(op, xs[:count], types[count:]).results
        )

    def generic_around(
        self, op: Op, inits: Sequence[Value], attributes: dict[str, Attribute]
    ) -> tuple[Value, ...]:
        """The results of a generic on the operands of `op`, whose body is `op` on scalars."""
        return self._editor.generic_around(op, inits, attributes)

    @contextmanager
    def before(self, op: Op) -> Iterator[None]:
        """Build before `op` instead."""
        self._editor.enter(op)
        yield
        self._editor.leave()

    def clone(
        self,
        op: Op,
        operands: Sequence[Value] | None = None,
        types: Sequence[Type] | None = None,
        mapping: dict[Value, Value] | None = None,
    ) -> Op:
        """A copy of `op`. Values in `mapping` are substituted, and it gains the new results."""
        return self._editor.clone(op, operands, types, mapping)

    def remade(
        self,
        op: Op,
        groups: Sequence[Sequence[Value]],
        types: Sequence[Type],
        changes: Mapping[str, _AttributeLike] | None = None,
        **lists: Sequence[Index],
    ) -> Op:
        """A copy of `op` whose operands are these `groups`, then lists such as `sizes=[%n, 4]`."""
        operands, counts, static = self._lists(**lists)
        attributes = {**op.attributes, **static, **(changes or {})}
        if "operandSegmentSizes" in attributes:
            attributes["operandSegmentSizes"] = _segments(*map(len, groups), *counts)
        blocks = []
        if op.regions:
            body, arguments = op.body, [value.type for value in op.body.arguments]
            blocks = [self.block(arguments, body.ops[-1].name, lambda *new: self.inline(body, new))]
        leading = [value for group in groups for value in group]
        return self.op(op.name, [*leading, *operands], types, attributes, blocks)

    def reapplied(self, op: Structured, operands: Sequence[Value]) -> tuple[Value, ...]:
        """The results of a copy of `op` on operands of other extents.

        A result may be more static than its init: some ops must have an extent static in all of
        their operands or in none, so those are cast to agree.
        """
        if op.name in _SAME_EXTENTS:
            loops = match_loops(op.maps, tuple(value.type.shape for value in operands))
            operands = [
                self.cast(value, value.type.with_shape(loops.shape_under(map)))
                for value, map in zip(operands, op.maps, strict=True)
            ]
        inits = operands[len(operands) - len(op.results) :]
        return self.clone(op, operands, [init.type for init in inits]).results

    def inline(
        self,
        block: Block,
        arguments: Sequence[Value],
        indices: Callable[[int], Value] | None = None,
    ) -> tuple[Value, ...]:
        """Copy a block's ops here, and return what it yields.

        `indices(n)` stands for each `linalg.index n` of the op that owns the block.
        """
        return self._editor.inline(block, arguments, indices)

    def inline_all(
        self,
        steps: Sequence[tuple[Op, tuple[AffineMap, ...], Callable[[int], Value] | None]],
        elements: dict[tuple[Value, AffineMap], Value],
        inits: Sequence[Value],
    ) -> tuple[Value, ...]:
        """`inline` the bodies of several linalg ops in turn, and return what the last one yields.

        A step is an op, a map per operand, and `indices`. An operand that an earlier step computes
        stands for what that step yielded, and any other for its entry in `elements`. The last op's
        inits stand for `inits`.
        """
        return self._editor.inline_all(steps, elements, inits)

    def replace(self, old: Value, new: Value) -> None:
        """Also replace a value that is not the root's. New ops that use `old` keep it."""
        self._replaced.append((old, new))

    def erase(self, op: Op) -> None:
        """Also erase an op that has effects. Pure ops go by themselves once unused."""
        self._erased.append(op)

    def constant(
        self, constant: Constant | complex, type: Type | None = None, *, before: Op | None = None
    ) -> Value:
        """A `Constant`, or a number of `type`. It stands here, or else `before` that op."""
        if not isinstance(constant, Constant):
            if type is None:
                raise ArgumentError("a number needs a type")
            constant = Constant.of(constant, type)
        type, editor = constant.type, self._editor
        name = "complex.constant" if type.kind == "complex" else "arith.constant"
        if before is not None:
            editor.enter(before)
        value = editor.create(name, (), (type,), {"value": constant.attribute}, ()).result
        if before is not None:
            editor.leave()
        self._constants[value] = constant
        return value

    def hoisted(self, value: Value) -> Value:
        """`value`, or a new copy if it is a scalar constant, which may stand in a region."""
        constant = value.constant
        return self.constant(constant) if constant and not constant.type.is_tensor else value

    def index(self, size: Index) -> Value:
        """A size as a value of type index."""
        if isinstance(size, Value):
            return size
        if isinstance(size, int):
            return self.constant(size, INDEX)
        term = size.term
        if isinstance(term, Value):
            return term
        if isinstance(term, Extent):
            return self.value("tensor.dim", term.value, self.index(term.dim), type=INDEX)
        if isinstance(term, Node) and not _is_affine(term):
            left, right = self.index(term.left), self.index(term.right)
            return self.value(_ARITH[term.operator], left, right)
        affine = self._affine(size)
        inputs = list(dict.fromkeys(leaves(affine)))
        result = evaluate(affine, lambda leaf: Dim.of(Variable("s", inputs.index(leaf))))
        operands = [self.index(Dim.of(leaf)) for leaf in inputs]
        map = AffineMap(0, [result], len(inputs))
        return self.value("affine.apply", *operands, type=INDEX, map=map)

    def _affine(self, size: Size) -> Size:
        """`size`, with each term that no affine map can hold computed beforehand."""
        if isinstance(size, int):
            return size
        total: Size = size.constant
        for term, factor in size.terms.items():
            if isinstance(term, Node) and _is_affine(term):
                term = term._replace(left=self._affine(term.left))
            elif isinstance(term, Node):
                term = self.index(Dim.of(term))
            total = total + Dim.of(term) * factor
        return total

    def _lists(self, **lists: Sequence[Index]) -> tuple[list[Value], list[int], dict[str, Any]]:
        """Lists such as `[%n, 4]`: their operands, how many each has, and their attributes."""
        operands, counts, attributes = list[Value](), [], {}
        for name, sizes in lists.items():
            entries, before = [], len(operands)
            for size in sizes:
                if not isinstance(size, int):
                    operands.append(self.index(size))
                entries.append(size if isinstance(size, int) else DYNAMIC)
            counts.append(len(operands) - before)
            attributes[f"static_{name}"] = _integers(*entries)
        return operands, counts, attributes

    def cast(self, value: Value, type: Type) -> Value:
        """`value` as `type`, through a `tensor.cast` if they differ."""
        return value if value.type == type else self.value("tensor.cast", value, type=type)

    def empty(
        self, shape: Sequence[Index], element: Type, encoding: Attribute | None = None
    ) -> Value:
        sizes = [self.index(size) for size in shape if not isinstance(size, int)]
        type = Type.tensor(type_shape(shape), element, encoding)
        return self._editor.create("tensor.empty", sizes, (type,), None, ()).result

    def pad(
        self,
        source: Value,
        low: Sequence[Index],
        high: Sequence[Index],
        border: Value,
        type: Type | None = None,
        nofold: bool = False,
    ) -> Value:
        """`type` may be more static than the amounts show."""
        operands, counts, attributes = self._lists(low=low, high=high)
        attributes["operandSegmentSizes"] = _segments(1, *counts)
        if nofold:
            attributes["nofold"] = _UNIT
        shape = padded_type_shape(source.type.shape, low, high)
        body = self.block([INDEX] * len(low), "tensor.yield", lambda *_: border)
        types = [type or source.type.with_shape(shape)]
        return self.op("tensor.pad", [source, *operands], types, attributes, [body]).result

    def extract_slice(
        self,
        source: Value,
        offsets: Sequence[Index],
        sizes: Sequence[Index],
        strides: Sequence[Index] | None = None,
        type: Type | None = None,
    ) -> Value:
        """`type` may drop dimensions of size 1."""
        type = type or source.type.with_shape(type_shape(sizes))
        return self._slice("tensor.extract_slice", [source], offsets, sizes, strides, type)

    def corner(self, source: Value, type: Type) -> Value:
        """The slice of `source` that starts at index 0 and has this static type."""
        attributes = _corner_attributes(type)
        return self._editor.create(
            "tensor.extract_slice", (source,), (type,), attributes, ()
        ).result

    def insert_slice(
        self,
        source: Value,
        dest: Value,
        offsets: Sequence[Index],
        sizes: Sequence[Index],
        strides: Sequence[Index] | None = None,
    ) -> Value:
        return self._slice(
            "tensor.insert_slice", [source, dest], offsets, sizes, strides, dest.type
        )

    def _slice(
        self,
        name: str,
        tensors: Sequence[Value],
        offsets: Sequence[Index],
        sizes: Sequence[Index],
        strides: Sequence[Index] | None,
        type: Type,
    ) -> Value:
        strides = [1] * len(sizes) if strides is None else strides
        operands, counts, attributes = self._lists(offsets=offsets, sizes=sizes, strides=strides)
        attributes["operandSegmentSizes"] = _segments(*[1] * len(tensors), *counts)
        return self.op(name, [*tensors, *operands], [type], attributes).result

    def concat(self, parts: Sequence[Value], dim: int) -> Value:
        if len(parts) == 1:
            return parts[0]
        shape, extents = list(parts[0].type.shape), static(x.type.shape[dim] for x in parts)
        shape[dim] = None if extents is None else sum(extents)
        return self.value("tensor.concat", *parts, type=parts[0].type.with_shape(shape), dim=dim)

    def collapse_shape(self, source: Value, reassociation: Sequence[Sequence[int]]) -> Value:
        type = source.type.with_shape(collapsed_type_shape(source.type.shape, reassociation))
        return self.value("tensor.collapse_shape", source, type=type, reassociation=reassociation)

    def expand_shape(
        self, source: Value, reassociation: Sequence[Sequence[int]], shape: Sequence[Index]
    ) -> Value:
        operands, _, attributes = self._lists(output_shape=shape)
        attributes["reassociation"] = reassociation
        types = [source.type.with_shape(type_shape(shape))]
        return self.op("tensor.expand_shape", [source, *operands], types, attributes).result

    def named(
        self,
        name: str,
        inputs: Sequence[Value],
        inits: Sequence[Value],
        **attributes: _AttributeLike,
    ) -> tuple[Value, ...]:
        """A named linalg op, such as `linalg.matmul`."""
        attributes["operandSegmentSizes"] = _segments(len(inputs), len(inits))
        return self.op(name, [*inputs, *inits], [init.type for init in inits], attributes).results

    def fill(self, element: Value, init: Value) -> Value:
        return self.named("linalg.fill", [element], [init])[0]

    def transpose(self, source: Value, init: Value, permutation: Sequence[int]) -> Value:
        order = Attribute.integers(permutation)
        return self.value("linalg.transpose", source, init, permutation=order)

    def generic(
        self,
        inputs: Sequence[Value],
        inits: Sequence[Value],
        maps: Sequence[AffineMap],
        iterators: Sequence[str],
        body: Body,
    ) -> tuple[Value, ...]:
        """`body` takes one element per operand, and returns one per init."""
        operands = (*inputs, *inits)
        block = self.block([value.type.element for value in operands], "linalg.yield", body)
        attributes = loop_attributes(len(inputs), tuple(maps), tuple(iterators))
        types = [init.type for init in inits]
        return self.op("linalg.generic", operands, types, attributes, (block,)).results

    def loop_index(self, loop: int) -> Value:
        """`linalg.index`, inside the body of a generic."""
        return self.value("linalg.index", type=INDEX, dim=loop)

    def loop(
        self, lower: Index, upper: Index, step: Index, inits: Sequence[Value], body: Body
    ) -> tuple[Value, ...]:
        """`scf.for`. `body` takes the counter and the carried values, and returns the next ones."""
        bounds = [self.index(bound) for bound in (lower, upper, step)]
        types = [init.type for init in inits]
        block = self.block([INDEX, *types], "scf.yield", body)
        return self.op("scf.for", [*bounds, *inits], types, None, [block]).results


def _is_affine(node: Node) -> bool:
    divides = node.operator in ("floordiv", "ceildiv", "mod")
    return divides and isinstance(node.right, int) and node.right > 0
