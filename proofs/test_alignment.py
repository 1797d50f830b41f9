"""Grown axes keep every real channel and head, and give each rank and each group what it needs."""

import z3
from obligations import prove
from symbolic import term, terms, variable

from padfold.indexing.alignment import (
    growth_faults,
    key_value_heads,
    query_heads,
    rank_faults,
    spare_channels,
    spread_channels,
    with_starts,
)

NAMES = "width new_width group heads kv_heads new_heads new_kv_heads ranks"
WIDTH, NEW_WIDTH, GROUP, HEADS, KV_HEADS, NEW_HEADS, NEW_KV_HEADS, RANKS = map(
    variable, NAMES.split()
)
width, new_width, group, heads, kv_heads, new_heads, new_kv_heads, ranks = z3.Ints(NAMES)
COUNTS = HEADS, KV_HEADS, NEW_HEADS, NEW_KV_HEADS

CHANNELS = [
    z3.And(width >= 1, new_width >= width, group >= 1, new_width % group == 0),
    term(spare_channels(WIDTH, NEW_WIDTH, GROUP)) >= 0,
]
GROUPED_HEADS = [
    z3.And(kv_heads >= 1, heads >= 1, heads % kv_heads == 0, new_heads >= 1, new_kv_heads >= 1),
    *(fault == 0 for fault in terms(growth_faults(*COUNTS))),
]


class Entry:
    """Any entry of a stretch. These two formulas are what slicing, padding and joining mean."""

    def __init__(self, name, start, new_start, blocks, real, run):
        self.block, self.place = z3.Ints(f"{name}_block {name}_place")
        self.exists = z3.And(
            self.block >= 0, self.block < blocks, self.place >= 0, self.place < real
        )
        self.old = start + self.block * real + self.place
        self.new = new_start + self.block * run + self.place


def entries(stretches, name):
    new_start, found = 0, []
    for start, stretch in with_starts(stretches):
        blocks, real, new_blocks, run = terms(stretch)
        found.append(Entry(name, term(start), new_start, blocks, real, run))
        new_start += new_blocks * run
    return found


def fits(blocks, real, new_blocks, run):
    return [blocks >= 0, blocks <= new_blocks, z3.Or(blocks == 0, z3.And(real >= 0, real <= run))]


def test_any_stretch_that_fits_keeps_its_entries_in_order_and_in_its_range():
    start, new_start, blocks, real, new_blocks, run = z3.Ints("at new_at b real new_b run")
    one, other = (Entry(name, start, new_start, blocks, real, run) for name in "ab")
    assuming = [*fits(blocks, real, new_blocks, run), one.exists, other.exists]
    ranges = (one.old, start, blocks * real), (one.new, new_start, new_blocks * run)
    for place, first, length in ranges:
        prove([first <= place, place < first + length], assuming=assuming, wrong=first < place)
    # The two cases of `one` coming first: in an earlier block, or earlier in the same one.
    same_block = z3.And(one.block == other.block, one.place < other.place)
    for earlier in (one.block < other.block, same_block):
        prove(
            [one.old < other.old, one.new < other.new],
            assuming=[*assuming, earlier],
            wrong=one.new + 1 == other.new,
        )


def prove_layout(stretches, old, new, assuming):
    """Each stretch fits, and they lie end to end over the whole old axis and the whole new one.

    By the lemma above, each old entry then has a place of its own, in bounds and in order.
    """
    taken = given = 0
    for start, stretch in with_starts(stretches):
        blocks, real, new_blocks, run = terms(stretch)
        claims = [*fits(blocks, real, new_blocks, run), run >= 0, term(start) == taken]
        prove(claims, assuming=assuming, wrong=real == run)
        taken, given = taken + blocks * real, given + new_blocks * run
    prove([taken == old, given == new], assuming=assuming, wrong=taken == new)


def test_real_channels_get_distinct_places_in_bounds():
    prove_layout(spread_channels(WIDTH, NEW_WIDTH, GROUP), width, new_width, CHANNELS)


def test_no_group_of_channels_is_all_padding():
    fuller, rest = entries(spread_channels(WIDTH, NEW_WIDTH, GROUP), "a")
    wanted, first_of_rest = (
        z3.Int("wanted"),
        term(spread_channels(WIDTH, NEW_WIDTH, GROUP)[0].blocks),
    )
    # The witness is the first entry of the block that lies at the wanted group.
    block = z3.If(wanted < first_of_rest, wanted, wanted - first_of_rest)
    chosen = [fuller.block == block, fuller.place == 0]
    assuming = [*CHANNELS, wanted >= 0, wanted * group < new_width, *chosen]

    def holds(offset):
        return z3.Or([z3.And(e.exists, e.new == wanted * group + offset) for e in (fuller, rest)])

    prove(holds(0), assuming=assuming, wrong=holds(1))


def test_real_heads_get_distinct_places_in_bounds():
    prove_layout(query_heads(*COUNTS), heads, new_heads, GROUPED_HEADS)
    prove_layout(key_value_heads(KV_HEADS, NEW_KV_HEADS), kv_heads, new_kv_heads, GROUPED_HEADS)


def test_each_query_head_keeps_its_key_and_value_head():
    (query,) = entries(query_heads(*COUNTS), "q")
    (shared,) = entries(key_value_heads(KV_HEADS, NEW_KV_HEADS), "kv")
    reads = query.old / (heads / kv_heads) == shared.old
    prove(
        query.new / (new_heads / new_kv_heads) == shared.new,
        assuming=[*GROUPED_HEADS, query.exists, shared.exists, reads],
        # This is what appending the new heads would need.
        wrong=query.old / (new_heads / new_kv_heads) == shared.new,
    )


def test_each_rank_gets_whole_key_value_groups():
    """A rank has all query heads of its key-value heads, or else lies inside a single group."""
    per_rank, per_group, factor = z3.Ints("per_rank per_group factor")
    faults = terms(rank_faults(NEW_HEADS, NEW_KV_HEADS, RANKS))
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
