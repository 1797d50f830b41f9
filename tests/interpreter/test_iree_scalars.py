"""Each scalar op beside IREE's, on every pair of some edge values and ordinary ones.

One generic computes a whole family, an op per row, because compiling is what takes time.
"""

import itertools

import numpy as np
import pytest
from support import assert_same
from support.iree import compile_with_iree
from support.values import edge_values

import padfold
from padfold.ir import Type
from padfold.ir.dtypes import dtype_of


def each(dialect, names, operands):
    return {f"{dialect}.{n}": f"%r = {dialect}.{n} {operands} : T" for n in names.split()}


def through(there, back, middle, operand="%a"):
    text = f"%m = arith.{there} {operand} : T to {middle}\n%r = arith.{back} %m : {middle} to T"
    return {f"{there}-{middle}-{back}": text}


def compared(name, predicates):
    text = "%m = arith.{} {}, %a, %b : T\n%r = arith.select %m, %one, %zero : T"
    return {f"{name}-{p}": text.format(name, p) for p in predicates.split()}


def integer_rows():
    divisions = "divsi divui remsi remui floordivsi ceildivsi ceildivui"
    rows = each("arith", "addi subi muli andi ori xori maxsi minsi maxui minui", "%a, %b")
    rows |= each("arith", divisions, "%a, %divisor") | each(
        "arith", "shli shrsi shrui", "%a, %amount"
    )
    rows |= each("math", "absi ctlz cttz ctpop", "%a")
    rows |= compared("cmpi", "eq ne slt sle sgt sge ult ule ugt uge")
    rows |= through("trunci", "extsi", "i1") | through("trunci", "extui", "i1")
    rows |= through("trunci", "extsi", "i4") | through("trunci", "extui", "i4")
    rows |= through("index_cast", "index_cast", "index")
    return rows


def float_rows(bits):
    rows = each("arith", "addf subf mulf divf maximumf minimumf", "%a, %b")
    rows |= each("arith", "negf", "%a")
    rows |= each("math", "absf sqrt", "%a") | each("math", "copysign", "%a, %b")
    rows |= compared("cmpf", "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true")
    rows |= through("fptosi", "sitofp", "i32", "%small") | through(
        "fptosi", "uitofp", "i8", "%small"
    )
    rows |= through("bitcast", "sitofp", f"i{bits}") | through("bitcast", "uitofp", f"i{bits}")
    if bits == 32:
        rows |= each("arith", "maxnumf minnumf", "%a, %nonzero")
        rows |= each("math", "ceil floor round roundeven", "%a")
        for middle in ("f16", "bf16"):
            rows[f"truncf-{middle}"] = (
                f"%m = arith.truncf %small : T to {middle}\n"
                f"%n = arith.bitcast %m : {middle} to i16\n"
                "%r = arith.sitofp %n : i16 to T"
            )
    return rows


def library_rows():
    anywhere = "exp exp2 expm1 sin cos tan sinh cosh tanh atan asinh erf cbrt"
    rows = each("math", anywhere, "%a") | each("math", "log log2 log1p rsqrt acosh", "%large")
    rows |= each("math", "asin acos atanh", "%fraction") | each("math", "powf atan2", "%large, %b")
    rows |= each("math", "fma", "%a, %b, %large") | each("arith", "remf", "%a, %large")
    rows["math.fpowi"] = "%n = arith.constant 3 : i32\n%r = math.fpowi %a, %n : T, i32"
    make = "%y = complex.create %a, %b : complex<T>\n%z = complex.create %large, %a : complex<T>\n"
    for part in ("re", "im"):
        for names, operands in ("add sub mul div", "%y, %z"), ("neg conj exp log sqrt", "%z"):
            for name in names.split():
                text = f"%m = complex.{name} {operands} : complex<T>\n"
                rows[f"complex.{name}-{part}"] = f"{make}{text}%r = complex.{part} %m : complex<T>"
    rows["complex.abs"] = f"{make}%r = complex.abs %z : complex<T>"
    return rows


