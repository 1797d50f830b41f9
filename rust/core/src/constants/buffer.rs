//! Scratch memory, laid out to suit the caches.

use memmap2::MmapMut;

use crate::index::{Dims, Loop};

const LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// A large buffer is given at least this much at once. Untouched pages cost nothing.
const ROOMY: usize = 32 << 20;

/// Grows as needed and is never cleared.
#[derive(Default)]
pub struct Buffer {
    small: Vec<u8>,
    large: Option<MmapMut>,
}

impl Buffer {
    /// `len` bytes from the start of a cache line.
    pub fn prefix(&mut self, len: usize) -> &mut [u8] {
        if len > HUGE_PAGE && self.large.as_ref().is_none_or(|map| map.len() < len) {
            self.large = MmapMut::map_anon(len.max(ROOMY).next_multiple_of(HUGE_PAGE)).ok();
            // A transpose touches a new page at every step, which small pages make slow.
            #[cfg(target_os = "linux")]
            let _ = self.large.as_ref().map(|map| map.advise(memmap2::Advice::HugePage));
        }
        if let Some(map) = self.large.as_mut().filter(|_| len > HUGE_PAGE) {
            return &mut map[..len];
        }
        if self.small.len() < len + LINE {
            self.small = vec![0; len + LINE];
        }
        let skipped = self.small.as_ptr().addr().wrapping_neg() % LINE;
        &mut self.small[skipped..][..len]
    }
}

/// The elements to set aside for a row of `count`, each of `size` bytes. A long row gets an odd
/// number of cache lines, so that the rows of a block do not evict each other.
pub fn row_pitch(count: isize, size: usize) -> isize {
    let bytes = count.cast_unsigned() * size;
    if bytes < 4 * LINE {
        return count;
    }
    ((bytes.div_ceil(LINE) | 1) * LINE).div_ceil(size).cast_signed()
}

/// Strides for `loops`, the last one fastest, that put their iterations one after another, and the
/// elements that they take in all. Each run of the side with `stride` gets a pitch of its own.
pub fn spaced(loops: &[Loop], stride: fn(&Loop) -> isize, size: usize) -> (Dims, usize) {
    let (mut strides, mut pitch, mut is_run) = (Dims::from_elem(0, loops.len()), 1, true);
    for (each, own) in loops.iter().zip(&mut strides).rev() {
        if is_run && stride(each) != pitch {
            (pitch, is_run) = (row_pitch(pitch, size), false);
        }
        (*own, pitch) = (pitch, pitch * each.extent);
    }
    (strides, pitch.cast_unsigned())
}
