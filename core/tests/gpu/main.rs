//! The GPU back end, on the default adapter and on poorer devices made from it.

mod errors;
mod passes;
mod patterns;
mod process;
mod support;
mod timing;
mod tuning;
mod views;
mod wgsl;
