"""`padfold check`: what it prints, writes and exits with."""

import json
import math
import os
import subprocess
import sys
import time
from xml.etree import ElementTree

import numpy as np
import pytest

import padfold
from padfold.cli import main
from padfold.verify import check


def function(name, body="%r = arith.addi %x, %x : tensor<2xi8>", type="tensor<2xi8>"):
    return f"func.func {name}(%x: {type}) -> {type} {{\n{body}\nreturn %r : {type}\n}}\n"


DOUBLE = function("@main")
SHIFT = function(
    "@main", "%k = arith.constant dense<1> : tensor<2xi8>\n%r = arith.shli %x, %k : tensor<2xi8>"
)
SQUARE = function("@main", "%r = arith.muli %x, %x : tensor<2xi8>")
FOREIGN = function("@main", '%r = "other.op"(%x) : (tensor<2xi8>) -> tensor<2xi8>')


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    def run(before, after, *flags):
        (tmp_path / "a.mlir").write_text(before, "utf-8")
        (tmp_path / "b.mlir").write_text(after, "utf-8")
        return main(["check", "a.mlir", "b.mlir", *flags]), *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize(
    ("after", "verdict", "status", "detail"),
    [
        (SHIFT, "proved", 0, "@main: proved"),
        (SQUARE, "differs", 1, "%x : tensor<2xi8> = ["),
        (FOREIGN, "unknown", 3, "other.op is not modelled"),
        (DOUBLE.replace("i8", "i16"), "differs", 1, "argument 0 is tensor<2xi8> before"),
        (DOUBLE + function("@extra"), "differs", 1, "@extra: differs: the first program has no"),
        (DOUBLE + function("private @helper"), "proved", 0, "@main: proved"),
    ],
)
def test_the_verdict_comes_first(command, after, verdict, status, detail):
    code, out, _ = command(DOUBLE, after)
    assert (code, out.splitlines()[0]) == (status, verdict)
    assert detail in out


@pytest.mark.parametrize(
    ("after", "flags"),
    [
        ("func.func (", []),
        (DOUBLE, ["--timeout", "0"]),
        (DOUBLE, ["--effort", "0"]),
        (DOUBLE, ["--json", "a.mlir"]),
        (DOUBLE, ["--junit", "nowhere/report.xml"]),
    ],
)
def test_trouble_exits_with_2(command, tmp_path, after, flags):
    code, out, err = command(DOUBLE, after, *flags)
    assert (code, out) == (2, "")
    assert "error" in err
    assert (tmp_path / "a.mlir").read_text() == DOUBLE


def test_reports_and_saved_inputs(command, tmp_path):
    odd = '@"../<é&\\01>"'
    flags = ["--json", "r.json", "--junit", "r.xml", "--counterexample", "found"]
    command(
        function("@same") + DOUBLE.replace("@main", odd),
        function("@same") + SQUARE.replace("@main", odd),
        *flags,
    )

    report = json.loads((tmp_path / "r.json").read_text())
    assert (report["version"], report["verdict"]) == (1, "differs")
    same, other = report["functions"]
    assert (same["verdict"], same["counterexample"]) == ("proved", None)

    (saved,) = (tmp_path / "found").glob("*.npy")
    found = other["counterexample"]
    x = np.load(saved)
    at = tuple(found["index"])
    assert (found["before"], found["after"]) == (str((x + x)[at]), str((x * x)[at]))

    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert [len(case) for case in suite] == [0, 1]


def test_each_difference_has_files_of_its_own(command, tmp_path):
    names = ['@"a/b"', "@a_b", "@A_b", '@"\\0Aproved"', "@" + "x" * 400]
    texts = ("".join(text.replace("@main", name) for name in names) for text in (DOUBLE, SQUARE))
    _, out, _ = command(*texts, "--counterexample", "found")
    assert len({path.name.lower() for path in (tmp_path / "found").glob("*.npy")}) == len(names)
    assert "\nproved" not in out


def test_a_crash_is_trouble_and_no_verdict(command, monkeypatch):
    monkeypatch.setattr("padfold.verify.functions.prove", lambda *_: 1 / 0)
    assert command(DOUBLE, SHIFT)[:2] == (2, "")


