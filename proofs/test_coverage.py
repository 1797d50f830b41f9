"""When a loop nest is said to reach each element of an operand, or each just once, it does."""

import pytest
import z3
from loop_nests import apply, equal, large_nests, point, small_nests, spoiled_nests, within
from obligations import prove

from padfold.indexing.coverage import reaches_all, reaches_each_once, writer

NESTS = {
    "small": list(small_nests()),
    "large": [nest for count in range(3, 9) for nest in large_nests(count, 8)],
    "spoiled": [nest for count in range(3, 9) for nest in spoiled_nests(count, 8)],
}


def accepts(test, map, *shapes):
    """Whether `test` holds of the sizes, or of the types, which give a dynamic extent as None."""
    types = ([n if isinstance(n, int) else None for n in shape] for shape in shapes)
    return test(map, *shapes) or test(map, *types)


def is_reached(map, shape, loop_shape):
    element = point("e", len(shape))
    iteration = apply(writer(map), element)
    reached = z3.And(within(iteration, loop_shape), equal(apply(map, iteration), element))
    return z3.Implies(within(element, shape), reached)


def has_one_writer(map, shape, loop_shape):
    iteration = point("i", len(loop_shape))
    back = apply(writer(map), apply(map, iteration))
    return z3.Implies(within(iteration, loop_shape), equal(back, iteration))


@pytest.mark.parametrize("family", NESTS)
def test_each_element_is_reached(family):
    prove(
        [is_reached(*nest) for nest in NESTS[family] if accepts(reaches_all, *nest)],
        wrong=[is_reached(*nest) for nest in NESTS["small"][::50]],
    )


@pytest.mark.parametrize("family", NESTS)
def test_the_writer_is_the_only_iteration_that_reaches_an_element(family):
    nests = [nest for nest in NESTS[family] if accepts(reaches_each_once, *nest)]
    assert len(nests) >= (10 if family == "spoiled" else 48)
    assert all(reaches_all(*nest) for nest in nests)
    prove(
        [has_one_writer(*nest) for nest in nests],
        wrong=[has_one_writer(*nest) for nest in NESTS["small"][::5] if reaches_all(*nest)],
    )
