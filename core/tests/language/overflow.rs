//! The methods of integers that tell of overflow, and those on their bits.

macro_rules! checked {
    ($($name:ident: $ty:ident)*) => {$(
        agree! {
            fn $name(a: $ty, b: $ty, n: u8) -> ([Option<$ty>; 9], [($ty, bool); 7], [$ty; 6], [u32; 2]) {
                let (n, power) = (u32::from(n), u32::from(n % 12));
                let options = [
                    a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), a.checked_rem(b),
                    a.checked_neg(), a.checked_pow(power), a.checked_shl(n), a.checked_shr(n),
                ];
                let pairs = [
                    a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b), a.overflowing_neg(),
                    a.overflowing_pow(power), a.overflowing_shl(n), a.overflowing_shr(n),
                ];
                let bytes = $ty::from_be_bytes(a.to_le_bytes());
                let others = [a.saturating_mul(b), a.wrapping_pow(n), a.wrapping_shl(n), a.swap_bytes(), a.reverse_bits(), bytes];
                (options, pairs, others, [a.count_zeros(), a.max(1).ilog2()])
            }
        }
    )*};
}

checked!(checked_i8: i8 checked_u8: u8 checked_i16: i16 checked_u16: u16);
checked!(checked_i32: i32 checked_u32: u32 checked_i64: i64 checked_u64: u64);

agree! {
    fn checked_indices(a: usize, b: usize, step: i8, wide: u64, word: u32) -> ([Option<usize>; 6], [usize; 3], bool, [(u64, u64); 1], (u32, u32)) {
        let step = isize::from(step);
        let options = [
            a.checked_sub(b), a.checked_add(b), a.checked_mul(b), a.checked_div(b),
            a.checked_add_signed(step), usize::MAX.checked_add(a % 2 + 1),
        ];
        let sizes = [a.next_power_of_two(), a.next_multiple_of(b + 1), (a + 1).ilog2() as usize];
        (options, sizes, a.wrapping_add_signed(step) < b && !a.is_power_of_two(), [wide.carrying_mul(!wide, wide)], word.carrying_mul(!word, word))
    }
}

agree! {
    #[allow(clippy::implicit_saturating_sub, clippy::manual_abs_diff)]
    fn a_wide_difference_beside_a_comparison(a: u64, b: u64) -> ([Option<u64>; 3], [u64; 2]) {
        let sum = if b > !a { None } else { Some(a + b) };
        let options = [sum, if b > a { None } else { Some(a - b) }, (a <= b).then(|| b - a)];
        (options, [if a >= b { a - b } else { 0 }, if a < b { b - a } else { a - b }])
    }
}

agree! {
    fn an_index_has_the_bits_of_the_host(a: usize, b: i16) -> ([u32; 8], usize, isize) {
        let b = isize::from(b);
        let counts = [
            a.count_ones(), a.count_zeros(), a.leading_zeros(), a.trailing_zeros(),
            b.count_ones(), (!a).count_zeros(), b.leading_zeros(), b.trailing_zeros(),
        ];
        (counts, a.midpoint(7), b.midpoint(-3))
    }
}

agree! {
    fn signed_steps_saturate(a: u8, b: i8, c: u32, d: i32, e: u64, f: i64, k: usize) -> (u8, u32, u64, usize) {
        let index = k.saturating_add_signed(isize::from(b));
        (a.saturating_add_signed(b), c.saturating_add_signed(d), e.saturating_add_signed(f), index)
    }
}
