"""Grown axes keep every real channel and head, and give each rank and each group what it needs."""

import z3
from obligations import prove
from symbolic import term, terms, variable

from padfold.indexing.alignment import (
    Heads,
    Stretch,
    Unit,
    appended,
    doubled,
    growth_faults,
    key_value_heads,
    query_heads,
    rank_faults,
    replicas,
    spare_channels,
    spread_channels,
    stored_stretch,
    unit_faults,
    with_starts,
)
from padfold.ir.dim import ceil_div, minimum

NAMES = "width new_width group heads kv_heads new_heads new_kv_heads ranks"
WIDTH, NEW_WIDTH, GROUP, HEADS, KV_HEADS, NEW_HEADS, NEW_KV_HEADS, RANKS = map(
    variable, NAMES.split()
)
width, new_width, group, heads, kv_heads, new_heads, new_kv_heads, ranks = z3.Ints(NAMES)
OLD, NEW = Heads(HEADS, KV_HEADS), Heads(NEW_HEADS, NEW_KV_HEADS)

CHANNELS = [width >= 1, new_width > width]
GROUPED_HEADS = [
    z3.And(kv_heads >= 1, heads >= 1, heads % kv_heads == 0, new_heads >= 1, new_kv_heads >= 1),
    *(fault == 0 for fault in terms(growth_faults(OLD, NEW))),
]


class Entry:
    """Any entry of a lengthened stretch. These formulas are what slicing, repeating and joining
    mean: it lies at `new`, and is a copy of the one at `old`, or that entry itself."""

    def __init__(self, name, stretch, start=0, new_start=0):
        blocks, real, run = stretch
        self.block, self.round, self.place = z3.Ints(f"{name}_block {name}_round {name}_place")
        self.offset = self.round * real + self.place
        in_block = z3.And(self.round >= 0, self.place >= 0, self.place < real, self.offset < run)
        self.exists = z3.And(self.block >= 0, self.block < blocks, in_block)
        self.is_real = z3.And(self.exists, self.round == 0)
        self.old = start + self.block * real + self.place
        self.new = new_start + self.block * run + self.offset


def fits(blocks, real, run):
    return [blocks >= 0, z3.Or(blocks == 0, z3.And(real >= 1, real <= run))]


def test_any_stretch_that_fits_keeps_its_entries_in_order_and_in_its_range():
    start, new_start, *stretch = z3.Ints("at new_at blocks real run")
    blocks, real, run = stretch
    one, other = (Entry(name, stretch, start, new_start) for name in "ab")
    ranges = (one.old, start, blocks * real), (one.new, new_start, blocks * run)
    for place, first, length in ranges:
        assuming = [*fits(*stretch), one.exists]
        prove([first <= place, place < first + length], assuming=assuming, wrong=first < place)
    # The two cases of `one` coming first: in an earlier block, or earlier in the same one.
    same_block = z3.And(one.block == other.block, one.place < other.place)
    for earlier in (one.block < other.block, same_block):
        prove(
            [one.old < other.old, one.new < other.new],
            assuming=[*fits(*stretch), one.is_real, other.is_real, earlier],
            wrong=one.new + 1 == other.new,
        )


def as_polynomials(stretches, polynomials, assuming):
    """Z3 gives up on products of quotients. So each stretch is first shown to equal a plainer one,
    wherever it has any blocks, and the claims that follow are about those."""
    start = 0
    for (own_start, stretch), plain in zip(with_starts(stretches), polynomials, strict=True):
        blocks, real, run = terms(stretch)
        is_same = z3.And(real == plain[1], run == plain[2])
        prove(blocks == plain[0], assuming=assuming, wrong=run == real)
        prove(z3.Or(blocks == 0, is_same), assuming=assuming, wrong=run == real)
        prove(term(own_start) == start, wrong=run == real)
        start += blocks * real
    return polynomials


def prove_step(stretches, old, new, assuming):
    """Each stretch fits, and they lie end to end over the whole old axis and the whole new one.

    By the lemma above, each old entry then has a place of its own, in bounds and in order.
    """
    taken = sum(blocks * real for blocks, real, _ in stretches)
    given = sum(blocks * run for blocks, _, run in stretches)
    claims = [claim for stretch in stretches for claim in fits(*stretch)]
    prove([*claims, taken == old, given == new], assuming=assuming, wrong=taken == given)


