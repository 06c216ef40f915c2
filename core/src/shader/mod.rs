//! From a `#[kernel]` function to WGSL. What is public here is for the macros alone.
//!
//! 1. At compile time the macro checks the syntax and emits a `tree`, whose types rustc infers
//!    through a `witness`.
//! 2. At each launch, `inputs` splits the arguments into a key and a block of words.
//! 3. For a key that is new, `wgsl` prints the tree. The GPU back end adds the entry points.

pub(crate) mod builtin;
#[cfg(feature = "gpu")]
mod fault;
#[cfg(feature = "gpu")]
mod inputs;
mod portable;
#[cfg(feature = "gpu")]
mod refusal;
#[cfg(feature = "gpu")]
mod transfer;
mod tree;
#[cfg(feature = "gpu")]
mod wgsl;
mod witness;

#[cfg(feature = "gpu")]
pub(crate) use self::{
    fault::{Fault, Status},
    inputs::{BoundReducer, Form, Part, pack, unpack_total},
    refusal::Refusal,
    transfer::{from_device, to_device},
    wgsl::{Target, TeamShape, Use, Wgsl, translate},
};
pub use self::{
    portable::Portable,
    tree::{Expr, Fact, Function, Pattern, PhaseReducer, Reduction, Role, Shader},
    witness::{Arithmetic, Helper, NotAHelper, Slot, another, number},
};
pub use crate::value::{Packer, Scalar, Type, Unpacker};
