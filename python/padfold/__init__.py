"""Proved tensor rewrites for MLIR."""
