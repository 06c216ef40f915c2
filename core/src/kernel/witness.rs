//! How rustc's inference reaches a [tree](crate::compiler::Expr).
//!
//! The macro copies a body into a closure that is never called, and ties each expression whose type
//! is needed to a variable outside it:
//!
//! ```text
//! let a = 1.0;                              // the literal
//! let b = Slot::EMPTY;                      // the cast's target
//! let _ = |x: f32| b.of((x + a) as Real);   // the witness
//! vec![Fact::constant(&a), Fact::type_of(&b)]
//! ```
//!
//! So `a` is an `f32` for the same reasons as on the CPU, and the macro has inferred nothing.

use std::marker::PhantomData;

use crate::compiler::{Fact, Function, PhaseReducer};
use crate::data::{Packer, Value};
use crate::kernel::Reducer;

/// Stands for the type of an expression.
#[derive(Debug)]
pub struct Slot<T>(PhantomData<fn(T) -> T>);

impl<T> Slot<T> {
    /// A slot whose type has yet to be inferred.
    pub const EMPTY: Self = Self(PhantomData);

    /// Gives the slot the type of `value`.
    pub fn of(&self, value: T) -> T {
        value
    }
}

impl Fact {
    /// The type that a slot was given.
    pub fn type_of<T: Value>(_: &Slot<T>) -> Self {
        Self::Type(T::TYPE)
    }

    /// A constant's type and value.
    pub fn constant<T: Value>(value: &T) -> Self {
        Self::Constant(T::TYPE, words(|to| to.put(value)))
    }

    /// The helper that a call names, from its marker type.
    pub fn helper<H: Helper>(_: &H) -> Self {
        Self::Helper(H::function)
    }

    /// A reducer, for the type of its phase's result.
    pub fn reducer<V: Value, R: Reducer<V>>((reducer, _): &(R, Slot<V>)) -> Self {
        Self::Reducer(PhaseReducer {
            shader: R::PORTABLE.map(|portable| portable.shader),
            fields: words(|to| reducer.pack_fields(to)),
            commutes: R::COMMUTES,
        })
    }
}

fn words(fill: impl FnOnce(&mut Packer<'_>)) -> Result<Vec<u32>, i128> {
    let mut words = Vec::new();
    Packer::fill(&mut words, fill)?;
    Ok(words)
}

/// The type that `#[kernel(helper)]` declares beside its function, with the same name and generics.
#[diagnostic::on_unimplemented(
    message = "a kernel can call only helpers",
    label = "not a helper",
    note = "write `#[kernel(helper)]` above this function"
)]
pub trait Helper {
    /// Its code.
    fn function() -> Function;
}

/// The marker for a function that is not a helper. It lacks [`Helper`], so rustc says what to add.
#[derive(Debug)]
pub struct NotAHelper;

impl NotAHelper {
    /// Mirrors the `MARKER` of a helper's type.
    pub const MARKER: Self = Self;

    /// Mirrors the `tie` of a helper's type, which infers the marker's generics from the call.
    pub fn tie<F>(&self, function: F) -> F {
        function
    }
}

/// What operators and mathematical methods apply to.
#[diagnostic::on_unimplemented(
    message = "in a kernel, operators and maths apply only to numbers and `bool`, not to `{Self}`",
    note = "write it field by field, or in a function with `#[kernel(helper)]`; \
        bound a type parameter by `Number`"
)]
pub trait Arithmetic {}

macro_rules! arithmetic {
    ($($ty:ty)*) => { $(impl Arithmetic for $ty {})* };
}

arithmetic!(bool f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

#[diagnostic::do_not_recommend]
impl<T: Arithmetic> Arithmetic for &T {}
#[diagnostic::do_not_recommend]
impl<T: Arithmetic> Arithmetic for &mut T {}

/// Compiles only for a number.
pub fn number<T: Arithmetic>(operand: T) -> T {
    operand
}

/// Lets a witness use a value without moving it.
pub fn another<T>(_: &T) -> T {
    unreachable!("a witness is never called")
}
