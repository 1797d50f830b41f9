//! Scans hex text and changes its case. Conversion to and from bytes is `const_hex`'s.

/// The number of hex digits, of either case, that `text` starts with.
pub fn digits(text: &[u8]) -> usize {
    // Without an early exit inside a block, the compiler turns the test into vector code.
    let valid = |block: &&[u8; 128]| block.iter().fold(true, |all, &byte| all & is_digit(byte));
    let whole = 128 * text.as_chunks().0.iter().take_while(valid).count();
    whole + text[whole..].iter().take_while(|&&byte| is_digit(byte)).count()
}

fn is_digit(byte: u8) -> bool {
    (byte.wrapping_sub(b'0') < 10) | ((byte | 0x20).wrapping_sub(b'a') < 6)
}

pub fn make_upper_case(digits: &mut [u8]) {
    for digit in digits {
        // Only letters have bit 6 set, and bit 5 is their case.
        *digit &= !((*digit & 0x40) >> 1);
    }
}