def test_a_closed_pipe_keeps_the_exit_status(command):
    command(DOUBLE, SQUARE)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        argv = [sys.executable, "-m", "padfold", "check", "a.mlir", "b.mlir"]
        assert subprocess.run(argv, stdout=closed, check=False).returncode == 1


def test_no_time_limit(command):
    assert command(DOUBLE, SHIFT, "--timeout", "inf")[0] == 0


def test_a_changed_callee_changes_its_caller():
    caller = function("@main", "%r = call @inner(%x) : (tensor<2xi8>) -> tensor<2xi8>")
    double, square = (caller + text.replace("@main", "private @inner") for text in (DOUBLE, SQUARE))
    verdicts = [
        check(padfold.parse(double), padfold.parse(x)).functions[0].verdict for x in (square, SHIFT)
    ]
    assert verdicts == ["differs", "proved"]


def test_an_endless_run_meets_either_limit_and_says_which():
    endless = """%c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = arith.constant 1000000000000000 : index
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> i8 {{
        %t = arith.{} %s, %x : i8
        scf.yield %t : i8
      }}"""
    modules = [
        padfold.parse(function("@main", endless.format(op), "i8")) for op in ("addi", "subi")
    ]
    (result,) = check(*modules, timeout=0.3).functions
    assert (result.verdict, result.timed_out) == ("unknown", True)
    assert "time limit" in result.reason
    (result,) = check(*modules, effort=0.005).functions
    assert (result.verdict, result.timed_out) == ("unknown", False)
    assert "limit on work" in result.reason


def test_a_slow_machine_gives_the_same_verdict(monkeypatch):
    def outcome():
        texts = (
            function("@main", f"%r = math.log %x {x} : f32", "f32") for x in ("", "fastmath<afn>")
        )
        (result,) = check(*map(padfold.parse, texts), timeout=math.inf).functions
        return result.verdict, result.reason, result.runs

    usual, clock = outcome(), time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: 1000 * clock())
    assert outcome() == usual
    assert usual[0] == "tested"


def test_a_long_chain_needs_no_deep_stack():
    def chain(first):
        steps = (f"%v{n + 1} = arith.xori %v{n}, %x : tensor<2xi8>" for n in range(600))
        body = [f"%v0 = arith.{first} %x, %x : tensor<2xi8>", *steps]
        return padfold.parse(
            function("@main", "\n".join(body)).replace("return %r", "return %v600")
        )

    assert check(chain("andi"), chain("ori")).verdict == "proved"


def test_a_large_program_is_run_before_the_solver(monkeypatch):
    type = "tensor<220x220xf32>"
    body = f"""%y = arith.negf %x : {type}
      %r = linalg.matmul ins(%x, § : {type}, {type}) outs(%x : {type}) -> {type}"""
    monkeypatch.delattr("padfold.verify.functions.prove")
    modules = (padfold.parse(function("@main", body.replace("§", x), type)) for x in ("%x", "%y"))
    assert check(*modules).verdict == "differs"


def test_reordered_sums_are_proved_only_on_request_and_every_report_says_so(command, tmp_path):
    text = """func.func @main(%a: f32, %b: f32, %c: f32) -> f32 {{
      %s = arith.addf %a, {} : f32
      %r = arith.addf %s, {} : f32
      return %r : f32
    }}"""
    pair, reports = (text.format("%b", "%c"), text.format("%c", "%b")), ("--json=j", "--junit=x")
    assert command(*pair, *reports)[0] == 1
    assert json.loads((tmp_path / "j").read_text())["reorder_sums"] is False
    code, out, _ = command(*pair, *reports, "--reorder-sums")
    assert (code, *out.splitlines()[:2]) == (0, "proved", "@main: proved: up to the order of sums")
    assert json.loads((tmp_path / "j").read_text())["reorder_sums"] is True
    junit = ElementTree.parse(tmp_path / "x")
    assert junit.find(".//property").attrib == {"name": "reorder_sums", "value": "true"}
    assert "order of sums" in junit.find(".//testcase/system-out").text
    assert command(pair[0], text.format("%c", "%c"), "--reorder-sums")[0] == 1
