#![allow(warnings)]

use granum::prelude::*;

#[derive(Clone, Copy, PartialEq, Value)]
struct Point(f32, f32);

impl Point {
    fn abs(self) -> f32 { self.0.hypot(self.1) }
    fn origin() -> Self { Self(0.0, 0.0) }
}

// One kernel gets an error for each statement.
#[kernel]
fn syntax(i: usize, x: &mut f32, u: ViewRef<f32, 1>, a: [f32; 3]) {
    let _ = match i { 0 => 1, _ => 2 };
    if let 0 = i {}
    let 0 = i else { return };
    let late;
    let [first, ..] = a;
    let ref alias = i;
    let double = |x: f32| x + x;
    *x = a.iter().sum();
    (0..3).for_each(|_| ());
    let _ = (0..3).contains(&i);
    *x = x.exp_m1();
    let _ = Point::origin();
    let _ = std::cmp::min(i, std::mem::size_of::<u32>());
    let _ = Point::abs(1.0);
    println!("{i}");
    let _ = "text";
    let _ = 1_u8;
    let _ = i as u16;
    for _ in 0.. {}
    'outer: loop {}
    let _ = loop { break 1 };
    unsafe {}
    let _ = u.to_owned()?;
    let _ = async {};
    fn inner() {}
    if i > 0 {
        *x = todo!();
    }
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

fn main() {}
