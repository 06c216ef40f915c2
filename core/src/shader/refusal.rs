//! What can go wrong with a kernel on a GPU, before its launch and during it.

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

/// Something that would have been a panic on the CPU. Each is one bit of [`Faults`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    Index,
    Division,
    Assertion,
    Narrowing,
    LoopCut,
}

impl Fault {
    pub(super) const ALL: [Self; 5] = [
        Self::Index,
        Self::Division,
        Self::Assertion,
        Self::Narrowing,
        Self::LoopCut,
    ];

    fn describe(self) -> &'static str {
        match self {
            Self::Index => "an index was out of range",
            Self::Division => "an integer was divided by zero, or the division overflowed",
            Self::Assertion => "an assertion failed",
            Self::Narrowing => {
                "a number did not fit in `usize` or `isize`, which have 32 bits on a GPU"
            }
            Self::LoopCut => {
                "the driver ended a loop early (a software driver allows an item about 65,535 \
                 iterations)"
            }
        }
    }
}

/// The bits that a shader's `faults()` returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Faults(pub(crate) u32);

impl Faults {
    /// For a skeleton to set, when it finds that the driver has cut a loop short.
    pub(crate) const LOOP_CUT: u32 = 1 << Fault::LoopCut as u32;
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = Fault::ALL
            .into_iter()
            .filter(|&fault| self.0 >> fault as u32 & 1 == 1);
        f.write_str(&found.map(Fault::describe).collect::<Vec<_>>().join("; "))
    }
}
