//! Where the total of a reduction or a scan goes.

use super::{Erased, Kernel, Receives};
use crate::data::Hint;

/// A kernel or a scan whose total goes to an output kernel. See [`Kernel::then`].
#[derive(Debug)]
#[must_use = "a kernel does nothing until it is passed to a pattern such as `parallel_reduce`"]
pub struct Then<W, O> {
    work: W,
    output: O,
}

impl<W, O> Then<W, O> {
    pub(super) fn new(work: W, output: O) -> Self {
        Self { work, output }
    }
}

/// A kernel or a scan, with or without a [`then`](Kernel::then).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel or a scan",
    note = "the arguments are a label, a policy, a reducer, and then the kernel or the `Scan`",
    note = "bind a closure to its data, as in `(&mut y, &x).each(|i, (y, x)| ..)` or \
        `each_index(|i: usize| ..)`; or call a `#[kernel]` function with every argument but \
        the index"
)]
pub trait Delivery {
    sealed!();

    /// The kernel or the scan.
    type Work;
    /// The output kernel, or [`Return`].
    type To;

    #[doc(hidden)]
    fn split(self) -> (Self::Work, Self::To);
}

#[diagnostic::do_not_recommend]
impl<K: Kernel> Delivery for K {
    seal!();

    type Work = K;
    type To = Return;

    fn split(self) -> (K, Return) {
        (self, Return)
    }
}

impl<W, O> Delivery for Then<W, O> {
    seal!();

    type Work = W;
    type To = O;

    fn split(self) -> (W, O) {
        (self.work, self.output)
    }
}

/// The destination of a total that is returned.
#[derive(Debug)]
pub struct Return;

/// Takes a total of type `V`.
pub trait Destination<V> {
    sealed!();

    /// What is left for the pattern to return: `V` or `()`.
    type Returned;

    /// The output kernel, if there is one.
    #[doc(hidden)]
    fn kernel(&self) -> Option<&dyn Erased>;

    /// Delivers on the host. With no total, a device has run the output kernel itself.
    ///
    /// # Safety
    ///
    /// It may be called only once.
    #[doc(hidden)]
    unsafe fn deliver(&self, total: Option<V>) -> Self::Returned;
}

impl<V> Destination<V> for Return {
    seal!();

    type Returned = V;

    fn kernel(&self) -> Option<&dyn Erased> {
        None
    }

    unsafe fn deliver(&self, total: Option<V>) -> V {
        total.expect("there is no output kernel")
    }
}

impl<O: Receives> Destination<O::Value> for O {
    seal!();

    type Returned = ();

    fn kernel(&self) -> Option<&dyn Erased> {
        Some(self)
    }

    unsafe fn deliver(&self, total: Option<O::Value>) {
        if let Some(total) = total {
            assert!(self.covers(&[1]), "the back end has checked this");
            // SAFETY: The assertion shows that index 0 is covered, and the caller delivers once.
            unsafe { self.receive(self.data(), 0, total, Hint::GENERAL) };
        }
    }
}
