use granum::ViewMut;
use granum::prelude::*;

#[derive(Clone, Copy, PartialEq, Value)]
struct Point(f32, f32);

impl Point {
    fn abs(self) -> f32 { self.0.hypot(self.1) }
    fn origin() -> Self { Self(0.0, 0.0) }
}

fn plain(x: f32) -> f32 { x }

// Syntax. One kernel gets an error for each statement.
#[kernel]
fn syntax(i: usize, x: &mut f32, u: ViewRef<f32, 1>, a: [f32; 3]) {
    let _ = match i { 0 => 1, _ => 2 }; //~ write `if` and `else if`
    if let 0 = i {} //~ write `if` and `else if`
    let 0 = i else { return }; //~ write `if` and `else if`
    let late; //~ write `let x = if
    let [first, ..] = a; //~ write a name
    let ref alias = i; //~ write a name
    let double = |x: f32| x + x; //~ write a function with `#[kernel(helper)]`
    *x = a.iter().sum(); //~ write a loop
    (0..3).for_each(|_| ()); //~ write a loop
    let _ = (0..3).contains(&i); //~ write `a <= x && x < b`
    *x = x.exp_m1(); //~ write a free function
    let _ = Point::origin(); //~ write a free function
    let _ = std::cmp::min(i, std::mem::size_of::<u32>()); //~ write a free function
    let _ = Point::abs(1.0); //~ write `x.sqrt()`
    println!("{i}"); //~ the only macro in a kernel is `assert!
    let _ = "text"; //~ write `i32`, `u32`
    let _ = 1_u8; //~ write `i32`, `u32`
    let _ = i as u16; //~ write `i32`, `u32`
    for _ in 0.. {} //~ write `a..b`
    'outer: loop {} //~ write `return`
    let _ = loop { break 1 }; //~ assign to a variable
    unsafe {} //~ write through a zipped item
    let _ = u.to_owned()?; //~ write `if` and `return`
    let _ = async {}; //~ do it on the host
    fn inner() {} //~ move this out of the kernel
    if i > 0 {
        *x = todo!(); //~ the only macro
    }
}

#[kernel]
fn configured(_: usize, x: &mut f32) {
    #[cfg(test)] //~ write `if const { cfg!(..) }`
    { *x = 1.0; }
}

#[kernel]
fn local_reducer(team: Team, reducer: Point) -> f32 {
    team.members().reduce(reducer, (), |_, ()| 1.0) //~ write it in place
}

// Types.
#[kernel]
fn types(i: usize, x: &mut f32, p: Point, u: ViewRef<f32, 1>, v: ViewRef<f32, 1>) {
    *x = plain(*x); //~ write `#[kernel(helper)]` above this function
    let _ = p == p; //~ write it field by field
    *x = p.abs(); //~ write it field by field
    let _ = Some(i); //~ `#[derive(Value)]`
    let _ = if i == 0 { u } else { v }; //~ is not a value
}

// Signatures.
#[kernel] fn no_index() {} //~ `usize`, `[usize; N]` or `Team`
#[kernel] fn wrong_index(_: u32) {} //~ `usize`, `[usize; N]` or `Team`
#[kernel] fn slice(_: usize, _: &[f32]) {} //~ write `ViewRef<T, 1>`
#[kernel] fn borrowed(_: usize, _: &View<f32, 2>) {} //~ write `ViewRef<T, R>`
#[kernel] fn racing(_: usize, _: ViewMut<f32, 2>) {} //~ `ViewRef<Atomic<T>, R>`
#[kernel] fn not_a_value(_: usize, _: String) {} //~ `#[derive(Value)]`
#[kernel] fn folds_a_copy(_: usize, #[fold] _: f32) {} //~ write `&mut
#[kernel] fn both(_: usize, #[fold] _: &mut f32, #[result] _: f32) {} //~ only one
#[kernel] fn folds_and_returns(_: usize, #[fold] _: &mut f32) -> f32 { 0.0 } //~ returns nothing
#[kernel] async fn waits(_: usize) {} //~ remove `async`
#[kernel] unsafe fn risky(_: usize) {} //~ remove `unsafe`
#[kernel] fn outlives<'a>(_: usize, _: &'a f32) {} //~ leave its lifetimes out
#[kernel(helper)] fn opaque(_: impl Copy) {} //~ write a type parameter
#[kernel(helper)] fn lends(x: &f32) -> &f32 { x } //~ return the value
#[kernel(inline)] fn option(_: usize) {} //~ write `#[kernel]` or `#[kernel(helper)]`
#[kernel] struct Item; //~ goes on a function
#[kernel] impl Point {} //~ write a method as a free function

#[derive(Clone, Copy, Value)] enum Kind { A } //~ write a struct
#[derive(Clone, Copy, Value)] struct Named(&'static str); //~ is not a value

// Calls of the patterns.
fn calls(x: Vec<f32>) {
    parallel_for("bare", 9, |_: usize| ()); //~ bind a closure to its data
    parallel_reduce("bare", 9, Sum, |i: usize| i); //~ bind a closure to its data
    parallel_for("inclusive", 0..=9, x.each(|_, _| ())); //~ `start..end` (not `..=`)
    parallel_for("narrow", 9_u32, x.each(|_, _| ())); //~ write a `usize` count
    parallel_for(9, 9, x.each(|_, _| ())); //~ the first argument is a string
    parallel_reduce("order", 9, x.each(|_, x| *x), Sum); //~ the reducer comes before the kernel
    parallel_reduce("reference", 9, Max, x.each(|_, x| x)); //~ returns its contribution by value
    deep_copy(x.clone(), &x); //~ `&mut x` to write it
}
