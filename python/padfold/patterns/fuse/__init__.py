"""The rewrites that turn elementwise ops into generics, and merge generics and pads."""
