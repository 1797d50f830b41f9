"""Each scalar op, attribute and element type of the op table, against compiled code.

On edge values, the interpreter and the folders must give the bits that LLVM's code gives, and Z3's
semantics must allow them. Where an op traps or gives poison there is nothing to compare with, so
there the interpreter, Z3 and the traits in the op's row must agree with each other.

A run tries a seeded sample. `--sweep` tries every combination.
"""

import random
from collections import Counter
from types import SimpleNamespace
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest
from support import llvm
from support.combinations import (
    NAMES,
    Combination,
    combinations,
    in_generic,
    points,
    settings,
    signatures,
)
from support.mlir import iree_error

import padfold
from padfold import smt
from padfold.interpreter import TrapError, differences
from padfold.interpreter.machine import Frame, Machine, plan
from padfold.interpreter.numbers import narrow
from padfold.ir import Constant, Type
from padfold.ir.dtypes import dtype_of
from padfold.passes import Canonicalize, FoldConstants
from padfold.smt.bodies import scalar_op
from padfold.smt.terms import equal, lift, lower

pytestmark = pytest.mark.skipif(not llvm.IS_INSTALLED, reason="needs MLIR 22, LLVM 22 and cc")

SAMPLED_SIGNATURES, SAMPLED_SETTINGS = 3, 2
SINGLE_POINTS = 8
"""How many points of a combination go, one by one, through `--canonicalize` and Z3."""


def sample(name):
    """A few signatures, and a few settings and every predicate, each on one signature."""
    rng, pairs, every = random.Random(name), signatures(name), settings(name)
    plain = [it for it in every if len(it) == len(every[0])]
    chosen = [
        (it, rng.choice(plain)) for it in rng.sample(pairs, min(len(pairs), SAMPLED_SIGNATURES))
    ]
    some = plain + rng.sample(every, min(len(every), SAMPLED_SETTINGS))
    chosen += [(rng.choice(pairs), it) for it in some]
    return list(dict.fromkeys(Combination(name, *pair, it) for pair, it in chosen))


def is_known(combination):
    return not (combination.op().why_opaque or iree_error(combination.function()))


class Sweep(NamedTuple):
    combinations: dict
    compiled: dict
    counts: Counter


@pytest.fixture(scope="module")
def sweep(request, tmp_path_factory):
    is_full = request.config.getoption("--sweep")
    tests = (item for item in request.session.items if item.module is request.module)
    names = {item.callspec.params["name"] for item in tests}
    chosen = {name: (combinations if is_full else sample)(name) for name in sorted(names)}
    every = [it for members in chosen.values() for it in members if is_known(it)]
    counts = Counter()
    yield Sweep(chosen, llvm.compile_all(every, tmp_path_factory.mktemp("code")), counts)
    print("\n", *(f"{count} {what}" for what, count in counts.items()), sep="\n")


class Behaviour(NamedTuple):
    """Per point."""

    operands: list
    results: list
    traps: np.ndarray
    poison: np.ndarray
    unsettled: np.ndarray
    """The interpreter says that compilers differ. A folder must then leave the op."""

    @property
    def defined(self):
        return ~(self.traps | self.poison)

    def at(self, where):
        columns = ([array[where] for array in side] for side in self[:2])
        return Behaviour(*columns, *(mask[where] for mask in self[2:]))

    def point(self, n):
        return [array[n] for array in self.operands]


def interpreted(combination):
    operands = points(combination.operands)
    every, op = np.arange(len(operands[0])), combination.op()
    steps = plan([op], (), op.results)

    def run(where, **options):
        """As in the body of a generic, each scalar is an array."""
        frame = Frame(
            Machine(**options), dict(zip(op.operands, (x[where] for x in operands), strict=True))
        )
        frame.steps(steps)
        return [frame.values[result] for result in op.results]

    def stopping(where, **options):
        try:
            run(where, **options)
        except TrapError:
            parts = np.array_split(where, min(len(where), 8))
            return (
                where if len(where) == 1 else [n for it in parts for n in stopping(it, **options)]
            )
        return []

    traps, poison = np.isin(every, stopping(every)), np.zeros(len(every), np.bool_)
    results = [np.zeros(len(every), dtype_of(Type(it))) for it in combination.results]
    runs = (run(every[~traps], undefined=filling) for filling in (0, 1))
    for result, zeros, ones in zip(results, *runs, strict=True):
        result[~traps] = zeros
        poison[~traps] |= differences(zeros, ones)
    unsettled = np.isin(every, stopping(every[~(traps | poison)], strict=True))
    return Behaviour(operands, results, traps, poison, unsettled)


