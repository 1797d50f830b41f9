"""Warns where rules make false a size that the config beside the checkpoint states."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from padfold.checkpoints.index import CONFIG
from padfold.checkpoints.text import read_json_if_valid
from padfold.weights.plan import Plan

# Config keys that state a size. A tensor's extent may also be a multiple of one of the second kind.
_SIZE_KEY = re.compile(r"size$|dim$|^d_|^n_|heads$|experts$|position_embeddings$")
_FACTOR_KEY = re.compile(r"(hidden|intermediate)_size$|^(n_embd|head_dim|d_kv)$")


def outdated_config(plan: Plan) -> list[str]:
    """A note if the plan changes an extent that the config beside the checkpoint states."""
    path = os.path.join(os.path.dirname(plan.checkpoint.path), CONFIG)
    lost = plan.resized
    sizes = list(_sizes(read_json_if_valid(path))) if lost else []
    stated = [(key, size, lost[size]) for key, size in sizes if size in lost] or [
        (key, size, name)
        for extent, name in lost.items()
        for key, size in sizes
        if _FACTOR_KEY.search(key) and extent % size == 0
    ]
    return [
        f"the rules resize {name}, but {CONFIG} still says {key} = {size}, so the model will not "
        "load as it is; `padfold align` grows a model with its config, and keeps its answers"
        for key, size, name in stated[:1]
    ]


def _sizes(config: Any) -> Iterator[tuple[str, int]]:
    for key, value in config.items() if isinstance(config, dict) else ():
        if type(value) is int and value > 0 and _SIZE_KEY.search(key):
            yield key, value
        elif key.endswith("_config"):
            yield from _sizes(value)
