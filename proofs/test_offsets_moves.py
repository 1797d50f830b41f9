"""The shipped Rust code that reshapes a move, or hands it through a view, an insert or a pad."""

from __future__ import annotations

import math
from typing import NamedTuple

import pytest
import z3
from offsets import (
    RANKS,
    appending,
    choosing,
    derive,
    dividing,
    equal,
    inside,
    linearizing,
    multiplying,
    offset_of,
    quotient,
    remainder,
    row_major,
    rust,
    scaling,
    symbols,
    weighted,
)

every_depth = pytest.mark.parametrize("depth", RANKS[1:])
every_rank = pytest.mark.parametrize(("rank", "depth"), [(r, d) for r in RANKS for d in {2, r}])


class Move(NamedTuple):
    """A loop nest: its source and target offsets, then its loops' extents and strides."""

    starts: list
    extents: list
    sources: list
    targets: list

    @classmethod
    def of_depth(cls, depth):
        return cls(symbols("start", 2), *(symbols(name, depth) for name in "eft"))

    def at(self, iteration):
        """The offsets that one iteration reads and writes."""
        sides = zip(self.starts, (self.sources, self.targets), strict=True)
        return [start + weighted(iteration, strides) for start, strides in sides]

    def run(self, function, positions=(), **arguments):
        rows = rust(function, positions, **self._asdict(), **arguments)
        return [Move(*rows[first : first + 4]) for first in range(0, len(rows), 4)]


def replaced(values, which, value):
    return [*values[:which], value, *values[which + 1 :]]


def test_merged_loops_visit_the_same_offsets_once_each():
    move, (i, j, k) = Move.of_depth(2), z3.Ints("i j k")
    (m, n), [[extent, source, target], gaps] = move.extents, rust("merged", **move._asdict())
    merged = Move(move.starts, [extent], [source], [target])
    same = equal(merged.at([i * n + j]), move.at([i, j]))
    derive(
        [
            z3.Implies(equal(gaps, [0, 0]), same),
            inside([i * n + j], [extent]),
            inside([quotient(k, n), remainder(k, n)], [m, n]),
        ],
        assuming=[inside([i, j], [m, n]), inside([k], [extent])],
        by=[appending(i, m, j, n), dividing(k, m, n), *(scaling(gap, 0, i) for gap in gaps)],
        wrong=z3.Implies(gaps[0] == 0, same),
        example=[(move.extents, 2)],
    )


@every_depth
def test_split_and_reversed_loops_keep_each_iteration(depth):
    move, index, at = Move.of_depth(depth), symbols("i", depth), z3.Int("at")
    claims, element = [], move.at(index)
    for which, (i, extent) in enumerate(zip(index, move.extents, strict=True)):
        head, tail = move.run("split", [which], at=at)
        [back] = move.run("reverse", [which])
        for part, count, own in (
            (head, at, i),
            (tail, extent - at, i - at),
            (back, extent, extent - 1 - i),
        ):
            claims.append(equal(part.extents, replaced(move.extents, which, count)))
            claims.append(equal(part.at(replaced(index, which, own)), element))
    derive(claims, wrong=equal(tail.at(index), element), example=[(index, 1), ([at], 1)])


@every_depth
def test_a_grouped_loop_keeps_each_iteration(depth):
    move, index, (period, j) = Move.of_depth(depth), symbols("i", depth), z3.Ints("period j")
    claims = []
    for which, (i, extent) in enumerate(zip(index, move.extents, strict=True)):
        body, rest = move.run("grouped", [which], at=period)
        groups = quotient(extent, period)
        claims += [
            equal(body.extents, [*replaced(move.extents, which, groups), period]),
            equal(rest.extents, replaced(move.extents, which, remainder(extent, period))),
            equal(body.at([*index, j]), move.at(replaced(index, which, i * period + j))),
            equal(rest.at(index), move.at(replaced(index, which, groups * period + i))),
        ]
    derive(
        claims,
        assuming=[period > 0, *(extent >= 0 for extent in move.extents)],
        by=[dividing(extent, 0, period) for extent in move.extents],
        wrong=rest.extents[-1] == 0,
        example=[([period], 3)],
    )