def comparable(op, ours, truth):
    """The points on which the compiled code is a fair judge."""
    fair, type = [np.ones_like(truth.traps)], op.results[0].type

    def ordinary(*arrays):
        return [(abs(x) > 1e-3) & (abs(x) < 1e3) for x in arrays if x.dtype.kind != "i"]

    if op.name.startswith("affine."):
        # MLIR's `ceildiv` negates its operand, which overflows for the least index.
        fair.append(truth.operands[0] != np.iinfo(np.int64).min)
    if op.name.startswith("complex.") and not op.is_exact:
        # The formulas that MLIR expands these to differ from C's at zeros, poles and infinities.
        fair += ordinary(*truth.operands, *truth.results, *ours.results)
    if op.name in ("math.fpowi", "complex.powi"):
        # The error of the compiled code grows with the exponent.
        fair.append((truth.operands[1] >= -8) & (truth.operands[1] <= 8))
    if "afn" in op.flags and op.name in ("math.sqrt", "math.rsqrt", "math.fma"):
        # LLVM may then split an fma, or refine an estimate of a root. Both fail at the extremes.
        fair += ordinary(*truth.operands)
    if not op.is_exact and type.kind == "float" and type.bits < 8:
        # These formats have no infinity, and MLIR's f32 code reaches one long before ours does.
        fair.append(abs(ours.results[0]) < ml_dtypes.finfo(ours.results[0].dtype).max)
    if not op.flags.isdisjoint({"nnan", "ninf"}):
        # Where compilers differ, one's result may break the promise that another's keeps.
        fair.append(~ours.unsettled)
    return ours.poison | np.logical_and.reduce(fair)


def mismatches(op, got, wanted):
    """Where `got` is not a result that the op may have, given that `wanted` is one."""
    wrong = differences(got, wanted)
    if wanted.dtype.kind in "biu" or not wrong.any():
        return wrong
    is_complex = wanted.dtype.kind == "c"
    a, b = (x.astype(np.complex128) if is_complex else narrow(x, np.float64) for x in (got, wanted))
    if "nsz" in op.flags:
        wrong &= (a != 0) | (b != 0)
    if not op.is_exact or "afn" in op.flags:
        # MLIR computes `expm1` as `exp(x) - 1`, so small results have the error of large ones.
        error = float(ml_dtypes.finfo(wanted.dtype).eps) * (1 if wanted.itemsize < 4 else 16)
        wrong &= ~np.isclose(a, b, rtol=error, atol=error, equal_nan=True)
    return wrong


def compare(who, op, got, truth, where):
    for result, wanted in zip(got, truth.results, strict=True):
        for n in np.flatnonzero(mismatches(op, result, wanted) & where)[:2]:
            yield f"{who} gives {result[n]!r} for {wanted[n]!r} on {truth.point(n)}"


def check_row(op, ours):
    if ours.traps.any() and not op.may_trap:
        yield "it traps, and its row says that it cannot"
    if ours.poison.any() and not op.may_poison:
        yield "it gives poison, and its row says that it cannot"


def returned_constants(module):
    return [value.constant for value in module.walk("func.return")[0].operands]


def check_tensor_folds(combination, op, truth, counts):
    """A NaN sends a fold to NumPy, so the points without one are also folded by themselves."""
    is_plain = np.logical_and.reduce([x == x for x in (*truth.operands, *truth.results)])
    settled = truth.defined & ~truth.unsettled
    for where in (settled, settled & is_plain)[: 1 + (not is_plain.all())]:
        if not where.any():
            continue
        part = truth.at(where)
        module = padfold.parse(in_generic(combination, part.operands))
        report = padfold.rewrite(module, [FoldConstants()])
        if None in (constants := returned_constants(module)):
            if op.is_exact:
                yield f"--fold-constants leaves it: {report.remarks}"
        elif not op.is_exact:
            yield "--fold-constants folds it, though it is not exact"
        else:
            counts["points folded by --fold-constants"] += len(part.traps)
            yield from compare("--fold-constants", op, [it.numpy() for it in constants], part, True)


def scalars(types, arrays):
    return [Constant.from_numpy(x, Type(it)) for it, x in zip(types, arrays, strict=True)]


def check_scalar_folds(combination, op, truth, counts):
    lines, returned, count = [], [], len(truth.traps)
    for n in range(count):
        names = [f"%p{n}_{k}" for k in range(len(combination.operands))]
        for name, it in zip(names, scalars(combination.operands, truth.point(n)), strict=True):
            is_complex = it.type.kind == "complex"
            form = f"complex.constant {{}} : {it.type}" if is_complex else "arith.constant {}"
            lines.append(f"{name} = {form.format(it.attribute)}")
        lines.append(combination.statement(f"%r{n}", names))
        returned += [f"%r{n}#{k}" for k in range(len(combination.results))]
    types, body = ", ".join(combination.results * count), "\n".join(lines)
    text = f"func.func @main() -> ({types}) {{\n{body}\nreturn {', '.join(returned)} : {types}\n}}"
    module, width = padfold.parse(text), len(combination.results)
    padfold.rewrite(module, [Canonicalize()])
    constants = returned_constants(module)
    folded = [n for n in range(count) if None not in constants[n * width : (n + 1) * width]]
    if folded:
        counts["points folded by --canonicalize"] += len(folded)
        got = [np.stack([constants[n * width + k].numpy() for n in folded]) for k in range(width)]
        yield from compare("--canonicalize", op, got, truth.at(folded), truth.defined[folded])


