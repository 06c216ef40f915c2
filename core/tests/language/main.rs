//! The kernel language: each construct runs as plain Rust and on a GPU, with the same result.

#![forbid(unsafe_code)]

#[macro_use]
mod both_sides;

mod atomics;
mod data;
mod drawn;
mod faults;
mod flow;
mod indices;
mod maths;
mod numbers;
mod rounding;
mod teams;
mod unusual;
mod views;
