"""Where two programs part: their tensors are paired by the values that one run gives them."""
