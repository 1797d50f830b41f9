"""`padfold align`: grow a Hugging Face model to the sizes that an engine needs."""

from __future__ import annotations

import sys

from padfold.align import Alignment, align
from padfold.cli.common import Parser
from padfold.cli.progress import progress
from padfold.cli.tables import table
from padfold.errors import OptionError

_EXAMPLES = """\
padfold align model/ -o aligned/ --tensor-parallel 8 --group-size 128
padfold align model/ --vocab 64 --dry-run"""

_MULTIPLES = {
    "tensor-parallel": ("RANKS", "--vocab, --heads and --mlp at RANKS; the width at RANKS times G"),
    "group-size": ("G", "MLP widths in whole groups of G, none of which is all padding"),
    "vocab": ("N", "a vocabulary that is a multiple of N"),
    "mlp": ("N", "MLP widths that are multiples of N, those of experts included"),
    "heads": ("N", "query heads a multiple of N, and key-value heads a multiple or a divisor"),
}


def main(argv: list[str]) -> int:
    about = "Grow a Hugging Face model's sizes to multiples, and keep it the same model."
    parser = Parser("align", about, _EXAMPLES)
    add = parser.add_argument
    add("input", metavar="MODEL_DIR", help="a folder with config.json and safetensors weights")
    add("-o", "--output", metavar="OUT_DIR", help="the new folder")
    for name, (metavar, text) in _MULTIPLES.items():
        add(f"--{name}", metavar=metavar, type=int, help=text)
    add("--architecture", metavar="FILE.toml", help="describes a model that padfold does not know")
    add("--dry-run", action="store_true", help="print the sizes and write nothing")
    parser.add_overwrite()
    args = parser.parse_args(argv)
    if not args.output and not args.dry_run:
        raise OptionError("give an output folder with -o, or --dry-run")
    given = {key: getattr(args, key) for key in (name.replace("-", "_") for name in _MULTIPLES)}
    request = {key: value for key, value in given.items() if value is not None}
    if not request and not args.dry_run:
        raise OptionError(f"ask for at least one of --{', --'.join(_MULTIPLES)}")
    output = None if args.dry_run else args.output
    request |= {"architecture": args.architecture, "overwrite": args.overwrite}
    with progress(output or "") as bar:
        result = align(args.input, output, progress=bar, **request)
    print(_table(result))
    for note in result.notes:
        print(f"warning: {note}", file=sys.stderr)
    return 0


def _table(result: Alignment) -> str:
    sizes = [(axis.key, axis.old, axis.new) for axis in result.axes]
    rows = [(result.architecture, "before", "after", "growth")]
    for name, old, new in (*sizes, ("bytes of weights", result.old_bytes, result.new_bytes)):
        rows.append((name, f"{old:,}", f"{new:,}", f"{new / old - 1:+.2%}" if new != old else "-"))
    return table(rows, "<>>>")