def terms(types, arrays):
    return [smt.constant(it.type, it.tobytes()) for it in scalars(types, arrays)]


def allowed_by_z3(combination, op, truth, n):
    """The condition under which Z3's semantics does what `truth` does at this point."""
    found = scalar_op(
        SimpleNamespace(decide=lower), op, terms(combination.operands, truth.point(n))
    )
    if truth.traps[n]:
        return found.trap
    claims = [smt.negate(found.trap)]
    wanted = terms(combination.results, [result[n] for result in truth.results])
    for value, real, column in zip(found.values, wanted, truth.results, strict=True):
        if truth.poison[n]:
            claims.append(value.undefined)
        else:
            # Bits are much quicker to compare, but any NaN will do for another.
            is_nan = column[n] != column[n]
            same = smt.agrees(real, value) if is_nan else equal(real.term, value.term)
            claims += [smt.negate(value.undefined), same]
    return lower(lift(smt.all_of(*claims)))


def check_z3(combination, op, truth, counts):
    claims = [allowed_by_z3(combination, op, truth, n) for n in range(len(truth.traps))]
    open = [claim for claim in claims if claim is not True]
    counts["points that Z3 computes"] += len(claims) - len(open)
    counts["points that Z3 leaves open, and allows"] += len(open)
    if open and smt.solve(*open).status != "sat":
        wrong = (n for n, claim in enumerate(claims) if smt.solve(claim).status != "sat")
        n = next(wrong, None)
        yield f"Z3 does not allow {n is not None and (truth.at(n))}"


def check_opaque(combination, op):
    with pytest.raises(padfold.RunError, match="does not model"):
        interpreted(combination)
    with pytest.raises(smt.UnsupportedError):
        smt.apply(op, [smt.variable(Type(it)) for it in combination.operands])
    module = padfold.parse(in_generic(combination, points(combination.operands)))
    padfold.rewrite(module, [FoldConstants(), Canonicalize()])
    assert module.walk(op.name)


def faults(combination, sweep):
    counts, op = sweep.counts, combination.op()
    counts["combinations"] += 1
    if error := iree_error(combination.function()):
        yield f"MLIR rejects it: {error}"
        return
    if op.why_opaque:
        counts["are opaque"] += 1
        check_opaque(combination, op)
        return
    truth = ours = interpreted(combination)
    counts["points"] += len(ours.traps)
    yield from check_row(op, ours)
    if function := sweep.compiled.get(combination):
        counts["have compiled code"] += 1
        truth = ours._replace(results=[result.copy() for result in ours.results])
        machine = function(*ours.at(ours.defined).operands)
        for result, values in zip(truth.results, machine, strict=True):
            result[ours.defined] = values
        if op.attr("roundingmode"):
            # LLVM takes the mode as a promise about the processor's, which is to round to nearest.
            truth.results[0][ours.unsettled] = ours.results[0][ours.unsettled]
        fair = comparable(op, ours, truth)
        ours, truth = ours.at(fair), truth.at(fair)
        is_judged = ours.defined & ~ours.unsettled
        counts["points judged by compiled code"] += is_judged.sum()
        yield from compare("the interpreter", op, ours.results, truth, is_judged)
    else:
        counts[f"no code {op.name}"] += 1
    yield from check_tensor_folds(combination, op, truth, counts)
    if truth.unsettled.any():
        module = padfold.parse(in_generic(combination, truth.at(truth.unsettled).operands))
        if padfold.rewrite(module, [FoldConstants()]).applied:
            yield "--fold-constants folds it where compilers differ"
    every = range(len(truth.traps))
    truth = truth.at(random.Random(str(combination)).sample(every, min(len(every), SINGLE_POINTS)))
    if every:
        yield from check_scalar_folds(combination, op, truth, counts)
    yield from check_z3(combination, op, truth, counts)


@pytest.mark.parametrize("name", NAMES)
def test_op_conforms(name, sweep):
    members = sweep.combinations[name]
    with np.errstate(all="ignore"):
        found = [f"{it}: {fault}" for it in members for fault in faults(it, sweep)]
    assert not found, "\n".join([f"{len(found)} faults", *found[:: 1 + len(found) // 12]])
