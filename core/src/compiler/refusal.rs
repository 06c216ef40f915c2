//! Why a kernel cannot be translated for a GPU.

use crate::error::{Error, error};

/// Why a kernel cannot run on a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// An index that does not fit in 32 bits.
    TooWide(i128),
    /// A type that this device lacks.
    Type(&'static str),
    /// A method that is in the subset only for other receivers, and what it was called on.
    Method(&'static str, &'static str),
    /// A call in generic code, the name of the type that it is on, and why it cannot be made.
    Call {
        method: &'static str,
        owner: &'static str,
        why: &'static str,
    },
    /// A reducer without `#[kernel]`.
    Reducer,
    /// An atomic type that this device lacks.
    Atomic(&'static str),
    /// Code that the macro accepted but whose types a GPU cannot run, and what to write instead.
    Construct(&'static str),
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::TooWide(index) => error!(
                Unsupported,
                "{index} does not fit in `usize` or `isize`, which have 32 bits on a GPU; \
                 use `u64` or `i64`"
            ),
            Refusal::Type(name) => error!(
                Unsupported,
                "this GPU has no `{name}`; use `f32`, `i32` or `u32`, or run on the CPU"
            ),
            Refusal::Method(name, receiver) => error!(
                Unsupported,
                "`{name}` on {receiver} does not run on a GPU; write a `#[kernel(helper)]` function"
            ),
            Refusal::Call { method, owner, why } => error!(
                Unsupported,
                "`{method}` of `{owner}` cannot run on a GPU: {why}"
            ),
            Refusal::Atomic(name) => error!(
                Unsupported,
                "this GPU has no 64-bit atomics, which `Atomic<{name}>` needs; \
                 use a 32-bit type, or run on the CPU"
            ),
            Refusal::Reducer => error!(
                Unsupported,
                "its reducer runs only on the CPU; write `#[kernel]` above the reducer's `impl`",
            ),
            Refusal::Construct(advice) => error!(Unsupported, "{advice}"),
        }
    }
}
