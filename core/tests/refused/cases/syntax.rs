#![allow(warnings)]

use granum::prelude::*;

#[derive(Clone, Copy, Value)]
struct Point(f32, f32);

// One kernel gets an error for each statement.
#[kernel]
fn syntax(i: usize, x: &mut f32, a: [f32; 3], mut p: Point) {
    let [first, rest @ ..] = a;
    let _ = std::iter::once(i);
    println!("{i}");
    let _ = "text";
    let _ = 1_u128;
    let _ = i as i128;
    let _: [f32; 0] = [];
    unsafe {}
    let _ = async {};
    Point(*x, _) = p;
    fn inner() {}
}

#[kernel]
fn configured(_: usize, x: &mut f32) {
    #[cfg(test)]
    { *x = 1.0; }
}

#[kernel]
fn local_reducer(team: Team, reducer: Point) -> f32 {
    team.members().reduce(reducer, (), |_, ()| 1.0)
}

#[kernel]
impl Point {
    fn even(self) -> bool { self.odd() }
    fn odd(self) -> bool { Self::even(self) }
}

fn main() {}
