//! Lazy constants.
