//! Builds a constant from computed chunks, on disk if it is large.

use std::fs::File;
use std::io::Write;

use super::data::Data;
use super::transforms::require;
use crate::error::{Error, Result};
use crate::index::{extents, product};
use crate::io::{Source, Span};

/// A larger constant goes to a temporary file, and holds a descriptor for as long as it lives.
const LARGEST_IN_MEMORY: usize = 8 << 20;

pub struct Collector {
    shape: Vec<usize>,
    width: usize,
    missing: usize,
    store: Store,
}

enum Store {
    Memory(Vec<u8>),
    /// It has no name, so the system frees it however the process ends.
    File(File),
}

fn failed(cause: &std::io::Error) -> Error {
    Error::io("write a temporary file in", &std::env::temp_dir(), cause)
}

impl Collector {
    pub fn new(shape: &[usize], width: usize) -> Result<Self> {
        let missing = product(&extents(shape, width)?).cast_unsigned() * width;
        let store = if missing <= LARGEST_IN_MEMORY {
            Store::Memory(Vec::with_capacity(missing))
        } else {
            Store::File(tempfile::tempfile().map_err(|cause| failed(&cause))?)
        };
        Ok(Self { shape: shape.to_vec(), width, missing, store })
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<()> {
        require!(chunk.len() <= self.missing, "the chunks overfill shape {:?}", self.shape);
        self.missing -= chunk.len();
        match &mut self.store {
            Store::Memory(bytes) => bytes.extend_from_slice(chunk),
            Store::File(file) => file.write_all(chunk).map_err(|cause| failed(&cause))?,
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Data> {
        let Self { shape, width, missing, store } = self;
        require!(missing == 0, "the chunks are {missing} bytes short of shape {shape:?}");
        match store {
            Store::Memory(bytes) => Data::from_bytes(&shape, width, bytes),
            Store::File(mut file) => {
                std::io::Seek::rewind(&mut file).map_err(|cause| failed(&cause))?;
                let source = Source::from_file("a temporary file", file)?;
                Data::from_raw(&shape, width, Span { range: 0..source.size(), source })
            }
        }
    }
}
