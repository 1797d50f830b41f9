"""The rewrites of `--set-input-shapes`: each moves what is known of shapes past one op.

A value whose shape is known stands behind a `tensor.cast` to the type that its users expect. Each
rewrite has the form op(cast(x)) -> cast(op(x)), so the program is valid after every one.
"""
