"""Applies rules to a checkpoint: to the headers, where every error shows, then to the data."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, islice
from math import prod
from typing import NamedTuple, TypeAlias

from padfold._core.data import Document
from padfold.errors import ArgumentError, Error, OptionError, suggest
from padfold.weights import safetensors
from padfold.weights.checkpoint import Checkpoint, is_index, open_checkpoint
from padfold.weights.files import file_errors, same_file, together
from padfold.weights.recipe import load_recipe
from padfold.weights.rule import Rule
from padfold.weights.safetensors import Entry, File, nbytes
from padfold.weights.tensor import Tensor


class Change(NamedTuple):
    """What the rules do to one tensor."""

    name: str
    dtype: str
    old_shape: tuple[int, ...]
    new_shape: tuple[int, ...]
    old_bytes: int
    new_bytes: int


_Form: TypeAlias = tuple[str, tuple[int, ...], tuple[int, ...], int, int]


class Planner:
    """Applies rules to one shard after another, and remembers which globs were of use."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.changes: list[Change] = []
        self.shard_bytes = 0
        self._tensor_bytes = 0
        self._rules = rules
        self._forms: dict[_Form, _Form] = {}
        """A checkpoint may have 100,000 tensors, but few shapes, so equal ones are kept once."""
        self._used: set[tuple[int, str]] = set()

    def shard(self, file: File) -> Document:
        tensors = {name: self._tensor(name, entry) for name, entry in file.entries.items()}
        if any(isinstance(tensor, Tensor) for tensor in tensors.values()):
            return safetensors.document(tensors, file.metadata)
        whole = Document()
        whole.copy(file.source, 0, file.source.size)
        return whole

    def checkpoint(self, checkpoint: Checkpoint) -> Document:
        """Check every rule on every shard, and give the index, or else the only file."""
        for file in checkpoint.files():
            output = self.shard(file)
            self.shard_bytes += output.size
        for number, rule in enumerate(self._rules, 1):
            for glob in rule.match:
                if (number, glob) not in self._used:
                    names = [name for file in checkpoint.files() for name in file.entries]
                    hint = " but those it excludes" if rule.exclude else suggest(glob, names)
                    message = f"rule {number} ({glob!r}) matches no tensor of {checkpoint.path}"
                    raise ArgumentError(message + hint, rule._location)
        return output if checkpoint.listing is None else self._index(checkpoint)

    def _tensor(self, name: str, entry: Entry) -> Entry | Tensor:
        tensor: Entry | Tensor = entry
        matched = False
        for number, rule in enumerate(self._rules, 1):
            globs = rule._matching(name)
            self._used.update((number, glob) for glob in globs)
            matched |= bool(globs)
            for step in rule.steps if globs else ():
                try:
                    tensor = step._apply(tensor.tensor() if isinstance(tensor, Entry) else tensor)
                except Error as error:
                    raise type(error)(
                        f"rule {number} ({globs[0]!r}): {step.key} does not fit {name}, "
                        f"{tensor.dtype} {list(tensor.shape)}: {error.message}",
                        rule._location,
                    ) from None
        if matched:
            form = entry.dtype, entry.shape, tensor.shape, nbytes(entry), nbytes(tensor)
            self.changes.append(Change(name, *self._forms.setdefault(form, form)))
        self._tensor_bytes += nbytes(tensor)
        return tensor

    def _index(self, checkpoint: Checkpoint) -> Document:
        index = dict(checkpoint.listing or {})
        if isinstance(index.get("metadata"), dict):
            totals = index["metadata"] = dict(index["metadata"])
            if "total_size" in totals:
                totals["total_size"] = self._tensor_bytes
            # Its writer knew which tensors are parameters, so only the difference is ours to add.
            added = sum(prod(change.new_shape) - prod(change.old_shape) for change in self.changes)
            with suppress(KeyError, TypeError, ValueError, OverflowError):
                totals["total_parameters"] = int(totals["total_parameters"]) + added
        # Piece by piece: `json.dumps` would hold several strings for every tensor at once.
        output, pieces = Document(), chain(json.JSONEncoder(indent=2).iterencode(index), "\n")
        while text := "".join(islice(pieces, 4096)):
            output.write(text.encode())
        return output


def rewrite(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str] | None,
    rules: Sequence[Rule] | str | os.PathLike[str],
    *,
    progress: Callable[[int, int], object] | None = None,
) -> list[Change]:
    """Rewrite a checkpoint by `rules`, or by the recipe at that path, in bounded memory.

    `source` is a safetensors file, the index of a sharded checkpoint, or a folder that holds
    either. With `output` None, nothing is written. `progress` gets the bytes done and their
    total. The result has an entry for each tensor that a rule matches.
    """
    listed = load_recipe(rules) if isinstance(rules, str | os.PathLike) else rules
    if not isinstance(listed, Sequence) or not all(isinstance(rule, Rule) for rule in listed):
        raise ArgumentError(f"expected a list of Rule or the path of a recipe, not {rules!r}")
    checkpoint, planner = open_checkpoint(os.fspath(source)), Planner(listed)
    document = planner.checkpoint(checkpoint)
    if output is None:
        return planner.changes
    output = os.fspath(output)
    if checkpoint.listing is not None:
        total = planner.shard_bytes + document.size
        _save_shards(checkpoint, listed, document, total, output, progress)
        return planner.changes
    from_folder = os.path.isdir(source) and not output.endswith(safetensors.SUFFIX)
    if output != "-" and (from_folder or output.endswith(os.sep) or os.path.isdir(output)):
        _make_folder(output)
        output = os.path.join(output, os.path.basename(checkpoint.path))
    document.save(output, progress)
    return planner.changes


def _save_shards(
    checkpoint: Checkpoint,
    rules: Sequence[Rule],
    index: Document,
    total: int,
    output: str,
    progress: Callable[[int, int], object] | None,
) -> None:
    if output == "-" or output.endswith(safetensors.SUFFIX):
        raise OptionError(f"a sharded checkpoint goes to a folder or an index, not to {output}")
    folder = os.path.dirname(output) if is_index(output) else output
    names = [*checkpoint.shards, os.path.basename(checkpoint.path)]
    targets = [os.path.join(folder, name) for name in names]
    if is_index(output):
        targets[-1] = output
    # Shards cannot all be replaced in one step, and half a checkpoint would be lost for good.
    for target, shard in zip(targets, checkpoint.shards, strict=False):
        if same_file(target, checkpoint.path_of(shard)) or same_file(targets[-1], checkpoint.path):
            raise OptionError(f"{output} would overwrite the input; write it to another folder")
    # Each shard is planned again in its turn, so that only one plan takes memory at a time.
    shards = (Planner(rules).shard(file) for file in checkpoint.files())
    before = 0

    def advance(done: int, _: int) -> object:
        return progress and progress(before + done, total)

    with together() as stand_in:
        for target, document in zip(targets, chain(shards, [index]), strict=True):
            _make_folder(os.path.dirname(target))
            document.save(stand_in(target), progress and advance)
            before += document.size
        # An index vouches for its shards, so the old one goes before the first of them does.
        if os.path.exists(targets[-1]):
            with file_errors("replace", targets[-1]):
                os.unlink(targets[-1])


def _make_folder(folder: str) -> None:
    with file_errors("make the folder", folder):
        os.makedirs(folder or ".", exist_ok=True)
