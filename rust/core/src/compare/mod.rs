//! What the checker asks of a module's structure, in time linear in its size.

mod cleanup;
mod digest;
mod encode;
mod stages;
mod text;

pub use cleanup::cleanup_fault;
pub use digest::{Digest, Digests, is_private};
pub use encode::data_digest;
pub use stages::stages;
