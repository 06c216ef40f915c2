#![allow(warnings)]

use granum::prelude::*;

#[derive(Clone, Copy, PartialEq, PartialOrd, Value)]
struct Point(f32, f32);

impl Point {
    fn abs(self) -> f32 { self.0.hypot(self.1) }
    fn origin() -> Self { Self(0.0, 0.0) }
}

impl std::ops::Neg for Point {
    type Output = Self;
    fn neg(self) -> Self { self }
}

impl std::ops::Deref for Point {
    type Target = f32;
    fn deref(&self) -> &f32 { &self.0 }
}

fn plain(x: f32) -> f32 { x }

#[kernel]
fn calls(i: usize, x: &mut f32, p: Point, u: ViewRef<f32, 1>) {
    *x = plain(*x);
    *x = p.abs();
    let _ = Point::origin();
    let _ = -p;
    let _ = p < p;
    *x = *p;
    let _ = i.reverse_bits();
    let _ = u.iter().peekable();
    let mut rest = 0..i;
    let _ = rest.any(|k| k == 3);
}

#[kernel]
fn choices(i: usize, x: &mut f32, y: &mut f32, mut u: ViewRef<f32, 1>, mut row: RowMut<f32>) {
    let _ = if i == 0 { u } else { u.slice(0, 1..) };
    *match i { 0 => x, _ => y } = 1.0;
    u = u.slice(0, 1..);
    let _ = row.iter_mut().find(|x| **x > 0.0);
}

#[kernel]
fn private(team: Team, len: usize) {
    let _ = team.private(len, 0.0_f32);
}

mod cmp {
    pub fn max(a: usize, b: usize) -> usize {
        a & b
    }
}

const limit: usize = 7;

#[kernel]
fn own_module(i: usize) -> usize {
    cmp::max(i, 3)
}

#[kernel]
fn lower_case(i: usize) -> bool {
    matches!(i, limit)
}

#[kernel]
fn least(_: usize, x: &mut [u32; 3]) {
    *x.iter_mut().min().unwrap() += 1;
}

#[kernel(helper)]
fn indirect(f: &dyn Fn() -> u32) -> u32 {
    f()
}

fn main() {}
