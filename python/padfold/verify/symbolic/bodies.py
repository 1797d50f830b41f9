"""Moved to `padfold.smt.bodies`."""

from padfold.smt.bodies import *  # noqa: F403
