"""Symbolic index expressions, so that index math is written once.

A function over `Size` runs on plain integers, on a program's values, where its result becomes
`affine.apply`, and on solver variables, where its result is proved.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn, TypeAlias, TypeVar

T = TypeVar("T")


class Node(NamedTuple):
    """A term that is not linear: mul, floordiv, ceildiv, mod, min or max."""

    operator: str
    left: Size
    right: Size


class Dim:
    """`constant + sum(factor * term)`. A term is a `Node`, or a leaf: any other hashable.

    `==` compares expressions, so False means "not known to be equal". Truth and order raise.
    """

    __slots__ = ("_hash", "constant", "terms")

    def __init__(self, terms: Mapping[Hashable, int], constant: int = 0) -> None:
        self.terms = terms
        self.constant = constant
        self._hash = hash((frozenset(terms.items()), constant))

    @staticmethod
    def of(leaf: Hashable) -> Dim:
        return Dim({leaf: 1})

    @property
    def term(self) -> Hashable | None:
        """The only term, if the expression is nothing else."""
        if self.constant == 0 and len(self.terms) == 1:
            ((term, factor),) = self.terms.items()
            if factor == 1:
                return term
        return None

    def __add__(self, other: Size) -> Size:
        if isinstance(other, int):
            return Dim(self.terms, self.constant + other)
        terms = dict(self.terms)
        for term, factor in other.terms.items():
            terms[term] = terms.get(term, 0) + factor
        return _sum(terms, self.constant + other.constant)

    __radd__ = __add__

    def __mul__(self, other: Size) -> Size:
        if isinstance(other, Dim):
            return Dim.of(Node("mul", self, other))
        terms = {term: factor * other for term, factor in self.terms.items()}
        return _sum(terms, self.constant * other)

    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: int) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return _divide("floordiv", self, other)

    def __rfloordiv__(self, other: int) -> Size:
        return _divide("floordiv", other, self)

    def __mod__(self, other: Size) -> Size:
        return _divide("mod", self, other)

    def __rmod__(self, other: int) -> Size:
        return _divide("mod", other, self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dim):
            return False
        return self.constant == other.constant and self.terms == other.terms

    def __hash__(self) -> int:
        return self._hash

    def __bool__(self) -> NoReturn:
        raise TypeError("a symbolic size is neither true nor false")

    def __repr__(self) -> str:
        return render(self, str)


Size: TypeAlias = int | Dim


def _sum(terms: Mapping[Hashable, int], constant: int) -> Size:
    kept = {term: factor for term, factor in terms.items() if factor}
    return Dim(kept, constant) if kept else constant


def _divide(operator: str, left: Size, right: Size) -> Size:
    if isinstance(left, Dim) and isinstance(right, int) and right > 0:
        if all(factor % right == 0 for factor in left.terms.values()):
            rest: int = OPERATORS[operator](left.constant, right)
            whole = {term: factor // right for term, factor in left.terms.items()}
            return rest if operator == "mod" else Dim(whole) + rest
        if operator == "mod" and left.constant:
            left = Dim(left.terms, left.constant % right)
    return Dim.of(Node(operator, left, right))


def ceil_div(left: Size, right: Size) -> Size:
    if isinstance(left, int) and isinstance(right, int):
        return -(-left // right)
    return _divide("ceildiv", left, right)


def minimum(left: Size, right: Size) -> Size:
    gap = left - right
    if isinstance(gap, int):
        return left if gap <= 0 else right
    return Dim.of(Node("min", left, right))


def maximum(left: Size, right: Size) -> Size:
    gap = left - right
    if isinstance(gap, int):
        return left if gap >= 0 else right
    return Dim.of(Node("max", left, right))


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


OPERATORS: Mapping[str, Callable[[Any, Any], Any]] = {
    "mul": lambda left, right: left * right,
    "floordiv": lambda left, right: left // right,
    "mod": lambda left, right: left % right,
    "ceildiv": ceil_div,
    "min": minimum,
    "max": maximum,
}


def evaluate(
    size: Size,
    leaf: Callable[[Any], T],
    operators: Mapping[str, Callable[[Any, Any], Any]] = OPERATORS,
) -> T | int:
    """`size` with each leaf replaced: by sizes, or by arrays or solver terms with `operators`."""
    if isinstance(size, int):
        return size
    total: Any = None
    for term, factor in size.terms.items():
        if isinstance(term, Node):
            left, right = (evaluate(side, leaf, operators) for side in (term.left, term.right))
            value = operators[term.operator](left, right)
        else:
            value = leaf(term)
        value = value if factor == 1 else value * factor
        total = value if total is None else total + value
    result: T = total + size.constant if size.constant else total
    return result


def leaves(size: Size) -> Iterator[Any]:
    """Each leaf, once per occurrence."""
    if isinstance(size, Dim):
        for term in size.terms:
            if isinstance(term, Node):
                yield from leaves(term.left)
                yield from leaves(term.right)
            else:
                yield term


def render(size: Size, leaf: Callable[[Any], str]) -> str:
    """`size` in the syntax of affine maps."""
    if isinstance(size, int):
        return str(size)
    parts = []
    for term, factor in size.terms.items():
        if isinstance(term, Node):
            operator = "*" if term.operator == "mul" else term.operator
            text = f"(({render(term.left, leaf)}) {operator} ({render(term.right, leaf)}))"
        else:
            text = leaf(term)
        parts.append(text if factor == 1 else f"{text} * {factor}")
    return " + ".join([*parts, str(size.constant)] if size.constant else parts)
