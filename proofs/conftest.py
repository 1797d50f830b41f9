"""Lets pytest explain the assertions that fail inside the proof harness."""

import pytest

pytest.register_assert_rewrite("obligations")
