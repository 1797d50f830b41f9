"""The external weights of the builds: the given files, and those of the rewritten model."""

from __future__ import annotations

import os
from collections.abc import Sequence

from padfold.checkpoints import irpa
from padfold.checkpoints.index import open_checkpoint
from padfold.errors import OptionError
from padfold.ir import Module
from padfold.parameters import Parameters

Scoped = Sequence[tuple[str | None, str]]


class Weights:
    """Binds the `given` files to `module`, so make it before the rewrite."""

    def __init__(self, module: Module, given: Scoped, kept: Scoped) -> None:
        self._parameters = parameters = Parameters(module, given)
        self.given: dict[str, list[str]] = {}
        """By scope, with each shard."""
        for scope, path in parameters._by_scope(given, parameters._scopes):
            self.given.setdefault(scope, []).extend(open_checkpoint(path).paths())
        for scope in sorted(parameters._scopes - self.given.keys()):
            named = f"{scope}=FILE" if scope else "FILE"
            raise OptionError(f"the model has external weights: give --parameters {named}")
        self.kept = parameters._targets(kept) if kept else {}
        """Where the user wants the rewritten ones, by scope."""

    def save(self, folder: str) -> dict[str, str]:
        """Writes a file for each scope. This edits the module, so save that afterwards."""
        files = {}
        for number, scope in enumerate(self.given):
            suffix = os.path.splitext(self.kept[scope])[1] if self.kept else irpa.SUFFIX
            files[scope] = os.path.join(folder, f"{number}{suffix}")
        if files:
            self._parameters.save(files)
        return files
