"""`padfold weights`: rewrite the tensors of a checkpoint."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Sequence
from typing import Any

from padfold.cli.common import Parser
from padfold.cli.progress import progress
from padfold.cli.tables import table
from padfold.errors import ArgumentError, OptionError
from padfold.outputs import same_file
from padfold.weights import Change, Rule, load_recipe, rewrite
from padfold.weights.recipe import parse_step
from padfold.weights.steps import RuleStep

_EXAMPLES = """\
padfold weights model/ --dry-run
padfold weights model/ -o resharded/ --max-shard-size 2GB
padfold weights model/ -o out/ --match '_orig_mod.*' --rename '{1}'
padfold weights model/ -o out/ --match '*.rotary_emb.inv_freq' --drop
padfold weights model.safetensors -o model.irpa --recipe recipe.toml"""

_STEPS = RuleStep.kinds
# An example of each flag's value, which is empty if it takes none, and what the flag does.
_RULE_FLAGS = {
    "match": ("GLOB", "start a rule, for the tensors whose whole name fits (default: all)"),
    "exclude": ("GLOB", "leave these tensors out of the rule"),
    "optional": ("", "let the rule's globs match nothing"),
    **{key: kind.usage for key, kind in _STEPS.items()},
    "pad-value": ("NUMBER", "what the rule pads with: a number, or mean (default: 0)"),
}


class _InOrder(argparse.Action):
    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        args.words = [*args.words, (self.option_strings[0].removeprefix("--"), value or "")]


def main(argv: list[str]) -> int:
    about = "Rewrite the tensors of a checkpoint. To grow a model's sizes, use `padfold align`."
    parser = Parser("weights", about, _EXAMPLES)
    add = parser.add_argument
    add("input", metavar="IN", help="a .safetensors or .irpa file, an index, or their folder")
    add("-o", "--output", metavar="OUT", help="a file, an index or a folder")
    add("--recipe", metavar="FILE", help="rules in TOML, applied before any flags")
    add("--max-shard-size", metavar="SIZE", help="cut into new shards, such as of 5GB or 512MiB")
    add("--dry-run", action="store_true", help="print shapes and write nothing")
    add("--move-quantised", action="store_true", help="let steps move quantised tensors")
    parser.add_overwrite()
    group = parser.add_argument_group("rules and their steps, applied in order")
    for name, (example, text) in _RULE_FLAGS.items():
        value: dict[str, Any] = {"metavar": example} if example else {"nargs": 0}
        group.add_argument(
            f"--{name}", action=_InOrder, dest="words", default=[], help=text, **value
        )
    args = parser.parse_args(_joined(argv))
    if args.output is None and not args.dry_run:
        raise OptionError("give an output with -o, or --dry-run")
    if args.recipe and args.output and same_file(args.recipe, args.output):
        raise OptionError(f"-o {args.output} would overwrite the recipe")
    rules = _rules(args.words, stepless=args.dry_run and not args.recipe)
    if args.recipe:
        rules = load_recipe(args.recipe) + rules
    notes: list[str] = []
    options = {"max_shard_size": args.max_shard_size, "overwrite": args.overwrite}
    options |= {"move_quantised": args.move_quantised, "warn": notes.append}
    if args.dry_run:
        print(_table(rewrite(args.input, None, rules or [Rule("*", [])], **options)))
    else:
        with progress(args.output) as callback:
            rewrite(args.input, args.output, rules, progress=callback, **options)
    for note in notes:
        print(f"warning: {note}", file=sys.stderr)
    return 0


def _joined(argv: list[str]) -> list[str]:
    """Ties a value such as `-1,64` or `-inf` to its flag, or argparse would take it for one."""
    words: list[str] = []
    for position, word in enumerate(argv):
        if word == "--":
            return words + argv[position:]
        flag = words[-1][2:] if words and words[-1].startswith("--") else None
        takes_value = flag in _RULE_FLAGS and _RULE_FLAGS[flag][0]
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
        has_step |= name in _STEPS
        groups[-1].append((name, text))
    try:
        return [_rule(group, stepless) for group in groups]
    except ArgumentError as error:
        raise OptionError(error.message) from None


def _rule(words: list[tuple[str, str]], stepless: bool) -> Rule:
    match, exclude, values = (
        [text for name, text in words if name == flag] for flag in ("match", "exclude", "pad-value")
    )
    steps = [(name, _step(name, text)) for name, text in words if name in _STEPS]
    padding = [step for name, step in steps if "value" in _STEPS[name]._options()]
    if not steps and not stepless:
        raise ArgumentError(f"--{words[0][0]} {words[0][1]} has no step, such as --transpose")
    if len(values) > bool(padding):
        raise ArgumentError("--pad-value goes once into a rule that pads or packs")
    for step in padding if values else ():
        step.setdefault("value", values[0])
    optional = ("optional", "") in words
    return Rule(match or "*", [parse_step(step) for _, step in steps], exclude, optional)


def _step(name: str, text: str) -> dict[str, Any]:
    """The table that a recipe would hold for `--name "1,2 option=3"`."""
    argument, *words = re.split(r"(?:^|\s+)(?=[\w-]+=)", text.strip())
    options = dict(word.split("=", 1) for word in words)
    if name in options or len(options) < len(words):
        raise ArgumentError(f"--{name} {text} gives something twice")
    try:
        step = {name: _STEPS[name]._from_flag(argument)}
        for key, given in options.items():
            if key == "value":
                step[key] = given
            else:
                step[key] = int(given) if key == "axis" else RuleStep._from_flag(given)
    except ValueError:
        example = _RULE_FLAGS[name][0]
        raise ArgumentError(f"--{name} takes integers, as in {example}, not {text}") from None
    return step


def _table(changes: list[Change]) -> str:
    rows = [("tensor", "type", "shape", "new shape", "bytes", "new bytes")]
    for name, dtype, *shapes, before, after in changes:
        old, new = ("-" if shape is None else str(list(shape)) for shape in shapes)
        rows.append((name, dtype, old, new, f"{before:,}", f"{after:,}"))
    before, after = sum(c.old_bytes for c in changes), sum(c.new_bytes for c in changes)
    rows.append((f"{len(changes)} matched", "", "", "", f"{before:,}", f"{after:,}"))
    return table(rows, "<<<<>>")
