"""What a model's folder holds beside its checkpoint: the config, and files to copy or leave out."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from padfold.checkpoints.index import CONFIG, holds_tensors, indexes
from padfold.checkpoints.text import read_json
from padfold.errors import Error
from padfold.outputs import file_errors
from padfold.weights.plan import Plan

_WEIGHTS = re.compile(
    r"(?!training_args|tokenizer|vocab).*\.(bin|pth?|ckpt|h5|keras|msgpack|ot|npz|pb|nemo|gguf|vmfb"
    r"|tflite|mlmodel|mlpackage|onnx(.data(_\d+)?)?)(\.index\.json)?",
    re.IGNORECASE,
)
# Config keys that state a size. A tensor's extent may also be a multiple of one of the second kind.
_SIZE_KEY = re.compile(r"size$|dim$|^d_|^n_|heads$|experts$|position_embeddings$")
_FACTOR_KEY = re.compile(r"(hidden|intermediate)_size$|^(n_embd|head_dim|d_kv)$")


class SideFiles(NamedTuple):
    """Paths from the model's folder."""

    copied: list[str]
    left_out: list[str]

    def notes(self) -> list[str]:
        listed = ", ".join(self.left_out)
        return [f"left out other copies of the old weights: {listed}"] if listed else []


def side_files(folder: str, own: Collection[str], output: str) -> SideFiles:
    """All but the checkpoint's `own` files. Other weights are left out, as is a subfolder of them.

    Hidden folders, such as `.git`, are passed over, and so is `output` if it lies inside.
    """
    barred = {os.path.realpath(folder), os.path.realpath(output)}
    by_top: dict[str, list[str]] = {}
    for name in _walk(folder, "", barred):
        if name not in own:
            by_top.setdefault(name.split(os.sep)[0], []).append(name)
    other_indexes, layers = indexes(folder, by_top), _layer_folders(folder)
    found = SideFiles([], [])
    for top, names in by_top.items():
        if top not in layers and (top in other_indexes or any(map(_holds_weights, names))):
            found.left_out.append(top if names == [top] else top + os.sep)
        else:
            found.copied.extend(names)
    return found


def outdated_config(plan: Plan) -> list[str]:
    """A note if the plan changes an extent that the config beside the checkpoint states."""
    path = os.path.join(os.path.dirname(plan.checkpoint.path), CONFIG)
    lost = plan.resized
    sizes = list(_sizes(_read_if_valid(path))) if lost else []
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


def _walk(root: str, folder: str, barred: set[str]) -> Iterator[str]:
    """Follows links, except into `barred`, to which it adds the folders that it has seen."""
    with file_errors("read", os.path.join(root, folder)):
        names = sorted(os.listdir(os.path.join(root, folder)))
    for name in names:
        path = os.path.join(root, folder, name)
        if os.path.isdir(path):
            if not name.startswith(".") and (real := os.path.realpath(path)) not in barred:
                barred.add(real)
                yield from _walk(root, os.path.join(folder, name), barred)
        # A broken link stays among the files, so that copying it says what is missing.
        elif not name.startswith(".padfold") and (os.path.isfile(path) or not os.path.exists(path)):
            yield os.path.join(folder, name)


def _holds_weights(path: str) -> bool:
    return holds_tensors(path) or bool(_WEIGHTS.fullmatch(os.path.basename(path)))


def _layer_folders(folder: str) -> list[Any]:
    """The subfolders in which sentence-transformers keeps the layers that follow the model."""
    modules = _read_if_valid(os.path.join(folder, "modules.json"))
    listed: Iterable[Any] = modules if isinstance(modules, list) else ()
    return [module.get("path") for module in listed if isinstance(module, dict)]


def _read_if_valid(path: str) -> Any:
    try:
        return read_json(path)
    except Error:
        return None


def _sizes(config: Any) -> Iterator[tuple[str, int]]:
    for key, value in config.items() if isinstance(config, dict) else ():
        if type(value) is int and value > 0 and _SIZE_KEY.search(key):
            yield key, value
        elif key.endswith("_config"):
            yield from _sizes(value)
