//! The GPU back end, on the default adapter and on poorer devices made from it.

mod builtin;
mod callbacks;
mod errors;
mod faults;
mod homes;
mod passes;
mod patterns;
mod process;
mod support;
mod timing;
mod tuning;
mod views;
mod wgsl;
