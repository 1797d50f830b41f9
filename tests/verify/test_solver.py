"""Z3 stops after a fixed amount of work, and at Ctrl-C."""

import os
import signal
import threading
import time

import pytest
import z3

import padfold
from padfold import interrupts, smt
from padfold.passes import PadOps


def factoring():
    """A question that Z3 does not answer in hours: the factors of a product of two primes."""
    a, b = z3.BitVecs("a b", 128)
    small = [z3.And(z3.UGT(x, 1), z3.ULT(x, 2**64)) for x in (a, b)]
    return z3.And(a * b == 18446744073709551557 * 14627333968358193869, *small)


@pytest.fixture
def ctrl_c():
    """A job in the background starts with the signal ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, previous)


def test_a_hard_question_uses_up_its_share_of_work():
    budget = smt.Budget(1.0)
    assert smt.solve(factoring(), seconds=0.05, budget=budget).status == "unknown"
    assert 0.9 < budget.seconds < 0.96


def test_a_slow_machine_pads_and_verifies_the_same(monkeypatch):
    text = """func.func @main(%a: tensor<3x5xf32>, %b: tensor<5x3xf32>, %c: tensor<3x3xf32>)
        -> tensor<3x3xf32> {
      %r = linalg.matmul ins(%a, %b : tensor<3x5xf32>, tensor<5x3xf32>)
          outs(%c : tensor<3x3xf32>) -> tensor<3x3xf32>
      return %r : tensor<3x3xf32>
    }"""
    hours = iter(range(0, 10**12, 3600))
    for clock in ("monotonic", "process_time"):
        monkeypatch.setattr(time, clock, lambda: next(hours))
    module = padfold.parse(text)
    steps = [PadOps.parse("ops=linalg.matmul multiples=4,4,4")]
    report = padfold.rewrite(module, steps, verify="strict")
    assert report.verdicts["proved"] > 0
    assert "tensor<4x8xf32>" in str(module)


def test_ctrl_c_stops_the_solver_and_leaves_it_usable(ctrl_c):
    timer = threading.Timer(0.1, ctrl_c)
    goal = factoring()
    with pytest.raises(KeyboardInterrupt), interrupts.reliable():  # noqa: PT012
        timer.start()
        smt.solve(goal, seconds=1e6)
    timer.join()
    assert smt.solve(z3.Int("n") == 1).status == "sat"


def test_ctrl_c_in_a_finalizer_is_not_lost(ctrl_c):
    finished = []

    class Term:
        def __del__(self):
            ctrl_c()
            time.sleep(0.01)
            finished.append(True)

    with pytest.raises(KeyboardInterrupt), interrupts.reliable():  # noqa: PT012
        Term()
        time.sleep(5)
    assert finished


@pytest.mark.parametrize("combine", [lambda a: a * a, lambda a: a * a * a, lambda a: 1000 / a])
def test_products_of_one_element_agree_however_its_index_is_written(combine):
    i, x = z3.Int("i"), z3.Function("x", z3.IntSort(), z3.BitVecSort(32))
    held = combine(x(z3.If(i >= 1, i - 1, 0)))
    assert smt.solve(i >= 1, held != combine(x(i - 1)), seconds=0.2).status == "unsat"
    assert smt.solve(i >= 1, held != combine(x(i)), seconds=2).status != "unsat"
