"""The index math of the rewrites: plain functions over sizes, which the proofs run as they are."""
