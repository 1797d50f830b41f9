"""Runs each tests/rewrites/**/*.mlir through its passes. MLIR verifies the output, and the
interpreter executes the case before and after.

A case says what to do in comment lines:

    // passes: the flags, as on the command line
    // expect: op counts outside the output's self-checks, such as tensor.pad=0 linalg.generic>=1
    // inputs: one word per argument (see `make_input`), or `none` for a case that cannot run
    // remark: a regular expression that some remark must match; may be repeated
    // traps: why the program traps on those inputs, if it does; it must still trap afterwards
    // refusal: a regular expression for the error, for input that must be refused
    // CHECK: FileCheck lines for the output
"""

import operator
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from filecheck.finput import FInput
from filecheck.matcher import Matcher
from filecheck.options import Options
from filecheck.parser import Parser
from support import assert_same, parse_passes
from support.mlir import Judge
from support.values import random_array

import padfold
from padfold.errors import Error
from padfold.interpreter import TrapError, differences, run
from padfold.ir.dtypes import dtype_of
from padfold.signatures import entry_function

FOLDER = Path(__file__).with_name("rewrites")
CASES = sorted(FOLDER.rglob("*.mlir"))
RELATIONS = {"=": operator.eq, ">=": operator.ge, "<=": operator.le}


def make_input(rng, type, word):
    """`word` is a shape (`3x5`), a scalar's value, values to repeat (`[1,inf]`), or `_`.

    `@low:high` after it sets the range. By default values are small, whole and not zero.
    """
    word, _, bounds = word.partition("@")
    dtype = dtype_of(type)
    if word.startswith("["):
        return np.resize([float(x) for x in word[1:-1].split(",")], type.shape).astype(dtype)
    if word != "_" and not type.is_tensor:
        return np.array(float(word)).astype(dtype)
    shape = type.shape if word == "_" else [int(extent) for extent in word.split("x")]
    assert None not in shape, f"the `// inputs:` line must give a shape for {type}"
    if bounds or dtype == np.bool_:
        low, high = map(int, (bounds or "0:1").split(":"))
        return np.asarray(rng.integers(low, high + 1, shape)).astype(dtype)
    return np.asarray(rng.choice([-3, -2, -1, 1, 2, 3], shape)).astype(dtype)


def input_sets(module, words):
    """The inputs as given, then with edge values in each float argument that is left open."""
    rng = np.random.default_rng(0)
    types = [argument.type for argument in entry_function(module, None).body.arguments]
    words = words + ["_"] * (len(types) - len(words))
    given = [make_input(rng, type, word) for type, word in zip(types, words, strict=True)]
    yield given
    free = [
        type.element.kind == "float" and re.fullmatch(r"_|[\dx]+" if type.is_tensor else "_", word)
        for type, word in zip(types, words, strict=True)
    ]
    for _ in range(3 if any(free) else 0):
        yield [
            random_array(rng, array.shape, str(type.element)) if is_free else array
            for array, type, is_free in zip(given, types, free, strict=True)
        ]


def assert_equivalent(before, after, inputs):
    """Elements that were undefined may change. If `before` traps, `after` must too."""
    try:
        runs = [run(before, *inputs, exact=True, undefined=fill) for fill in (0, 1, 2)]
    except TrapError:
        with pytest.raises(TrapError):
            run(after, *inputs, exact=True)
        return False
    defined = [~(differences(a, b) | differences(a, c)) for a, b, c in zip(*runs, strict=True)]
    for fill in (1, 3):
        results = run(after, *inputs, exact=True, undefined=fill)
        assert [x.shape for x in results] == [x.shape for x in runs[0]]
        got, want = ([x[m] for x, m in zip(xs, defined, strict=True)] for xs in (results, runs[0]))
        assert_same(got, want, nan_payloads=not inputs and not computes_floats(before))
    return True


def computes_floats(module):
    return any(op.is_elementwise and op.name != "arith.constant" for op in module.walk())


def is_in_self_check(op):
    while op is not None and not op.attr("sym_name", "").startswith("padfold_"):
        op = op.parent
    return op is not None


@pytest.fixture(scope="module")
def judge():
    judge = Judge()
    yield judge
    judge.finish()


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.relative_to(FOLDER).as_posix())
def test_case(path, judge):
    source = path.read_text(encoding="utf-8")
    notes = dict(re.findall(r"^// (passes|expect|inputs|refusal|traps): *(.*)$", source, re.M))
    flags = shlex.split(notes["passes"])
    if "refusal" in notes:
        with pytest.raises(Error) as refusal:
            padfold.rewrite(padfold.load(path), parse_passes(flags))
        assert re.search(notes["refusal"], refusal.value.message, re.I)
        assert Path(refusal.value.location.file).name == path.name
        return

    module = padfold.load(path)
    report = padfold.rewrite(module, parse_passes(flags))
    module.verify()
    text = str(module)
    print(text[:20_000], *report.remarks, sep="\n")
    assert not any(step.hit_step_limit for step in report.passes)
    judge.check(source, text, path.name)
    after = padfold.parse(text)

    for name, relation, count in re.findall(r"([\w.]+?)(>=|<=|=)(\d+)", notes.get("expect", "")):
        found = sum(not is_in_self_check(op) for op in after.walk(name))
        assert RELATIONS[relation](found, int(count)), f"{found} x {name}, not {relation}{count}"
    for wanted in re.findall(r"^// remark: *(.*)$", source, re.M):
        assert any(re.search(wanted, remark.reason) for remark in report.remarks), wanted
    if re.search(r"// *CHECK[-\w]*:", source):
        options = Options(str(path))
        assert Matcher(options, FInput("output", text), Parser.from_opts(options)).run() == 0
    if notes.get("inputs") != "none":
        before = padfold.load(path)
        sets = input_sets(before, notes.get("inputs", "").split())
        finished = [assert_equivalent(before, after, inputs) for inputs in sets]
        assert finished[0] != ("traps" in notes), "a case traps if and only if it says so"
