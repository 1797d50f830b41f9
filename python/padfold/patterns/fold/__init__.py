"""The rewrites of `--fold-constants`: whatever depends on constants alone becomes a constant."""
