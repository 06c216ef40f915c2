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
    /// An atomic type that this device lacks.
    Atomic(&'static str),
    /// A construct that only its types put outside the subset, and what to write.
    Construct(String),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooWide(index) => write!(
                f,
                "{index} does not fit in `usize` or `isize`, which have 32 bits on a GPU; use `u64` or `i64`"
            ),
            Self::Type(name) => write!(
                f,
                "this GPU has no `{name}`; use `f32`, `i32` or `u32`, or run on the CPU"
            ),
            Self::DoubleMaths(name) => write!(
                f,
                "GPUs have no `f64::{name}`; write `(x as f32).{name}(..)` if that is precise enough, or run on the CPU"
            ),
            Self::Atomic(name) => write!(
                f,
                "this GPU has no 64-bit atomics, which `Atomic<{name}>` needs; use a 32-bit type, or run on the CPU"
            ),
            Self::Construct(advice) => f.write_str(advice),
        }
    }
}

/// Something that would have been a panic on the CPU. Each is one bit of the shader's `fault`.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    Index,
    Division,
    Assertion,
    Narrowing,
    LoopCut,
}

/// The bits that a kernel left in `fault`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Faults(pub(crate) u32);

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = [
            (Fault::Index, "an index was out of range"),
            (
                Fault::Division,
                "an integer was divided by zero, or the division overflowed",
            ),
            (Fault::Assertion, "an assertion failed"),
            (
                Fault::Narrowing,
                "a number did not fit in `usize` or `isize`, which have 32 bits on a GPU",
            ),
            (
                Fault::LoopCut,
                "the driver ended a loop early (a software driver allows an item about 65,535 iterations)",
            ),
        ];
        let found = all
            .into_iter()
            .filter(|&(fault, _)| self.0 >> fault as u32 & 1 == 1);
        f.write_str(&found.map(|(_, text)| text).collect::<Vec<_>>().join("; "))
    }
}
