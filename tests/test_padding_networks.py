"""Random networks keep every bit when they are padded, whatever is left in the lanes."""

import random

import numpy as np
import pytest

import padfold
from padfold.interpreter import differences, run
from padfold.passes import PadOps, PadToMultiple

MAPS = {
    "all": "affine_map<(i, j) -> (i, j)>",
    "row": "affine_map<(i, j) -> (i)>",
    "column": "affine_map<(i, j) -> (j)>",
}
OPERATORS = {
    "f32": ["addf", "subf", "mulf", "divf", "maximumf", "minimumf"],
    "i32": ["addi", "subi", "muli", "maxsi", "minui", "xori", "andi", "divui"],
}
SPECIAL = {"f32": [np.inf, -np.inf, np.nan, -0.0, 0.0], "i32": [-(2**31), 2**31 - 1, 0, -1]}


class Network:
    """Matrices are (name, rows, columns). Each method appends ops and returns their result."""

    def __init__(self, seed):
        self.pick, self.lines, self.made = random.Random(seed), [], []
        self.element = self.pick.choice(list(OPERATORS))

    def type(self, *shape):
        return f"tensor<{'x'.join(map(str, shape))}x{self.element}>"

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def numbers(self, *shape):
        numbers = [self.pick.randint(-3, 3) for _ in range(np.prod(shape, dtype=int))]
        return np.array(numbers, np.float32 if self.element == "f32" else np.int32).reshape(shape)

    def weight(self, *shape):
        return self.emit(
            f"arith.constant dense<{self.numbers(*shape).tolist()}> : {self.type(*shape)}"
        )

    def empty(self, *shape):
        return f"{self.emit(f'tensor.empty() : {self.type(*shape)}')} : {self.type(*shape)}"

    def filled(self, *shape):
        start = self.emit(f"arith.constant {self.numbers()} : {self.element}")
        fill = f"linalg.fill ins({start} : {self.element}) outs({self.empty(*shape)})"
        return f"{self.emit(f'{fill} -> {self.type(*shape)}')} : {self.type(*shape)}"

    def generic(self, inputs, init, maps, inner):
        t, operator = self.element, self.pick.choice(OPERATORS[self.element])
        # A divisor is made odd, or the original would trap.
        odd = f"%one = arith.constant 1 : {t}\n%odd = arith.ori %b, %one : {t}\n"
        step = (
            f"{odd}%r = arith.divui %a, %odd"
            if operator == "divui"
            else f"%r = arith.{operator} %a, %b"
        )
        names, types = (", ".join(column) for column in zip(*inputs, strict=True))
        arguments = f"%a: {t}, %b: {t}, %o: {t}" if inner == "parallel" else f"%b: {t}, %a: {t}"
        return self.emit(
            f"linalg.generic {{indexing_maps = [{', '.join(MAPS[name] for name in maps)}], "
            f'iterator_types = ["parallel", "{inner}"]}} ins({names} : {types}) outs({init}) {{\n'
            f"^bb0({arguments}):\n{step} : {t}\nlinalg.yield %r : {t}\n}} -> {init.split(' : ')[1]}"
        )

    def combine(self, x, other, map):
        name, *shape = x
        inputs, maps = [(name, self.type(*shape)), other], ["all", map]
        order = self.pick.choice([1, -1])
        init = self.empty(*shape)
        return self.generic(inputs[::order], init, [*maps[::order], "all"], "parallel"), *shape

    def matmul(self, x):
        name, m, k = x
        fitting = [y for y in self.made if y[1] == k]
        other, _, n = self.pick.choice([*fitting[:1], (None, k, self.pick.randint(1, 5))])
        inputs = f"{name}, {other or self.weight(k, n)} : {self.type(m, k)}, {self.type(k, n)}"
        init = self.filled(m, n)
        return self.emit(f"linalg.matmul ins({inputs}) outs({init}) -> {self.type(m, n)}"), m, n

    def bias(self, x):
        return self.combine(x, (self.weight(x[2]), self.type(x[2])), "column")

    def residual(self, x):
        name, *shape = self.pick.choice([y for y in self.made if y[1:] == x[1:]])
        return self.combine(x, (name, self.type(*shape)), "all")

    def normalize(self, x):
        name, m, n = x
        total = self.generic([(name, self.type(m, n))], self.filled(m), ["all", "row"], "reduction")
        return self.combine(x, (total, self.type(m)), "row")

    def transpose(self, x):
        name, m, n = x
        text = f"linalg.transpose ins({name} : {self.type(m, n)}) outs({self.empty(n, m)})"
        return self.emit(f"{text} permutation = [1, 0]"), n, m

    def reshape(self, x):
        name, m, n = x
        middle = self.type(m, 1, n)
        lifted = self.emit(
            f"tensor.expand_shape {name} [[0, 1], [2]] output_shape [{m}, 1, {n}] "
            f": {self.type(m, n)} into {middle}"
        )
        text = f"tensor.collapse_shape {lifted} [[0], [1, 2]] : {middle} into {self.type(m, n)}"
        return self.emit(text), m, n

    def slice(self, x):
        name, m, n = x
        size = self.pick.randint(1, n)
        where = f"[0, {self.pick.randint(0, n - size)}] [{m}, {size}] [1, 1]"
        text = f"tensor.extract_slice {name}{where} : {self.type(m, n)} to {self.type(m, size)}"
        return self.emit(text), m, size

    def pad(self, x):
        (name, m, n), low, high = x, self.pick.randint(0, 1), self.pick.randint(0, 2)
        border = self.emit(f"arith.constant {self.numbers()} : {self.element}")
        body = f"^bb0(%i: index, %j: index):\ntensor.yield {border} : {self.element}"
        types = f"{self.type(m, n)} to {self.type(m, low + n + high)}"
        text = f"tensor.pad {name} low[0, {low}] high[0, {high}] {{\n{body}\n}} : {types}"
        return self.emit(text), m, low + n + high

    def concat(self, x):
        name, m, n = x
        types = f"({self.type(m, n)}, {self.type(1, n)}) -> {self.type(m + 1, n)}"
        return self.emit(f"tensor.concat dim(0) {name}, {self.weight(1, n)} : {types}"), m + 1, n

    def build(self):
        shape = self.pick.randint(1, 5), self.pick.randint(1, 5)
        layers = [self.bias, self.residual, self.normalize, self.transpose]
        layers += [self.matmul] * 3 + [self.reshape, self.slice, self.pad, self.concat]
        self.made.append(("%x", *shape))
        for layer in (self.matmul, *self.pick.choices(layers, k=7), self.matmul):
            self.made.append(layer(self.made[-1]))
        results = [self.made[-1], self.pick.choice(self.made)]
        types = ", ".join(self.type(*result[1:]) for result in results)
        text = "\n".join(self.lines)
        module = padfold.parse(
            f"func.func @main(%x: {self.type(*shape)}) -> ({types}) {{\n{text}\n"
            f"return {', '.join(result[0] for result in results)} : {types}\n}}"
        )
        inputs = [self.numbers(*shape) for _ in range(4)]
        for array in inputs[1:]:
            array.flat[self.pick.randrange(array.size)] = self.pick.choice(SPECIAL[self.element])
        return module, inputs


def assert_same(before, after, inputs):
    for array in inputs:
        # Whatever is undefined holds NaN or -1, so that a lane that leaks shows.
        old, new = (run(module, array, exact=True, undefined=1) for module in (before, after))
        assert not any(differences(a, b).any() for a, b in zip(old, new, strict=True))


@pytest.mark.parametrize("seed", range(60))
def test_aligning_keeps_the_bits(seed):
    before, inputs = Network(seed).build()
    after, multiple = before.clone(), 2 + seed % 3
    padfold.rewrite(after, [PadToMultiple(multiple)])
    assert all(n % multiple == 0 for op in after.walk("linalg.matmul") for n in op.loop_shape)
    assert_same(before, after, inputs)


@pytest.mark.parametrize("seed", range(30))
def test_padding_each_op_keeps_the_bits(seed):
    before, inputs = Network(seed).build()
    after = before.clone()
    passes = [PadOps(multiples=(4, 4)), PadOps(multiples=(4, 4, 4))]
    assert padfold.rewrite(after, passes).applied["pad_op"] > 0
    assert_same(before, after, inputs)
