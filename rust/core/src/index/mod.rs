//! Offset arithmetic.
