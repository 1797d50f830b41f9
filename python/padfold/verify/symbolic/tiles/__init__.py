"""Tiled loops, as functions of the index of an element of their results."""
