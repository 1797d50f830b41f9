//! Input and output files, and the threads and progress reports of the work on them.

mod gather;
mod hex_scan;
mod lines;
mod mapping;
mod output;
mod source;
mod threads;
mod watch;

pub use gather::Gatherer;
pub use output::{reserve, write_all, write_at};
pub use source::{Source, Span};
pub use threads::{in_parallel, on_threads, set_threads, threads};
pub use watch::Watch;
