//! Labelled parallel loops on CPU threads and GPUs.
//!
//! Every dispatch passes through one pair of hooks. `GRANUM_TOOLS` says who listens, with no
//! rebuild: `timer`, `trace`, `memory`, `tune`, `log`, `tracing`, or a Kokkos Tools library.
//!
//! ```
//! use granum::prelude::*;
//! use rayon::prelude::*;
//!
//! let (x, mut y) = (vec![1.0; 1000], vec![2.0; 1000]);
//! parallel_for("axpy", 1000, (&mut y, &x).each(|_, (y, x)| *y += 3.0 * x));
//! let dot = parallel_reduce("dot", 1000, Sum, (&x, &y).each(|_, (x, y)| x * y));
//! assert_eq!(dot, y.par_iter().labelled("sum").sum::<f64>());
//! ```
//!
//! | To | See |
//! |---|---|
//! | Run a loop | [`parallel_for`], [`parallel_reduce`], [`parallel_scan`], [`compact`] |
//! | Say over what, and where | [`IntoPolicy`], [`MdRange`], [`Teams`], [`Backend`] |
//! | Write its body | [`Zip`] for a closure, and the `kernel` attribute for any back end |
//! | Hold and split data | [`View`], [`Part`], [`deep_copy`] |
//! | Label existing rayon code | [`LabelledExt`], [`join`], [`scope`] |
//! | Mark the program's stages | [`region`], [`Section`], [`mark`], [`metadata`] |
//! | Tune your own choices | [`tuning`] |
//! | Write or load a tool | [`tool`], [`init`], [`record`] |

// The macros name this crate `granum`, also when it uses them itself.
extern crate self as granum;

mod backend;
mod call;
mod cpu;
mod error;
#[cfg(feature = "gpu")]
pub mod gpu;
mod index;
mod inline;
mod kernel;
mod labelled;
mod operand;
mod pattern;
mod policy;
mod pool;
mod reducer;
mod seam;
#[doc(hidden)]
pub mod shader;
#[cfg(feature = "tracing")]
pub mod tracing;
pub mod tuning;
mod value;
mod view;

pub use backend::{Backend, fence};
pub use cpu::Phase;
pub use error::{Error, Result};
#[cfg(feature = "macros")]
pub use granum_macros::Value;
/// ```
/// use granum::prelude::*;
///
/// #[kernel]
/// fn slope(i: usize, out: &mut f32, u: ViewRef<f32, 1>, step: f32) {
///     *out = (u[i + 1] - u[i]) / step;
/// }
///
/// let u = View::from_fn("u", [4], |[i]| (i * i) as f32)?;
/// let mut out = View::new("out", [3])?;
/// parallel_for("slope", 3, slope(&mut out, &u, 0.5))?;
/// assert_eq!(out.to_vec()?, [2.0, 6.0, 10.0]);
/// # Ok::<(), granum::Error>(())
/// ```
#[cfg(feature = "macros")]
pub use granum_macros::kernel;
pub use granum_tools_api as tool;
pub use kernel::{Kernel, Scan, Zip, each_index, store};
pub use labelled::{Labelled, LabelledExt, Scope, Tuned, join, scope};
pub use operand::{Distinct, Offsets, Scratch};
pub use pattern::{compact, limits, parallel_for, parallel_reduce, parallel_scan};
pub use policy::{IntoPolicy, Limits, MdRange, Team, Teams};
pub use reducer::{
    All, Any, BitAnd, BitOr, Integer, Max, MaxLoc, Min, MinLoc, MinMax, Number, Product, Reducer,
    Sum,
};
pub use seam::{
    Declared, KernelLabel, Region, Section, finish, init, mark, metadata, record, region,
    with_tools,
};
pub use value::{Extremes, Located, Prefix, Value};
pub use view::{Atomic, IntoView, Part, Row, RowMut, View, ViewMut, ViewRef, deep_copy};

/// What most programs use: `use granum::prelude::*`.
pub mod prelude {
    #[cfg(feature = "macros")]
    pub use granum_macros::kernel;

    #[cfg(feature = "gpu")]
    pub use crate::gpu::LabelledEncoder;
    pub use crate::{
        Atomic, Backend, IntoPolicy, IntoView, Kernel, KernelLabel, LabelledExt, Max, MdRange, Min,
        Reducer, Row, RowMut, Scan, Scratch, Sum, Team, Teams, Value, View, ViewRef, Zip,
        deep_copy, each_index, parallel_for, parallel_reduce, parallel_scan, region, store,
    };
}

/// The types and traits in the signatures of patterns and views, which only generic code names.
pub mod generic {
    pub use crate::index::{Index, Multidimensional, Rank, Zippable};
    pub use crate::kernel::{
        Anywhere, Continuous, Delivery, Destination, Folds, OnHost, Outcome, Reach, Receives,
        Restart, Return, Returns, Then,
    };
    pub use crate::operand::{
        Chunks, IntoOperand, Operand, Position, Rows, Scatter, ScratchSize, Segments, Whole,
    };
    pub use crate::policy::{IndexOf, Interval, Iteration, Policy, Space};
    pub use crate::view::{AtomicInteger, AtomicValue, Borrow, Iter};
}

/// What the macros and the benchmarks need. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::kernel::Source;
    pub use crate::operand::Uniform;
    pub use crate::seam::between_hooks;
}
