//! The core of padfold. A module imports only those listed before it:
//! `error`, `floats`, `index`, `kernels`, `io`, `contraction`, `constants`, `ir`, `dialects`,
//! `syntax`, `rewrite`, `compare`.

pub mod compare;
pub mod constants;
pub mod contraction;
pub mod dialects;
pub mod error;
pub mod floats;
pub mod index;
pub mod io;
pub mod ir;
pub mod kernels;
pub mod rewrite;
pub mod syntax;
