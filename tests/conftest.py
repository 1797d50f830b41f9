"""The longer runs, which are made by hand: `--hypothesis-profile=long` and `--sweep`."""

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=2500)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--sweep", action="store_true", help="the whole sweep of tests/conformance")
