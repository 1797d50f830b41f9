"""A change that a function's own text does not show: in an alias, a resource or a global."""

import pytest

import padfold
from padfold.verify import check

T = "tensor<2xi8>"
MAP = "#map = affine_map<(d0) -> (d0 + §)>"
BLOB = '{-#\ndialect_resources: { builtin: { w: "0x01000000010§" } }\n#-}'
WEIGHT = f"dense_resource<w> : {T}"
BUFFER = f"""%m = memref.get_global @g : memref<2xi8>
%r = bufferization.to_tensor %m : memref<2xi8> to {T}"""


def main(body, above="", below=""):
    return f"{above}\nfunc.func @main(%x: {T}) -> {T} {{\n{body}\nreturn %r : {T}\n}}\n{below}"


def holding(attribute):
    return f'%r = "x.op"() {{a = {attribute}}} : () -> {T}'


def through(type):
    return f'%y = "x.a"() : () -> {type}\n%r = "x.b"(%y) : ({type}) -> {T}'


# Each stands for two programs, with 1 or 2 in place of the §.
CHANGES = {
    "alias in custom form": main(f"%r = x.op %x {{m = #map}} : {T}", MAP),
    "alias in an attribute": main(holding("#x.a<#map>"), MAP),
    "alias in an alias": main(holding("#x.a<#outer>"), MAP + "\n#outer = #x.b<#map>"),
    "alias in a type": main(through("!x.t<!inner>"), "!inner = i§"),
    "alias in an encoding": main(through("tensor<2xi8, #x.e<#map>>"), MAP),
    "resource in custom form": main(f"%r = x.op {WEIGHT}", below=BLOB),
    "resource in an array": main(holding(f"[{WEIGHT}]"), below=BLOB),
    "resource in an attribute": main(holding(f"#x.a<{WEIGHT}>"), below=BLOB),
    "resource of a dialect": main(holding("#x.a<w>"), below=BLOB.replace("builtin", "x")),
    "location as an attribute": main(f'%r = x.op {{at = loc("file":§:1)}} : {T}'),
    "word like a location": main(f"%r = x.op loc(§) : {T}"),
    "attribute of MLIR's own dialect": main(f"%r = arith.addi %x, %x {{arith.new = §}} : {T}"),
    "string like a name": main(f'%r = x.op "%a§" : {T}'),
    "unknown global": main(
        BUFFER, 'memref.global "private" constant @g : memref<2xi8> = dense_resource<w>', BLOB
    ),
    "mutable global": main(
        f"%r = util.global.load @g : {T}", f"util.global private mutable @g = dense<§> : {T}"
    ),
    "initializer": main(
        f"%r = util.global.load @g : {T}",
        f"""util.global private @g : {T}
util.initializer {{
  %c = arith.constant dense<§> : {T}
  util.global.store %c, @g : {T}
  util.return
}}""",
    ),
    "quoted callee": main(
        f'%r = call @"a\\22é"(%x) : ({T}) -> {T}',
        main(f"%r = arith.constant dense<§> : {T}").replace("@main", 'private @"a\\22é"'),
    ),
    "nested callee": main(
        f'%r = "x.call"() {{to = @m::@main}} : () -> {T}',
        "module @m {" + main(f"%r = arith.constant dense<§> : {T}") + "}",
    ),
    "digits after a name": main(f"%0 = x.a : index\n%r = x.load %x[%0-§] : {T}"),
    "digits after a local": main(f"%r = x.op {{\n%0 = x.a\nx.load %x[%0-§]\n}} : {T}"),
    "result of a local": main(f"%r = x.op {{\n%0:3 = x.a\nx.b %0#§\n}} : {T}", "#1 = 0\n#2 = 0"),
    "word like a local": main(f"%r = x.op {{\nx.a #x.b<%w§>\n}} : {T}"),
    "long alias": main(holding("#x.a<#long>"), f'#long = "{"a" * 5000}§"'),
    "weights in an alias": main(holding("#x.a<#w>"), f"#w = [dense<[0, §]> : {T}]"),
    "callee in a circle": main(
        f"%r = call @a(%x) : ({T}) -> {T}",
        main(f"%r = call @b(%x) : ({T}) -> {T}").replace("@main", "private @a")
        + main(f'%r = "x.op"() {{a = [@a, §]}} : () -> {T}').replace("@main", "private @b"),
    ),
    "alias in the signature": MAP + "\nfunc.func @main(%x: tensor<2xi8, #x.e<#map>>) { return }",
    "attribute of the function": "func.func @main() attributes {x.a = §} { return }",
    "attribute of an argument": "func.func @main(%x: i8 {x.a = §}) { return }",
    "attribute of a result": "func.func @main(%x: i8) -> (i8 {x.a = §}) { return %x : i8 }",
    "attribute of a declaration": "func.func private @main() attributes {x.a = §}",
    "unknown return": 'func.func @main() {\n"x.return"() {a = §} : () -> ()\n}',
}
# Every other change is `unknown`.
VERDICTS = {
    "quoted callee": "differs",
    "alias in the signature": "differs",
    "unknown return": "tested",
}


