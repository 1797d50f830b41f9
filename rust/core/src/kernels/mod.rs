//! Moving elements.
