"""The first stage of a check: which ops to compare, and which are the same already."""
