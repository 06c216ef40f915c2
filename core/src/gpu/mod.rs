//! The GPU back end, on wgpu.
//!
//! Most programs need nothing from here: `GRANUM_BACKEND=gpu` puts their views and `#[kernel]`
//! functions on the default GPU. This module is for programs that use wgpu themselves:
//!
//! - [`Gpu::from_wgpu`] runs Granum's kernels on the program's own device.
//! - [`Wgsl`] dispatches a hand-written shader as a kernel.
//! - [`LabelledEncoder`] shows the program's own compute and render passes to the tools.

mod adapter;
mod buffer;
mod callbacks;
mod context;
mod device;
mod elements;
mod exit;
mod failure;
mod faults;
mod memo;
mod passes;
mod patterns;
mod pipeline;
mod queue;
mod service;
mod skeleton;
mod sources;
mod subgroups;
mod tiling;
mod timing;
mod views;
mod warm_up;
mod wgsl;

pub use adapter::features;
pub use context::Gpu;
pub use passes::{LabelledEncoder, LabelledPass};
/// The version of wgpu that Granum is built with, which an application's own must match.
pub use wgpu;
pub use wgsl::{BoundWgsl, Wgsl};

pub(crate) use buffer::Buffer;
pub(crate) use context::fence_all;
pub(crate) use failure::Failure;
pub(crate) use patterns::{for_each, limits, reduce, scan};
pub(crate) use views::{SPACE, allocate, deep_copy};
