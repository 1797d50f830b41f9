"""Judges by running them whether one program may stand for another. It asks the prover nothing."""

from contextlib import suppress
from functools import cached_property, partial
from unittest import mock

import numpy as np

import padfold
from padfold.errors import Error
from padfold.interpreter import TrapError, differences, run
from padfold.interpreter.machine import SEMANTICS
from support.mlir import generalized
from support.values import edge_values


def _variants(inputs, types):
    """The inputs, then others of their shapes. A scalar of type index is a size, and stays."""
    rng = np.random.default_rng(0)
    yield inputs
    for count in (1, 1, 2, 3, 50):
        yield [
            x
            if type.kind == "index"
            else np.asarray(rng.choice(rng.choice(edge_values(str(type.element)), count), x.shape))
            for x, type in zip(map(np.asarray, inputs), types, strict=True)
        ]


def _backwards(forwards, op, frame, *operands):
    """A generic whose parallel loops count down, as a compiler is free to have them."""
    if op.index_ops or not all(map.is_projection for map in op.maps):
        return forwards(op, frame, *operands)

    def flipped(array, map):
        parallel = (op.iterators[loop] == "parallel" for loop in map.positions)
        return np.asarray(np.flip(array, [axis for axis, flips in enumerate(parallel) if flips]))

    results = forwards(op, frame, *map(flipped, operands, op.maps))
    return list(map(flipped, results, op.maps[len(op.inputs) :]))


def _runs(module, arrays, fillings):
    """The results under each filling of `tensor.empty`, and once more with the loops backwards."""
    found = [run(module, *arrays, exact=True, undefined=n) for n in fillings]
    backwards = partial(_backwards, SEMANTICS["linalg.generic"])
    with mock.patch.dict(SEMANTICS, {"linalg.generic": backwards}):
        return [*found, run(module, *arrays, exact=True, undefined=fillings[0])]


def _as_mlir_reads(text):
    """MLIR reads the text first if it can, so that a fault of padfold's parser shows."""
    return padfold.parse(generalized(text) or text)


class Oracle:
    """Knows what one program gives on the inputs, and on variants of them."""

    def __init__(self, text, inputs):
        self._module = module = _as_mlir_reads(text)
        types = module.op.body.ops[0].lookup("main").signature.inputs
        self._inputs = list(_variants(inputs, types))

    @cached_property
    def _outcomes(self):
        """Per input that runs: each result, with a mask of the elements that are left open."""
        found = []
        for arrays in self._inputs:
            with suppress(Error):
                runs = zip(*_runs(self._module, arrays, range(8)), strict=True)
                masked = [(x, np.any([differences(x, y) for y in ys], axis=0)) for x, *ys in runs]
                found.append((arrays, masked))
        return found

    def tells_apart(self, text):
        """Whether some run shows that the program in `text` cannot stand for this one."""
        other = _as_mlir_reads(text)
        for arrays, olds in self._outcomes:
            try:
                runs = _runs(other, arrays, [8])
            except Error as error:
                return isinstance(error, TrapError)
            for news in runs:
                for new, (old, is_open) in zip(news, olds, strict=True):
                    if new.shape != old.shape or (differences(old, new) & ~is_open).any():
                        return True
        return False

    def always_traps(self):
        for arrays in self._inputs:
            with suppress(TrapError):
                run(self._module, *arrays)
                return False
        return True
