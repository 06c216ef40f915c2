#![allow(warnings)]

use granum::prelude::*;

#[derive(Clone, Copy, PartialEq, Value)]
struct Point(f32, f32);

impl Point {
    fn abs(self) -> f32 { self.0.hypot(self.1) }
    fn origin() -> Self { Self(0.0, 0.0) }
}

fn plain(x: f32) -> f32 { x }

#[kernel]
fn types(i: usize, x: &mut f32, p: Point, u: ViewRef<f32, 1>, v: ViewRef<f32, 1>) {
    *x = plain(*x);
    let _ = p == p;
    *x = p.abs();
    let _ = Some(i);
    let _ = if i == 0 { u } else { v };
}

fn main() {}
