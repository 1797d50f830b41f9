"""Finds an element that differs in two arrays, whose layouts may not be the same."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, product
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from padfold.interpreter.numbers import Array, differences, signed, widen
from padfold.verify.locating.sketches import hashes

Index: TypeAlias = tuple[int, ...]

# The most slices whose checksums are compared, and the most dimensions that they are taken along.
_SLICES, _RANK = 1 << 16, 6
# How many elements are looked for in the other layout, and how many a search may read in all.
_TRIES, _READS = 64, 1 << 27


class Pair(NamedTuple):
    """One element's index in each array."""

    old: Index
    new: Index | None
    """None if it is not known where the second array has that element."""


def unequal(old: Array, new: Array) -> Array:
    """Where two arrays of one shape hold other numbers. Their types may differ in width."""
    if old.dtype != new.dtype:
        old, new = (signed(x) if x.dtype.kind in "iub" else widen(x) for x in (old, new))
        common = np.result_type(old, new)
        old, new = old.astype(common), new.astype(common)
    return np.asarray(differences(old, new))


def holds(whole: Array, part: Array) -> bool:
    """Whether each value of `part` is in `whole` at least as often, zeros aside."""
    (have, counts), (need, times) = (
        np.unique(hashes(x), return_counts=True) for x in (whole, part)
    )
    places = np.searchsorted(have, need) % len(have)
    return bool(((need == 0) | (have[places] == need) & (counts[places] >= times)).all())


def _index(flat: int, array: Array) -> Index:
    return tuple(map(int, np.unravel_index(flat, array.shape)))


def in_place(old: Array, new: Array) -> Pair | None:
    """The first element that differs, in arrays of one layout."""
    mask = unequal(old, new.reshape(old.shape))
    return Pair(*(_index(int(mask.argmax()), x) for x in (old, new))) if mask.any() else None


def differing(old: Array, new: Array, guides: Sequence[tuple[Array, Array]] = ()) -> Pair | None:
    """Each guide is a pair of arrays in the layouts of these two, and with equal values."""
    if not (old.size and new.size):
        return None
    if old.size == new.size and any(_is_in_order(*pair) for pair in [(old, new), *guides]):
        return in_place(old, new)
    olds, news = hashes(old), hashes(new)
    is_lacking, is_extra = _suspects(olds, news), _suspects(news, olds)
    lacking = np.flatnonzero(is_lacking)[: max(2, min(_TRIES, _READS // (16 * new.size)))].tolist()
    keys = [(hashes(left), hashes(right)) for left, right in guides]
    for at in (_index(flat, old) for flat in lacking):
        shown = chain((_place(*pair, at) for pair in keys), _next_in_line(olds, news, at))
        for place in shown:
            if place is not None and olds[at] != news[place] and is_extra[place]:
                return Pair(at, place)
    if not lacking:
        return None
    # Packs, transposes and padding at the high end all keep the first corner of a box first.
    at, place = _index(lacking[0], old), _index(int(is_extra.argmax()), new)
    is_box = not any(at + place) or (is_lacking.sum() == is_extra.sum() and _is_box(is_lacking))
    if is_box and olds[at] != news[place]:
        return Pair(at, place)
    return None if is_lacking.all() and holds(new, old) else Pair(at, None)


def _is_box(mask: Array) -> bool:
    dims = range(mask.ndim)
    sides = (mask.any(tuple(other for other in dims if other != dim)).sum() for dim in dims)
    return bool(prod(sides) == mask.sum())


def _is_in_order(old: Array, new: Array) -> bool:
    """Whether most elements but zeros are about the same at the same row-major position."""
    step = max(1, old.size // 4096) | 1
    left, right = (widen(x.flat[::step]).astype(np.complex128) for x in (old, new))
    telling = (left != 0) | (right != 0)
    is_close = np.isclose(left, right, rtol=1e-3, atol=0, equal_nan=True)[telling]
    return bool(3 * is_close.sum() >= 2 * len(is_close))


def _checksums(keys: Array) -> Iterator[Array]:
    """For each set of dimensions, the sums of the slices along all others. Large slices first."""
    dims = [dim for dim, extent in enumerate(keys.shape) if extent > 1]
    for count in range(1, len(dims)) if len(dims) <= _RANK else ():
        for kept in combinations(dims, count):
            if prod(keys.shape[dim] for dim in kept) <= _SLICES:
                summed = tuple(dim for dim in dims if dim not in kept)
                yield keys.sum(summed, dtype=np.uint32, keepdims=True)


def _suspects(keys: Array, others: Array) -> Array:
    """A mask of the elements that `others` may lack.

    A row or a column that the other array has too is cleared, which finds one changed element even
    among bytes, whose every value is there many times.
    """
    # A slice of padding has the checksum 0.
    known = np.concatenate([np.zeros(1, np.uint32), *(x.ravel() for x in _checksums(others))])
    mask = np.ones(keys.shape, np.bool_)
    for sums in _checksums(keys):
        if (narrower := mask & ~np.isin(sums, known)).any():
            mask = narrower
    is_lacking = ~np.isin(keys[mask], others) & (keys[mask] != 0)
    if is_lacking.any():
        mask[mask] = is_lacking
    return mask


def _place(olds: Array, news: Array, at: Index) -> Index | None:
    """Where the second array has the first one's element, if each holds that value once."""
    places = np.flatnonzero(news == olds[at])
    is_single = len(places) == 1 == np.count_nonzero(olds == olds[at])
    return _index(places[0], news) if is_single else None


def found_in(source: Array, moved: Array, at: Index) -> Index | None:
    """Where `source` has the element of a tensor that was moved from it, if that is clear."""
    return _place(hashes(moved), hashes(source), at)


def _next_in_line(olds: Array, news: Array, at: Index) -> Iterator[Index]:
    """Where the second array would have an element, going by its next two neighbours on a line."""
    for dim, sign in product(range(olds.ndim), (1, -1)):
        if 0 <= at[dim] + 2 * sign < olds.shape[dim]:
            neighbours = ((*at[:dim], at[dim] + n * sign, *at[dim + 1 :]) for n in (1, 2))
            near, far = (_place(olds, news, index) for index in neighbours)
            # Neighbours that differ in several dimensions lie in different tiles.
            if near and far and sum(a != b for a, b in zip(near, far, strict=True)) == 1:
                place = tuple(2 * a - b for a, b in zip(near, far, strict=True))
                if all(0 <= n < extent for n, extent in zip(place, news.shape, strict=True)):
                    yield place
