"""The time limit that holds even inside one call to Z3 or NumPy."""

import sys
import time

import pytest

from padfold.verify.limits import last_before

forks = pytest.mark.skipif(sys.platform != "linux", reason="it needs a fork")


@forks
def test_a_step_that_never_ends_leaves_the_answer_before_it(monkeypatch):
    def answers():
        yield "early"
        time.sleep(60)
        yield "late"

    monkeypatch.setattr("threading.active_count", lambda: 1)
    assert last_before(time.monotonic() + 0.5, answers(), "none") == "early"


@pytest.mark.parametrize("threads", [1, 2])
def test_the_last_answer_counts_and_errors_come_through(monkeypatch, threads):
    monkeypatch.setattr("threading.active_count", lambda: threads)
    deadline = time.monotonic() + 60
    assert last_before(deadline, iter("abc"), "none") == "c"
    with pytest.raises(Exception, match="division by zero"):
        last_before(deadline, (1 / n for n in (1, 0)), None)
