//! Labelled parallel loops on CPU threads and GPUs.

mod labelled;
mod seam;

pub use granum_tools_api as tool;
pub use labelled::{Labelled, LabelledExt, Scope, Tuned, join, scope};
pub use seam::{
    InitError, Region, Section, finish, init, mark, metadata, record, region, with_tools,
};
