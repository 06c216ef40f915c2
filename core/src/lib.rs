//! Labelled parallel loops on CPU threads and GPUs.

mod labelled;
mod seam;
#[doc(hidden)]
pub mod shader;
#[cfg(feature = "tracing")]
pub mod tracing;
pub mod tuning;
mod value;

#[cfg(feature = "macros")]
pub use granum_macros::Value;
pub use granum_tools_api as tool;
pub use labelled::{Labelled, LabelledExt, Scope, Tuned, join, scope};
pub use seam::{
    Declared, InitError, KernelLabel, Region, Section, finish, init, mark, metadata, record,
    region, with_tools,
};
pub use value::{Extremes, Located, Prefix, Value};
