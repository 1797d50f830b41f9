//! The core of padfold. A module imports only those listed before it:
//! `error`, `index`, `kernels`, `io`, `constants`, `ir`, `dialects`, `syntax`, `rewrite`.

pub mod constants;
pub mod error;
pub mod index;
pub mod io;
pub mod kernels;
