//! Sums of products for the interpreter, with every bit as a plain loop nest gives it.
//!
//! Threads and vectors each take different elements of the result. One element's products are
//! added one by one, in order, and each product and each sum is rounded.

mod formats;
mod panels;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub use formats::{Bf16, F16, F32, F64, Format};
pub use panels::{Axes, Factor};

use crate::error::{Error, Result};
use crate::io::{Watch, in_parallel};
use crate::kernels::vectorised;

/// The rows of the result that stay in registers. Each takes two vectors of AVX2, or four of NEON.
const ROWS: usize = 6;
/// One job's part of the result, and the terms that it copies at a time. They fit in the cache.
const JOB_ROWS: usize = 40 * ROWS;
const JOB_COLUMNS: usize = 256;
const STEP: usize = 256;
/// The most terms that one job adds, so that an interrupt never waits long.
const JOB_TERMS: usize = 1 << 14;
/// With fewer products than this, a thread would take longer to start than to help.
const FEWEST_TO_SHARE: usize = 1 << 21;

/// `total[b, m, n] += left[b, m, k] * right[b, n, k]`, for each `k` in turn. `total` is row-major.
pub fn add_products<F: Format, const COLUMNS: usize>(
    total: &mut [F::Stored],
    left: &Factor<F::Stored>,
    right: &Factor<F::Stored>,
    watch: &Watch,
) -> Result<()> {
    let ([batches, rows, terms], [others, columns, depth]) = (left.counts(), right.counts());
    let size = batches.checked_mul(rows).and_then(|size| size.checked_mul(columns));
    if (batches, terms, size) != (others, depth, Some(total.len())) {
        return Err(Error::argument("the extents of the factors and the result do not agree"));
    }
    let is_shared = total.len().saturating_mul(terms) >= FEWEST_TO_SHARE;
    let (across, down) = (columns.div_ceil(JOB_COLUMNS), rows.div_ceil(JOB_ROWS));
    let total = Mutex::new(total);
    for terms in (0..terms.div_ceil(JOB_TERMS)).map(|n| part(n, JOB_TERMS, terms)) {
        let mut jobs = (0..batches * down * across).map(|n| Job {
            batch: n / across / down,
            rows: part(n / across % down, JOB_ROWS, rows),
            columns: part(n % across, JOB_COLUMNS, columns),
            terms: terms.clone(),
        });
        let work = |buffers: &mut Buffers<F::Stored>, job: Job| {
            job.run::<F, COLUMNS>(buffers, &total, left, right);
            Ok(())
        };
        if is_shared {
            in_parallel(jobs, watch, work)?;
        } else {
            let mut buffers = Buffers::default();
            jobs.try_for_each(|job| work(&mut buffers, job))?;
        }
    }
    Ok(())
}

/// The part `number` of `0..end`, where each has `length` indices.
fn part(number: usize, length: usize, end: usize) -> Range<usize> {
    number * length..end.min((number + 1) * length)
}

struct Job {
    batch: usize,
    rows: Range<usize>,
    columns: Range<usize>,
    terms: Range<usize>,
}

#[derive(Default)]
struct Buffers<T> {
    left: Vec<T>,
    right: Vec<T>,
    /// The job's part of the result, widened to whole tiles.
    sums: Vec<T>,
}

impl Job {
    fn run<F: Format, const COLUMNS: usize>(
        &self,
        buffers: &mut Buffers<F::Stored>,
        total: &Mutex<&mut [F::Stored]>,
        left: &Factor<F::Stored>,
        right: &Factor<F::Stored>,
    ) {
        let (rows, columns) = (left.counts()[1], right.counts()[1]);
        let width = self.columns.len().next_multiple_of(COLUMNS);
        let exchange = |sums: &mut [F::Stored]| {
            let mut total = total.lock().unwrap_or_else(PoisonError::into_inner);
            for (row, sums) in self.rows.clone().zip(sums.chunks_exact_mut(width)) {
                let line = &mut total[(self.batch * rows + row) * columns..][self.columns.clone()];
                line.swap_with_slice(&mut sums[..self.columns.len()]);
            }
        };
        buffers.sums.clear();
        buffers.sums.resize(self.rows.len().next_multiple_of(ROWS) * width, F::Stored::default());
        exchange(&mut buffers.sums);
        for start in self.terms.clone().step_by(STEP) {
            let terms = start..self.terms.end.min(start + STEP);
            left.copy_panels::<ROWS>(self.batch, &self.rows, &terms, &mut buffers.left);
            right.copy_panels::<COLUMNS>(self.batch, &self.columns, &terms, &mut buffers.right);
            let lefts = buffers.left.as_chunks::<ROWS>().0.chunks_exact(terms.len());
            let rights = buffers.right.as_chunks::<COLUMNS>().0.chunks_exact(terms.len());
            for (column, right) in rights.enumerate() {
                for (left, sums) in lefts.clone().zip(buffers.sums.chunks_exact_mut(ROWS * width)) {
                    let sums = &mut sums[column * COLUMNS..];
                    vectorised(
                        #[inline(always)]
                        || add_tile::<F, COLUMNS>(sums, width, left, right),
                    );
                }
            }
        }
        exchange(&mut buffers.sums);
    }
}

/// Adds to the tile at the start of `sums`, whose rows are `width` apart.
#[expect(clippy::inline_always, reason = "only inlined code gets the caller's vector instructions")]
#[inline(always)]
fn add_tile<F: Format, const COLUMNS: usize>(
    sums: &mut [F::Stored],
    width: usize,
    left: &[[F::Stored; ROWS]],
    right: &[[F::Stored; COLUMNS]],
) {
    let mut tile = [[F::Stored::default(); COLUMNS]; ROWS];
    for (row, line) in tile.iter_mut().enumerate() {
        line.copy_from_slice(&sums[row * width..][..COLUMNS]);
    }
    for (left, right) in left.iter().zip(right) {
        for row in 0..ROWS {
            for column in 0..COLUMNS {
                // Rust never fuses a product with a sum.
                tile[row][column] =
                    F::round(tile[row][column] + F::round(left[row] * right[column]));
            }
        }
    }
    for (row, line) in tile.iter().enumerate() {
        sums[row * width..][..COLUMNS].copy_from_slice(line);
    }
}