def verdicts(before, after):
    result = check(padfold.parse(before), padfold.parse(after))
    return {function.name: function.verdict for function in result.functions}


@pytest.mark.parametrize("name", CHANGES)
def test_only_the_unchanged_program_is_proved(name):
    before, after = (CHANGES[name].replace("§", digit) for digit in "12")
    assert set(verdicts(before, before).values()) == {"proved"}
    assert verdicts(before, after)["main"] == VERDICTS.get(name, "unknown")


def test_unknown_ops_match_under_other_names():
    before = main(f"%r = x.op %x {{m = #map}} : {T}", MAP.replace("§", "1"))
    after = main(
        f"%y = arith.ori %x, %x : {T}\n%r = x.op %y {{m = #other}} : {T}",
        "#other = affine_map<(d0) -> (d0 + 1)>",
    )
    assert verdicts(before, after) == {"main": "proved"}


def test_an_alias_is_what_it_stands_for():
    text = "{} func.func @main(%x: tensor<2xi8, #x.e<[{}]>>) {{ return }}"
    map = "affine_map<(d0) -> (d0 + 1)>"
    before = text.format(f"#a = {map}\n", "#a")
    for after in text.format(f"#b = {map}\n", "#b"), text.format("", map):
        assert verdicts(before, after) == {"main": "proved"}


def test_the_names_inside_an_unknown_op_do_not_count():
    text = main(f"%r = x.op {{\n%a = x.one\n%b = x.two\nx.yield %a\n}} : {T}")
    assert verdicts(text, text.replace("%a", "%c")) == {"main": "proved"}
    assert verdicts(text, text.replace("yield %a", "yield %b")) != {"main": "proved"}


def test_the_attributes_of_a_module_count():
    text = "module attributes {x.target = §} { func.func @main() { return } }"
    before, after = (text.replace("§", digit) for digit in "12")
    assert verdicts(before, after) == {"main": "proved", "<module>": "unknown"}


def test_elided_weights_equal_nothing():
    text = main(f"%r = arith.constant dense_resource<__elided__> : {T}")
    assert verdicts(text, text) == {"main": "unknown"}


def test_long_chains_of_calls_and_aliases_need_no_deep_stack():
    count = 3000
    aliases = "".join(f"#a{n + 1} = #x.a<#a{n}, #a{n}>\n" for n in range(count))
    calls = (f"func.func @f{n}() {{ call @f{n + 1}() : () -> ()\nreturn }}\n" for n in range(count))
    last = f'func.func @f{count}() {{ "x.op"() {{a = #x.a<#a{count}>}} : () -> ()\nreturn }}'
    text = "#a0 = 1\n" + aliases + "".join(calls) + last
    assert set(verdicts(text, text).values()) == {"proved"}


