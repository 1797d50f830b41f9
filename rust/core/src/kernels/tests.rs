//! Every kernel that this processor can run, against a loop over single bytes.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Vectors, copy_with, hex};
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
        let [(from, sources, read), (to, targets, written)] = [0, 1].map(|s| lay_out(&axes, s));
        let loops = (0..axes.len())
            .map(|i| Loop { extent: axes[i].0, from: sources[i], to: targets[i] });
        let wanted = Move { from, to, loops: loops.collect() };
        let source: Vec<u8> =
            (0..read * width).map(|i| i.wrapping_mul(0x9E37_79B9).to_le_bytes()[3]).collect();

        let mut expected = vec![0xA5; written * width];
        for mut rest in 0..wanted.count() {
            let (mut from, mut to) = (from, to);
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
            prop_assert!(target == expected, "{vectors:?} is wrong for {wanted:?}");
        }
    }
}

#[test]
fn hex_digits_are_those_of_the_standard_library() {
    for byte in 0..=u8::MAX {
        for at in [0, 127, 128, 290] {
            let mut text = [b'a'; 300];
            text[at] = byte;
            assert_eq!(hex::digits(&text), if byte.is_ascii_hexdigit() { 300 } else { at });
        }
    }
    let mut digits = *b"0123456789abcdefABCDEF";
    hex::make_upper_case(&mut digits);
    assert_eq!(&digits, b"0123456789ABCDEFABCDEF");
}
