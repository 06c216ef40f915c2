//! Inlines a user's closure into every loop that calls it.
//!
//! LLVM inlines a large closure only where it is called from one place, and a missed inline costs
//! a stencil most of its speed. But each kernel is called from several loops: one for each vector
//! width, and one for the remainder of a reduction. A closure cannot be marked `#[inline(always)]`
//! from outside. A wrapper can, but LLVM would copy it into each loop first, while it still holds
//! only the call.
//!
//! So the loops reach the wrapper through a pointer that LLVM can resolve only after it has begun
//! to inline by cost. By then the closure has been inlined into its one caller, the wrapper, and
//! the wrapper's attribute inlines both into each loop. If a compiler resolves the pointer early,
//! or never, results are the same but `stencil_closure_vs_hand` in `bench cpu` falls.

/// A closure that takes the members of the tuple `A`.
pub(crate) trait Callable<A> {
    type Output;

    /// Calls the closure. This is the wrapper that the module's docs describe.
    fn apply(&self, arguments: A) -> Self::Output;
}

macro_rules! arities {
    ($(($($A:ident)*))*) => {$(
        #[allow(non_snake_case)]
        impl<F: Fn($($A),*) -> O, O, $($A),*> Callable<($($A,)*)> for F {
            type Output = O;

            #[inline(always)]
            fn apply(&self, ($($A,)*): ($($A,)*)) -> O {
                self($($A),*)
            }
        }
    )*};
}

arities!((A) (A B) (A B C));

/// Calls `function`, and inlines it here however large it is.
#[inline(always)]
pub(crate) fn call_inlined<F: Callable<A>, A>(function: &F, arguments: A) -> F::Output {
    late(F::apply, function, arguments)
}

type Wrapper<A, B, T> = fn(A, B) -> T;

/// `wrapper(a, b)`, where the `#[inline(always)]` wrapper is inlined only once it is optimised.
#[inline(always)]
pub(crate) fn late<A, B, T>(wrapper: Wrapper<A, B, T>, a: A, b: B) -> T {
    // The `dyn` keeps rustc's inliner and LLVM's constant propagation from resolving the pointer.
    let through: &dyn Fn(Wrapper<A, B, T>, A, B) -> T = &|wrapper, a, b| wrapper(a, b);
    if cfg!(debug_assertions) {
        wrapper(a, b)
    } else {
        through(wrapper, a, b)
    }
}

/// `body`, with every [`late`] call in its loops inlined.
///
/// LLVM can lose sight of a call that it resolves while it reshapes the loops around it. A program
/// of one codegen unit then keeps that call, and its callee lacks the wide vectors. This call is in
/// no loop, and inlining it has the others looked at again.
#[inline(always)]
pub(crate) fn thoroughly<K>(body: impl FnOnce(&K)) -> impl FnOnce(&K) {
    #[inline(always)]
    fn enter<K>(kernel: &K, body: impl FnOnce(&K)) {
        body(kernel);
    }

    std::convert::identity(
        #[inline(always)]
        move |kernel: &K| late(enter, kernel, body),
    )
}

/// A copy of `value` that rustc does not merge with the original, which a closure may capture.
#[inline(always)]
pub fn apart<T: Copy>(value: T) -> T {
    let mut copy = [value];
    copy.copy_from_slice(&[value]);
    copy[0]
}