def division(number, divisor, quotient, rest):
    """What a quotient and a rest say of `//`, `%` and `ceil_div`. The next test proves it."""
    sizes = [number // divisor, number % divisor, ceil_div(number, divisor)]
    number, divisor = terms([number, divisor])
    values = [quotient, rest, z3.If(rest == 0, quotient, quotient + 1)]
    given = z3.And(number == quotient * divisor + rest, rest >= 0, rest < divisor)
    return given, z3.And([term(size) == value for size, value in zip(sizes, values, strict=True)])


def test_a_quotient_and_its_rest_are_unique():
    quotient, rest = z3.Ints("quotient rest")
    given, claims = division(WIDTH, GROUP, quotient, rest)
    gap = z3.Int("gap")
    prove(gap == 0, assuming=[-group < gap * group, gap * group < group], wrong=group == 1)
    # That holds for the gap between our quotient and each of Z3's.
    ceiling = z3.If(rest == 0, quotient, quotient + 1)
    gaps = [term(WIDTH // GROUP) - quotient, term(ceil_div(WIDTH, GROUP)) - ceiling]
    for gap in gaps:
        prove([-group < gap * group, gap * group < group], assuming=given, wrong=rest == 0)
    prove(claims, assuming=[given, *(gap == 0 for gap in gaps)], wrong=rest == 0)


def spread_cases():
    """The stretches and their assumptions where the width at most doubles, and where it grows more.

    Any widths are of one case, for some quotient and rest.
    """
    quotient, rest = z3.Ints("quotient rest")
    added, divided = new_width - width, [*CHANNELS, quotient >= 1, rest >= 0]
    few = [*divided, added <= width, width == quotient * added + rest, rest < added]
    many = [*divided, added > width, new_width == quotient * width + rest, rest < width]
    blocks = minimum(WIDTH, NEW_WIDTH - WIDTH)
    for assuming, old, new, polynomials in (
        (
            few,
            (quotient, rest),
            (quotient + 1, rest),
            [(rest, quotient + 1, quotient + 2), (added - rest, quotient, quotient + 1)],
        ),
        (many, (1, 0), (quotient, rest), [(rest, 1, quotient + 1), (width - rest, 1, quotient)]),
    ):
        given, known = zip(
            division(WIDTH, blocks, *old), division(NEW_WIDTH, blocks, *new), strict=True
        )
        prove(given, assuming=assuming, wrong=rest == 0)
        stretches = spread_channels(WIDTH, NEW_WIDTH)
        yield as_polynomials(stretches, polynomials, [*assuming, *known]), assuming


def test_real_channels_get_distinct_places_and_no_group_of_adjacent_ones_is_all_new():
    """Each run starts with a real channel, as it fits, and ends in fewer new ones than a group."""
    prove_step([terms(each) for each in appended(WIDTH, NEW_WIDTH)], width, new_width, CHANNELS)
    has_room = term(spare_channels(WIDTH, NEW_WIDTH, GROUP)) >= 0
    for stretches, assuming in spread_cases():
        prove_step(stretches, width, new_width, assuming)
        for blocks, real, run in stretches:
            given = [*assuming, has_room, blocks > 0]
            prove(run - real < group, assuming=given, wrong=run - real + 1 < group)


def test_heads_get_distinct_places_and_each_reads_the_keys_and_values_of_its_source():
    each, size, new_size, lane = z3.Ints("each size new_size lane")
    groups = [
        size == term(OLD.group),
        new_size == term(NEW.group),
        each == term(replicas(OLD, NEW)),
    ]
    filled, used = each * new_size, kv_heads * each
    facts = [kv_heads >= 1, each >= 1, size >= 1, new_size >= 1, size <= filled]
    facts += [used <= new_kv_heads, heads == kv_heads * size, new_heads == new_kv_heads * new_size]
    for fact in facts:
        prove(fact, assuming=[*GROUPED_HEADS, *groups], wrong=each == 1)
    queries = (kv_heads, size, filled), (1, used * new_size, new_heads)
    shared = (kv_heads, 1, each), (1, used, new_kv_heads)
    for place, plain, lengths in (
        (query_heads, queries, (heads, used * new_size, new_heads)),
        (key_value_heads, shared, (kv_heads, used, new_kv_heads)),
    ):
        for n, step in enumerate(place(OLD, NEW)):
            prove_step(as_polynomials(step, [plain[n]], groups), *lengths[n : n + 2], facts)

    # After each step, take any key-value head and any of the query heads that read it. The source
    # of that query head read the source of that key-value head.
    for n, old_size in enumerate([size, new_size]):
        query, read = Entry("q", queries[n]), Entry("kv", shared[n])
        if n == 0:
            chosen = [query.offset == read.offset * new_size + lane, query.round >= 0]
            chosen += [query.place >= 0, query.place < size]
        else:
            chosen = [query.round == read.round, query.place == read.place * new_size + lane]
        given = [
            *facts,
            read.exists,
            lane >= 0,
            lane < new_size,
            query.block == read.block,
            *chosen,
        ]
        for claim in (
            query.exists,
            query.new == read.new * new_size + lane,
            z3.And(read.old * old_size <= query.old, query.old < (read.old + 1) * old_size),
        ):
            prove(claim, assuming=given, wrong=query.old == query.new)


def test_a_round_of_halving_puts_each_copy_where_repeating_would():
    """So the halves of a head's weights meet only copies of that head."""
    rounds, real, run = z3.Ints("rounds real run")
    length = term(doubled(variable("rounds") * variable("real"), variable("run")))
    before = rounds * real
    given = [real >= 1, rounds >= 1, before < run]
    # The loop gains, stays in bounds, and goes on only from a whole number of repeats.
    claims = [before < length, length <= run, z3.Or(length == run, length == 2 * before)]
    prove(claims, assuming=given, wrong=length == run)
    source, copy = (Entry(name, (1, real, run)) for name in ("source", "copy"))
    chosen = [copy.block == 0, copy.round == source.round + rounds, copy.place == source.place]
    prove(
        [source.new < before, copy.exists, copy.new == before + source.new, copy.old == source.old],
        assuming=[*given, source.exists, before + source.new < length, *chosen],
        wrong=copy.old == source.new,
    )


def test_each_value_keeps_its_place_in_its_words_and_its_group():
    """Moving the stored elements moves the matrix's entries as the same stretch would.

    An entry keeps its lane, so it does not matter how a layout orders or splits the bits in a unit.
    """
    names = "blocks real run inner entries elements"
    blocks, real, run, inner, entries, elements = z3.Ints(names)
    *stretch, symbolic_inner = map(variable, names.split()[:4])
    unit = Unit(variable("entries"), variable("elements"))
    faults = terms(unit_faults(Stretch(*stretch), symbolic_inner, unit))
    stored = terms(stored_stretch(Stretch(*stretch), symbolic_inner, unit))
    real_units, run_units, lane, element = z3.Ints("real_units run_units lane element")
    given = [inner >= 1, entries >= 1, elements >= 1, *(fault == 0 for fault in faults)]
    given += [real_units == real * inner / entries, run_units == run * inner / entries]
    whole = [real * inner == real_units * entries, run * inner == run_units * entries]
    whole += [stored[1] == real_units * elements, stored[2] == run_units * elements]
    prove(whole, assuming=given, wrong=stored[1] == real * inner)

    # Any unit of the result, any value in it, and any of the elements that hold it.
    moved = Entry("unit", (blocks, real_units, run_units))
    given += [*whole, moved.exists]
    for inside, size, lengths in (
        (lane, entries, (blocks, real * inner, run * inner)),
        (element, elements, stored),
    ):
        part = Entry("part", lengths)
        chosen = [part.block == moved.block, part.round == moved.round]
        chosen += [part.place == moved.place * size + inside, inside >= 0, inside < size]
        prove(
            [
                part.exists,
                part.new == moved.new * size + inside,
                part.old == moved.old * size + inside,
            ],
            assuming=[*given, *chosen],
            wrong=part.new == part.old,
        )


def test_each_rank_gets_whole_key_value_groups():
    """A rank has all query heads of its key-value heads, or else lies inside a single group."""
    per_rank, per_group, factor = z3.Ints("per_rank per_group factor")
    faults = terms(rank_faults(NEW, RANKS))
    given = [new_heads >= 1, new_kv_heads >= 1, ranks >= 1, new_heads % new_kv_heads == 0]
    given += [fault == 0 for fault in faults]
    given += [per_rank == new_heads / ranks, per_group == new_heads / new_kv_heads]
    given += [
        factor == z3.If(new_kv_heads % ranks == 0, new_kv_heads / ranks, ranks / new_kv_heads)
    ]
    whole_groups, inside_one = per_rank == factor * per_group, per_group == factor * per_rank
    prove(
        [per_rank * ranks == new_heads, z3.If(new_kv_heads % ranks == 0, whole_groups, inside_one)],
        assuming=given,
        wrong=whole_groups,
    )
