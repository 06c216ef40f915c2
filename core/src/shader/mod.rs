//! From a `#[kernel]` function to WGSL. What is public here is for the macros alone.

mod packing;
#[cfg(feature = "gpu")]
mod refusal;
#[cfg(feature = "gpu")]
mod transfer;
mod types;

pub use packing::{Pack, Packer, Unpacker};
#[cfg(feature = "gpu")]
pub(crate) use refusal::{Faults, Refusal};
#[cfg(feature = "gpu")]
pub(crate) use transfer::{from_device, to_device};
pub use types::{Scalar, Type};
