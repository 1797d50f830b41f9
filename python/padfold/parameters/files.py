"""Binds a module to its parameter files, and writes the files that match it after a rewrite."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from math import gcd
from typing import TypeAlias

from padfold._core import Attribute, Editor, Module, Op
from padfold._core.data import Data, Document
from padfold.checkpoints import formats, irpa, safetensors
from padfold.checkpoints.index import open_checkpoint
from padfold.checkpoints.tensor import Entry, Tensor, nbytes
from padfold.errors import ArgumentError, OptionError, suggest
from padfold.ir import Constant
from padfold.outputs import Outputs, same_file
from padfold.parameters import storage
from padfold.parameters.export import Exporter, fresh
from padfold.parameters.references import Reference, Survey, value_type

_Path: TypeAlias = str | os.PathLike[str]
Files: TypeAlias = _Path | Mapping[str, _Path] | Iterable[tuple[str | None, _Path]]

# JSON must escape these, and IREE looks for a key in a safetensors header without reading escapes.
_ESCAPED = re.compile(r'["\\\x00-\x1f]')
# IREE uses a parameter in place if it lies at a multiple of this, and otherwise copies it.
_ALIGNMENT = 64


def files_of(paths: Iterable[str]) -> list[str]:
    """Every file of these checkpoints: the indexes and their shards."""
    checkpoints = map(open_checkpoint, paths)
    return list(dict.fromkeys(path for each in checkpoints for path in (each.path, *each.paths())))


class Parameters:
    """Makes a module's immutable parameters read as constants, so that passes fold them.

    `files` is a checkpoint, in safetensors or `.irpa` files, or a mapping from scopes to
    checkpoints. A path alone serves the module's only scope, or else the unnamed one.
    """

    def __init__(self, module: Module, files: Files = ()) -> None:
        self._module = module
        self._tensors: dict[str, dict[str, Entry | Tensor]] = {}
        self._metadata: dict[str, str | None] = {}
        self._bound: dict[Op, Reference] = {}
        self._origins: dict[str, Reference] = {}
        """The parameter behind each resource name that binding made."""
        survey = Survey(module)
        self._scopes = {reference.scope for reference in survey.references.values()}
        self._dialect = next((r.dialect for r in survey.references.values()), "stream")
        holders: dict[tuple[str, str], str] = {}
        given = self._by_scope(files, self._scopes)
        self._inputs = [os.path.abspath(file) for file in files_of(path for _, path in given)]
        for scope, path in given:
            if scope not in self._scopes:
                known = ", ".join(map(repr, sorted(self._scopes)))
                raise ArgumentError(
                    f"the model has no parameter in the scope {scope!r}; its scopes are {known}"
                    if known
                    else f"the model names no parameter for {path} to supply"
                )
            tensors = self._tensors.setdefault(scope, {})
            for shard in open_checkpoint(path).paths():
                entries, metadata = formats.read_file(shard)
                for key in entries.keys() & tensors.keys():
                    other = holders[scope, key]
                    raise ArgumentError(f"both {other} and {shard} hold the parameter {key}")
                tensors |= entries
                holders |= {(scope, key): shard for key in entries}
                self._metadata[scope] = self._metadata.get(scope) or metadata
        constants = {
            op: self._constant(op, reference, holders)
            for op, reference in survey.references.items()
            if reference.scope in self._tensors
            and survey.is_constant(op)
            and storage.is_plain(value_type(op))
            and reference.config.keys() <= {"offset"}
        }
        editor = Editor(module)
        for op, constant in constants.items():
            reference, symbol = survey.references[op], op.attr("sym_name")
            # What folds make of a bound value is named after its symbol, so lend one if need be.
            editor.set_attribute(op, "sym_name", symbol or reference.key)
            editor.bind_global(op, constant)
            editor.set_attribute(op, "sym_name", symbol)
            self._bound[op] = self._origins[symbol or reference.key] = reference
        others = [r for op, r in survey.references.items() if op not in constants]
        self._other_keys = {(r.scope, r.key) for r in others}
        self._other_keys |= {(scope, key) for scope in self._tensors for key in survey.foreign_keys}

    @property
    def _unread(self) -> dict[tuple[str, str], Data]:
        """By scope and key, the bytes of what the module names and does not read as a constant."""
        found = ((name, self._tensors.get(name[0], {}).get(name[1])) for name in self._other_keys)
        return {name: (x.tensor() if isinstance(x, Entry) else x).data for name, x in found if x}

    def save(
        self,
        files: Files,
        *,
        resources: bool = False,
        overwrite: bool = False,
        progress: Callable[[int, int], object] | None = None,
    ) -> None:
        """Turn what the passes folded back into parameters, and write a file for each scope.

        With `resources`, the module's own resource blobs move out too, into the first file.
        This edits the module, so save the module afterwards. The model as it is stored still needs
        the files that were read, so one of them is replaced only with `overwrite`.
        """
        targets = self._targets(files)
        inputs = [*filter(None, [self._module._origin]), *self._inputs]
        in_place = self._inputs if overwrite else ()
        with Outputs(targets.values(), inputs=inputs, in_place=in_place, is_exclusive=True) as held:
            for scope, document in self._externalise(targets, resources).items():
                held.write(targets[scope], document, progress)

    def _constant(
        self, op: Op, reference: Reference, holders: Mapping[tuple[str, str], str]
    ) -> Constant:
        key, tensors = reference.key, self._tensors[reference.scope]
        try:
            if key not in tensors:
                raise ArgumentError(f"no given file holds it{suggest(key, tensors)}")
            path = holders[reference.scope, key]
            return storage.read(tensors[key], path, reference, value_type(op))
        except ArgumentError as error:
            raise ArgumentError(f"parameter {key}: {error.message}", op.location) from None

    @staticmethod
    def _by_scope(files: Files, scopes: Iterable[str]) -> list[tuple[str, str]]:
        if isinstance(files, str | os.PathLike):
            files = [(None, files)]
        pairs = files.items() if isinstance(files, Mapping) else files
        default = names[0] if len(names := list(scopes)) == 1 else ""
        return [(default if scope is None else scope, os.fspath(path)) for scope, path in pairs]

    def _targets(self, files: Files) -> dict[str, str]:
        targets: dict[str, str] = {}
        for scope, path in self._by_scope(files, self._tensors):
            if scope in targets or any(same_file(path, other) for other in targets.values()):
                raise OptionError(f"each scope needs one output of its own, unlike {path}")
            if not path.lower().endswith((irpa.SUFFIX, safetensors.SUFFIX)):
                raise OptionError(
                    f"IREE tells a format by its suffix: end {path} in .irpa or .safetensors"
                )
            targets[scope] = path
        for scope in self._tensors.keys() - targets.keys():
            raise OptionError(f"the parameters of the scope {scope!r} have no output file")
        if not targets:
            raise OptionError("the parameters have no output file")
        return targets

    def _externalise(self, targets: Mapping[str, str], resources: bool) -> dict[str, Document]:
        survey = Survey(self._module)
        exporter = Exporter(Editor(self._module), survey.symbols)
        tensors = {scope: self._tensors.setdefault(scope, {}) for scope in targets}
        keys = {safetensors.METADATA, *survey.foreign_keys}
        keys.update(*tensors.values(), (reference.key for reference in survey.references.values()))
        made: dict[Attribute, Reference] = {}
        for op, attribute in survey.resources.items():
            name, constant = attribute.resource_name or "", attribute.value
            origin = self._origins.get(name)
            if not (origin or resources) or not isinstance(constant, Constant):
                continue
            if not storage.can_export(constant.type):
                if storage.is_narrowed(constant.type):
                    exporter.inline(op, constant)
                continue
            if attribute not in made:
                # A folded weight never keeps its key, so the wrong file fails to load.
                shape = "x".join(map(str, constant.shape)) or "scalar"
                wanted = f"{origin.key}.{shape}" if origin else name
                key = fresh(_ESCAPED.sub("_", wanted) or "_", keys)
                scope = origin.scope if origin else next(iter(targets))
                made[attribute] = Reference(self._dialect, scope, key, {})
                tensors[scope][key] = storage.stored(constant)
            exporter.export(op, made[attribute], constant.type)
        for op in self._bound:
            is_private = op.is_live and op.attr("sym_visibility") == "private"
            if is_private and op.attr("sym_name") not in survey.loaded:
                del survey.references[op]
                exporter.erase(op)
        # Tensors that this model never named stay: other models may share the file.
        named = {(reference.scope, reference.key) for reference in survey.references.values()}
        for reference in self._bound.values():
            if (reference.scope, reference.key) not in named:
                tensors[reference.scope].pop(reference.key, None)
        return {scope: self._document(scope, path, named) for scope, path in targets.items()}

    def _document(self, scope: str, path: str, named: set[tuple[str, str]]) -> Document:
        tensors, metadata = self._tensors[scope], self._metadata.get(scope)
        if path.lower().endswith(irpa.SUFFIX):
            return irpa.document(tensors, metadata)
        for key in tensors:
            if _ESCAPED.search(key) and (scope, key) in named:
                raise ArgumentError(f"IREE cannot find the key {key!r} in {path}; write an .irpa")
        # safetensors allows no gaps, so the tensors whose sizes keep the alignment go first.
        in_order = sorted(tensors.items(), key=lambda item: -gcd(nbytes(item[1]), _ALIGNMENT))
        return safetensors.document(dict(in_order), metadata, _ALIGNMENT)
