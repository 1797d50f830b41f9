"""op(a, b) -> slice(op(pad(a), pad(b))), with the loops at their bounding box."""

from __future__ import annotations

from collections.abc import Sequence

from padfold.analysis.scalars import same_bits
from padfold.analysis.slices import whole_of
from padfold.errors import ArgumentError, OptionError
from padfold.ir import Builder, Constant, Value, linalg, shape_of, tensor
from padfold.ir.shapes import extent_of
from padfold.patterns.pad import neutral
from padfold.patterns.pad.axes import NOT_PLAIN, is_plain
from padfold.patterns.pad.boxes import lengthened, loop_box, operand_box
from padfold.patterns.pad.hoisting import Packing, is_weight
from padfold.patterns.pad.masks import masked
from padfold.patterns.pad.operands import Growth, cut_back, grown_empty, lane_of, pad_high
from padfold.patterns.pad.questions import Plan
from padfold.patterns.pad.settings import Options, Settings
from padfold.rewriting.driver import Driver
from padfold.rewriting.pattern import Declined, Outcome, pattern
from padfold.rewriting.report import Remark


def pad_ops(driver: Driver, options: Options) -> None:
    """Check the options against every op first, so that an error leaves the module as it was."""
    nests = [op for op in driver.module.walk() if isinstance(op, linalg.Structured)]
    chosen = {op: Settings.of(op, options) for op in nests if op.name in (options.ops or [op.name])}
    misfits = {op: found for op, found in chosen.items() if isinstance(found, Declined)}
    if misfits and len(misfits) == len(chosen):
        op, misfit = next(iter(misfits.items()))
        raise OptionError(f"--pad-ops: {misfit.reason}", op.location)
    for op, settings in chosen.items():
        if isinstance(settings, Settings) and any(settings.values) and not options.unchecked:
            _check_values(op, settings)
    bound = pad_op.bind(options=options, remarks=driver.report.remarks)
    driver.report.figures["ops padded"] = sum(
        op.is_live and driver.attempt(bound, op) for op in chosen
    )


def _check_values(op: linalg.Structured, settings: Settings) -> None:
    box = loop_box(op, settings.multiples) if is_plain(op) else {}
    if isinstance(box, Declined):
        return
    plan = neutral.complete(op, lengthened(box), settings.values)
    if isinstance(plan, Declined):
        raise ArgumentError(
            f"--pad-ops: these values may change the result of {op.name}: {plan.reason}; "
            "use values=auto, or unchecked=1 to keep them",
            op.location,
        )


@pattern
def pad_op(
    op: linalg.Structured, build: Builder, *, options: Options, remarks: list[Remark]
) -> Outcome:
    settings, operands, first = Settings.of(op, options), op.operands, len(op.inputs)
    if isinstance(settings, Declined):
        return settings
    if not is_plain(op):
        return NOT_PLAIN
    box = loop_box(op, settings.multiples)
    if isinstance(box, Declined):
        return box
    growths: list[Growth] = []
    for value, map_ in zip(operands, op.maps, strict=True):
        grown = operand_box(op, value, map_, box)
        if isinstance(grown, Declined):
            return grown
        growths.append(grown)

    lanes = [lane_of(value, growth) for value, growth in zip(operands, growths, strict=True)]
    if options.unchecked:
        plan: Plan | Declined = Plan(settings.values, frozenset(), {})
    elif any(settings.values):
        plan = neutral.complete(op, lengthened(box), settings.values)
    else:
        plan = neutral.plan(op, lengthened(box), lambda n: list(filter(None, [lanes[n]])))
    if isinstance(plan, Declined):
        return plan

    padded = []
    for n, (value, growth) in enumerate(zip(operands, growths, strict=True)):
        border, nofold = plan.values[n] or lanes[n], settings.nofold[n]
        tile = None
        if settings.hoist[n]:
            tile = _hoisted(op, build, n, growth, border, settings)
        if isinstance(tile, Declined):
            reason = f"operand {n} is padded in place, and not hoisted: {tile.reason}"
            remarks.append(Remark(op.location, "hoist", reason))
        if isinstance(tile, Value):
            padded.append(tile)
        elif nofold and not _grows(growth) and (marked := _marked(build, value)):
            padded.append(marked)
        elif not nofold and same_bits(lanes[n], border) and (whole := whole_of(value)):
            padded.append(pad_high(build, whole, _settled(growth), None))
        elif (
            not nofold and isinstance(value.op, tensor.Empty) and not op.reads(n) and _grows(growth)
        ):
            padded.append(grown_empty(build, value, growth))
        else:
            padded.append(pad_high(build, value, growth, border, nofold))
    if padded == list(operands):
        return Declined("its shapes fit already", quiet=True)

    if plan.masks:
        limits = {r: {loop: box[loop].real for loop in mask} for r, mask in plan.masks.items()}
        results: Sequence[Value] = masked(build, op, padded, limits)
    else:
        results = build.reapplied(op, padded)
    cut = []
    for r, old in enumerate(op.results):
        part, init = cut_back(build, results[r], growths[first + r], old), operands[first + r]
        cut.append(part if padded[first + r] == init else _returned(build, part, init, options))
    return cut


def _grows(growth: Growth) -> bool:
    return any(real != padded for real, padded in growth.values())


def _marked(build: Builder, value: Value) -> Value | None:
    """A static pad's result, from a `nofold` pad, which saves a second one that only copies."""
    pad = value.op
    if not isinstance(pad, tensor.Pad) or not value.type.is_static:
        return None
    if pad.kept_because:
        return value if pad.nofold else None
    border = pad.border and pad.border.constant
    if border is None:
        return None
    return build.pad(pad.source, pad.low, pad.high, build.constant(border), pad.type, True)


def _settled(growth: Growth) -> Growth:
    return {dim: grown._replace(real=grown.padded) for dim, grown in growth.items()}


def _hoisted(
    op: linalg.Structured,
    build: Builder,
    operand: int,
    growth: Growth,
    border: Constant | None,
    settings: Settings,
) -> Value | Declined:
    value = op.operands[operand]
    shape = [growth[d].padded if d in growth else n for d, n in enumerate(shape_of(value))]
    packing = Packing.of(op, value, shape, settings.hoist[operand])
    if isinstance(packing, Declined):
        return packing
    # `nofold` forces a copy at run time. Leave it off a weight, so that its pad can fold.
    nofold = settings.nofold[operand] and not is_weight(value, op)

    def pad(tile: Value) -> Value:
        own = {
            dim: grown if isinstance(grown.real, int) else grown._replace(real=extent_of(tile, dim))
            for dim, grown in growth.items()
        }
        return pad_high(build, tile, own, border, nofold)

    return packing.tile(build, value, shape, pad, settings.transpose[operand])


def _returned(build: Builder, part: Value, init: Value, options: Options) -> Value:
    if options.copy_back == "copy":
        return build.named("linalg.copy", [part], [init])[0]
    if options.copy_back == "materialize":
        return build.value("bufferization.materialize_in_destination", part, init)
    return part
