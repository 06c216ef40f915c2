//! Labelled parallel loops on CPU threads and GPUs.

mod seam;

pub use granum_tools_api as tool;
pub use seam::{
    InitError, Region, Section, finish, init, mark, metadata, record, region, with_tools,
};
