//! The kernel compiler, from a `#[kernel]` function to WGSL. It knows no device.
//!
//! 1. When a program is compiled, the macro checks the syntax and emits a `tree`, whose types rustc
//!    infers through `kernel::witness`.
//! 2. At each dispatch, `wgsl::pack` splits the arguments into a key and a block of words.
//! 3. For a key that is new, `wgsl::translate` prints the tree. A back end adds the entry points.

mod refusal;
mod tree;
#[cfg(feature = "gpu")]
pub(crate) mod wgsl;

pub(crate) use refusal::Refusal;
pub(crate) use tree::PackedReducer;
pub use tree::{Expr, Fact, Function, Pattern, PhaseReducer, Reduction, Role, Shader};
