"""`padfold weights`: rewrite a safetensors checkpoint."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from typing import Any

from padfold.cli.common import Parser, progress
from padfold.errors import ArgumentError, OptionError
from padfold.weights import Change, Rule, load_recipe, rewrite
from padfold.weights.files import same_file
from padfold.weights.recipe import OPTIONS, parse_step

_EXAMPLES = """\
padfold weights model.safetensors -o out.safetensors --match '*.mlp.*.weight' --transpose 1,0
padfold weights model.safetensors --match '*wte.weight' --pad-to-multiple 64,1 --dry-run
padfold weights model.safetensors.index.json -o out/ --recipe recipe.toml"""

_RULE_FLAGS = {
    "match": ("GLOB", "start a rule, for the tensors whose whole name fits (default: all)"),
    "exclude": ("GLOB", "leave these tensors out of the rule"),
    "transpose": ("1,0", "permute the dimensions"),
    "pad": ("0:3,1:1", "add LOW:HIGH elements to each dimension"),
    "pad-to-multiple": ("64,1", "round each dimension up"),
    "slice": ("0:100,:", "keep START:STOP:STEP, or one index, of each dimension"),
    "reshape": ("-1,64", "give the elements another shape"),
    "pack": ("16,8", 'cut into tiles, as linalg.pack does; also "16 dims=1 outer=1,0"'),
    "pad-value": ("NUMBER", "what the steps of the rule pad with (default: 0)"),
}


class _InOrder(argparse.Action):
    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        args.words = [*args.words, (self.option_strings[0].removeprefix("--"), value)]


def main(argv: list[str]) -> int:
    parser = Parser("weights", "Rewrite the tensors of a safetensors checkpoint.", _EXAMPLES)
    parser.add_argument("input", metavar="IN", help="a safetensors file, an index, or their folder")
    parser.add_argument("-o", "--output", metavar="OUT", help="a file, or a folder for shards")
    parser.add_argument("--recipe", metavar="FILE", help="rules in TOML, applied before any flags")
    parser.add_argument("--dry-run", action="store_true", help="print shapes and write nothing")
    group = parser.add_argument_group("rules and their steps, applied in order")
    for name, (metavar, text) in _RULE_FLAGS.items():
        group.add_argument(
            f"--{name}", action=_InOrder, dest="words", default=[], metavar=metavar, help=text
        )
    args = parser.parse_args(_joined(argv))
    if args.output is None and not args.dry_run:
        raise OptionError("give an output with -o, or --dry-run")
    if args.recipe and args.output and same_file(args.recipe, args.output):
        raise OptionError(f"-o {args.output} would overwrite the recipe")
    rules = _rules(args.words, stepless=args.dry_run and not args.recipe)
    if args.recipe:
        rules = load_recipe(args.recipe) + rules
    if args.dry_run:
        print(_table(rewrite(args.input, None, rules or [Rule("*", [])])))
        return 0
    with progress(args.output) as callback:
        rewrite(args.input, args.output, rules, progress=callback)
    return 0


def _joined(argv: list[str]) -> list[str]:
    """Ties a value such as `-1,64` or `-inf` to its flag, or argparse would take it for one."""
    words: list[str] = []
    for word in argv:
        takes_value = bool(words) and words[-1].startswith("--") and words[-1][2:] in _RULE_FLAGS
        if takes_value and word.startswith("-") and not word.startswith(("--", "-o")):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def _rules(words: Sequence[tuple[str, str]], *, stepless: bool) -> list[Rule]:
    """A --match after a step starts the next rule, unless this one has no --match yet."""
    groups: list[list[tuple[str, str]]] = []
    has_match = has_step = False
    for name, text in words:
        if not groups or (name == "match" and has_match and has_step):
            groups.append([])
            has_match = has_step = False
        has_match |= name == "match"
        has_step |= name in OPTIONS
        groups[-1].append((name, text))
    try:
        return [_rule(group, stepless) for group in groups]
    except ArgumentError as error:
        raise OptionError(error.message) from None


def _rule(words: list[tuple[str, str]], stepless: bool) -> Rule:
    match, exclude, values = (
        [text for name, text in words if name == flag] for flag in ("match", "exclude", "pad-value")
    )
    steps = [(name, _step(name, text)) for name, text in words if name in OPTIONS]
    padding = [table for name, table in steps if "value" in OPTIONS[name]]
    if not steps and not stepless:
        raise ArgumentError(f"--{words[0][0]} {words[0][1]} has no step, such as --transpose")
    if len(values) > bool(padding):
        raise ArgumentError("--pad-value goes once into a rule that pads or packs")
    for table in padding if values else ():
        table.setdefault("value", values[0])
    return Rule(match or "*", [parse_step(table) for _, table in steps], exclude)


def _step(name: str, text: str) -> dict[str, Any]:
    """The table that a recipe would hold for `--name "1,2 option=3"`."""
    argument, *words = re.split(r"(?:^|\s+)(?=[\w-]+=)", text.strip())
    options = dict(word.split("=", 1) for word in words)
    if name in options or len(options) < len(words):
        raise ArgumentError(f"--{name} {text} gives something twice")
    table: dict[str, Any] = {}
    for key, given in {name: argument, **options}.items():
        items = given.split(",") if given else []
        try:
            if key == "value":
                table[key] = given
            elif key == "slice":
                table[key] = items
            elif key == "pad":
                table[key] = [[*map(int, i.split(":"))] if ":" in i else int(i) for i in items]
            else:
                table[key] = [int(item) for item in items]
        except ValueError:
            example = _RULE_FLAGS[name][0]
            raise ArgumentError(f"--{name} takes integers such as {example}, not {text}") from None
    return table


def _table(changes: list[Change]) -> str:
    rows = [("tensor", "type", "shape", "new shape", "bytes", "new bytes")]
    for name, dtype, old, new, before, after in changes:
        rows.append((name, dtype, str(list(old)), str(list(new)), f"{before:,}", f"{after:,}"))
    before, after = sum(c.old_bytes for c in changes), sum(c.new_bytes for c in changes)
    rows.append((f"{len(changes)} matched", "", "", "", f"{before:,}", f"{after:,}"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{side}{width}}}" for side, width in zip("<<<<>>", widths, strict=True))
    return "\n".join(layout.format(*row) for row in rows)
