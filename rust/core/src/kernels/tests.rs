//! Every kernel that this processor can run, against a loop over single bytes.

use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Vectors, copy_with, hex, interleave, panels, stream_with};
use crate::index::{Loop, Move};

/// One loop's extent, and for each side its rank among the loops, a gap after it, and a sign.
type Axis = (isize, [(u8, isize, isize); 2]);

fn axis() -> impl Strategy<Value = Axis> {
    let side = |signs: &'static [isize]| {
        (any::<u8>(), prop::sample::select(&[0, 0, 0, 0, 1, 5][..]), prop::sample::select(signs))
    };
    let extent = prop_oneof![1..5_isize, 1..5_isize, 8..80_isize];
    (extent, [side(&[1, 1, 1, 1, 1, 1, -1, 0]), side(&[1, 1, 1, 1, 1, 1, 1, -1])])
}

/// The first offset, the strides and the exact length of a buffer that holds `axes`.
fn lay_out(axes: &[Axis], side: usize) -> (isize, Vec<isize>, usize) {
    let mut order: Vec<usize> = (0..axes.len()).collect();
    order.sort_by_key(|&which| axes[which].1[side].0);
    let (mut first, mut strides, mut pitch, mut len) = (0, vec![0; axes.len()], 1, 1);
    for which in order {
        let (extent, (_, gap, sign)) = (axes[which].0, axes[which].1[side]);
        strides[which] = sign * pitch;
        first -= ((extent - 1) * strides[which]).min(0);
        len += (extent - 1) * strides[which].abs();
        pitch *= extent + gap;
    }
    (first, strides, len.cast_unsigned())
}

/// The move of `axes`, and the elements of its source and of its target.
fn move_of(axes: &[Axis]) -> (Move, usize, usize) {
    let [(from, sources, read), (to, targets, written)] = [0, 1].map(|s| lay_out(axes, s));
    let loops =
        (0..axes.len()).map(|i| Loop { extent: axes[i].0, from: sources[i], to: targets[i] });
    (Move { from, to, loops: loops.collect() }, read, written)
}

