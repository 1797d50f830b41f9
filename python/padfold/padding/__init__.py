"""What the padding passes need to know: bounds, neutral values, and what padded lanes hold."""
