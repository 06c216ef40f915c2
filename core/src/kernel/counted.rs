//! A kernel's `bool` as a count.

use super::{Erased, Folds, Kernel, Origin, Returns};
use crate::data::{Argument, Hint, Home, ScratchBytes};
use crate::kernel::{Any, Reducer};

/// Returns 1 where `K` returns true, and else 0. It has the origin and the operands of `K`.
pub(crate) struct Counted<K>(pub(crate) K);

impl<K: Erased> Erased for Counted<K> {
    fn origin(&self) -> &'static Origin {
        self.0.origin()
    }

    fn covers(&self, end: &[usize]) -> bool {
        self.0.covers(end)
    }

    fn is_dense(&self, column_major: bool) -> bool {
        self.0.is_dense(column_major)
    }

    fn scratch(&self) -> ScratchBytes {
        self.0.scratch()
    }

    fn value_bytes(&self) -> usize {
        size_of::<usize>()
    }

    fn describe<'a>(&'a self, visit: &mut dyn FnMut(Argument<'a>)) {
        self.0.describe(visit);
    }

    fn fingerprint(&self, seed: u64) -> u64 {
        self.0.fingerprint(seed)
    }

    #[inline]
    fn home(&self) -> Home<'_> {
        self.0.home()
    }
}

impl<K: Kernel> Kernel for Counted<K> {
    seal!();

    type Index = K::Index;
    type Value = usize;
    type Reach = K::Reach;
    type Source = K::Source;
    type Data = K::Data;

    unsafe fn data(&self) -> &K::Data {
        // SAFETY: The caller uses the result only through `Operand`, as the inner kernel requires.
        unsafe { self.0.data() }
    }
}

impl<K: Returns<Value = bool>> Folds for Counted<K> {
    #[inline(always)]
    unsafe fn fold(
        &self,
        data: &K::Data,
        reducer: &impl Reducer<usize>,
        total: usize,
        index: K::Index,
        hint: Hint,
    ) -> usize {
        // SAFETY: The caller passes each covered index once, and `data` is the inner kernel's.
        let keep = unsafe { self.0.fold(data, &Any, false, index, hint) };
        reducer.join(total, keep.into())
    }
}

impl<K: Returns<Value = bool>> Returns for Counted<K> {
    #[inline(always)]
    unsafe fn call(&self, index: K::Index, hint: Hint) -> usize {
        // SAFETY: The caller passes each covered index once, and `covers` asks the inner kernel.
        usize::from(unsafe { self.0.call(index, hint) })
    }
}
