//! The bytes and operations of a dispatch, derived from its operands and its kernel's tree.
//!
//! The body is walked once, for a *typical* iteration. Floats are only counted. Integers are
//! followed as affine forms of *symbols*, which stand for the index and for loop variables, so each
//! access to a view has known bounds and strides. A test that holds for nearly all of a symbol's
//! range, such as one for a boundary, is taken to hold. Both sides of any other test are walked:
//! the accesses of both count, and the operations of the longer.
//!
//! | Job | Files |
//! |---|---|
//! | What an expression stands for | `affine`, `item` |
//! | What is touched | `footprint`, `operands` |
//! | The language | `walker`, `places`, `flow`, `numbers`, `methods`, `iterators` |

mod affine;
mod flow;
mod footprint;
mod item;
mod iterators;
mod methods;
mod numbers;
mod operands;
mod places;
mod walker;

pub(crate) use self::footprint::Traffic;
use self::walker::Walker;
use super::Shader;
use crate::data::Argument;
use crate::space::Geometry;

/// The walk has met code that it cannot follow.
#[derive(Clone, Copy, Debug)]
struct Lost;

type Result<T> = std::result::Result<T, Lost>;

/// What one kernel does over a whole index space.
#[derive(Clone, Debug, Default)]
pub(crate) struct Estimate {
    /// One for each argument, or `None` if a loop whose length depends on data indexes a view.
    pub(crate) traffic: Option<Vec<Traffic>>,
    /// The operations on `f32` and on `f64`, or `None` if they depend on data.
    pub(crate) operations: Option<[f64; 2]>,
    /// Whether the body was walked, so that it is known to touch nothing else.
    pub(crate) is_complete: bool,
    /// A function such as `exp` that the body calls.
    pub(crate) function: Option<&'static str>,
    /// A bit for each argument whose value decided something. The last stands for all later ones.
    pub(crate) used: u64,
}

/// The work of a kernel with these `arguments`. Without a `shader`, it rests on them alone.
pub(crate) fn estimate(
    shader: Option<fn() -> Shader>,
    arguments: &[Argument<'_>],
    geometry: &Geometry,
    is_on_device: bool,
) -> Estimate {
    let walker = || Walker::new(geometry, is_on_device);
    let walked = shader.map(|shader| walker().kernel(shader(), arguments));
    match walked {
        Some(Ok(estimate)) => estimate,
        Some(Err(Lost)) if arguments.iter().any(operands::is_free) => Estimate::default(),
        _ => walker().operands_alone(arguments),
    }
}

/// The bit of [`Estimate::used`] for the argument at `position`.
pub(crate) fn bit_of(position: usize) -> u64 {
    1 << position.min(63)
}
