//! A kernel's `bool` as a count.

use super::{Erased, Folds, Kernel, Origin, Returns};
use crate::backend::Home;
use crate::operand::{Argument, Hint, ScratchBytes};
use crate::{Any, Reducer};

/// Returns 1 where `K` returns true, and else 0. It describes itself as `K` does.
pub(crate) struct Counted<K>(pub(crate) K);

impl<K: Erased> Erased for Counted<K> {
    fn origin(&self) -> &'static Origin {
        self.0.origin()
    }

    fn covers(&self, end: &[usize]) -> bool {
        self.0.covers(end)
    }

    #[inline(always)]
    fn is_dense(&self, column_major: bool) -> bool {
        self.0.is_dense(column_major)
    }

    fn scratch(&self) -> ScratchBytes {
        self.0.scratch()
    }

    fn value_bytes(&self) -> usize {
        size_of::<usize>()
    }

    fn arguments(&self) -> Vec<Argument<'_>> {
        self.0.arguments()
    }

    #[inline]
    fn home(&self) -> Home {
        self.0.home()
    }
}

impl<K: Kernel> Kernel for Counted<K> {
    type Index = K::Index;
    type Value = usize;
    type Reach = K::Reach;
    type Data = K::Data;

    #[inline(always)]
    unsafe fn data(&self) -> &K::Data {
        // SAFETY: The caller's promise.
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
        // SAFETY: The caller's promise.
        let keep = unsafe { self.0.fold(data, &Any, false, index, hint) };
        reducer.join(total, keep.into())
    }
}

impl<K: Returns<Value = bool>> Returns for Counted<K> {
    #[inline(always)]
    unsafe fn call(&self, index: K::Index, hint: Hint) -> usize {
        // SAFETY: The caller's promise.
        usize::from(unsafe { self.0.call(index, hint) })
    }
}
