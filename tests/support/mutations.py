"""Small changes to a program's text, and an independent judge of whether they matter."""

import re

import numpy as np

import padfold
from padfold.errors import Error
from padfold.interpreter import TrapError, differences, run
from support.values import edge_values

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


KINDS = [_swap_word, _flip_float, _other_loop, _swap_neighbours, _trade_amounts, _change_digit]
KINDS += [_nudge_number, _other_value] * 3


def mutate(text, rng):
    """A valid module that differs from `text` in one place, or None if none turns up."""
    for _ in range(200):
        expression, change = rng.choice(KINDS)(text, rng)
        if matches := list(re.finditer(expression, text)):
            match = rng.choice(matches)
            changed = text[: match.start()] + change(match) + text[match.end() :]
            if changed != text:
                try:
                    return padfold.parse(changed)
                except Error:
                    continue
    return None


def _variants(inputs, types):
    """The inputs, then others of their shapes. A scalar of type index is a size, and stays."""
    rng = np.random.default_rng(0)
    yield inputs
    for count in (1, 1, 2, 3, 50):
        yield [
            x
            if type.kind == "index"
            else np.asarray(rng.choice(rng.choice(edge_values(str(type.element)), count), x.shape))
            for x, type in zip(map(np.asarray, inputs), types, strict=True)
        ]


def told_apart(before, after, inputs):
    """Whether some run shows that `after` cannot stand for `before`."""
    for arrays in _variants(inputs, before.walk("func.func")[0].signature.inputs):
        try:
            olds = [run(before, *arrays, exact=True, undefined=n) for n in range(8)]
        except Error:
            continue
        try:
            news = run(after, *arrays, exact=True, undefined=8)
        except TrapError:
            return True
        for new, old, *others in zip(news, *olds, strict=True):
            if new.shape != old.shape:
                return True
            undefined = np.any([differences(old, other) for other in others], axis=0)
            if (differences(old, new) & ~undefined).any():
                return True
    return False
