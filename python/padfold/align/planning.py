"""Works out an aligned model or adapter from the headers and configs, and writes nothing."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from padfold.align import relabelling
from padfold.align.adapters import carried_config, explain_adapter
from padfold.align.config import Config
from padfold.align.engines import Engines
from padfold.align.exactness import Limits, limits_of
from padfold.align.explaining import explain
from padfold.align.forms import Form
from padfold.align.growth import Resizer
from padfold.align.request import Request
from padfold.align.schemes import SIDE_FILES, read_schemes
from padfold.align.shapes import axis_of
from padfold.align.sizing import new_sizes, ranks_that_split
from padfold.checkpoints.index import (
    ADAPTER_CONFIG,
    CONFIG,
    STANDARD_NAMES,
    Checkpoint,
    holds_tensors,
    open_checkpoint,
    visible_names,
)
from padfold.checkpoints.text import read_json_if_valid
from padfold.errors import ArgumentError
from padfold.weights.plan import Plan

# PyTorch's grouped matmul, which transformers picks for experts, needs rows of a multiple of 16
# bytes. That is this many 16-bit elements.
_EXPERT_MULTIPLE = 8
_EXPERT = re.compile(r"\.experts\.|_moe\.(in|out)put_linear\.")


class Aligned(NamedTuple):
    plan: Plan
    """Its notes hold the warnings."""
    new_config: dict[str, Any]
    config: Config
    """The old one. For an adapter, it is the base model's."""
    sizes: dict[str, int]
    ranks: list[int]


def plan_alignment(folder: str, request: Request) -> Aligned:
    """What cannot be done exactly raises `ArgumentError`."""
    base, own_config = request.base or folder, _config_path(folder, is_adapter=bool(request.base))
    config = Config(_config_path(base, is_adapter=False), request.architecture)
    schemes = read_schemes(config)
    plan = Plan(_checkpoint(base))
    forms = explain(plan.tensors, config, schemes)
    limits = limits_of(config, forms)
    sizes = new_sizes(config, limits, schemes, request)
    engines, resizer = (
        Engines(config, limits, schemes, request),
        Resizer(config.sizes, sizes, limits),
    )
    if request.base:
        new_config = carried_config(own_config)
        plan = Plan(_checkpoint(folder))
        forms = explain_adapter(plan.tensors, config, resizer)
    else:
        plan.notes += engines.warnings(sizes, request.tensor_parallel)
        plan.notes += _notes(config, limits, resizer.grown)
        new_config = _new_config(config, sizes, forms, request.tensor_parallel, plan.notes)
    resizer.apply(plan, forms)
    ranks = ranks_that_split(config, engines)
    return Aligned(plan, new_config, config, sizes, ranks)


def files_read(folder: str, request: Request) -> list[str]:
    """All that the plan depends on. The folder's config is first, and its checkpoint second."""
    paths = []
    for each in filter(None, (folder, request.base)):
        config = _config_path(each, is_adapter=each is folder and bool(request.base))
        checkpoint, sides = _checkpoint(each), (os.path.join(each, name) for name in SIDE_FILES)
        paths += [config, checkpoint.path, *checkpoint.paths(), *filter(os.path.isfile, sides)]
    return [*paths, *filter(None, [request.architecture])]


def _config_path(folder: str, *, is_adapter: bool) -> str:
    """Raises unless the folder holds what it should: a model, or an adapter."""
    wanted = ADAPTER_CONFIG if is_adapter else CONFIG
    if not os.path.isdir(folder):
        raise ArgumentError(
            f"{folder} is not a folder; give the one that holds {wanted} and the weights, which "
            "`hf download NAME` prints for a model on the Hub"
        )
    names = visible_names(folder)
    if ADAPTER_CONFIG in names and any(name in names for name in STANDARD_NAMES):
        raise ArgumentError(f"{folder} holds an adapter beside a model; give each its own folder")
    if ADAPTER_CONFIG in names and not is_adapter:
        raise ArgumentError(f"{folder} holds an adapter; give the old model's folder with --base")
    if wanted not in names:
        what = "an adapter, which --base is for" if is_adapter else "a Hugging Face model"
        raise ArgumentError(f"{folder} holds no {wanted}, so it is not {what}")
    return os.path.join(folder, wanted)


def _checkpoint(folder: str) -> Checkpoint:
    """The one that `transformers` would load, where a folder holds several."""
    names, config = visible_names(folder), read_json_if_valid(os.path.join(folder, CONFIG))
    if isinstance(config, dict) and (name := config.get("transformers_weights")) in names:
        return open_checkpoint(os.path.join(folder, str(name)))
    if not any(map(holds_tensors, names)):
        raise ArgumentError(
            f"{folder} holds no safetensors checkpoint; `save_pretrained` converts other formats"
        )
    return open_checkpoint(folder)


def _notes(config: Config, limits: Limits, grown: set[str]) -> Iterator[str]:
    if "auto_map" in config.whole and "heads" in grown:
        key = config.key("head_size")
        yield f"the config names code of its own (auto_map), which must read {key} from it"
    for axis in sorted(limits.unknown.keys() & set(map(axis_of, grown))):
        yield (
            f"the architecture does not say which dimension of {limits.unknown[axis]} is its "
            f"input, so the new entries along {axis} are zeros, of which a quantiser may make NaN; "
            'give its shape an arrow, as in "mlp <- hidden"'
        )


def _new_config(
    config: Config,
    sizes: Mapping[str, int],
    forms: Mapping[str, Form],
    ranks: int,
    notes: list[str],
) -> dict[str, Any]:
    new = config.resized(sizes)
    if sizes.get("heads") != config.sizes.get("heads"):
        whole = config.architecture.sizes["heads"].divides
        if whole and sizes[whole] % sizes["heads"]:
            new = relabelling.as_mistral(new)
            notes.append(relabelling.NOTE)
    experts = {form for name, form in forms.items() if _EXPERT.search(name)}
    widths = {size for form in experts for size in form.sizes_that_grow}
    changed = (sizes[size] for size in widths if ranks > 1 or sizes[size] != config.sizes[size])
    if any(width % (multiple := ranks * _EXPERT_MULTIPLE) for width in changed):
        new = new | {"experts_implementation": "eager"}
        notes.append(
            f"the experts' width is no multiple of {multiple}, so the config now asks "
            f"transformers for its slower, eager experts; --mlp {multiple} avoids that"
        )
    return new
