"""Reductions: unknown functions of their parallel loops, shown equal in pairs by induction."""