def test_a_function_of_another_dialect_is_not_passed_over():
    text = main(f"%r = arith.ori %x, %x : {T}", "x.func @other() {\n  x.return §\n}")
    assert verdicts(*(text.replace("§", digit) for digit in "12")) == {
        "main": "proved",
        "<module>": "unknown",
    }


def test_an_unused_private_global_may_go():
    body = f"%r = arith.ori %x, %x : {T}"
    unused = 'memref.global "private" constant @g : memref<2xi8> = dense<1>'
    assert verdicts(main(body, unused), main(body)) == {"main": "proved"}


def test_a_public_function_must_stay_public():
    text = main(f"%r = arith.ori %x, %x : {T}")
    assert verdicts(text, text.replace("@main", "private @main")) == {"main": "differs"}


def test_a_call_that_passes_buffers_is_looked_into():
    text = """func.func private @store(%m: memref<i8>, %x: i8) {
  %y = arith.§ %x, %x : i8
  memref.store %y, %m[] : memref<i8>
  return
}
func.func @main(%m: memref<i8>, %x: i8) {
  call @store(%m, %x) : (memref<i8>, i8) -> ()
  return
}"""
    before, same, other = (text.replace("§", op) for op in ("ori", "andi", "xori"))
    assert verdicts(before, same)["main"] == "proved"
    assert verdicts(before, other)["main"] == "unknown"


def test_a_change_at_the_end_of_a_long_chain_of_calls_is_proved_once():
    calls = [main(f"%r = call @f{n + 1}(%x) : ({T}) -> {T}") for n in range(200)]
    chain = "".join(text.replace("@main", f"@f{n}") for n, text in enumerate(calls))
    before, same, other = (
        chain + main(f"%r = arith.{name} %x, %x : {T}").replace("@main", "@f200")
        for name in ("andi", "ori", "addi")
    )
    result = check(padfold.parse(before), padfold.parse(same))
    assert result
    assert [one.name for one in result.functions if not one.reason] == ["f200"]
    assert [one.name for one in result.functions] == [f"f{n}" for n in range(201)]
    short = [padfold.parse(text[text.index("func.func @f198") :]) for text in (before, other)]
    assert [one.verdict for one in check(*short).functions] == ["differs"] * 3


ZERO, DIFFERENCE = f"%r = arith.constant dense<0> : {T}", f"%r = arith.subi %x, %x : {T}"


@pytest.mark.parametrize("undefined", [f"arith.shli %x, %x : {T}", f"tensor.empty() : {T}"])
def test_a_proved_callee_says_nothing_about_undefined_arguments(undefined):
    caller = main(f"%p = {undefined}\n%r = call @f(%p) : ({T}) -> {T}")
    found = verdicts(*(caller + main(body).replace("@main", "@f") for body in (ZERO, DIFFERENCE)))
    assert found == {"f": "proved", "main": "tested"}


def test_a_proved_callee_says_nothing_about_the_bits_of_a_nan():
    text = """func.func @main(%x: f32) -> i32 {
      %y = call @f(%x) : (f32) -> f32
      %r = arith.bitcast %y : f32 to i32
      return %r : i32
    }
    func.func @f(%x: f32) -> f32 {
      %one = arith.constant 1.0 : f32
      %y = arith.mulf %x, %one : f32
      return § : f32
    }"""
    found = verdicts(text.replace("§", "%x"), text.replace("§", "%y"))
    assert found == {"main": "tested", "f": "proved"}


@pytest.mark.parametrize("op", ["util.global @g = 1 : i8", "func.func @f() { return }"])
def test_an_op_must_stay_in_its_module(op):
    text = "func.func @main() {{ return }}\nmodule attributes {{x.a}} {{ {} }}\nmodule {{ {} }}"
    assert verdicts(text.format(op, ""), text.format("", op))["<module>"] == "unknown"
