"""Random programs, with inputs on which every result is defined and nothing traps."""

import random
from dataclasses import dataclass

from hypothesis import strategies as st

from support import linalg_ops as linalg
from support import tensor_ops as tensor
from support.writer import Writer

LAYOUT = [
    tensor.pad,
    tensor.transpose,
    tensor.extract_slice,
    tensor.insert_slice,
    tensor.collapse_shape,
    tensor.expand_shape,
    tensor.cast,
    tensor.concat,
    tensor.broadcast,
    tensor.reshape,
    tensor.pack,
    tensor.generate,
    tensor.constant,
]
POINTWISE = [linalg.generic] * 4 + [tensor.elementwise, linalg.copy, linalg.pointwise]
HEAVY = [linalg.matmul, linalg.matmul, linalg.convolution, linalg.reduction]
RARE = [linalg.reduce, linalg.gather, linalg.tiled_matmul]
EVERYTHING = POINTWISE * 2 + HEAVY * 2 + LAYOUT + RARE + [tensor.pad] * 3

THEMES = {
    "any": EVERYTHING,
    "layout": LAYOUT * 2 + POINTWISE,
    "elementwise": [tensor.elementwise] * 3 + POINTWISE + [linalg.reduction],
    "pads": [linalg.generic, tensor.pad] * 4 + [linalg.pointwise, tensor.transpose, linalg.copy],
    "copies": [linalg.copy] * 4 + [linalg.generic, tensor.expand_shape, tensor.collapse_shape],
    "layers": HEAVY * 3 + POINTWISE + [tensor.transpose, tensor.pad, tensor.extract_slice],
    "tiles": [linalg.tiled_matmul] * 3 + [linalg.generic, tensor.transpose],
}


@dataclass(frozen=True)
class Program:
    text: str
    inputs: list

    def __repr__(self):
        return f"{self.text}// inputs: {self.inputs}"


def _write(rng, theme, steps):
    """One op per generator in `steps`. Four in five suit the theme, so its passes have work."""
    w = Writer(rng.randrange)
    ops = THEMES[theme or w.pick(list(THEMES))]
    for step in steps or [rng] * (2 + w.choose(5)):
        w.choose = step.randrange
        w.pick(EVERYTHING if w.chance(20) else ops)(w)
    return Program(w.text(), w.inputs)


def generate(seed, theme=None):
    return _write(random.Random(seed), theme, None)


def programs(theme=None):
    """Each op has a seed of its own, so Hypothesis shrinks a failure by dropping ops."""

    def write(seed, steps):
        return _write(random.Random(seed), theme, list(map(random.Random, steps)))

    seeds = st.integers(0, 2**32)
    return st.builds(write, seeds, st.lists(seeds, min_size=1, max_size=7))
