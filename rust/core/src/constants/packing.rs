//! `linalg.pack` and `linalg.unpack`, as a pad or slice, a reshape and a transpose.

use std::iter::zip;

use super::data::Data;
use super::transforms::{are_distinct, is_permutation, require};
use crate::error::Result;
use crate::index::too_large;

/// How a tensor is cut into tiles.
struct Packing {
    /// Its shape, rounded up to whole tiles.
    rounded: Vec<usize>,
    /// `rounded`, with each tiled dimension split into the tiles and the elements of a tile.
    expanded: Vec<usize>,
    /// The dimensions of `expanded` in packed order.
    order: Vec<usize>,
}

impl Packing {
    fn new(
        shape: &[usize],
        dims: &[usize],
        tiles: &[usize],
        outer_order: &[usize],
    ) -> Result<Self> {
        let rank = shape.len();
        require!(are_distinct(dims, rank), "{dims:?} are not distinct dimensions of rank {rank}");
        require!(dims.len() == tiles.len(), "dimensions {dims:?} do not fit tiles {tiles:?}");
        require!(!tiles.contains(&0), "tiles must be positive, not {tiles:?}");
        require!(
            outer_order.is_empty() || is_permutation(outer_order, rank),
            "{outer_order:?} is not an order of {rank} dimensions"
        );
        let (mut rounded, mut expanded, mut outer) = (shape.to_vec(), Vec::new(), Vec::new());
        for (dim, extent) in rounded.iter_mut().enumerate() {
            outer.push(expanded.len());
            if let Some((_, &tile)) = zip(dims, tiles).find(|&(&tiled, _)| tiled == dim) {
                *extent = extent.checked_next_multiple_of(tile).ok_or_else(|| too_large(shape))?;
                expanded.extend([*extent / tile, tile]);
            } else {
                expanded.push(*extent);
            }
        }
        let outers = (0..rank).map(|at| outer[outer_order.get(at).copied().unwrap_or(at)]);
        let order = outers.chain(dims.iter().map(|&dim| outer[dim] + 1)).collect();
        Ok(Self { rounded, expanded, order })
    }
}

impl Data {
    /// `value` fills the last tiles. Without one, the tiles must divide their dimensions.
    pub fn pack(
        &self,
        inner_dims: &[usize],
        inner_tiles: &[usize],
        outer_order: &[usize],
        value: Option<&[u8]>,
    ) -> Result<Self> {
        let shape = self.shape();
        let packing = Packing::new(shape, inner_dims, inner_tiles, outer_order)?;
        let high: Vec<usize> = zip(&packing.rounded, shape).map(|(all, ours)| all - ours).collect();
        require!(
            value.is_some() || packing.rounded == shape,
            "tiles {inner_tiles:?} do not divide shape {shape:?}, and there is no padding value"
        );
        let padded = match value {
            Some(value) => self.pad(&vec![0; shape.len()], &high, value)?,
            None => self.clone(),
        };
        padded.reshape(&packing.expanded)?.transpose(&packing.order)
    }

    /// The tensor of `shape` that packs to `self`. Tiles past its end are dropped.
    pub fn unpack(
        &self,
        inner_dims: &[usize],
        outer_order: &[usize],
        shape: &[usize],
    ) -> Result<Self> {
        let (packed, rank) = (self.shape(), shape.len());
        let ranks_fit = packed.len() == rank + inner_dims.len();
        require!(ranks_fit, "shape {packed:?} is not {shape:?} with {inner_dims:?} tiled");
        let Packing { rounded, expanded, order } =
            Packing::new(shape, inner_dims, &packed[rank..], outer_order)?;
        let needed: Vec<usize> = order.iter().map(|&dim| expanded[dim]).collect();
        let fits = (0..rank).all(|at| {
            let tiled = inner_dims.contains(outer_order.get(at).unwrap_or(&at));
            packed[at] == needed[at] || (tiled && packed[at] > needed[at])
        });
        require!(fits, "shape {shape:?} packs to {needed:?}, not to {packed:?}");
        let mut inverse = vec![0; order.len()];
        for (at, &dim) in order.iter().enumerate() {
            inverse[dim] = at;
        }
        self.corner(&needed)?.transpose(&inverse)?.reshape(&rounded)?.corner(shape)
    }

    fn corner(&self, sizes: &[usize]) -> Result<Self> {
        self.slice(&vec![0; sizes.len()], sizes, &vec![1; sizes.len()])
    }
}
