//! Offset code run on symbols.
