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
//!
//! The witness follows a `loop {}`. rustc checks the types of code that it cannot reach, but not
//! its moves and borrows, so the macro may move or borrow whatever it needs the type of.

use std::marker::PhantomData;

use crate::compiler::{Code, Fact, Function, PhaseReducer, Role};
use crate::data::{Packer, Packing, Type, Unusual, Value};
use crate::kernel::Reducer;

/// Stands for the type of an expression.
#[derive(Debug)]
pub struct Slot<T: ?Sized>(PhantomData<fn(&T) -> &T>);

impl<T: ?Sized> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Slot<T> {}

impl<T: ?Sized> Slot<T> {
    /// A slot whose type has yet to be inferred.
    pub const EMPTY: Self = Self(PhantomData);

    /// Gives the slot the type of a place, and gives the place back.
    pub fn at<'a>(self, _place: *const T) -> &'a mut T {
        unreached()
    }
}

impl<T> Slot<T> {
    /// Gives the slot the type of `value`.
    pub fn of(self, value: T) -> T {
        value
    }

    /// Puts its type before a list of types.
    pub fn and<Rest>(self, _rest: Slot<Rest>) -> Slot<(T, Rest)> {
        Slot::EMPTY
    }
}

/// Gives the type in a path such as `Vec3::new`, with its generic arguments left to infer.
pub trait Owner {
    /// A slot for the type.
    const GRANUM_SLOT: Slot<Self> = Slot::EMPTY;
}

impl<T: ?Sized> Owner for T {}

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
        Self::Code(Code::Own(H::function))
    }

    /// A reducer, for the type of its phase's result.
    pub fn reducer<V: Value, R: Reducer<V>>(reducer: &R, _: Slot<V>) -> Self {
        const {
            assert!(
                R::PORTABLE.is_some() || !cfg!(feature = "gpu"),
                "this phase's reducer runs only on the CPU; write `#[kernel]` above its `impl`"
            );
        }
        Self::Reducer(PhaseReducer {
            shader: R::PORTABLE.map(|portable| portable.shader),
            fields: words(|to| reducer.pack_fields(to)),
            commutes: R::COMMUTES,
        })
    }
}

pub(super) fn words(fill: impl FnOnce(&mut Packer<'_>)) -> Result<Vec<u32>, i128> {
    let mut words = Vec::new();
    Packer::fill(&mut words, Packing::Words, fill)?;
    Ok(words)
}

/// `ty`, for a kernel's value. As a constant, it does not compile if no GPU can compute with that.
pub const fn portable(ty: Type) -> Type {
    assert!(
        !ty.has(Unusual::HostOnly),
        "a GPU has no 128-bit integers; write `[u64; 2]`, or run a closure on the CPU"
    );
    assert!(
        !ty.has(Unusual::Empty),
        "a GPU has no empty arrays; write `()`, or give the array an item"
    );
    ty
}

/// What a kernel's parameter holds: a value, or a struct of views.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a value that a kernel can hold",
    note = "write a number, a `bool`, an array or tuple of values, a struct or an enum with \
        `#[derive(Value)]`, or a struct with `#[derive(Views)]`"
)]
pub trait Parameter {
    /// Its type, if it is a value.
    const VALUE: Type = <()>::TYPE;

    /// Where it comes from.
    fn role() -> Role;
}

#[diagnostic::do_not_recommend]
impl<T: Value> Parameter for T {
    const VALUE: Type = T::TYPE;

    fn role() -> Role {
        Role::Argument(const { portable(T::TYPE) })
    }
}

/// The type that `#[kernel(helper)]` declares beside its function, with the same name and generics.
#[diagnostic::on_unimplemented(
    message = "a kernel can call only helpers",
    label = "not a helper",
    note = "write `#[kernel(helper)]` above this function; for one of the standard library's, \
        write its module too, as in `mem::swap`"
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

    /// Mirrors the constant by which a helper's type finds recursion.
    pub const A_GPU_CANNOT_RECURSE_SO_WRITE_A_LOOP: () = ();

    /// Mirrors the `tie` of a helper's type, which infers the marker's generics from the call.
    pub fn tie<F>(&self, function: F) -> F {
        function
    }
}

/// Lets a witness use a value without moving it.
pub fn another<T>(_: &T) -> T {
    unreached()
}

/// Makes a place of the left side of `+=`, once its slot has made it a value.
pub fn updated<'a, T>(_: T) -> &'a mut T {
    unreached()
}

pub(super) fn unreached() -> ! {
    unreachable!("a witness is never called")
}
