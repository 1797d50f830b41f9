"""Carries a LoRA adapter of PEFT over to the new sizes of the model that it was trained on."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from padfold.align.config import Config, read_config
from padfold.align.explaining import Explainer
from padfold.align.forms import Form, layouts, part_form
from padfold.align.growth import Resizer
from padfold.align.shapes import sizes_that_grow
from padfold.checkpoints.dtypes import FLOATS
from padfold.errors import ArgumentError
from padfold.weights.plan import Planned

_MERGE = "merge it into the model, and align that"
# Other ways to start an adapter change the base model's weights each time that it is loaded.
_PLAIN_STARTS = (True, False, "gaussian", "eva", "orthogonal")
_NAME = re.compile(r"(?:base_model\.model\.)?(.*?\.|)(?:(lora_.*)|(?:base_layer\.)?([^.]*))")


def carried_config(path: str) -> dict[str, Any]:
    """The adapter's config, which no longer names the old model."""
    settings = read_config(path)
    if (kind := settings.get("peft_type")) != "LORA":
        raise ArgumentError(f"{path}: only LoRA can be carried over, and not {kind}; {_MERGE}")
    if (start := settings.get("init_lora_weights", True)) not in _PLAIN_STARTS:
        raise ArgumentError(f"{path}: {start} derives weights from the old model's; {_MERGE}")
    return settings | {"base_model_name_or_path": None}


def explain_adapter(
    tensors: Mapping[str, Planned], base: Config, resizer: Resizer
) -> dict[str, Form]:
    """The form of each tensor. Layers that the adapter saves whole grow as the model's do."""
    explainer, forms = Explainer(base), dict[str, Form]()
    for name, tensor in tensors.items():
        found = _NAME.fullmatch(name)
        layer, part, own = found.groups() if found else ("", None, name)
        if part not in layouts()["lora"]:
            if form := explainer.plain(layer + (part or own), name, tensor):
                forms[name] = form
        elif matrix := explainer.matrix(layer, name, tensor):
            if tensor.dtype not in FLOATS:
                raise ArgumentError(f"{name} is {tensor.dtype}, and an adapter needs floats")
            form = part_form(layouts()["lora"][part], matrix, None)
            forms[name] = explainer.checked(name, tensor, form)
            for dim, extent in enumerate(matrix.extents if "magnitude" in part else ()):
                # DoRA divides by the norm of each row. Copied rows and columns of zeros keep it.
                kinds = {"spread"} if dim == matrix.input else {"spread", "shared"}
                for size in sizes_that_grow(extent) & resizer.grown:
                    if size == "vocab" or {step.kind for step in resizer.steps[size]} - kinds:
                        key = base.key(size)
                        raise ArgumentError(f"a new {key} changes DoRA's norms in {name}; {_MERGE}")
    return forms
