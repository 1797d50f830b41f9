"""`padfold check`: prove that two programs compute the same, or show where they differ."""

from __future__ import annotations

import os
import re
import sys
import traceback
from argparse import Namespace
from typing import TYPE_CHECKING

from padfold.cli.common import Parser
from padfold.cli.parameters import scoped
from padfold.errors import Error, OptionError
from padfold.outputs import Outputs, document_of
from padfold.passes import SetInputShapes
from padfold.signatures import Shapes

if TYPE_CHECKING:
    from padfold.verify.verdicts import Counterexample

_EXAMPLES = """\
padfold check model.mlir padded.mlir
padfold check dynamic.mlir static.mlir --input-shapes=1x128,_
padfold check a.mlir b.mlir --before-parameters a.irpa --after-parameters b.irpa
padfold check before.mlir after.mlir --junit report.xml --counterexample inputs/

The first line of output is the verdict. The exit status is 0 for proved, 1 for differs,
2 for trouble, and 3 for tested or unknown."""

_STATUS = {"proved": 0, "differs": 1, "tested": 3, "unknown": 3}
_TROUBLE = 2
# In characters, of up to four bytes each.
_LONGEST_STEM = 48


def _stems(names: list[str]) -> list[str]:
    """Per function a file name of its own, also where the file system ignores case."""
    stems: dict[str, str] = {}
    for position, name in enumerate(names):
        stem = re.sub(r"[^\w.-]", "_", name)[:_LONGEST_STEM]
        while stem.lower() in stems:
            stem += f"-{position}"
        stems[stem.lower()] = stem
    return list(stems.values())


def _save(found: list[tuple[str, Counterexample]], args: Namespace, inputs: list[str]) -> list[str]:
    from padfold.interpreter.arguments import has_npy_form
    from padfold.outputs.npy import save_arguments

    arguments = {
        stem: [x if has_npy_form(x.dtype) else x.astype("float32") for x in one.inputs]
        for stem, (_, one) in zip(_stems([name for name, _ in found]), found, strict=True)
    }
    return save_arguments(args.counterexample, arguments, inputs=inputs, overwrite=args.overwrite)


def _input_shapes(text: str | None, function: str | None) -> tuple[Shapes | None, str | None]:
    """They are written as for the pass, so `shapes=1x128,_ function=NAME` is understood too."""
    if text is None:
        return None, function
    options = SetInputShapes.parse(text)
    return options.shapes, function or options.function


def _files_of(checkpoints: list[str]) -> list[str]:
    if not checkpoints:
        return []
    from padfold.parameters.files import files_of

    return files_of(checkpoints)


def _announce(name: str) -> None:
    print(f"\r\x1b[Kchecking {name[:60]!r} ...", end="", file=sys.stderr, flush=True)


def _print(text: str) -> None:
    """Whatever becomes of the output, the exit status must still be the verdict's."""
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        # Python flushes once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: list[str]) -> int:
    parser = Parser("check", "Prove that two programs compute the same.", _EXAMPLES)
    add = parser.add_argument
    add("before", metavar="BEFORE", help="the original: an MLIR file, or - for standard input")
    add("after", metavar="AFTER", help="the program that should agree with it")
    add("--effort", type=float, default=1, metavar="FACTOR", help="multiply the limit on work")
    add("--timeout", type=float, metavar="SECONDS", help="a last stop per function (default: 600)")
    add(
        "--input-shapes",
        "--set-input-shapes",
        metavar="SHAPES",
        help="compare only on inputs of these shapes, as in 1x128,_",
    )
    add("--function", metavar="NAME", help="the function that has those inputs (default: main)")
    add("--reorder-sums", action="store_true", help="let a sum add its terms in another order")
    for side in ("before", "after"):
        text = f"a file with the external weights of {side.upper()}; repeat it for more"
        add(f"--{side}-parameters", metavar="[SCOPE=]FILE", action="append", default=[], help=text)
    add("--json", metavar="FILE", help="write a JSON report; - prints it in place of the text")
    add("--junit", metavar="FILE", help="write a JUnit XML report, likewise")
    add("--counterexample", metavar="DIR", help="save the inputs of each difference as .npy files")
    parser.add_overwrite()
    args = parser.parse_args(argv)
    if args.before == args.after == "-" or args.json == args.junit == "-":
        raise OptionError("only one file can be the standard stream")
    # Made before the check, so that a mistake in a path costs no time.
    files = [path for path in (args.json, args.junit) if path and path != "-"]
    olds, news = (list(map(scoped, x)) for x in (args.before_parameters, args.after_parameters))
    inputs = [args.before, args.after, *_files_of([path for _, path in olds + news])]
    outputs = Outputs(files, inputs=inputs)

    shapes, function = _input_shapes(args.input_shapes, args.function)

    from padfold.verify import check, reports
    from padfold.verify.functions import TIMEOUT

    timeout, watched = TIMEOUT if args.timeout is None else args.timeout, sys.stderr.isatty()
    try:
        progress = _announce if watched else None
        result = check(
            args.before,
            args.after,
            timeout=timeout,
            input_shapes=shapes,
            function=function,
            progress=progress,
            before_parameters=olds,
            after_parameters=news,
            reorder_sums=args.reorder_sums,
            effort=args.effort,
        )
    except (Error, OSError, MemoryError):
        raise
    except Exception:
        # Python would exit with 1, which means `differs`.
        traceback.print_exc()
        return _TROUBLE
    finally:
        print("\r\x1b[K" * watched, end="", file=sys.stderr, flush=True)

    lines = [str(result)]
    found = [(f.name, f.counterexample) for f in result.functions if f.counterexample]
    unsaved = None
    if args.counterexample:
        try:
            lines += [f"wrote {path}" for path in _save(found, args, inputs)]
        except Error as error:
            # The verdict and the reports took long to make, and still come out.
            unsaved = error
    elif any(one.inputs for _, one in found):
        lines.append("To save these inputs as .npy files, add --counterexample DIR.")
    text = "\n".join(lines) + "\n"
    with outputs:
        for path, render in ((args.json, reports.as_json), (args.junit, reports.as_junit)):
            if path == "-":
                text = render(result, args.before, args.after)
            elif path:
                outputs.write(path, document_of(render(result, args.before, args.after).encode()))
    _print(text)
    if unsaved:
        raise unsaved
    return _STATUS[result.verdict]
