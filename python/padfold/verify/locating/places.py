"""Says where two programs part: the ops, an element, and the weight that is behind it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from padfold.interpreter.numbers import Array
from padfold.ir import Op, Value, linalg
from padfold.verify.locating import elements
from padfold.verify.locating.pairing import ROUNDING, Pairing
from padfold.verify.locating.partings import Parting, Search, is_same_op, likeness
from padfold.verify.locating.traces import Node
from padfold.verify.verdicts import Place, Site, texts

# In characters. A location of fused ops and nested calls can be far longer.
_LONGEST_SOURCE = 400
_STRING_OR_ALIAS = re.compile(r'"(?:[^"\\]|\\.)*"|#[\w.$-]+')


def place_of(pairing: Pairing, result: int) -> Place:
    """The first place that leads to a result which differs."""
    search = Search(pairing)
    parting = search.first(result)
    old, new = (
        [x for x in (node, *search.sources(node), *node.inputs) if x.is_given and not x.is_move]
        for node in parting[:2]
    )
    return _place(parting, _changed_weight(pairing, old, new, is_sure=True))


def suspicion(pairing: Pairing) -> Place | None:
    """A changed weight, or a tensor that is a little off, in a run whose results agree."""
    traces = pairing.before, pairing.after
    weights = ([x for x in trace.nodes if x.is_given and x.sketch] for trace in traces)
    if changed := _changed_weight(pairing, *weights, is_sure=False):
        return changed
    olds, news = (
        [x for x in trace.nodes if x.is_computed and not pairing.partners_of(x)] for trace in traces
    )
    for old in () if pairing.is_rough else olds:
        for new in news:
            if old.sketch and new.sketch and old.sketch.is_near(new.sketch, ROUNDING):
                return _place(Search(pairing).between(old, new), None)
    return None


def _changed_weight(
    pairing: Pairing, olds: Iterable[Node], news: Iterable[Node], *, is_sure: bool
) -> Place | None:
    """The first two constants that are nearly the same. With `is_sure`, their readers differ."""
    olds, news = ([x for x in dict.fromkeys(side) if not pairing.twins(x)] for side in (olds, news))
    for old in olds:
        for new in news:
            # Small constants of one shape may have nothing in common.
            is_only_pair = is_sure and len(olds) == len(news) == 1 and old.shape == new.shape
            if not (is_only_pair or (_has_room(new, old) and likeness(old, new) >= 0.5)):
                continue
            left, right = (x.value.constant for x in (old, new))
            if left is None or right is None:
                continue
            arrays = left.numpy(), right.numpy()
            if old.shape != new.shape and not is_sure and elements.holds(*arrays[::-1]):
                continue
            if is_only_pair and likeness(old, new) < 0.5:
                element = elements.in_place(*arrays)
            else:
                element = elements.differing(*arrays)
            if element:
                return Place(*_sites(Parting(old, new, element, arrays)))
    return None


def _has_room(new: Node, old: Node) -> bool:
    """Whether `new` may be `old` in another layout: a slice of it is no changed weight."""
    if old.sketch is None or new.sketch is None:
        return False
    return old.sketch.size <= new.sketch.size and len(old.sketch.sample) > 2


def _place(parting: Parting, weight: Place | None) -> Place:
    since = _site(parting.since.value) if parting.since else None
    if weight and (weight.before, weight.after) == _sites(parting):
        weight = None
    return Place(*_sites(parting), weight or _changed_step(parting.old, parting.new), since)


def _sites(parting: Parting) -> tuple[Site, Site]:
    old, new, element, arrays, _ = parting
    if element is None:
        shapes = (f"of shape {list(x.shape)}" if old.shape != new.shape else None for x in arrays)
        was, now = shapes if old.value.type == new.value.type else (None, None)
        return _site(old.value, None, was), _site(new.value, None, now)
    left = arrays[0][element.old]
    if element.new is None:
        return _site(old.value, element.old, str(left).lower()), _site(new.value)
    was, now = texts(left, arrays[1][element.new])
    return _site(old.value, element.old, was), _site(new.value, element.new, now)


def _site(value: Value, index: elements.Index | None = None, shown: str | None = None) -> Site:
    op = value.op or value.block.parent
    assert op is not None
    name = op.name if value.op else f"argument {value.index}"
    origin = value.constant._origin if value.constant else None
    resource = origin.resource_name if origin else None
    return Site(
        op.location,
        name,
        str(value.type),
        index,
        shown,
        _source(op),
        bool(value.constant),
        resource,
    )


def _source(op: Op) -> str | None:
    """The `loc(...)` that an exporter gave the op, with its aliases written out."""

    def expanded(found: re.Match[str]) -> str:
        aliased = op._aliased_location(found[0])
        return aliased.strip()[len("loc(") : -1] if aliased else found[0]

    text, last = op._written_location.strip(), None
    # The limit on rounds ends aliases that name each other.
    for _ in range(64):
        if text == last or len(text) > _LONGEST_SOURCE:
            break
        text, last = _STRING_OR_ALIAS.sub(expanded, text), text
    if text in ("", "loc(unknown)"):
        return None
    return text if len(text) <= _LONGEST_SOURCE else f"{text[:_LONGEST_SOURCE]}..."


def _changed_step(old: Node, new: Node) -> Place | None:
    """The first ops that differ in the bodies of two generics with equally many operands."""
    left, right = old.value.op, new.value.op
    if not (isinstance(left, linalg.Generic) and isinstance(right, linalg.Generic)):
        return None
    if len(left.operands) != len(right.operands) or is_same_op(old, new):
        return None
    for (was, key), (now, other) in zip(_steps(left), _steps(right), strict=False):
        if key != other:
            return Place(_step_site(was), _step_site(now))
    return None


def _step_site(op: Op) -> Site:
    types = ", ".join(str(value.type) for value in op.results or op.operands)
    return Site(op.location, op.name, types, source=_source(op))


def _steps(generic: linalg.Generic) -> Iterator[tuple[Op, object]]:
    """Each op of the body but the constants, with a key for what it does and to which values."""
    numbers = {value: at for at, value in enumerate(generic.body.arguments)}
    for op in generic.body.ops:
        if op.name != "arith.constant":
            yield (
                op,
                (op.name, op.functional_type, op.attributes, list(map(numbers.get, op.operands))),
            )
            numbers |= {value: len(numbers) + at for at, value in enumerate(op.results)}


def aimed_at(weight: Place, arrays: Sequence[Array]) -> Iterator[list[Array]]:
    """Variants of these inputs that would look up the changed element, were the weight a table."""
    for index in dict.fromkeys(weight.before.index or ()):
        for at, array in enumerate(arrays):
            if array.dtype.kind in "iu" and array.ndim and index <= np.iinfo(array.dtype).max:
                yield [*arrays[:at], np.full_like(array, index), *arrays[at + 1 :]]
