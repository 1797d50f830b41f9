//! The mean of the rows of a float matrix, summed in `f64` without holding the matrix in memory.

use std::iter::zip;

use super::data::Data;
use super::leaf::Encoding;
use super::render::{Renderer, TILE};
use super::transforms::require;
use crate::error::{Error, Result};
use crate::floats::FloatFormat;
use crate::index::Move;
use crate::io::{Watch, in_parallel};

/// Rows are summed in at most this many bands, whatever the number of threads, so that the
/// additions always have the same order.
const BANDS: usize = 32;
/// 2^112: the gap between the exponent biases of `f32` and `f16`.
const HALF_SCALE: f64 = f64::from_bits((1023 + 112) << 52);

impl Data {
    /// The bytes of one row of `format`. It takes up to 256 bytes of memory for each column.
    pub fn mean_row(&self, format: &str, watch: &Watch) -> Result<Vec<u8>> {
        let sums = match format {
            "f64" => self.sums(watch, f64::from_le_bytes),
            "f32" => self.sums(watch, |bytes| f32::from_le_bytes(bytes).into()),
            "bf16" => self.sums(watch, |bytes| f32::from_bits(widened(bytes)).into()),
            "f16" => self.sums(watch, half),
            _ => Err(Error::argument(format!("a mean needs f16, bf16, f32 or f64, not {format}"))),
        }?;
        let format = FloatFormat::named(format).expect("the four formats exist");
        #[expect(clippy::cast_precision_loss, reason = "no file has 2^53 rows")]
        let rows = self.shape()[0] as f64;
        let bytes = |sum: &f64| format.round(sum / rows).to_le_bytes();
        Ok(sums.iter().flat_map(|sum| bytes(sum).into_iter().take(self.width())).collect())
    }

    fn sums<const WIDTH: usize>(
        &self,
        watch: &Watch,
        decode: impl Fn([u8; WIDTH]) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        let fits = self.shape().len() == 2 && !self.is_empty() && self.width() == WIDTH;
        require!(fits, "a mean needs a matrix that holds elements of {WIDTH} bytes");
        let (rows, columns) = (self.shape()[0], self.shape()[1]);
        let at_once = (TILE / (columns * WIDTH)).clamp(1, rows);
        let band = rows.div_ceil(BANDS).max(at_once);
        let mut bands = vec![vec![-0.0; columns]; rows.div_ceil(band)];
        let add = |(renderer, buffer): &mut (Renderer, Vec<u8>), (sums, top): (&mut Vec<_>, _)| {
            let end = rows.min(top + band);
            for row in (top..end).step_by(at_once) {
                let count = at_once.min(end - row) * columns;
                buffer.resize(count * WIDTH, 0);
                let wanted = Move::run((row * columns).cast_signed(), count.cast_signed());
                renderer.fill(self, wanted, Encoding::Raw, buffer)?;
                for elements in buffer.as_chunks::<WIDTH>().0.chunks_exact(columns) {
                    zip(&mut *sums, elements).for_each(|(sum, bytes)| *sum += decode(*bytes));
                }
            }
            Ok(())
        };
        in_parallel(zip(&mut bands, (0..rows).step_by(band)), watch, add)?;
        Ok((0..columns).map(|column| bands.iter().map(|sums| sums[column]).sum()).collect())
    }
}

/// Two bytes as the high half of 32 bits.
fn widened(bytes: [u8; 2]) -> u32 {
    u32::from(u16::from_le_bytes(bytes)) << 16
}

/// Moves the fields of an `f16` into an `f32`, and then corrects the exponent's bias. This holds
/// for subnormals too, and has no branch that would keep the loop from being vectorised.
fn half(bytes: [u8; 2]) -> f64 {
    let bits = widened(bytes);
    let special = if bits & 0x7C00_0000 == 0x7C00_0000 { 0x7000_0000 } else { 0 };
    let moved = (bits & 0x8000_0000) | ((bits & 0x7FFF_0000) >> 3) | special;
    f64::from(f32::from_bits(moved)) * HALF_SCALE
}
