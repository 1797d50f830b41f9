"""Rewriting checkpoints: rules pick tensors, and steps move, rename, split or join them."""

from padfold.weights.moves import Pack, Pad, PadToMultiple, Reshape, Slice, Transpose
from padfold.weights.plan import Change
from padfold.weights.recipe import load_recipe
from padfold.weights.regrouping import Concat, Drop, Rename, Split, Stack, Unstack
from padfold.weights.rewriting import rewrite
from padfold.weights.rule import Rule

__all__ = [
    "Change",
    "Concat",
    "Drop",
    "Pack",
    "Pad",
    "PadToMultiple",
    "Rename",
    "Reshape",
    "Rule",
    "Slice",
    "Split",
    "Stack",
    "Transpose",
    "Unstack",
    "load_recipe",
    "rewrite",
]
