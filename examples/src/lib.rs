//! The kernels and data that the example programs, the benchmarks and the conformance suite share.

#![forbid(unsafe_code)]

pub mod cg;
pub mod data;
pub mod hierarchy;
pub mod kernels;
