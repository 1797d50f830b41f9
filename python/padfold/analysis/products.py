"""Recognizes a contraction or a convolution, and sorts its loops into batch, M, N and K."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple, TypeAlias

from padfold.analysis.bodies import MultiplyAdd, multiply_add
from padfold.analysis.maps import linear_forms
from padfold.ir import AffineMap, Size, Type, Value, linalg, loop_extents, tensor
from padfold.ir.affine import loops

Group: TypeAlias = tuple[int, ...]
"""Loops that are flattened into one, outermost first."""

PACKED_PRODUCTS = ("linalg.mmt4d", "linalg.batch_mmt4d")
_SIGNED_WIDENINGS = ("arith.extf", "arith.extsi")
# The attributes that an op's maps and body say all about.
_UNDERSTOOD = {"operandSegmentSizes", "indexing_maps", "iterator_types", "doc", "cast"}
_UNDERSTOOD |= {"strides", "dilations", "permutation", "dimensions", "kind", "fun"}
ELEMENTS = ("f64", "f32", "f16", "bf16", "i64", "i32", "i16", "i8")
"""The element types that are packed."""


class Access(NamedTuple):
    """A tensor, and the element of it that each iteration of a product touches."""

    value: Value
    map: AffineMap

    @property
    def loops(self) -> Group | None:
        return bare_loops(self.map, self.value.type)


class Loops(NamedTuple):
    """The loops of a product by their role. A loop of extent 1 has none."""

    batch: Group
    m: Group
    n: Group
    k: Group


class Product(NamedTuple):
    """`init[batch, m, n] += left[batch, m, k] * right[batch, n, k]`, summed in the order of K."""

    left: Access
    right: Access
    init: Access
    loops: Loops
    extents: tuple[Size, ...]
    is_convolution: bool

    def swapped(self) -> Product:
        """The same product, with its factors exchanged, and so M and N."""
        loops = self.loops._replace(m=self.loops.n, n=self.loops.m)
        return self._replace(left=self.right, right=self.left, loops=loops)

    @property
    def is_flat(self) -> bool:
        """Whether each operand is a matrix, or a batch of them, with one loop per dimension."""
        rank = 3 if self.loops.batch else 2
        accesses = self.left, self.right, self.init
        return (
            not self.is_convolution
            and all(len(group) <= 1 for group in self.loops)
            and all(x.value.type.rank == rank and x.loops is not None for x in accesses)
        )


def product_of(op: linalg.Structured) -> Product | str | None:
    """What `op` computes, with each factor traced back through broadcasts and widenings.

    None if it is no sum of products. For one that a `Product` cannot describe, the reason.
    """
    found = None if op.is_parallel or op.name in PACKED_PRODUCTS else multiply_add(op)
    if found is None or len(op.operands) < 3 or not op.results:
        return None
    if refusal := _body_refusal(op, found):
        return refusal
    operands, maps = op.operands, op.maps
    if not all(value.type.is_tensor and value.type.encoding is None for value in operands):
        return "an operand is no ranked tensor, or has an encoding"
    if unknown := annotations_of(op):
        return f"it has the attribute {min(unknown)}, which may not suit the packed op"
    if others := {str(value.type.element) for value in operands}.difference(ELEMENTS):
        return f"products of {min(others)} are not packed"
    extents = loop_extents(op)
    if 0 in extents:
        return "it has no elements to multiply"
    if not all(map(_is_linear, maps)):
        return "an index is not a sum of loops"
    units = frozenset(loop for loop, extent in enumerate(extents) if extent == 1)
    left, right, init = (
        Access(value, _without(map, units)) for value, map in zip(operands, maps, strict=True)
    )
    # A factor may shed a batch loop, as long as the other factor keeps it.
    right = _traced(right, left.map.used & init.map.used)
    left = _traced(left, right.map.used & init.map.used)
    roles = _roles(left.map, right.map, init.map, op.iterators, units)
    if isinstance(roles, str):
        return roles
    is_convolution = any(has_window(map) for map in maps)
    return Product(left, right, init, roles, extents, is_convolution)


def annotations_of(op: linalg.Structured) -> set[str]:
    """Attributes such as a compiler's tile sizes, which would be lost or wrong on a packed op."""
    return op.attributes.keys() - _UNDERSTOOD


