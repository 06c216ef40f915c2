//! Tells a `PartialEq` that was derived from one that was written, which nothing in Rust does.

use super::witness::words;
use crate::data::{Packing, Unpacker, Value};

/// The most steps that are tried, over all the words of a value.
const STEPS: usize = 1 << 12;

/// Whether `==` agrees with a comparison of every field, for values that differ in one number by a
/// small step or by a power of two, or in all of them, or in the order of two.
pub(super) fn is_structural<T: Value + PartialEq>() -> bool {
    let len = T::TYPE.size(Packing::Words) / 4;
    // No word here is a NaN or a negative zero, for which a derived `==` disagrees with the bits.
    let value = |filler: u32, position: usize, step: u32| {
        let word = |k| filler + if k == position { step } else { 0 };
        let bytes = Vec::from_iter((0..len).flat_map(|k| word(k).to_le_bytes()));
        Unpacker::new(&bytes, Packing::Words).take::<T>()
    };
    let agree = |a: T, b: T| (a == b) == (words(|to| to.put(&a)) == words(|to| to.put(&b)));
    let steps = (1..=16)
        .chain((5..=30).map(|power| 1 << power))
        .chain(17..=1000);
    let agrees_around = |filler, steps: &mut dyn Iterator<Item = u32>| {
        let even = value(filler, 0, 0);
        agree(even, even)
            && agree(even, value(filler + 1, 0, 0))
            && (1..len).all(|k| agree(value(filler, k - 1, 1), value(filler, k, 1)))
            && (steps.take(STEPS.div_ceil(len)))
                .all(|step| (0..len).all(|k| agree(even, value(filler, k, step))))
    };
    agrees_around(1, &mut { steps }) && (0..16).all(|filler| agrees_around(filler, &mut (1..=1)))
}
