"""Aligns a model's folder from end to end: config, plan, checks, and the new folder."""

from __future__ import annotations

import os
from typing import NamedTuple

from padfold.align.architecture import axis_of
from padfold.align.config import Config
from padfold.align.exactness import fixed_axes
from padfold.align.request import Request, new_sizes
from padfold.align.tensors import Resizer, explain
from padfold.checkpoints.index import (
    CONFIG,
    Checkpoint,
    holds_tensors,
    open_checkpoint,
    visible_names,
)
from padfold.errors import ArgumentError, OptionError
from padfold.outputs import Progress, same_file
from padfold.weights.plan import Plan
from padfold.weights.saving import Pending, save
from padfold.weights.sharding import json_document, shard_output
from padfold.weights.side_files import side_files

# This many 16-bit elements make the 16 bytes that each row of an expert must be a multiple of.
_EXPERT_MULTIPLE = 8


class Axis(NamedTuple):
    name: str
    """vocab, mlp, heads or kv_heads, or another MLP width such as expert_mlp."""
    key: str
    """What the config calls it."""
    old: int
    new: int


class Alignment(NamedTuple):
    architecture: str
    axes: list[Axis]
    """Every axis that could be asked for, whether it grew or not."""
    old_bytes: int
    new_bytes: int
    notes: list[str]
    """What the user should know, such as the files that were left out."""


def align(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str] | None,
    *,
    tensor_parallel: int = 1,
    group_size: int | None = None,
    vocab: int = 1,
    mlp: int = 1,
    heads: int = 1,
    architecture: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Alignment:
    """Write the Hugging Face model in the folder `source` to the folder `output`, with its sizes
    grown to the given multiples, and the same logits for the real tokens.

    With `output` None, nothing is written. `architecture` is the path of a file that describes the
    model. `overwrite` lets it replace a model that padfold did not write. `progress` gets the bytes
    done and their total. What cannot be done exactly raises `ArgumentError` before anything is
    written.
    """
    request = Request(tensor_parallel, group_size, vocab, mlp, heads)
    source = os.fspath(source)
    if output in ("", "-"):
        raise OptionError(f"a model goes to a folder, not to {output!r}")
    if output is not None and same_file(source, output):
        raise OptionError(f"{output} would overwrite the input; write it to another folder")
    names = _model_files(source)
    config = Config(os.path.join(source, CONFIG), os.fspath(architecture) if architecture else None)
    plan = Plan(_checkpoint(source, names, config))
    shapes = explain(plan, config)
    old, new = config.sizes, new_sizes(config, fixed_axes(config, shapes), request)
    resizer = Resizer(old, new, group_size)
    resizer.apply(plan, shapes)

    folder = source if output is None else os.path.join(output, "")
    found = side_files(source, [*plan.checkpoint.names(), CONFIG], folder)
    notes = plan.notes
    notes += found.notes()
    if "auto_map" in config.whole and new.get("heads") != old.get("heads"):
        key = config.key("head_size")
        notes.append(f"the config names code of its own (auto_map), which must read {key} from it")
    resized = config.resized(new)
    # PyTorch's grouped matmul, which transformers picks by default, fails on other widths.
    if any(width % _EXPERT_MULTIPLE for width in resizer.expert_widths(shapes)):
        resized = resized | {"experts_implementation": "eager"}
        notes.append(
            f"the experts' new width is no multiple of {_EXPERT_MULTIPLE}, so the config now asks "
            f"transformers for its slower, eager experts; --mlp {_EXPERT_MULTIPLE} avoids that"
        )
    if output is not None:
        beside = {name: Pending.copy(os.path.join(source, name)) for name in found.copied}
        beside[CONFIG] = Pending.ready(json_document(resized))
        sharding = shard_output(plan, folder, None, from_folder=True)
        also_read = [os.fspath(architecture)] if architecture else []
        save(plan, sharding, beside, progress, overwrite=overwrite, also_read=also_read)
    axes = [Axis(name, config.key(name), old[name], new[name]) for name in old if axis_of(name)]
    before, after = (sum(t.nbytes for t in each.values()) for each in (plan.original, plan.tensors))
    return Alignment(config.architecture.name, axes, before, after, notes)


def _model_files(source: str) -> list[str]:
    if not os.path.isdir(source):
        raise ArgumentError(
            f"{source} is not a folder; give the one that holds {CONFIG} and the weights, which "
            "`hf download NAME` prints for a model on the Hub"
        )
    names = visible_names(source)
    if "adapter_config.json" in names:
        raise ArgumentError(f"{source} holds an adapter for the old sizes; merge it into the model")
    if CONFIG not in names:
        raise ArgumentError(f"{source} holds no {CONFIG}, so it is not a Hugging Face model")
    return names


def _checkpoint(source: str, names: list[str], config: Config) -> Checkpoint:
    """The one that `transformers` would load, where a folder holds several."""
    if (name := config.whole.get("transformers_weights")) in names:
        return open_checkpoint(os.path.join(source, name))
    if not any(map(holds_tensors, names)):
        raise ArgumentError(
            f"{source} holds no safetensors checkpoint; `save_pretrained` converts other formats"
        )
    return open_checkpoint(source)
