//! Scans hex text and changes its case. Conversion to and from bytes is `const_hex`'s.
#![expect(clippy::inline_always, reason = "a loop gets its instructions from its caller")]

use super::{CHOSEN, native};

/// The scan asks for its text this many bytes early, as the processor stops at each page.
const AHEAD: usize = 4096;

/// The number of hex digits, of either case, that `text` starts with.
pub fn digits(text: &[u8]) -> usize {
    let whole = CHOSEN.widest(
        #[inline(always)]
        || {
            let mut whole = 0;
            for block in text.as_chunks::<256>().0 {
                for line in (0..256).step_by(64) {
                    native::prefetch(block.as_ptr().wrapping_add(AHEAD + line));
                }
                // Without an early exit inside a block, the compiler makes vector code of this.
                if block.iter().fold(0, |worst, &byte| worst.max(misfit(byte))) > 0 {
                    break;
                }
                whole += 256;
            }
            whole
        },
    );
    whole + text[whole..].iter().take_while(|&&byte| misfit(byte) == 0).count()
}

/// 0 for a hex digit, and more for any other byte.
#[inline(always)]
fn misfit(byte: u8) -> u8 {
    let letter = (byte | 0x20).wrapping_sub(b'a');
    byte.wrapping_sub(b'0').saturating_sub(9).min(letter.saturating_sub(5))
}

pub fn make_upper_case(digits: &mut [u8]) {
    CHOSEN.widest(
        #[inline(always)]
        || {
            for digit in digits {
                // Only lower-case letters are this high, and the others wrap round to even higher.
                *digit = (*digit).min(digit.wrapping_sub(b'a').saturating_add(b'A'));
            }
        },
    );
}
