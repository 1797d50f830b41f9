"""Random ops that try what a prover remembers and pairs. Each function takes the writer.

Unlike other generated programs, these may hold a race or a result that is undefined.
"""

import numpy as np

from support.scalar_ops import region
from support.writer import listed, typed


def _argument(w, shape, dynamic=False):
    """Its elements all differ, so that a read of the wrong one shows."""
    result = w.tensor(shape, "i32", [dynamic] * len(shape))
    array = w.rng.permutation(1000)[: int(np.prod(shape))].astype(np.int32).reshape(shape)
    w.parameter(result.type, array, result.name)
    return result


def _index(w, number):
    return w.scalar_constant("index", number)


def _extract(w, source, *index):
    return w.value(f"tensor.extract {source}[{listed(index)}] : {source.type}")


def _result(w, *elements):
    result = w.tensor([len(elements)], "i32", [False])
    w.define([result], f"tensor.from_elements {listed(elements)} : {result.type}")


def _branch(w, conditions, otherwise, then):
    """What `then` writes, inside an `scf.if` for each condition."""
    if not conditions:
        return then()
    name = w.value(f"scf.if {conditions[0]} -> i32 {{")
    inner = _branch(w, conditions[1:], otherwise, then)
    w.lines += [f"scf.yield {inner} : i32", "} else {", f"scf.yield {otherwise} : i32", "}"]
    return name


def read_in_a_branch(w):
    """Reads of a reshaped tensor, one in a branch that fixes the length of its rows.

    Another read is at the offset that the first has in that branch, which the inputs do not take.
    """
    unit, length, actual = w.pick([4, 2, 3]), w.pick([2, 3]), w.pick([5, 6])
    source, like = _argument(w, [2 * actual], True), _argument(w, [unit * actual], True)
    column, size = w.parameter("index", np.array(w.choose(2))), w.dim(like, 0)
    width = w.value(f"affine.apply affine_map<(n) -> (n floordiv {unit})>({size})")
    rows, flat, one = w.tensor([2, actual], "i32", [False, True]), w.like(source), _index(w, 1)
    w.lines += [
        f"{rows} = tensor.expand_shape {source} [[0, 1]] output_shape [2, {width}]"
        f" : {source.type} into {rows.type}",
        f"{flat} = tensor.collapse_shape {rows} [[0, 1]] : {rows.type} into {flat.type}",
    ]
    limits = (("sge", unit * length), ("slt", unit * (length + 1)))
    tests = [w.value(f"arith.cmpi {how}, {size}, {_index(w, n)} : index") for how, n in limits]
    outside = _extract(w, rows, one, column)
    inside = _branch(w, tests, outside, lambda: _extract(w, rows, one, column))
    offset = w.value(f"arith.addi {column}, {_index(w, length)} : index")
    _result(w, inside, _extract(w, flat, offset))


def clamped_read(w):
    """A body reads at its own index, shifted and kept in bounds. No input can make it trap."""
    table, extent = _argument(w, [w.pick([3, 4, 5])]), w.pick([6, 8, 9])
    result, last = w.tensor([extent], "i32", [False]), _index(w, table.shape[0] - 1)

    def read(index):
        shifted = w.value(f"arith.addi {index}, {_index(w, w.choose(3))} : index")
        return _extract(w, table, w.value(f"arith.minsi {shifted}, {last} : index"))

    match w.choose(3):
        case 0:
            body = region(w, ["index"], "tensor.yield", lambda at: [(read(at[0]), "i32")])
            w.define([result], f"tensor.generate {body} : {result.type}")
        case 1:
            init = w.empty(result.shape, "i32", [False])
            body = region(
                w,
                ["i32"],
                "linalg.yield",
                lambda _: [(read(w.value("linalg.index 0 : index")), "i32")],
            )
            traits = 'indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]'
            head = f"linalg.generic {{{traits}}} outs({typed([init])})"
            w.define([result], f"{head} {body} -> {result.type}")
        case _:
            bounds = [_index(w, n) for n in (0, extent, 1)]
            w.unused.append(_filling_loop(w, bounds, _argument(w, [extent]), read))


def _filling_loop(w, bounds, init, element):
    """A loop that writes `element(counter)` at each value of its counter."""
    result, counter, carried = w.like(init), w.name(), w.name()
    w.lines.append(
        f"{result} = scf.for {counter} = {bounds[0]} to {bounds[1]} step {bounds[2]} "
        f"iter_args({carried} = {init}) -> ({init.type}) {{"
    )
    new = w.value(f"tensor.insert {element(counter)} into {carried}[{counter}] : {init.type}")
    w.lines += [f"scf.yield {new} : {init.type}", "}"]
    return result


def repeated_op(w):
    """One op on `tensor.empty`, and twice on an input, whose results then cancel."""
    (given, *_), blank = [_argument(w, [4]) for _ in range(4)], w.empty([4], "i32", [False])
    if w.chance(50):
        bounds = _index(w, 0), w.parameter("index", np.array(2)), _index(w, 1)
        element = w.scalar_constant("i32")

        def apply(operand):
            return _filling_loop(w, bounds, operand, lambda _: element)
    else:
        kind = "tensor<4x1xindex>"
        places = w.value(f"arith.constant dense<{[[n] for n in w.shuffled(range(4))]}> : {kind}")

        def apply(operand):
            result, head = w.like(operand), f"tensor.gather {operand}[{places}] gather_dims([0])"
            w.lines.append(f"{result} = {head} : ({operand.type}, {kind}) -> {result.type}")
            return result

    undefined, left, right = map(apply, (blank, given, given))
    w.unused.append(undefined)
    last = _index(w, 3)
    _result(w, w.value(f"arith.subi {_extract(w, left, last)}, {_extract(w, right, last)} : i32"))


def ordered_sums(w):
    """Two folds whose order matters. The first may mark its loop as parallel."""
    for kind in w.pick(["parallel", "parallel", "reduction"]), "reduction":
        source, init = _argument(w, [w.pick([2, 4, 40])], w.chance(30)), _argument(w, [])

        def step(element, total):
            return [(w.value(f"arith.subi {element[0]}, {total[0]} : i32"), "i32")]

        maps = "affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>"
        head = f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["{kind}"]}}'
        body = region(w, ["i32"] * 2, "linalg.yield", step)
        operands = f"ins({typed([source])}) outs({typed([init])})"
        w.define([w.like(init)], f"{head} {operands} {body} -> {init.type}")


def square_product(w):
    """A named op whose extents are all equal, so that any order of its loops fits them."""
    name, *ranks = w.pick([("matvec", 2, 1, 1), ("vecmat", 1, 2, 1), ("batch_matvec", 3, 2, 2)])
    extent = w.pick([2, 3])
    left, right, init = (_argument(w, [extent] * rank) for rank in ranks)
    operands = f"ins({typed([left, right])}) outs({typed([init])})"
    product = w.define([w.like(init)], f"linalg.{name} {operands} -> {init.type}")
    _result(w, _extract(w, product, *[_index(w, 0)] * init.rank), w.scalar_constant("i32"))


CORNERS = [read_in_a_branch, clamped_read, repeated_op, ordered_sums, square_product]