def _body_refusal(op: linalg.Structured, found: MultiplyAdd) -> str | None:
    """None if the body is that of `linalg.mmt4d`: `init + widen(a) * widen(b)`."""
    arguments = op.body.arguments
    if found.term.steps:
        return "it converts each product, and linalg.mmt4d converts the factors"
    for step in (step for factor in found.factors for step in factor.steps):
        if step.name not in _SIGNED_WIDENINGS:
            return f"it applies {step.name}, and linalg.mmt4d only widens with a sign"
    sources = {factor.source for factor in found.factors}
    if len(arguments) != 3 or sources != set(arguments[:2]) or found.ops != set(op.body.ops[:-1]):
        return "its body does more than multiply two elements and add the product"
    return None


@lru_cache(maxsize=1024)
def _is_linear(map: AffineMap) -> bool:
    forms = linear_forms(map)
    return forms is not None and all(step > 0 for form in forms for step in form.steps.values())


@lru_cache(maxsize=1024)
def has_window(map: AffineMap) -> bool:
    return any(not isinstance(index, int) and len(index.terms) > 1 for index in map.results)


@lru_cache(maxsize=1024)
def _without(map: AffineMap, units: frozenset[int]) -> AffineMap:
    """`map` with 0 for each of these loops."""
    point = [0 if loop in units else index for loop, index in enumerate(loops(map.dims))]
    return AffineMap(map.dims, map(*point))


def _traced(access: Access, spare: frozenset[int]) -> Access:
    """The same elements, read from before the ops that only move or widen them.

    A broadcast is crossed only if it is along `spare` loops.
    """
    while True:
        op = access.value.op
        if isinstance(op, tensor.CollapseShape) and (earlier_access := _with_units(op, access)):
            # Only a move in front of the reshape is worth the longer way.
            if (before := _traced(earlier_access, spare)) is earlier_access:
                break
            return before
        if not isinstance(op, linalg.Structured) or not only_moves(op):
            break
        source, (reads, writes) = op.operands[0], op.maps
        if not source.type.is_tensor or source.type.encoding is not None:
            break
        if str(source.type.element) not in ELEMENTS or not writes.is_permutation:
            break
        if bare_loops(reads, source.type) is None:
            break
        earlier = reads.compose(writes.inverse).compose(access.map)
        if not access.map.used - earlier.used <= spare:
            break
        access = Access(source, earlier)
    return access


def _with_units(op: tensor.CollapseShape, access: Access) -> Access | None:
    """The same elements, read from before a collapse that only drops dimensions of 1."""
    shape, results = op.source.type.shape, list[Size]()
    for index, group in zip(access.map.results, op.reassociation, strict=True):
        kept = [dim for dim in group if shape[dim] != 1] or group[:1]
        if len(kept) > 1:
            return None
        results += (index if dim in kept else 0 for dim in group)
    if len(results) != len(shape):
        return None
    return Access(op.source, AffineMap(access.map.dims, results))


@lru_cache(maxsize=1024)
def bare_loops(map: AffineMap, type: Type) -> Group | None:
    """The loop of each dimension, if each has one of its own. Unit dimensions may have none."""
    found = []
    for index, loop, extent in zip(map.results, map.positions, type.shape, strict=True):
        if loop is not None and loop not in found:
            found.append(loop)
        elif index != 0 or extent != 1:
            return None
    return tuple(found)


def only_moves(op: linalg.Structured) -> bool:
    """Whether each element of the result is an element of the one input, widened or not."""
    if len(op.operands) != 2 or not op.is_parallel:
        return False
    body = op.body
    element, (*steps, _) = body.yielded[0], body.ops
    if len(steps) == 1 and steps[0].name in _SIGNED_WIDENINGS and steps[0].result == element:
        return steps[0].operands[0] == body.arguments[0]
    return not steps and element == body.arguments[0]


@lru_cache(maxsize=1024)
def _roles(
    left: AffineMap,
    right: AffineMap,
    init: AffineMap,
    iterators: tuple[str, ...],
    units: frozenset[int],
) -> Loops | str:
    written = [loop for loop in init.positions if loop is not None]
    if len(set(written)) + init.results.count(0) != len(init.results):
        return "it does not write each element of its result from loops of its own"
    both = left.used & right.used
    k = tuple(loop for loop in range(init.dims) if loop not in init.used and loop not in units)
    if not both.issuperset(k) or any(iterators[loop] != "reduction" for loop in k):
        return "it sums over a loop that one factor does not have"
    if not init.used <= left.used | right.used:
        return "it repeats its result along a loop that neither factor has"
    return Loops(
        tuple(loop for loop in written if loop in both),
        tuple(loop for loop in written if loop not in right.used),
        tuple(loop for loop in written if loop not in left.used),
        k,
    )
