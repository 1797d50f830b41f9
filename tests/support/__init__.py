"""What several test modules share."""

from support.compare import assert_same, parse_passes

__all__ = ["assert_same", "parse_passes"]