@every_depth
def test_a_move_in_bytes_moves_each_byte_of_each_element(depth):
    move, index, (width, byte) = Move.of_depth(depth), symbols("i", depth), z3.Ints("width byte")
    [scaled] = move.run("in_bytes", width=width)
    derive(
        [
            equal(scaled.extents, [*move.extents, width]),
            equal(scaled.at([*index, byte]), [offset * width + byte for offset in move.at(index)]),
        ],
        wrong=equal(scaled.at([*index, 0]), move.at(index)),
        example=[(index, 1), ([width], 2)],
    )


@every_depth
def test_a_move_by_way_of_a_buffer_takes_each_element_to_its_place(depth):
    move, index, strides = Move.of_depth(depth), symbols("i", depth), symbols("s", depth)
    into, onward = move.run("by_way_of", strides=strides)
    (source, target), place = move.at(index), weighted(index, strides)
    derive(
        [
            equal([*into.extents, *onward.extents], 2 * move.extents),
            equal([*into.at(index), *onward.at(index)], [source, place, place, target]),
        ],
        wrong=equal(into.at(index), move.at(index)),
        example=[(index, 0), (move.starts, 1)],
    )


class Piece:
    """A move from a tensor of symbolic shape, as `Aligned` sees it, and one of its iterations."""

    def __init__(self, rank, depth):
        self.move, self.shape = Move.of_depth(depth), symbols("n", rank)
        self.iteration = symbols("i", depth)
        self.start, self.carries, *self.steps = rust(
            "aligned", shape=self.shape, **self.move._asdict()
        )
        self.index = self.index_at(self.iteration)
        self.last = self.index_at([extent - 1 for extent in self.move.extents])
        self.digits = [self.start, *self.steps]
        # `test_delinearize_is_in_bounds_and_linearize_undoes_it` gives the digits' bounds.
        self.facts = [
            inside(self.iteration, self.move.extents),
            *(inside(digits, self.shape) for digits in self.digits),
        ]
        self.lemmas = [
            multiplying(i, extent - 1, by, by)
            for i, extent, step in zip(self.iteration, self.move.extents, self.steps, strict=True)
            for by in step
        ]
        self.example = [(self.shape, 9), (self.move.extents, 2), (self.move.sources, min(rank, 1))]

    def index_at(self, iteration):
        return [
            start + weighted(iteration, [step[dim] for step in self.steps])
            for dim, start in enumerate(self.start)
        ]


@every_rank
def test_a_piece_without_a_carry_reads_the_index_it_is_said_to(rank, depth):
    piece = Piece(rank, depth)
    move, shape = piece.move, piece.shape
    offsets = [move.starts[0], *move.sources]
    digits = [rust("delinearize", offset=offset, shape=shape)[0] for offset in offsets]
    # The other half of that theorem, for the start and for each stride.
    undone = [offset_of(each, shape) for each in digits]
    derive(
        [
            offset_of(piece.index, shape) == move.at(piece.iteration)[0],
            *(
                z3.Implies(carry <= 0, inside([i], [n]))
                for carry, i, n in zip(piece.carries, piece.index, shape, strict=True)
            ),
        ],
        assuming=[*piece.facts, equal(undone, offsets)],
        by=[*piece.lemmas, *map(scaling, undone[1:], offsets[1:], piece.iteration)],
        wrong=inside(piece.index, shape) if rank and depth else move.at(piece.iteration)[0] != 0,
        example=[*piece.example, (move.starts, 8 if rank and depth else 0)],
    )


@every_rank
def test_a_piece_handed_through_a_view_reads_what_the_view_does(rank, depth):
    piece, strides, offset = Piece(rank, depth), symbols("s", rank), z3.Int("offset")
    [below] = piece.move.run("through", shape=piece.shape, offset=offset, strides=strides)
    read, written = offset + weighted(piece.index, strides), piece.move.at(piece.iteration)[1]
    derive(
        [
            equal(below.extents, piece.move.extents),
            equal(below.at(piece.iteration), [read, written]),
        ],
        wrong=below.at(piece.iteration)[0] == read - offset,
        example=[*piece.example, (piece.move.starts, 0), (strides, 1), (piece.iteration, 1)],
    )


