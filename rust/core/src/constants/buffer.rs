//! Scratch memory, laid out to suit the caches.

const LINE: usize = 64;
pub const LARGEST_TILE: usize = 32 << 20;
/// Past this a buffer grows in one step. Untouched pages cost nothing, whereas the allocator would
/// keep each outgrown buffer resident.
const LARGE: usize = 2 << 20;

/// The first `len` bytes, from the start of a cache line, of a buffer that grows as needed and is
/// never cleared.
pub fn prefix(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    if buffer.len() < len + LINE {
        *buffer = vec![0; LINE + if len > LARGE { len.max(LARGEST_TILE) } else { len }];
    }
    let skipped = buffer.as_ptr().addr().wrapping_neg() % LINE;
    &mut buffer[skipped..][..len]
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
