//! Functions that a witness calls where a GPU can do only so much. Each compiles for those types.

use std::cmp::Ordering;

use super::witness::unreached;
use crate::data::{Extremes, Located, Prefix, Value};

/// What a branch can give: a value, or a shared reference to one, which is then copied.
#[diagnostic::on_unimplemented(
    message = "a GPU cannot choose or store a `{Self}` at run time",
    note = "choose an index or a value instead, or do the work in each branch"
)]
pub trait Choice {}

macro_rules! choices {
    ($([$($generics:tt)*] $ty:ty),* $(,)?) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Choice for $ty {}
    )*};
}

macro_rules! tuples {
    () => { choices!([] ()); };
    ($first:ident $($rest:ident)*) => {
        choices!([$first: Choice, $($rest: Choice),*] ($first, $($rest,)*));
        tuples!($($rest)*);
    };
}

choices! {
    [] bool, [] f32, [] f64, [] i8, [] i16, [] i32, [] i64, [] isize,
    [] u8, [] u16, [] u32, [] u64, [] usize, [] Ordering,
    [T: Choice] &T, [T: Choice] Option<T>, [T: Choice, const N: usize] [T; N],
    [T, I] Located<T, I>, [T] Extremes<T>, [T] Prefix<T>,
}
tuples!(A B C D E F G H I J K L);

/// The value of a branch, or an item of an array.
pub fn chosen<T: Choice>(value: T) -> T {
    value
}

/// What a variable can be given after its `let`.
#[diagnostic::on_unimplemented(
    message = "on a GPU, a `{Self}` cannot be assigned",
    note = "only values can; bind a new view or reference with `let`, or keep its index"
)]
pub trait Assignable {}

#[diagnostic::do_not_recommend]
impl<T: Value> Assignable for T {}

/// The right side of `=`.
pub fn assigned<T: Assignable>(value: T) -> T {
    value
}

/// What `mem::swap` or `mem::replace` changes.
pub fn exchanged<T: Assignable>(place: &mut T) -> &mut T {
    place
}

/// What `*` applies to.
#[diagnostic::on_unimplemented(
    message = "in a kernel, `*` applies only to references, not to `{Self}`",
    note = "name the field"
)]
pub trait Reference {
    /// What it refers to.
    type Target: ?Sized;
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> Reference for &T {
    type Target = T;
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> Reference for &mut T {
    type Target = T;
}

/// The place that `*reference` is.
pub fn referent<'a, R: Reference>(_reference: *const R) -> &'a mut R::Target {
    unreached()
}

/// A function whose path ends as that of a standard one does. It compiles only if it is that one.
pub fn standard<F>(function: F, _the_standard_one: F) -> F {
    function
}
