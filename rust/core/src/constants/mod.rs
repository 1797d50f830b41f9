//! Lazy constants, and the output files that they are streamed into.

mod buffer;
mod collector;
mod data;
mod document;
mod halving;
mod leaf;
mod mean;
mod packing;
mod render;
mod tiling;
mod transforms;
mod walk;

pub use collector::Collector;
pub use data::Data;
pub use document::Document;
