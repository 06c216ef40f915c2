#![allow(warnings)]

use granum::ViewMut;
use granum::prelude::*;

struct Point(f32, f32);

#[kernel] fn no_index() {}
#[kernel] fn wrong_index(_: u32) {}
#[kernel] fn slice(_: usize, _: &[f32]) {}
#[kernel] fn borrowed(_: usize, _: &View<f32, 2>) {}
#[kernel] fn racing(_: usize, _: ViewMut<f32, 2>) {}
#[kernel] fn not_a_value(_: usize, _: String) {}
#[kernel] fn folds_a_copy(_: usize, #[fold] _: f32) {}
#[kernel] fn both(_: usize, #[fold] _: &mut f32, #[result] _: f32) {}
#[kernel] fn folds_and_returns(_: usize, #[fold] _: &mut f32) -> f32 { 0.0 }
#[kernel] async fn waits(_: usize) {}
#[kernel] unsafe fn risky(_: usize) {}
#[kernel] fn outlives<'a>(_: usize, _: &'a f32) {}
#[kernel] fn opaque(_: usize, _: impl Copy) {}
#[kernel(inline)] fn option(_: usize) {}
#[kernel(helper)] impl Point {}
#[kernel] struct Item;

#[derive(Clone, Copy, Value)] enum Never {}
#[derive(Views)] struct Unnamed<'a>(ViewRef<'a, f32, 1>);
#[derive(Views)] struct Racing<'a> { all: ViewMut<'a, f32, 1> }
#[derive(Clone, Copy, Value)] struct Named(&'static str);

fn main() {}
