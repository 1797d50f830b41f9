"""Random programs, with inputs on which every result is defined and nothing traps."""

import random
import re
from dataclasses import dataclass

from hypothesis import strategies as st

import padfold
from padfold._core import Editor
from support import linalg_ops as linalg
from support import networks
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
RARE = [linalg.reduce, linalg.gather, linalg.tiled_matmul, linalg.forall, linalg.mmt4d]
EVERYTHING = POINTWISE * 2 + HEAVY * 2 + LAYOUT + RARE + [tensor.pad] * 3

THEMES = {
    "any": EVERYTHING,
    "layout": LAYOUT * 2 + POINTWISE,
    "elementwise": [tensor.elementwise] * 3 + POINTWISE + [linalg.reduction],
    "pads": [linalg.generic, tensor.pad] * 4 + [linalg.pointwise, tensor.transpose, linalg.copy],
    "copies": [linalg.copy] * 4 + [linalg.generic, tensor.expand_shape, tensor.collapse_shape],
    "layers": HEAVY * 3 + POINTWISE + [tensor.transpose, tensor.pad, tensor.extract_slice],
    "tiles": [linalg.tiled_matmul] * 3 + [linalg.generic, tensor.transpose],
    "packs": [tensor.pack, linalg.matmul, linalg.mmt4d] * 2
    + [tensor.pad, tensor.transpose, linalg.generic, linalg.forall],
}


@dataclass(frozen=True)
class Program:
    text: str
    inputs: list
    sums_are_exact: bool = False
    """Whether these inputs give the same results in whatever order each sum is taken."""

    def __repr__(self):
        return f"{self.text}// inputs: {self.inputs}"


def _with_attributes(text, rng):
    """`text` with unknown attributes on a few ops: `junk` makes an op opaque, `x.note` does not."""
    module = padfold.parse(text)
    # The other linalg ops have a body that is not written.
    owners = ("func.func", "linalg.generic", "linalg.reduce", "tensor.", "scf.")
    ops = [
        op for op in module.walk() if op.parent.name.startswith(owners) and op.name != "func.return"
    ]
    for op in rng.choices(ops, k=rng.randint(1, 3)):
        Editor(module).set_attribute(op, rng.choice(["junk", "junk", "x.note"]), 1)
    return str(module)


def runnable(text):
    """`text` with a meaning for `junk`: it turns arithmetic on two operands into a subtraction.

    On other ops it means nothing. A pass that takes a marked op for the known one then goes wrong.
    """
    if "junk" not in text:
        return text
    # `maxui` is left out, as it guards the divisors.
    marked = r"arith\.(?!maxui)(?:add|mul|div|max|min|and|or|xor)\w*([fi])(?= %\S+, %\S+ \{junk)"
    return re.sub(marked, r"arith.sub\1", text).replace("junk", "x.junk")


def _write(rng, theme, steps, junk):
    """One op per generator in `steps`. Four in five suit the theme, so its passes have work."""
    w = Writer(rng.randrange)
    ops = THEMES[theme or w.pick(list(THEMES))]
    for step in steps or [rng] * (2 + w.choose(5)):
        w.choose = step.randrange
        w.pick(EVERYTHING if w.chance(20) else ops)(w)
    text = w.text()
    return Program(_with_attributes(text, rng) if junk and rng.random() < 0.15 else text, w.inputs)


def generate(seed, theme=None, junk=False):
    """With `junk`, some programs have unknown attributes, and run only through `runnable`."""
    return _write(random.Random(seed), theme, None, junk)


def generate_network(seed):
    """A few layers, large enough for the forms that `--pack-matmuls` picks by their cost."""
    w = Writer(random.Random(seed).randrange)
    w.usual = w.pick(["f32"] * 8 + ["f16", "bf16", "i8"])
    w.dynamism, w.numbers = w.pick([0] * 5 + [15]), w.pick(["ordinary", "whole"] * 2 + ["any"])
    layers = w.pick([networks.TEXT, networks.IMAGES])
    w.pick(layers[:7])(w)
    for _ in range(w.choose(4)):
        w.pick(LAYOUT + POINTWISE if w.numbers != "whole" and w.chance(10) else layers)(w)
    return Program(w.text(), w.inputs, w.numbers == "whole")


def generate_with(seed, write):
    """A program of what one function, such as those of `corner_ops`, writes."""
    w = Writer(random.Random(seed).randrange)
    write(w)
    return Program(w.text(), w.inputs)


def programs(theme=None, junk=False):
    """Each op has a seed of its own, so Hypothesis shrinks a failure by dropping ops."""

    def write(seed, steps):
        return _write(random.Random(seed), theme, list(map(random.Random, steps)), junk)

    seeds = st.integers(0, 2**32)
    return st.builds(write, seeds, st.lists(seeds, min_size=1, max_size=7))
