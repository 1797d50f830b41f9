"""The flags of `padfold opt` for weights that live in files of their own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from padfold.errors import OptionError
from padfold.hints import TYPE_CHECKING

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

    from padfold._core import Module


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


@contextmanager
def around(args: Namespace, module: Module, save_model: Callable[[str], object]) -> Iterator[None]:
    """Bind parameters for the passes inside, then save both model and parameters, or neither."""
    if not requested(args):
        yield
        save_model(args.output)
        return
    from padfold.cli.progress import progress
    from padfold.outputs import Outputs, same_file
    from padfold.parameters import Parameters

    if not args.parameters_out:
        raise OptionError("give --parameters-out FILE, for the parameters of the rewritten model")
    if not args.parameters and not args.export_resources:
        raise OptionError("--parameters-out needs --parameters or --export-resources")
    inputs = [_scoped(text) for text in args.parameters]
    outputs = [_scoped(text) for text in args.parameters_out]
    for _, path in outputs:
        if path == "-" or same_file(path, args.input) or same_file(path, args.output or "-"):
            raise OptionError(f"--parameters-out needs a file of its own, not {path}")
    for _, path in inputs:
        if same_file(path, args.output or "-"):
            raise OptionError(f"-o {args.output} would overwrite the parameters")
    parameters = Parameters(module, inputs)
    targets = parameters._targets(outputs)
    with Outputs([*targets.values(), args.output]) as held:
        yield
        for scope, document in parameters._externalise(targets, args.export_resources).items():
            with progress(targets[scope]) as callback:
                document.save(held.stand_in(targets[scope]), callback)
        save_model(held.stand_in(args.output))


def _scoped(text: str) -> tuple[str | None, str]:
    """Splits `SCOPE=FILE`. A folder such as `lr=0.1/` is part of the path."""
    scope, equals, path = text.partition("=")
    if not equals or os.sep in scope or os.path.exists(text):
        return None, text
    return scope, path
