//! Reducers: how a reduction or a scan joins values.

mod builtin;
mod composite;
mod located;
mod number;
mod portable;

pub use builtin::{All, Any, BitAnd, BitOr, Max, MaxLoc, Min, MinLoc, MinMax, Product, Sum};
pub use number::{Integer, Number};
pub use portable::Portable;

use crate::data::Packer;

/// An associative way to combine values of type `V`, for reductions and scans.
///
/// A tuple, an array or (on the CPU) a `Vec` of reducers is a reducer of as many values. Put
/// `#[kernel]` on an implementation to use it on a GPU too.
///
/// ```
/// use granum::prelude::*;
///
/// struct Norm;
///
/// impl Reducer<f64> for Norm {
///     const COMMUTES: bool = true;
///     fn identity(&self) -> f64 { 0.0 }
///     fn join(&self, left: f64, right: f64) -> f64 { left + right }
///     fn finish(&self, total: f64) -> f64 { total.sqrt() }
/// }
///
/// assert_eq!(parallel_reduce("norm", 2, Norm, [3.0, 4.0].each(|_, x| x * x)), 5.0);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a reducer of `{V}`",
    note = "the reducer comes before the kernel, and has the shape of what the kernel returns: \
        `Sum` for a number, `(Sum, Max)` for a pair, `[Sum; 3]` for an array"
)]
pub trait Reducer<V>: Sync {
    /// Whether `join(a, b)` equals `join(b, a)`, which lets vector lanes interleave. Otherwise
    /// `left` always comes from lower indices than `right`: from earlier tiles, for a tiled range.
    const COMMUTES: bool = false;

    /// Its code and its value's layout for a GPU, which `#[kernel]` supplies.
    #[doc(hidden)]
    const PORTABLE: Option<Portable<V>> = None;

    /// The value that, joined with any other, gives that other.
    fn identity(&self) -> V;

    /// Combines two values.
    fn join(&self, left: V, right: V) -> V;

    /// Runs once on the total, also for an empty range. A scan's prefixes do not pass through it.
    fn finish(&self, total: V) -> V {
        total
    }

    /// The size of a value, with any memory that it owns. The CPU keeps fewer large values at once.
    fn value_bytes(&self) -> usize {
        size_of::<V>()
    }

    /// Puts the fields that its code on a GPU reads.
    #[doc(hidden)]
    fn pack_fields(&self, _to: &mut Packer<'_>) {}
}
