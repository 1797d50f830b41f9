"""The `padfold` command: picks a subcommand, and turns exceptions into messages and exit codes."""

import gc
import os
import sys

from padfold import __version__
from padfold._core.data import abort_on_interrupt, read_ahead

# All other imports wait until the input is being read, `typing` among them.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import NoReturn

_COMMANDS = {
    "opt": "rewrite a model: pack it, fix its shapes, fold, pad or fuse",
    "bench": "compile a model with and without the rewrites, and time it",
    "run": "execute a model on NumPy arrays",
    "check": "prove that two programs compute the same",
    "align": "grow a Hugging Face model to the sizes that an engine needs",
    "weights": "rewrite the tensors of a checkpoint",
    "batch": "rewrite many models and checkpoints",
}
_LISTED = "\n".join(f"  {name:9}{summary}" for name, summary in _COMMANDS.items())
_HELP = f"""usage: padfold COMMAND ...

Pack an MLIR model's matmuls and convolutions, so that it runs faster and keeps its answers.

commands:
{_LISTED}

examples:
  padfold opt model.mlir --pack-matmuls -o packed.mlir
  padfold check model.mlir packed.mlir
  padfold align model/ -o aligned/ --tensor-parallel 8

`padfold COMMAND --help` lists a command's options, and `padfold --version` shows the version."""


def run_process() -> "NoReturn":
    """`main`, in a process of its own, which needs few collections and none at its exit."""
    gc.set_threshold(100_000)
    if sys.argv[1:2] == ["opt"] and sys.argv[2:]:
        # The model usually comes first, and another core can scan it while Python starts up.
        read_ahead(sys.argv[2])
    from padfold import interrupts

    try:
        interrupts.treat_all_as_ctrl_c()
        # These do their long work in other processes, and must live to report or to clean up.
        if sys.argv[1:2] not in (["batch"], ["bench"]):
            abort_on_interrupt(interrupts.SIGNALS)
        code = main()
    except KeyboardInterrupt:
        # The files are cleaned up by now, and freeing a large module takes a while.
        try:
            sys.stderr.flush()
        finally:
            os._exit(interrupts.exit_status())
    gc.freeze()
    sys.exit(code)


def main(argv: "Sequence[str] | None" = None) -> int:
    import errno
    import io

    from padfold import interrupts
    from padfold.errors import Error, OptionError

    command, *rest = (sys.argv[1:] if argv is None else argv) or [""]
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show is escaped, as it is on standard error.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with interrupts.reliable():
            code = _dispatch(command, rest)
        sys.stdout.flush()
    except (Error, OSError, MemoryError, UnicodeEncodeError) as error:
        if isinstance(error, OSError) and error.errno == errno.EPIPE:
            # The reader has all it wanted. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        cause = "out of memory" if isinstance(error, MemoryError) else error
        if isinstance(error, UnicodeEncodeError):
            cause = f"{error.object[:200]!r} cannot be spelled in the encoding {error.encoding}"
        print(error if isinstance(error, Error) else f"error: {cause}", file=sys.stderr)
        return 2 if command == "check" or isinstance(error, OptionError) else 1
    return code


def _dispatch(command: str, arguments: list[str]) -> int:
    import importlib

    from padfold.errors import OptionError, suggest

    if command in _COMMANDS:
        code: int = importlib.import_module(f"padfold.cli.{command}").main(arguments)
        return code
    if command in ("--version", "-version", "-V"):
        print(f"padfold {__version__}")
    elif command in ("--help", "-help", "-h", "help"):
        print(_HELP)
    elif not command:
        print(_HELP, file=sys.stderr)
        return 2
    else:
        hint = suggest(command, _COMMANDS) or f"; the commands are {', '.join(_COMMANDS)}"
        raise OptionError(f"unknown command {command}{hint}")
    return 0
