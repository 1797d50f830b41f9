"""The rewrites of `--canonicalize`: each replaces ops by fewer or simpler ones."""
