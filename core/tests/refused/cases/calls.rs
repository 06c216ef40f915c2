#![allow(warnings)]

use granum::prelude::*;

fn calls(x: Vec<f32>) {
    parallel_for("bare", 9, |_: usize| ());
    parallel_reduce("bare", 9, Sum, |i: usize| i);
    parallel_for("inclusive", 0..=9, x.each(|_, _| ()));
    parallel_for("narrow", 9_u32, x.each(|_, _| ()));
    parallel_for(9, 9, x.each(|_, _| ()));
    parallel_reduce("order", 9, x.each(|_, x| *x), Sum);
    parallel_reduce("reference", 9, Max, x.each(|_, x| x));
    deep_copy(x.clone(), &x);
}

fn main() {}
