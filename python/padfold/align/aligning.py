"""Aligns the folder of a model or an adapter from end to end."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from padfold.align.planning import files_read, plan_alignment
from padfold.align.request import Request
from padfold.align.shapes import axis_of
from padfold.checkpoints.index import CONFIG
from padfold.errors import OptionError
from padfold.outputs import Progress, same_file
from padfold.weights.saving import Pending, save
from padfold.weights.sharding import json_document, shard_output
from padfold.weights.side_files import side_files


class Axis(NamedTuple):
    """One size of a model, before and after."""

    name: str
    """vocab, mlp, heads or kv_heads, or another MLP width such as expert_mlp."""
    key: str
    """What the config calls it."""
    old: int
    new: int


class Alignment(NamedTuple):
    """What `align` did, or in a dry run would do."""

    architecture: str
    axes: list[Axis]
    """Every axis that could be asked for, whether it grew or not."""
    old_bytes: int
    new_bytes: int
    notes: list[str]
    """What the user should know, such as an engine that will refuse the model."""
    ranks: list[int]
    """The numbers of ranks that the input fits as it is."""
    uneven_ranks: list[int]
    """Others that the engines accept, though they do not divide the vocabulary."""


def align(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str] | None,
    *,
    tensor_parallel: int = 1,
    group_size: int | None = None,
    vocab: int = 1,
    mlp: int = 1,
    heads: int = 1,
    engine: str | Sequence[str] | None = None,
    base: str | os.PathLike[str] | None = None,
    architecture: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Alignment:
    """Write the Hugging Face model in the folder `source` to the folder `output`, with its sizes
    grown to the given multiples, and the same logits for the real tokens.

    With `output` None, nothing is written. `engine` names those whose rules count, of vllm,
    transformers and llama.cpp; by default all do. With `base`, `source` is a LoRA adapter of the
    model in that folder, and is carried over to what the same multiples make of that model.
    `architecture` is the path of a file that describes the model. `overwrite` lets it replace a
    model that padfold did not write. `progress` gets the bytes done and their total. What cannot
    be done exactly raises `ArgumentError` before anything is written.
    """
    multiples = tensor_parallel, group_size, vocab, mlp, heads
    request = Request.of(*multiples, engine=engine, base=base, architecture=architecture)
    source = os.fspath(source)
    if output in ("", "-"):
        raise OptionError(f"a model goes to a folder, not to {output!r}")
    if output is not None and any(same_file(each, output) for each in (source, base or source)):
        raise OptionError(f"{output} would overwrite the input; write it to another folder")
    plan, new_config, config, new, ranks = plan_alignment(source, request)
    read = files_read(source, request)

    folder = source if output is None else os.path.join(output, "")
    config_name = os.path.basename(read[0])
    found = side_files(source, [*plan.checkpoint.names(), config_name, CONFIG], folder)
    plan.notes += found.notes()
    if output is not None:
        beside = {name: Pending.copy(os.path.join(source, name)) for name in found.copied}
        beside[config_name] = Pending.ready(json_document(new_config))
        sharding = shard_output(plan, folder, None, from_folder=True)
        save(plan, sharding, beside, progress, overwrite=overwrite, also_read=read)
    old = {name: size for name, size in config.sizes.items() if size and axis_of(name)}
    axes = [Axis(name, config.key(name), size, new[name]) for name, size in old.items()]
    before, after = (sum(t.nbytes for t in each.values()) for each in (plan.original, plan.tensors))
    uneven = [n for n in ranks if old.get("vocab", 0) % n]
    even = [n for n in ranks if n not in uneven]
    return Alignment(config.architecture.name, axes, before, after, plan.notes, even, uneven)
