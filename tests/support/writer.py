"""Writes the text of a random function, and keeps the true shape of each tensor in it."""

from dataclasses import dataclass

import numpy as np

from support.values import edge_values, random_array

ELEMENTS = ["f32"] * 6 + ["i32"] * 3 + ["f16", "bf16", "f64", "i8", "i64", "i1", "i4"]
EXTENTS = [3, 2, 1, 3, 2, 1, 4, 5, 3, 2, 1, 4, 6, 2, 3, 0]


def is_float(element):
    return "f" in element


def listed(items):
    return ", ".join(map(str, items))


def literal(number, element):
    if is_float(element):
        return f"0x{int.from_bytes(number.tobytes(), 'little'):0{2 * number.itemsize}X}"
    return str(number).lower()


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple
    dynamic: tuple
    element: str

    @property
    def rank(self):
        return len(self.shape)

    @property
    def type(self):
        extents = ("?x" if d else f"{n}x" for n, d in zip(self.shape, self.dynamic, strict=True))
        return f"tensor<{''.join(extents)}{self.element}>"

    def __str__(self):
        return self.name


def typed(tensors):
    return f"{listed(tensors)} : {listed(tensor.type for tensor in tensors)}"


class Writer:
    """`choose(n)` gives a number below n. Smaller numbers make simpler programs."""

    def __init__(self, choose):
        self.choose = choose
        self.rng = np.random.default_rng(choose(2**16))
        # A sum is -0 only if all its terms are, which independent draws almost never give.
        self.signed_zeros = self.rng.random() < 0.15
        self.lines, self.parameters, self.inputs, self.blobs = [], [], [], []
        self.tensors, self.unused = [], []
        self.count = 0
        # Percentages, fixed per program, so that some are all static or all constant.
        self.dynamism = self.pick([0, 0, 30, 70])
        self.constancy = self.pick([20, 0, 50, 100])
        self.usual = self.pick(ELEMENTS)
        # Or "ordinary", or "whole". A long sum of "any" numbers is nearly always NaN.
        self.numbers = "any"
        # The dimensions of the latest image, as in "nchw".
        self.layout = ""

    def pick(self, options):
        return options[self.choose(len(options))]

    def chance(self, percent):
        return percent == 100 or (percent > 0 and self.choose(100) >= 100 - percent)

    def shuffled(self, items):
        rest = list(items)
        return [rest.pop(self.choose(len(rest))) for _ in range(len(rest))]

    def extent(self):
        return self.pick(EXTENTS)

    def element(self):
        return self.pick(ELEMENTS) if self.chance(15) else self.usual

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def value(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def tensor(self, shape, element, dynamic=None):
        """A name and a type, for a tensor that is yet to be defined."""
        if dynamic is None:
            dynamic = [self.chance(self.dynamism) for _ in shape]
        return Tensor(self.name(), tuple(shape), tuple(map(bool, dynamic)), element)

    def define(self, results, text):
        self.lines.append(f"{listed(results)} = {text}")
        self.tensors += results
        self.unused += results
        return results[0]

    def use(self, tensor):
        if tensor in self.unused:
            self.unused.remove(tensor)
        return tensor

    def parameter(self, type, array, name=None):
        name = name or self.name()
        self.parameters.append(f"{name}: {type}")
        self.inputs.append(array)
        return name

    def array(self, shape, element):
        dtype = edge_values(element).dtype
        if self.numbers == "any" or not is_float(element):
            array = random_array(self.rng, shape, element)
        elif self.numbers == "whole":
            array = np.asarray(self.rng.choice([-2, -1, -0.0, 0, 1, 2], shape)).astype(dtype)
        else:
            array = np.asarray(self.rng.normal(0, 0.5, shape)).astype(dtype)
        if self.signed_zeros and is_float(element):
            return np.full_like(array, self.rng.choice([-0.0, -0.0, 1.0]))
        return array

    def number(self, element):
        edges = edge_values(element)
        number = self.pick(edges if self.numbers == "any" and self.chance(40) else [0, 1, 2, -3])
        if self.signed_zeros and is_float(element):
            number = -0.0
        return np.array(number).astype(edges.dtype)[()]

    def scalar_constant(self, element, number=None):
        text = literal(self.number(element) if number is None else number, element)
        return self.value(f"arith.constant {text}" + ("" if element == "i1" else f" : {element}"))

    def scalar(self, element):
        if self.constancy < 100 and self.chance(20):
            return self.parameter(element, np.asarray(self.number(element)))
        return self.scalar_constant(element)

    def index(self, number):
        """A value that holds `number`: a constant, a parameter, or some tensor's extent."""
        sources = [(t, d) for t in self.tensors for d, n in enumerate(t.shape) if n == number]
        if sources and self.chance(60):
            return self.dim(*self.pick(sources[::-1]))
        if self.constancy < 100 and self.chance(50):
            return self.parameter("index", np.array(number))
        return self.value(f"arith.constant {number} : index")

    def dim(self, tensor, dim):
        return self.value(
            f"tensor.dim {tensor}, {self.scalar_constant('index', dim)} : {tensor.type}"
        )

    def mixed(self, numbers, dynamic=None):
        """The text of a list such as `%n, 4`, and which entries are values."""
        if dynamic is None:
            dynamic = [self.chance(self.dynamism // 2) for _ in numbers]
        entries = (self.index(n) if d else n for n, d in zip(numbers, dynamic, strict=True))
        return listed(entries), dynamic

    def sizes(self, tensor):
        return listed(self.index(n) for n, d in zip(tensor.shape, tensor.dynamic, strict=True) if d)

    def empty(self, shape, element, dynamic=None):
        """Only for an op that writes every element and reads none."""
        result = self.tensor(shape, element, dynamic)
        self.lines.append(f"{result} = tensor.empty({self.sizes(result)}) : {result.type}")
        return result

    def like(self, tensor):
        return self.tensor(tensor.shape, tensor.element, tensor.dynamic)

    def fill(self, shape, element, dynamic=None, value=None):
        init, value = self.empty(shape, element, dynamic), value or self.scalar(element)
        text = f"linalg.fill ins({value} : {element}) outs({typed([init])}) -> {init.type}"
        return self.define([self.like(init)], text)

    def constant(self, shape, element):
        result = self.tensor(shape, element, [False] * len(shape))
        array = self.array(shape, element)
        forms = ["list", "splat", "hex", "resource"]
        form = self.pick(forms if array.size < 100 else forms[2:] * 5 + ["splat"])
        if form == "splat" or not array.size:
            attribute = f"dense<{literal(self.number(element), element) if array.size else ''}>"
        elif form == "list" or element in ("i1", "i4"):
            texts = np.array([literal(x, element) for x in array.flat]).reshape(shape)
            attribute = f"dense<{str(texts.tolist()).replace(chr(39), '')}>"
        elif form == "hex":
            attribute = f'dense<"0x{array.tobytes().hex().upper()}">'
        else:
            self.blobs.append(f'{result.name[1:]}: "0x08000000{array.tobytes().hex().upper()}"')
            attribute = f"dense_resource<{result.name[1:]}>"
        return self.define([result], f"arith.constant {attribute} : {result.type}")

    def cast(self, source, dynamic=None):
        result = self.tensor(source.shape, source.element, dynamic)
        return self.define(
            [result], f"tensor.cast {self.use(source)} : {source.type} to {result.type}"
        )

    def operand(self, shape, element, dynamic=None):
        """A tensor of this shape: an earlier one, a constant, a fill or a parameter."""
        known = [t for t in self.tensors if (t.shape, t.element) == (tuple(shape), element)]
        if known and self.chance(60):
            result = self.pick(known[::-1])
        elif self.chance(10):
            result = self.fill(shape, element, dynamic)
        elif self.chance(self.constancy):
            result = self.constant(shape, element)
        else:
            result = self.tensor(shape, element, dynamic)
            self.parameter(result.type, self.array(shape, element), result.name)
            self.tensors.append(result)
        if dynamic is not None and result.dynamic != tuple(dynamic):
            result = self.cast(result, dynamic)
        return self.use(result)

    def accumulator(self, shape, element):
        return (
            self.use(self.fill(shape, element)) if self.chance(60) else self.operand(shape, element)
        )

    def source(self, ranks=range(5), accepts=lambda tensor: True):
        """What the next op works on: mostly the latest result, so that ops form chains."""
        known = [
            t for t in self.tensors if t.rank in ranks and accepts(t) and np.prod(t.shape) < 400
        ]
        if known:
            return self.use(self.pick(known[::-1]) if self.chance(25) else known[-1])
        shape = [
            self.extent() for _ in range(self.pick([r for r in (2, 1, 2, 3, 0, 4) if r in ranks]))
        ]
        return self.operand(shape, self.usual if accepts(self.tensor([], self.usual)) else "f32")

    def text(self):
        results = self.unused + [t for t in self.tensors if t not in self.unused and self.chance(6)]
        body = "\n".join([*self.lines, f"return {typed(results)}"]).replace("\n", "\n  ")
        types = listed(result.type for result in results)
        text = f"func.func @main({listed(self.parameters)}) -> ({types}) {{\n  {body}\n}}\n"
        if self.blobs:
            text += f"{{-#\n  dialect_resources: {{ builtin: {{ {listed(self.blobs)} }} }}\n#-}}\n"
        return text
