"""Decides which output files there are, and which tensors each of them holds."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, islice
from math import prod
from typing import Any, NamedTuple

from padfold._core.data import Document
from padfold.checkpoints.dtypes import DTYPES
from padfold.checkpoints.formats import FORMATS, Format, format_for
from padfold.checkpoints.index import holds_tensors, is_index
from padfold.errors import OptionError
from padfold.weights.plan import Plan, Planned, Shard, realise


class TensorFile(NamedTuple):
    format: Format
    tensors: Mapping[str, Planned]
    metadata: str | None

    def document(self) -> Document:
        """Opens the inputs that it needs, which stay open for as long as the document lives."""
        tensors = dict(zip(self.tensors, realise(self.tensors.values()), strict=True))
        return self.format.document(tensors, self.metadata)

    def check(self) -> int:
        """Raises if the format cannot hold the tensors, without opening a file. Gives its size."""
        sketches = {name: tensor.sketch() for name, tensor in self.tensors.items()}
        # An archive stores zeros in no space at all.
        least = sum(tensor.nbytes for tensor in self.tensors.values())
        return max(least, self.format.document(sketches, self.metadata).size)


class Sharding(NamedTuple):
    folder: str
    files: dict[str, TensorFile]
    """By their paths from the folder."""
    index_name: str | None = None
    takes_folder: bool = False
    """Whether the user named the folder, and not a file in it."""

    @property
    def entry(self) -> str:
        """The name that a loader opens first."""
        return self.index_name or next(iter(self.files))

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)


def shard_output(plan: Plan, output: str, limit: int | None, *, from_folder: bool) -> Sharding:
    """Shards keep their names and their tensors, unless `limit` bounds the bytes of each."""
    if not output:
        raise OptionError("the output's name is empty")
    is_sharded = plan.checkpoint.listing is not None
    is_folder = output.endswith(os.sep) or os.path.isdir(output)
    names_a_file = output == "-" or holds_tensors(output)
    folder, name = os.path.split(output)
    if is_index(output) and not is_folder:
        return Sharding(folder, _shards(plan, name, limit), name)
    if is_sharded or limit:
        if names_a_file and not is_folder:
            raise OptionError(f"a sharded checkpoint goes to a folder or an index, not to {output}")
    elif output == "-" or not (is_folder or (from_folder and not names_a_file)):
        format = format_for(name, plan.shards[0].format)
        return Sharding(folder, {name: _file(plan, _by_shard(plan)[plan.shards[0]], format)})
    own = os.path.basename(plan.checkpoint.path)
    format = _format(plan, own)
    index = own if is_sharded else f"{stem(own)}{format.SUFFIX}.index.json"
    files = _shards(plan, index, limit)
    if len(files) == 1 and (limit or not is_sharded):
        single = stem(own) + format.SUFFIX if is_sharded else own
        return Sharding(output, {single: files.popitem()[1]}, None, takes_folder=True)
    return Sharding(output, files, index, takes_folder=True)


def kept_shards(plan: Plan) -> dict[str, TensorFile]:
    """A file for each of the input's, under its name."""
    return {
        shard.name: TensorFile(shard.format, tensors, _metadata(tensors, shard))
        for shard, tensors in _by_shard(plan).items()
    }


def stem(name: str) -> str:
    """What a checkpoint's files are named after: `model` for `model.safetensors.index.json`."""
    for suffix in (".json", ".index", *(format.SUFFIX for format in FORMATS)):
        name = name.removesuffix(suffix)
    return name


def index_document(plan: Plan, sharding: Sharding) -> Document:
    """The input's index with the new places and totals. Its other keys stay."""
    index = dict(plan.checkpoint.listing or {"metadata": {"total_size": 0}, "weight_map": {}})
    places = {name: file for file, held in sharding.files.items() for name in held.tensors}
    order = index["weight_map"] if index["weight_map"].keys() == places.keys() else sorted(places)
    index["weight_map"] = {name: places[name] for name in order}
    if isinstance(index.get("metadata"), dict):
        totals = index["metadata"] = dict(index["metadata"])
        if "total_size" in totals:
            totals["total_size"] = sum(tensor.nbytes for tensor in plan.tensors.values())
        # Its writer knew which tensors are parameters, so only the difference is ours to add.
        added = _elements(plan.tensors.values()) - _elements(plan.original.values())
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            totals["total_parameters"] = int(totals["total_parameters"]) + added
    return json_document(index)


