#![allow(warnings)]

use granum::prelude::*;

#[kernel]
fn wide(_: usize, _: u128) {}

#[kernel]
fn empty(_: usize, _: [f32; 0]) {}

fn main() {
    let _ = (parallel_for("", 1, wide(1)), parallel_for("", 1, empty([])));
}
