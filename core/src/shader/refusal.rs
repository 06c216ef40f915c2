//! Why a kernel cannot be translated for a GPU.

use std::fmt;

/// Why a kernel cannot be launched on a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// An index that does not fit in 32 bits.
    TooWide(i128),
    /// A type that this device lacks.
    Type(&'static str),
    /// A method that no GPU has for `f64`.
    DoubleMaths(&'static str),
    /// A method that is in the subset only for other receivers, and what it was called on.
    Method(&'static str, &'static str),
    /// A reducer without `#[kernel]`.
    Reducer,
    /// An atomic type that this device lacks.
    Atomic(&'static str),
    /// A construct that only its types put outside the subset, and what to write.
    Construct(&'static str),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooWide(index) => write!(
                f,
                "{index} does not fit in `usize` or `isize`, which have 32 bits on a GPU; \
                 use `u64` or `i64`"
            ),
            Self::Type(name) => write!(
                f,
                "this GPU has no `{name}`; use `f32`, `i32` or `u32`, or run on the CPU"
            ),
            Self::DoubleMaths(name) => write!(
                f,
                "GPUs have no `f64::{name}`; \
                 write `(x as f32).{name}(..)` if that is precise enough, or run on the CPU"
            ),
            Self::Method(name, receiver) => write!(
                f,
                "`{name}` on {receiver} does not run on a GPU; write a `#[kernel(helper)]` function"
            ),
            Self::Atomic(name) => write!(
                f,
                "this GPU has no 64-bit atomics, which `Atomic<{name}>` needs; \
                 use a 32-bit type, or run on the CPU"
            ),
            Self::Reducer => f.write_str(
                "its reducer runs only on the CPU; write `#[kernel]` above the reducer's `impl`",
            ),
            Self::Construct(advice) => f.write_str(advice),
        }
    }
}
