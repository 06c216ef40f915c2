//! The one WGSL printer.
//!
//! It walks a [tree](super::tree) as an interpreter would, but where that would compute it prints
//! the computation, and what it knows already (which buffer a view is in, which helper a call
//! reaches) it works out on the spot. From the bottom up:
//!
//! | Layer | Files |
//! |---|---|
//! | What goes into a shader, and what comes out | `inputs`, `fault` |
//! | Types, and what an expression stands for | `ty`, `item` |
//! | Declarations and statements | `module`, `printer`, `packed`, `jumps` |
//! | What is learned on the way | `effects`, `spans`, `bounds`, `barriers` |
//! | The language | `expr`, `calls`, `flow`, `patterns` |
//! | Numbers | `maths`, `numbers`, `floats`, `indices`, `routines`, `double` |
//! | Rust's other types | `enums`, `arrays`, `ranges`, `streams`, `consumers` |
//! | Granum's own types | `views`, `atomics`, `reducer`, `group`, `team`, `phases` |
//! | The functions that a skeleton calls | `kernel` |

mod arrays;
mod atomics;
mod barriers;
mod bounds;
mod calls;
mod consumers;
mod double;
mod effects;
mod enums;
mod expr;
mod fault;
mod floats;
mod flow;
mod group;
mod indices;
mod inputs;
mod item;
mod jumps;
mod kernel;
mod maths;
mod module;
mod numbers;
mod packed;
mod patterns;
mod phases;
mod printer;
mod ranges;
mod reducer;
mod routines;
mod spans;
mod streams;
mod team;
#[cfg(test)]
mod tests;
mod ty;
mod views;

use std::{panic, thread};

use self::module::Module;
pub(crate) use self::{
    fault::{Fault, Status},
    inputs::{Form, Part, pack},
};
use super::Refusal;

/// What a shader is printed for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Target {
    pub(crate) f64: bool,
    /// Whether `fma` on `f64` rounds only once.
    pub(crate) fused: bool,
    /// `i64` and `u64`.
    pub(crate) i64: bool,
    /// Every atomic operation on 64-bit integers.
    pub(crate) atomic_i64: bool,
    /// Atomic addition of `f32` in buffers.
    pub(crate) atomic_f32: bool,
    /// The least size of a subgroup, if shaders can use them.
    pub(crate) subgroup: Option<u32>,
    /// The first binding of group 0 that the skeleton leaves free.
    pub(crate) first_binding: u32,
    pub(crate) team: Option<TeamShape>,
}

/// A team as a workgroup of `size * lanes` invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TeamShape {
    pub(crate) size: u32,
    /// What `team.vector_length()` returns.
    pub(crate) vector_length: u32,
    /// The invocations of one member: a power of two that fits in a subgroup, or 1.
    pub(crate) lanes: u32,
}

/// What a kernel does with one of its views.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Use {
    /// It may read what was there before.
    pub(crate) reads: bool,
    pub(crate) writes: bool,
    /// Every iteration assigns the whole of its item.
    pub(crate) overwrites: bool,
}

impl Use {
    pub(crate) const READ: Self = Self {
        reads: true,
        writes: false,
        overwrites: false,
    };
    pub(crate) const OVERWRITE: Self = Self {
        reads: false,
        writes: true,
        overwrites: true,
    };
}

/// All of a shader but its skeleton, which must declare `params` with [`Self::fields`] and a
/// `zero: u32` that is 0, and a function `report` that takes what `faults()` returns.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wgsl {
    /// Directives, which must come first.
    pub(crate) enables: String,
    /// Types, bindings and functions. `faults()` returns the words of a [`Status`].
    /// Every name but that and those of the parts starts with `k_`.
    pub(crate) items: String,
    /// The members of `params` that hold the dispatch's words. They start on an 8-byte boundary.
    pub(crate) fields: String,
    /// Whether each binding is declared writable.
    pub(crate) written: Vec<bool>,
    /// What the kernels do with each of their views.
    pub(crate) uses: Vec<Use>,
    /// Whether one lane of a member may touch a buffer's element that another lane has written.
    pub(crate) lanes_share_buffers: bool,
    /// Whether there is a `while` or a `loop`, which might not end.
    pub(crate) unbounded_loop: bool,
    /// Whether a routine indexes a table. Every other index into an array that is not a buffer is
    /// in range, or is clamped.
    pub(crate) indexes_tables: bool,
    /// The workgroup memory of scratch and of the phases.
    pub(crate) workgroup_bytes: usize,
    /// Whether any phase is nested in another, so that lanes have work to share.
    pub(crate) vector_phase: bool,
    /// Whether the range of any such phase starts at 0, unlike that of a sparse row.
    pub(crate) whole_vector: bool,
    /// The fewest indices of a team's phases that have several constant extents or private values.
    pub(crate) members: Option<u32>,
    /// The type of a kernel's `#[fold]` parameter, if it has one.
    pub(crate) accumulator: Option<String>,
}

/// Prints the parts in `key`, each under the next of `names`.
///
/// | Part | Declares |
/// |---|---|
/// | kernel | `NAME(index: NAME_index) [-> NAME_value]`; that is a `u32` or an array of them |
/// | team kernel | `NAME(rank, local)`, for a whole workgroup to call; it reads `params.extent_0` and on |
/// | with `#[fold]` | a further parameter, `ptr<function, V>` |
/// | with `#[result]` | a further parameter, the total; or two, a prefix's `before` and `after` |
/// | reducer | `NAME_` and each of `value`, `identity`, `initial`, `join`, `finish`, `shuffle_up` |
pub(crate) fn translate(names: &[&str], key: &[Form], target: Target) -> Result<Wgsl, Refusal> {
    // The printer recurses as deeply as the body nests, which the caller's stack may not allow.
    const STACK_BYTES: usize = 64 << 20;
    thread::scope(|scope| {
        let builder = thread::Builder::new()
            .name("granum-shader".to_owned())
            .stack_size(STACK_BYTES);
        let printing = builder.spawn_scoped(scope, || print(names, key, target));
        let printed = printing.expect("a thread to translate on").join();
        printed.unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}

fn print(names: &[&str], key: &[Form], target: Target) -> Result<Wgsl, Refusal> {
    // How memory is declared depends on what the bodies do with it. A first printing finds out.
    let draft = kernel::print(names, key, Module::new(target, Vec::new()))?;
    if draft.atomics.is_empty() {
        return Ok(draft.output);
    }
    Ok(kernel::print(names, key, Module::new(target, draft.atomics))?.output)
}
