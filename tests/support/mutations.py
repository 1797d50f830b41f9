"""Small changes to a program."""

import re
from contextlib import suppress
from functools import partial

import padfold
from padfold._core import Editor
from padfold.errors import Error
from padfold.ir import Attribute, linalg
from support.writer import listed

SWAPS = [
    ("addf", "subf", "mulf", "maximumf", "minimumf", "divf"),
    ("addi", "subi", "muli", "maxsi", "minsi", "maxui", "andi", "xori", "divsi"),
    ("extsi", "extui"),
    ("sitofp", "uitofp"),
    ("slt", "sle", "sgt", "ult"),
    ("olt", "ole", "ogt", "ult"),
    ("affine.min", "affine.max"),
]


def _swap_word(text, rng):
    family = rng.choice([words for words in SWAPS if any(word in text for word in words)] or SWAPS)
    return rf"\b({'|'.join(family)})\b", lambda _: rng.choice(family)


def _nudge_number(text, rng):
    number = r"(?<=[\[ <(])-?\d+(?=[\],)>]| : | \+| \*|\n)"
    return number, lambda match: str(int(match[0]) + rng.choice([-1, 1]))


def _flip_float(text, rng):
    def change(match):
        return match[0][1:] if match[0][0] == "-" else rng.choice([f"-{match[0]}", "1.0", "0.0"])

    return r"-?\d+\.\d+(e[+-]\d+)?", change


def _other_value(text, rng):
    def change(match):
        return rng.choice(re.findall(r"%\w+", text[: match.start()])[-12:] or [match[0]])

    return r"%\w+(?![\w:]| =)", change


def _other_loop(text, rng):
    return r"\bd\d\b(?![^()]*\) ->)", lambda _: f"d{rng.randrange(3)}"


def _swap_neighbours(text, rng):
    return r"(?<=[\[( ])([%\w]+), ([%\w]+)(?=[\]), ])", lambda match: f"{match[2]}, {match[1]}"


def _trade_amounts(text, rng):
    return r"low(\[.*?\]) high(\[.*?\])", lambda match: f"low{match[2]} high{match[1]}"


def _change_digit(text, rng):
    return r"(?<=0x)[0-9A-F]{2,}", lambda match: match[0][:-1] + rng.choice("01F")


def _mark_parallel(text, rng):
    return '"reduction"', lambda _: '"parallel"'


def _restate_constant(text, rng):
    """An attribute in a dictionary, besides the one that the op's own syntax gives."""
    return r"(?<=arith.constant )\w+ : (i\d\d|index)", lambda it: f"{{value = 1 : {it[1]}}} {it[0]}"


def _in_text(kind, text, rng):
    expression, change = kind(text, rng)
    if not (matches := list(re.finditer(expression, text))):
        return text
    match = rng.choice(matches)
    return text[: match.start()] + change(match) + text[match.end() :]


def _other_operand(text, rng):
    """Another value of the same type. Each type is as likely, however many values have it."""
    module = padfold.parse(text)
    ops = [op for op in module.walk() if not _has_implied_body(op.parent)]
    values = [x for op in ops for x in (*op.results, *_arguments(op))]
    uses = [(user, position, x) for x in values for user, position in x.uses if user in ops]
    type = rng.choice(list(dict.fromkeys(x.type for _, _, x in uses)) or [None])
    if not (uses := [use for use in uses if use[2].type == type]):
        return text
    user, position, _ = rng.choice(uses)
    others = [x for x in values if x.type == type and x.dominates(user)]
    Editor(module).set_operand(user, position, rng.choice(others))
    return str(module)


def _has_implied_body(op):
    return isinstance(op, linalg.Structured) and op.name not in ("linalg.generic", "linalg.reduce")


def _arguments(op):
    return [x for region in op.regions for block in region for x in block.arguments]


def _memoize_maps(text, rng):
    """MLIR's cache of a named op's maps, with the results of one map in another order."""
    module = padfold.parse(text)
    if not (ops := [op for op in module.walk() if _has_implied_body(op)]):
        return text
    op = rng.choice(ops)
    maps = list(map(str, op.maps))
    at = rng.randrange(len(maps))
    head, _, results = maps[at].removesuffix(")>").partition("-> (")
    maps[at] = f"{head}-> ({listed(results.split(', ')[::-1])})>"
    Editor(module).set_attribute(
        op, "linalg.memoized_indexing_maps", Attribute(f"[{listed(maps)}]")
    )
    return str(module)


IN_TEXT = [_swap_word, _flip_float, _other_loop, _swap_neighbours, _trade_amounts, _change_digit]
IN_TEXT += [_other_value, _restate_constant, _mark_parallel, *[_nudge_number] * 3]
KINDS = [*(partial(_in_text, kind) for kind in IN_TEXT), _memoize_maps, *[_other_operand] * 6]


def mutants(text, rng, count):
    """Up to `count` texts that padfold reads, each of which differs from `text` in one place."""
    text, found = str(padfold.parse(text)), {}
    for _ in range(20 * count):
        with suppress(Error):
            if (changed := rng.choice(KINDS)(text, rng)) != text:
                found[changed] = padfold.parse(changed)
        if len(found) == count:
            break
    return list(found)
