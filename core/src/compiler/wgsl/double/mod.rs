//! The maths of `f64` that no driver has, as WGSL of our own.
//!
//! The `.wgsl` files hold functions and constants, with a blank line between each two and none
//! within. Their `$words` are those of the [`routines`](super::routines), and a shader gets only
//! the ones that it reaches. They assume little of a driver:
//!
//! - `fma` may round once or twice, and a product may be fused with a sum.
//! - Operations may be regrouped, so `$hidden` marks each result whose rounding matters.
//! - Subnormal numbers, infinities, NaN and the sign of zero are told and made by their bits.

use std::collections::HashMap;
use std::sync::LazyLock;

const FILES: [&str; 7] = [
    include_str!("bits.wgsl"),
    include_str!("pairs.wgsl"),
    include_str!("polynomials.wgsl"),
    include_str!("algebraic.wgsl"),
    include_str!("exponentials.wgsl"),
    include_str!("logarithms.wgsl"),
    include_str!("trigonometry.wgsl"),
];

/// The declaration of a function or a constant. A method that has none here is a routine.
pub(super) fn find(name: &str) -> Option<&'static str> {
    static DECLARATIONS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let paragraphs = FILES.iter().flat_map(|file| file.split("\n\n"));
        let named = paragraphs.filter_map(|text| {
            let (_, rest) = text.split_once('$')?;
            Some((rest.split(['(', ' ']).next()?, text))
        });
        named.collect()
    });
    DECLARATIONS.get(name).copied()
}