def json_document(value: Any) -> Document:
    # It goes piece by piece, as `json.dumps` would hold several strings for every tensor at once.
    output, pieces = Document(), chain(json.JSONEncoder(indent=2).iterencode(value), "\n")
    while text := "".join(islice(pieces, 4096)):
        output.write(text.encode())
    return output


def _shards(plan: Plan, index: str, limit: int | None) -> dict[str, TensorFile]:
    held, format = _by_shard(plan), _format(plan, index)
    converts = any(format is not shard.format for shard in plan.shards) and format.SUFFIX in index
    filled = {tensor.shard for tensor in plan.original.values()}
    is_emptied = any(not held[shard] for shard in filled)
    if limit:
        groups = _cut(chain.from_iterable(group.items() for group in held.values()), limit)
    elif plan.checkpoint.listing is None or converts or is_emptied:
        groups = list(filter(None, held.values())) or [{}]
    else:
        return kept_shards(plan)
    return {
        f"{stem(index)}-{number:05}-of-{len(groups):05}{format.SUFFIX}": _file(plan, group, format)
        for number, group in enumerate(groups, 1)
    }


def _format(plan: Plan, name: str) -> Format:
    """The format that the name of an index mentions, or else that of the input."""
    own = plan.shards[0].format if plan.shards else FORMATS[-1]
    return format_for(name.removesuffix(".index.json"), own) if is_index(name) else own


def _by_shard(plan: Plan) -> dict[Shard, dict[str, Planned]]:
    held: dict[Shard, dict[str, Planned]] = {shard: {} for shard in plan.shards}
    regrouped = set()
    for name, tensor in plan.tensors.items():
        held[tensor.shard][name] = tensor
        if name not in plan.original or plan.original[name].shard is not tensor.shard:
            regrouped.add(tensor.shard)
    # A shard with new names gets the order of the safetensors package: the widest type first, and
    # then by name. So undoing a rule gives back the very file that the package wrote.
    for shard in regrouped:
        held[shard] = dict(sorted(held[shard].items(), key=lambda each: (-_bits(each[1]), each[0])))
    return held


def _cut(tensors: Iterable[tuple[str, Planned]], limit: int) -> list[dict[str, Planned]]:
    """A tensor larger than the limit gets a shard of its own."""
    groups: list[dict[str, Planned]] = [{}]
    size = 0
    for name, tensor in tensors:
        if groups[-1] and size + tensor.nbytes > limit:
            groups.append({})
            size = 0
        groups[-1][name] = tensor
        size += tensor.nbytes
    return groups


def _file(plan: Plan, tensors: Mapping[str, Planned], format: Format) -> TensorFile:
    return TensorFile(format, tensors, _metadata(tensors, *plan.shards[: not tensors]))


def _metadata(tensors: Mapping[str, Planned], *others: Shard) -> str | None:
    """That of the shards which the tensors come from. Where they disagree, the first one wins."""
    shards = chain(others, (tensor.shard for tensor in tensors.values()))
    texts = list(dict.fromkeys(shard.metadata for shard in shards if shard.metadata))
    if len(texts) > 1 and all(text.startswith("{") for text in texts):
        merged: dict[str, Any] = {}
        for text in texts:
            merged = json.loads(text) | merged
        return json.dumps(merged)
    return texts[0] if texts else None


def _bits(tensor: Planned) -> int:
    return DTYPES[tensor.dtype].bits if tensor.dtype in DTYPES else 0


def _elements(tensors: Iterable[Planned]) -> int:
    return sum(prod(tensor.shape) for tensor in tensors)
