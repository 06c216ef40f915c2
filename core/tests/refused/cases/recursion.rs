#![allow(warnings)]

use granum::prelude::*;

#[kernel(helper)]
fn even<T: Value>(n: u32, x: T) -> bool { n == 0 || odd(n - 1) }

#[kernel(helper)]
fn odd(n: u32) -> bool { n != 0 && even(n - 1, n) }

fn main() {}