@every_rank
def test_a_piece_on_a_lattice_reads_the_element_that_was_inserted_there(rank, depth):
    piece = Piece(rank, depth)
    sizes, offsets, steps = symbols("m", rank), symbols("o", rank), symbols("k", rank)
    [below] = piece.move.run("onto", shape=piece.shape, sizes=sizes, offsets=offsets, steps=steps)
    own, on_lattice, lemmas = [], [], []
    for dim, (first, step) in enumerate(zip(offsets, steps, strict=True)):
        distances = [piece.start[dim] - first, *(each[dim] for each in piece.steps)]
        own.append(weighted([1, *piece.iteration], [quotient(each, step) for each in distances]))
        for distance, times in zip(distances, [1, *piece.iteration], strict=True):
            on_lattice += [distance >= 0, step > 0, remainder(distance, step) == 0]
            lemmas.append(dividing(distance, 0, step))
            lemmas.append(scaling(distance, quotient(distance, step) * step, times))
    read, written = below.at(piece.iteration)
    derive(
        [
            equal(piece.index, [o + j * k for o, j, k in zip(offsets, own, steps, strict=True)]),
            equal([read, written], [offset_of(own, sizes), piece.move.at(piece.iteration)[1]]),
            equal(below.extents, piece.move.extents),
        ],
        assuming=on_lattice,
        by=lemmas,
        wrong=read == offset_of(piece.index, sizes) + (rank == 0),
        example=[
            *piece.example,
            (piece.move.starts, 1),
            (sizes, 2),
            (steps, 1),
            (piece.iteration, 1),
        ],
    )


@every_rank
def test_a_piece_is_called_outside_or_inside_a_part_only_if_all_of_it_is(rank, depth):
    piece = Piece(rank, depth)
    sizes, offsets, steps = symbols("m", rank), symbols("o", rank), symbols("k", rank)
    lattice = {"shape": piece.shape, "sizes": sizes, "offsets": offsets, "steps": steps}
    gaps, overhangs = rust("beside", **lattice, **piece.move._asdict())
    claims, lemmas, spanned = [], piece.lemmas, []
    for dim, first in enumerate(offsets):
        last = first + (sizes[dim] - 1) * steps[dim]
        spanned.append(z3.And(first <= piece.index[dim], piece.index[dim] <= last))
        claims.append(z3.Implies(gaps[dim] > 0, z3.Not(spanned[dim])))
        claims.append(z3.Implies(overhangs[dim] <= 0, spanned[dim]))
        lemmas.append(choosing(first - piece.last[dim], piece.start[dim] - last))
        lemmas.append(choosing(first - piece.start[dim], piece.last[dim] - last))
    derive(
        claims,
        assuming=piece.facts,
        by=lemmas,
        wrong=z3.Implies(overhangs[-1] <= 1, spanned[-1]) if rank else False,
        example=[*piece.example, (piece.move.starts, 0), (sizes, depth), (steps, 1)],
    )


@pytest.mark.parametrize("rank", RANKS)
def test_a_pad_reads_source_index_i_at_low_plus_i_and_nowhere_else(rank):
    shape, low, high, place = (symbols(name, rank) for name in ("n", "low", "high", "p"))
    # Symbols for the padded extents keep the polynomials small.
    padded, [computed] = symbols("m", rank), rust("padded", shape=shape, low=low, high=high)
    index = [p - before for p, before in zip(place, low, strict=True)]
    [[offset]] = rust("linearize", index=place, shape=padded)
    element = Move([offset, 0], [], [], [])
    source = {"shape": padded, "sizes": shape, "offsets": low, "steps": [1] * rank}
    gaps, overhangs = rust("beside", **source, **element._asdict())
    [read, _] = element.run("onto", **source)[0].starts
    claims, lemmas = [], linearizing(place, padded)
    [seen] = rust("delinearize", offset=offset, shape=padded)
    for dim, (i, n, stride) in enumerate(zip(index, shape, row_major(shape), strict=True)):
        interior, distance = inside([i], [n]), seen[dim] - low[dim]
        claims += [
            computed[dim] == low[dim] + n + high[dim],
            (gaps[dim] <= 0) == interior,
            (overhangs[dim] <= 0) == interior,
        ]
        lemmas += [
            choosing(-distance, distance - (n - 1)),
            dividing(distance, 0, 1),
            scaling(quotient(distance, 1), i, stride),
        ]
    # Reading `offset_of(index)` makes the pad injective, because `linearize` is.
    claims.append(z3.Implies(inside(index, shape), read == offset_of(index, shape)))
    derive(
        [*claims, inside([offset], [math.prod(padded)])],
        assuming=[equal(padded, computed), inside(place, padded)],
        by=lemmas,
        wrong=z3.Implies(inside(index, shape), read == offset_of(place, shape) + (rank == 0)),
        example=[(shape, 2), (low, 1), (high, 1), (padded, 4), (place, 2)],
    )
