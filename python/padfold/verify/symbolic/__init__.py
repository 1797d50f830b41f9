"""The second stage of a check: both programs run on symbols, and Z3 compares the results."""
