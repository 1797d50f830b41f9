"""Random pass flags that suit a module, and the check that they keep its results."""

import padfold
from padfold.interpreter import run
from padfold.ir import linalg
from support.compare import assert_same, parse_passes

PLAIN = [
    "--fold-constants",
    "--convert-elementwise-to-linalg",
    "--linalg-fuse-elementwise-ops",
    "--fuse-pad",
    "--fuse-pad=fill=boundary",
    "--erase-trivial-generics",
    "--canonicalize",
    "--cse",
]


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
    if op.name == "linalg.matmul" and op.parent.name == "scf.for" and rng.random() < 0.7:
        hoist = [rng.randint(0, 3), rng.randint(0, 3), 0]
        orders = ["1:0" if levels and rng.random() < 0.4 else "_" for levels in hoist]
        options += [f"hoist={_joined(hoist)}", f"transpose={_joined(orders)}"]
    else:
        options.append(f"copy-back={rng.choice(['none', 'none', 'copy', 'materialize'])}")
    if rng.random() < 0.3:
        options.append(f"nofold={_joined(rng.randint(0, 1) for _ in range(operands))}")
    return f"--pad-ops={' '.join(options)}"


def choose_flag(name, module, rng):
    if name == "--pad-ops":
        return pad_ops_flag(module, rng)
    return f"{name}={rng.choice([4, 2, 3, 8])}" if name == "--pad-to-multiple" else name


def random_order(rng):
    return [
        rng.choice([*PLAIN, "--pad-ops", "--pad-to-multiple"]) for _ in range(rng.randint(2, 6))
    ]


def check_passes(program, names, rng, note=print):
    """Run the passes, each on what the last one printed. Returns whether the last one fired."""
    module = padfold.parse(program.text)
    expected = run(module, *program.inputs, exact=True, undefined=0)
    for name in names:
        flag, before = choose_flag(name, module, rng), str(module)
        note(flag)
        report = padfold.rewrite(module, parse_passes([flag]))
        assert not any(step.hit_step_limit for step in report.passes)
        module.verify()
        after = str(module)
        note(after)
        module = padfold.parse(after)
        # One bits show an undefined float as NaN. Random bits show one that is compared or masked.
        for fill in (1, 2) if after != before else ():
            assert_same(run(module, *program.inputs, exact=True, undefined=fill), expected)
    return after != before and bool(report.applied or flag == "--cse")
