//! The kernel language: each construct runs as plain Rust and on a GPU, with the same result.

#![forbid(unsafe_code)]

#[macro_use]
mod both_sides;

mod atomics;
mod data;
mod drawn;
mod enums;
mod faults;
mod fields;
mod flow;
mod indices;
mod iterators;
mod maths;
mod methods;
mod numbers;
mod overflow;
mod random;
mod rounding;
mod small;
mod teams;
mod tiles;
mod unusual;
mod views;