def operands(family, element):
    dtype, rng = dtype_of(Type(element)), np.random.default_rng(0)
    if family == "library":
        a, b = rng.uniform(-3, 3, (2, 64)).astype(dtype)
        return {"a": a, "b": b, "large": abs(b) + 1.125, "fraction": a / 4}
    ordinary = [2, -3, 7, 100, -101] if family == "integer" else [0.5, -2.5, 1.5, 0.3, -7.7, 1e3]
    values = np.concatenate([edge_values(element), np.array(ordinary, dtype)])
    if family == "float":
        # IREE flushes subnormal numbers to zero.
        values = values[values != np.finfo(dtype).smallest_subnormal]
        values = values[(abs(values) != np.finfo(dtype).max)]
    a, b = np.array(list(itertools.product(values, values))).T.copy()
    common = {"a": a, "b": b, "one": np.ones_like(a), "zero": np.zeros_like(a)}
    if family == "integer":
        traps = (b == 0) | (b == -1) & (a == np.iinfo(dtype).min)
        return common | {"divisor": np.where(traps, 5, b), "amount": b & (8 * dtype.itemsize - 1)}
    small = rng.uniform(-120, 120, a.shape).astype(dtype)
    return common | {"nonzero": np.where(b == 0, 4, b), "small": small}


FAMILIES = {
    **{("integer", f"i{bits}"): integer_rows() for bits in (8, 32, 64)},
    **{("float", f"f{bits}"): float_rows(bits) for bits in (16, 32, 64)},
    ("library", "f32"): library_rows(),
}


def function(family, element):
    rows, arrays = FAMILIES[family, element], operands(family, element)
    line, table = f"tensor<{len(arrays['a'])}xT>", f"tensor<{len(rows)}x{len(arrays['a'])}xT>"
    body, last = ["%row = linalg.index 0 : index"], "%a"
    for at, text in enumerate(rows.values()):
        for local in "rmnsyz":
            text = text.replace(f"%{local} ", f"%{local}{at} ").replace(
                f"%{local},", f"%{local}{at},"
            )
        body += [text, f"%at{at} = arith.constant {at} : index"]
        body += [f"%is{at} = arith.cmpi eq, %row, %at{at} : index"]
        body += [f"%pick{at} = arith.select %is{at}, %r{at}, {last} : T"]
        last = f"%pick{at}"
    maps = ["affine_map<(r, i) -> (i)>"] * len(arrays) + ["affine_map<(r, i) -> (r, i)>"]
    statements = "\n".join(body)
    return f"""
    func.func @{family}_{element}({", ".join(f"%in_{n}: {line}" for n in arrays)}) -> {table} {{
      %empty = tensor.empty() : {table}
      %table = linalg.generic {{indexing_maps = [{", ".join(maps)}],
          iterator_types = ["parallel", "parallel"]}}
          ins({", ".join(f"%in_{n}" for n in arrays)} : {", ".join([line] * len(arrays))})
          outs(%empty : {table}) {{
      ^bb0({"".join(f"%{name}: T, " for name in arrays)}%out: T):
        {statements}
        linalg.yield {last} : T
      }} -> {table}
      return %table : {table}
    }}""".replace("T", element)


@pytest.fixture(scope="module")
def tables():
    text = "\n".join(function(*key) for key in FAMILIES)
    module, call = padfold.parse(text), compile_with_iree(text)
    results = {}
    for key in FAMILIES:
        entry, arrays = "_".join(key), operands(*key).values()
        results[key] = padfold.run(module, *arrays, entry=entry)[0], call(entry, *arrays)[0]
    return results


@pytest.mark.parametrize(
    ("family", "element", "name"), [(*key, name) for key, rows in FAMILIES.items() for name in rows]
)
def test_op_matches_iree(tables, family, element, name):
    row = list(FAMILIES[family, element]).index(name)
    ours, theirs = (table[row] for table in tables[family, element])
    if family == "library":
        np.testing.assert_allclose(ours, theirs, rtol=2e-5, atol=2e-6)
    else:
        assert_same([ours], [theirs])
