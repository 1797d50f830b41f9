"""Random pass flags that suit a module, and the check that they keep its results."""

from unittest import mock

import padfold
from padfold.interpreter import run
from padfold.ir import linalg
from padfold.patterns.pack import convolution_plans
from padfold.patterns.pad.hoisting import nest_around
from support.compare import assert_same, parse_passes
from support.programs import runnable

PLAIN = [
    "--fold-constants",
    "--convert-elementwise-to-linalg",
    "--linalg-fuse-elementwise-ops",
    "--fuse-pad",
    "--fuse-pad=fill=boundary",
    "--erase-trivial-generics",
    "--canonicalize",
    "--cse",
    "--linalg-generalize-named-ops",
]
WITH_OPTIONS = ["--pad-ops", "--pad-to-multiple", "--pack-matmuls", "--set-input-shapes"]
TARGETS = ["avx512"] * 4 + ["avx2"] * 2 + ["avx512bf16", "neon+i8mm+bf16"]


def _joined(items):
    return ",".join(map(str, items))


def pad_ops_flag(module, rng):
    """Options that fit one of the module's ops. `rng` is a `random.Random`."""
    ops = [op for op in module.walk() if isinstance(op, linalg.Structured) and op.iterators]
    if not ops:
        return "--pad-ops"
    op = rng.choice([op for op in ops if not op.is_parallel] * 3 + ops)
    loops, operands = range(len(op.iterators)), len(op.operands)
    dims = sorted(rng.sample(loops, rng.randint(1, len(loops))))
    multiples = [rng.choice([4, 2, 3, 1]) for _ in dims]
    options = [f"ops={op.name}", f"dims={_joined(dims)}", f"multiples={_joined(multiples)}"]
    # `hoist` is an error for a matmul that stands in too few loops.
    is_tiled = op.parent.name == "scf.for" and all(
        it.parent.name != "scf.forall" for it in ops if it.name == op.name
    )
    if op.name == "linalg.matmul" and is_tiled and rng.random() < 0.7:
        depth = len(nest_around(op))
        hoist = [rng.randint(0, depth), rng.randint(0, depth), 0]
        orders = ["1:0" if levels and rng.random() < 0.4 else "_" for levels in hoist]
        options += [f"hoist={_joined(hoist)}", f"transpose={_joined(orders)}"]
    else:
        options.append(f"copy-back={rng.choice(['none', 'none', 'copy', 'materialize'])}")
    if rng.random() < 0.3:
        options.append(f"nofold={_joined(rng.randint(0, 1) for _ in range(operands))}")
    return f"--pad-ops={' '.join(options)}"


def input_shapes_flag(inputs, rng):
    """The true shapes of the inputs, some of whose extents stay dynamic."""
    dynamism = rng.choice([0, 0, 0.3])
    shapes = ("x".join("?" if rng.random() < dynamism else str(n) for n in x.shape) for x in inputs)
    return f"--set-input-shapes={_joined(shape or '_' for shape in shapes)}"


def choose_flag(name, module, rng, inputs=()):
    match name:
        case "--pad-ops":
            return pad_ops_flag(module, rng)
        case "--pad-to-multiple":
            return f"{name}={rng.choice([4, 2, 3, 8])}"
        case "--pack-matmuls" if rng.random() < 0.3:
            return f"{name}=target={rng.choice(TARGETS)}"
        case "--pack-matmuls":
            return f"{name}=tiles={_joined(rng.choice([2, 1, 3, 4]) for _ in range(3))}"
        case "--set-input-shapes":
            return input_shapes_flag(inputs, rng) if inputs else "--canonicalize"
    return name


def random_order(rng):
    return [rng.choice(PLAIN + WITH_OPTIONS) for _ in range(rng.randint(2, 6))]


def apply_pass(name, module, inputs, rng, note):
    flag = choose_flag(name, module, rng, inputs)
    note(flag)
    report = padfold.rewrite(module, parse_passes([flag]))
    assert not any(step.hit_step_limit for step in report.passes)
    return report


def favouring(form):
    """Stands in for `plans`, and makes `form` the fastest of those that are allowed."""
    plans = convolution_plans.plans

    def favoured(*arguments):
        found = plans(*arguments)
        return {form: found[form]} if form in found else found

    return favoured


def pack_network(program, module, rng, note):
    """Packs for a target. A form of convolution is favoured, and the cache may be tiny.

    By their costs alone, layers that are small enough to run quickly would get few of the forms.
    """
    form = rng.choice([None, *convolution_plans.Form])
    cache = rng.choice([convolution_plans.CACHE] * 3 + [1024])
    flag = f"--pack-matmuls=target={rng.choice(TARGETS)} self-check={int(rng.random() < 0.1)}"
    reorders = program.sums_are_exact and rng.random() < 0.7
    note(f"{flag}, {form=}, {cache=}, {reorders=}")

    with mock.patch.multiple(convolution_plans, plans=favouring(form), CACHE=cache):
        return padfold.rewrite(module, parse_passes([flag]), reorder_sums=reorders)


def check_output(program, expected, text, fills=(1, 2)):
    """One bits show an undefined float as NaN. Random bits show one that is compared or masked."""
    module = padfold.parse(runnable(text))
    for fill in fills:
        assert_same(run(module, *program.inputs, exact=True, undefined=fill), expected)


def results_of(program):
    return run(padfold.parse(runnable(program.text)), *program.inputs, exact=True, undefined=0)


def check_passes(program, names, rng, judge, note=print):
    """Run the passes, each on what the last one printed. Returns whether the last one fired."""
    module, expected = padfold.parse(program.text), results_of(program)
    for name in names:
        before = str(module)
        report = apply_pass(name, module, program.inputs, rng, note)
        after = str(module)
        note(after)
        if after != before:
            judge.check(program.text, after, f"{names} on\n{program.text}")
            check_output(program, expected, after)
        module = padfold.parse(after)
    return after != before and bool(report.applied or name == "--cse")
