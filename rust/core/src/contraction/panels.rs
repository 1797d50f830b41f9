//! A factor with any strides, and the copy of a part of it in the order that a tile reads.

use std::ops::Range;

/// Loops that count as one, the last fastest: the extent and the stride of each.
pub type Axes<'a> = &'a [(usize, isize)];

/// One side of a product. Strides may be zero or negative, and may overlap, as windows do.
pub struct Factor<'a, T> {
    pub elements: &'a [T],
    /// Where the element with all indices zero lies.
    pub origin: usize,
    pub batches: Axes<'a>,
    /// The rows of the left side, or the columns of the right side.
    pub lanes: Axes<'a>,
    pub terms: Axes<'a>,
}

fn offset(axes: Axes, mut index: usize) -> isize {
    let mut total = 0;
    for &(extent, stride) in axes.iter().rev() {
        total += (index % extent).cast_signed() * stride;
        index /= extent;
    }
    total
}

impl<T: Copy + Default> Factor<'_, T> {
    /// The numbers of batches, lanes and terms.
    pub(super) fn counts(&self) -> [usize; 3] {
        [self.batches, self.lanes, self.terms].map(|axes| axes.iter().map(|axis| axis.0).product())
    }

    /// Fills `panels` as `[lanes / WIDTH, terms, WIDTH]`. The last lane repeats to fill its panel.
    pub(super) fn copy_panels<const WIDTH: usize>(
        &self,
        batch: usize,
        lanes: &Range<usize>,
        terms: &Range<usize>,
        panels: &mut Vec<T>,
    ) {
        let origin = self.origin.cast_signed() + offset(self.batches, batch);
        let starts: Vec<_> = terms.clone().map(|term| origin + offset(self.terms, term)).collect();
        panels.resize(lanes.len().next_multiple_of(WIDTH) * starts.len(), T::default());
        let panels = panels.as_chunks_mut::<WIDTH>().0.chunks_exact_mut(starts.len());
        for (first, panel) in lanes.clone().step_by(WIDTH).zip(panels) {
            let offsets: [isize; WIDTH] =
                std::array::from_fn(|lane| offset(self.lanes, (first + lane).min(lanes.end - 1)));
            let is_run = offsets.windows(2).all(|pair| pair[1] == pair[0] + 1);
            for (line, start) in panel.iter_mut().zip(&starts) {
                if is_run {
                    let run = &self.elements[(start + offsets[0]).cast_unsigned()..];
                    line.copy_from_slice(&run[..WIDTH]);
                } else {
                    for (element, lane) in line.iter_mut().zip(&offsets) {
                        *element = self.elements[(start + lane).cast_unsigned()];
                    }
                }
            }
        }
    }
}
