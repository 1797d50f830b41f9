"""The rewrites of `--pack-matmuls`."""
