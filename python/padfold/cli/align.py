"""`padfold align`: grow a Hugging Face model to the sizes that an engine needs."""

from __future__ import annotations

import sys

from padfold.align import Alignment, align
from padfold.cli.align_flags import add_align_flags, align_keywords, require_multiple
from padfold.cli.common import Parser
from padfold.cli.progress import progress
from padfold.cli.tables import table
from padfold.errors import OptionError

_EXAMPLES = """\
padfold align model/ --dry-run
padfold align model/ -o aligned/ --tensor-parallel 8 --group-size 128
padfold align lora/ -o aligned-lora/ --tensor-parallel 8 --group-size 128 --base model/"""


def main(argv: list[str]) -> int:
    about = "Grow a Hugging Face model's sizes to multiples, and keep it the same model."
    parser = Parser("align", about, _EXAMPLES)
    add = parser.add_argument
    add("input", metavar="MODEL_DIR", help="a folder with config.json and safetensors weights")
    add("-o", "--output", metavar="OUT_DIR", help="the new folder")
    add("--dry-run", action="store_true", help="print the sizes and write nothing")
    parser.add_overwrite()
    add_align_flags(parser)
    args = parser.parse_args(argv)
    if not args.output and not args.dry_run:
        raise OptionError("give an output folder with -o, or --dry-run")
    if not args.dry_run:
        require_multiple(args)
    output, keywords = None if args.dry_run else args.output, align_keywords(args)
    with progress(output or "") as bar:
        result = align(args.input, output, overwrite=args.overwrite, progress=bar, **keywords)
    print(_table(result))
    if not keywords.keys() - {"engine", "architecture", "group_size"} and args.dry_run:
        print(f"ranks that it fits as it is: {', '.join(map(str, result.ranks)) or 'none'}")
        if uneven := ", ".join(map(str, result.uneven_ranks)):
            print(f"and where the engine pads the vocabulary or splits it unevenly: {uneven}")
    if args.base and output:
        print("Set base_model_name_or_path in its adapter_config.json to the aligned model.")
    elif output and any(axis.old != axis.new for axis in result.axes):
        print("An adapter of the old model must be carried over, with the same flags and --base.")
    for note in result.notes:
        print(f"warning: {note}", file=sys.stderr)
    return 0


def _table(result: Alignment) -> str:
    sizes = [(axis.key, axis.old, axis.new) for axis in result.axes]
    rows = [(result.architecture, "before", "after", "growth")]
    for name, old, new in (*sizes, ("bytes of weights", result.old_bytes, result.new_bytes)):
        rows.append((name, f"{old:,}", f"{new:,}", f"{new / old - 1:+.2%}" if new != old else "-"))
    return table(rows, "<>>>")
