//! The numbers that can be sorted, and their order.

use super::Value;

/// A number that [`sort`](crate::sort) can order: `u32`, `i32`, `u64`, `i64`, `usize`, `isize`,
/// `f32` or `f64`.
///
/// Floats are in the order of [`f32::total_cmp`], so −0 is below 0, and a NaN goes to the end
/// that its sign says. A GPU sorts every key type, also one that it cannot compute with.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key that can be sorted",
    note = "keys are integers and floats of 32 or 64 bits; to order other data, compute a key for \
        each element and call `sort_by_key`"
)]
pub trait SortKey: Value {
    sealed!();

    #[doc(hidden)]
    const ENCODING: Encoding;

    /// An unsigned number that is in the same order as the key, and differs for different bits.
    #[doc(hidden)]
    fn ordinal(self) -> u64;
}

/// How the bits of a key stand for its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Unsigned,
    TwosComplement,
    SignAndMagnitude,
}

/// Each row has a key, the unsigned integer of its width, and its encoding.
macro_rules! keys {
    ($($Key:ident as $Bits:ident: $encoding:ident,)*) => {$(
        impl SortKey for $Key {
            seal!();

            const ENCODING: Encoding = Encoding::$encoding;

            #[inline]
            fn ordinal(self) -> u64 {
                const SIGN: $Bits = 1 << ($Bits::BITS - 1);
                let bits = $Bits::from_ne_bytes(self.to_ne_bytes());
                let flips = match Self::ENCODING {
                    Encoding::Unsigned => 0,
                    Encoding::TwosComplement => SIGN,
                    Encoding::SignAndMagnitude => SIGN | (bits / SIGN).wrapping_neg(),
                };
                (bits ^ flips) as u64
            }
        }
    )*};
}

keys! {
    u32 as u32: Unsigned,
    u64 as u64: Unsigned,
    usize as usize: Unsigned,
    i32 as u32: TwosComplement,
    i64 as u64: TwosComplement,
    isize as usize: TwosComplement,
    f32 as u32: SignAndMagnitude,
    f64 as u64: SignAndMagnitude,
}
