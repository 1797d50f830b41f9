"""The flags of `padfold opt` for weights that live in files of their own."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from padfold.errors import OptionError
from padfold.outputs import Outputs, same_file
from padfold.outputs.paths import same_entry

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from padfold._core import Module


class Files(NamedTuple):
    inputs: Sequence[str] = ()
    """Shards are included."""
    outputs: Sequence[str] = ()
    in_place: Sequence[str] = ()
    """The inputs that an output may replace."""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("external parameters (IREE)").add_argument
    for flag, text in (
        ("--parameters", "treat immutable parameters as constants, read from this file"),
        ("--parameters-out", "write the parameters of the rewritten model to this file"),
    ):
        add(flag, metavar="[SCOPE=]FILE", action="append", default=[], help=text)
    add("--export-resources", action="store_true", help="move resource blobs to --parameters-out")


def requested(args: Namespace) -> bool:
    return bool(args.parameters or args.parameters_out or args.export_resources)


def files(args: Namespace) -> Files:
    """The parameter files that the run reads and writes."""
    if not requested(args):
        return Files()
    from padfold.parameters.files import files_of

    if not args.parameters_out:
        raise OptionError("give --parameters-out FILE, for the parameters of the rewritten model")
    if not args.parameters and not args.export_resources:
        raise OptionError("--parameters-out needs --parameters or --export-resources")
    inputs = [scoped(text)[1] for text in args.parameters]
    outputs = [scoped(text)[1] for text in args.parameters_out]
    for path in outputs:
        if path == "-" or same_file(path, args.input) or same_file(path, args.output or "-"):
            raise OptionError(f"--parameters-out needs a file of its own, not {path}")
    for path in inputs:
        if same_file(path, args.output or "-"):
            raise OptionError(f"-o {args.output} would overwrite the parameters")
    # The old model cannot use the new parameters, so it must be replaced together with the old.
    is_in_place = args.input != "-" and same_entry(args.input, args.output)
    return Files(files_of(inputs), outputs, inputs if is_in_place else ())


@contextmanager
def around(args: Namespace, module: Module, outputs: Outputs) -> Iterator[None]:
    """Binds the parameters for the passes inside, and then writes the new ones."""
    if not requested(args):
        yield
        return
    from padfold.cli.progress import progress
    from padfold.parameters import Parameters

    parameters = Parameters(module, map(scoped, args.parameters))
    targets = parameters._targets(map(scoped, args.parameters_out))
    yield
    for scope, document in parameters._externalise(targets, args.export_resources).items():
        with progress(targets[scope]) as callback:
            outputs.write(targets[scope], document, callback)


def scoped(text: str) -> tuple[str | None, str]:
    """Splits `SCOPE=FILE`. A folder such as `lr=0.1/` is part of the path."""
    scope, equals, path = text.partition("=")
    if not equals or os.sep in scope or os.path.exists(text):
        return None, text
    return scope, path
