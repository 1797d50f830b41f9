"""`padfold.pad` and `padfold.transpose`, beside NumPy and a copy of the result."""

from functools import partial

import numpy as np
from measure import best_call, heading, ratio, row

import padfold

PADS = [
    ("f4", (4001, 3999), (0, 0), (31, 33)),
    ("f4", (1001, 1024, 3, 3), (0, 0, 1, 1), (0, 0, 0, 0)),
    ("f2", (129, 225, 225, 3), (0, 1, 1, 0), (0, 2, 2, 5)),
    ("u1", (255, 224, 224, 3), (0, 0, 0, 0), (0, 0, 0, 1)),
]
TRANSPOSES = [
    ("u1", (8192, 8192), (1, 0)),
    ("f2", (4001, 7999), (1, 0)),
    ("f4", (4096, 4096), (1, 0)),
    ("f8", (2049, 4095), (1, 0)),
    ("c16", (2048, 2048), (1, 0)),
    ("f4", (1001, 1024, 3, 3), (2, 3, 1, 0)),
    ("u1", (255, 224, 224, 3), (0, 3, 1, 2)),
]


def run() -> None:
    heading("Work", "padfold", "Over a copy", "NumPy, over a copy")
    for kind, shape, *arguments in PADS + TRANSPOSES:
        array = np.random.default_rng(0).integers(1, 127, shape, np.int8).astype(kind)
        if len(arguments) == 2:
            name, ours = "Pad", partial(padfold.pad, array, *arguments)
            peer = partial(np.pad, array, list(zip(*arguments, strict=True)))
        else:
            name, ours = "Transpose", partial(padfold.transpose, array, *arguments)
            peer = array.transpose(*arguments).copy
        expected = peer()
        np.testing.assert_array_equal(ours(), expected, strict=True)
        theirs, copied, figure = best_call([peer, expected.copy, ours])
        label = f"{name} {array.dtype} {shape} to {expected.shape}"
        row(label, figure, ratio(figure, copied), ratio(theirs, copied))
