"""The rewrites of `--pad-ops` and `--pad-to-multiple`."""