/// Runs the move of `axes` with each set of instructions, between buffers with no byte to spare.
fn check(axes: &[Axis], width: usize) {
    let (wanted, read, written) = move_of(axes);
    let source: Vec<u8> =
        (0..read * width).map(|i| i.wrapping_mul(0x9E37_79B9).to_le_bytes()[3]).collect();

    let mut expected = vec![0xA5; written * width];
    for mut rest in 0..wanted.count() {
        let (mut from, mut to) = (wanted.from, wanted.to);
        for each in &wanted.loops {
            from += rest % each.extent * each.from;
            to += rest % each.extent * each.to;
            rest /= each.extent;
        }
        let (from, to) = (from.cast_unsigned() * width, to.cast_unsigned() * width);
        expected[to..][..width].copy_from_slice(&source[from..][..width]);
    }
    for vectors in Vectors::available() {
        let mut target = vec![0xA5; written * width];
        copy_with(vectors, &wanted, width, &source, &mut target);
        assert!(target == expected, "{vectors:?} is wrong for {wanted:?}");
        target.fill(0xA5);
        stream_with(vectors, &wanted, width, &source, &mut target);
        assert!(target == expected, "{vectors:?} streams {wanted:?} wrongly");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn kernels_move_the_bytes_they_should_and_no_others(
        mut axes in prop::collection::vec(axis(), 0..5),
        width in prop::sample::select(&[1_usize, 1, 2, 3, 4, 8, 10, 16, 32, 70][..]),
    ) {
        while lay_out(&axes, 0).2.max(lay_out(&axes, 1).2) * width > 100_000 {
            axes.pop();
        }
        check(&axes, width);
    }
}

/// The axes of a matrix, as tiles down, rows of a tile, tiles across and columns of a tile.
fn tiled(extents: [isize; 4], packs: bool) -> [Axis; 4] {
    let (plain, packed) = ([3, 2, 1, 0], [2, 0, 3, 1]);
    let ranks = if packs { [plain, packed] } else { [packed, plain] };
    std::array::from_fn(|axis| (extents[axis], ranks.map(|side| (side[axis], 0, 1))))
}

#[test]
fn narrow_tiles_are_packed_and_unpacked() {
    for width in [1, 2, 4, 8] {
        for (rows, columns) in [1, 2, 3, 4, 8].into_iter().flat_map(|r| [(r, 8), (r, 16), (r, 37)])
        {
            for (across, packs) in [(1, true), (1, false), (5, true), (5, false)] {
                check(&tiled([9, rows, across, columns], packs), width);
            }
        }
    }
}

#[test]
fn the_tiles_of_each_target_have_a_vector_kernel() {
    for vectors in Vectors::available().filter(|&vectors| vectors != Vectors::Portable) {
        for (rows, columns, len) in
            [(2, 16, 1), (2, 16, 2), (2, 8, 1), (4, 8, 1), (4, 8, 2), (8, 8, 1)]
        {
            for packs in [true, false] {
                let (wanted, read, written) = move_of(&tiled([9, rows, 6, columns], packs));
                let (runs, _) = wanted.in_bytes(isize::try_from(len).unwrap()).into_runs();
                let (source, mut target) = (vec![0; read * len], vec![0; written * len]);
                assert!(interleave::copy(vectors, &runs, len, &source, &mut target), "{runs:?}");
            }
        }
    }
}

#[test]
fn wide_tiles_are_packed_from_rows_that_run_either_way() {
    for width in [1, 2, 4, 8] {
        for (across, depth) in [8, 16, 32].into_iter().flat_map(|n| [(n, 64), (n, 77), (n, 9)]) {
            check(&tiled([3, across, 1, depth], true), width);
            let dealt = [(depth, [2, 1]), (5, [1, 2]), (across, [0, 0])];
            check(&dealt.map(|(extent, ranks)| (extent, ranks.map(|rank| (rank, 0, 1)))), width);
        }
    }
    for vectors in Vectors::available().filter(|&vectors| vectors != Vectors::Portable) {
        let (wanted, read, written) = move_of(&tiled([3, 8, 1, 77], true));
        let (runs, _) = wanted.in_bytes(4).into_runs();
        assert!(panels::join(vectors, &runs, 4, &vec![0; 4 * read], &mut vec![0; 4 * written]));
    }
}

#[test]
fn a_move_that_leaves_a_buffer_is_stopped_even_if_its_offsets_wrap() {
    let transposed = move_of(&tiled([1, 32, 1, 32], true)).0;
    let joined = move_of(&tiled([8, 2, 4, 16], true)).0;
    let shuffled = move_of(&[(3, [(0, 0, 1), (0, 1, 1)]), (256, [(1, 0, 1), (1, 0, 1)])]).0;
    for (fitting, read, written) in
        [(transposed, 1024, 1024), (joined, 1024, 1024), (shuffled, 768, 1023)]
    {
        let before = Move { from: -1, ..fitting.clone() };
        let after = Move { to: isize::MAX - 8, ..fitting.clone() };
        for vectors in Vectors::available() {
            let runs = |wanted: &Move, read: usize, written: usize| {
                let run = || copy_with(vectors, wanted, 1, &vec![0; read], &mut vec![0; written]);
                catch_unwind(AssertUnwindSafe(run)).is_ok()
            };
            assert!(runs(&fitting, read, written));
            assert!(!runs(&fitting, read - 1, written) && !runs(&fitting, read, written - 1));
            assert!(!runs(&before, read, written) && !runs(&after, read, written));
        }
    }
}

#[test]
fn hex_digits_are_those_of_the_standard_library() {
    for byte in 0..=u8::MAX {
        for at in [0, 255, 256, 290] {
            let mut text = [b'a'; 300];
            text[at] = byte;
            assert_eq!(hex::digits(&text), if byte.is_ascii_hexdigit() { 300 } else { at });
        }
    }
    let mut digits = *b"0123456789abcdefABCDEF";
    hex::make_upper_case(&mut digits);
    assert_eq!(&digits, b"0123456789ABCDEFABCDEF");
}
