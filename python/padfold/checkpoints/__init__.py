"""Files of named tensors: their formats, the lazy tensors in them, and sharded sets of them."""
