//! Carries a dispatch's path to each leaf of a parallel iterator.
//!
//! A chain either passes a consumer up to its source, or asks for a producer and passes that down.
//! Either way a leaf is bounded by the life of a value that stays on one thread: a folder, or a
//! sequential iterator. The wrappers here keep a guard in that value, and forward all else.
//!
//! They wrap even when no tool is on. A second, unwrapped route would give the user's closures two
//! callers, and the compiler would then often not inline them.

use granum_host::Carried;
use granum_host::Inside;
use rayon::iter::plumbing::{Consumer, Folder, Producer, UnindexedConsumer};

use crate::backend::pool;

pub(super) struct CarryingConsumer<'a, C> {
    pub(super) base: C,
    pub(super) carried: Option<&'a Carried>,
}

impl<T, C: Consumer<T>> Consumer<T> for CarryingConsumer<'_, C> {
    type Folder = Leaf<C::Folder>;
    type Reducer = C::Reducer;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, C::Reducer) {
        pool::note_use();
        let carried = self.carried;
        let (left, right, reducer) = self.base.split_at(index);
        let wrap = |base| Self { base, carried };
        (wrap(left), wrap(right), reducer)
    }

    fn into_folder(self) -> Self::Folder {
        Leaf::new(self.carried, || self.base.into_folder())
    }

    fn full(&self) -> bool {
        self.base.full()
    }
}

impl<T, C: UnindexedConsumer<T>> UnindexedConsumer<T> for CarryingConsumer<'_, C> {
    fn split_off_left(&self) -> Self {
        pool::note_use();
        Self {
            base: self.base.split_off_left(),
            carried: self.carried,
        }
    }

    fn to_reducer(&self) -> C::Reducer {
        self.base.to_reducer()
    }
}

pub(super) struct CarryingProducer<'a, P> {
    pub(super) base: P,
    pub(super) carried: Option<&'a Carried>,
    /// A tuner's choice: each job then takes from this many items to twice as many.
    pub(super) chunk: Option<usize>,
}

impl<P: Producer> Producer for CarryingProducer<'_, P> {
    type Item = P::Item;
    type IntoIter = Leaf<P::IntoIter>;

    fn into_iter(self) -> Self::IntoIter {
        Leaf::new(self.carried, || self.base.into_iter())
    }

    fn min_len(&self) -> usize {
        self.chunk.unwrap_or_else(|| self.base.min_len())
    }

    fn max_len(&self) -> usize {
        self.chunk.unwrap_or_else(|| self.base.max_len())
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        pool::note_use();
        let (left, right) = self.base.split_at(index);
        let wrap = |base| Self { base, ..self };
        (wrap(left), wrap(right))
    }

    fn fold_with<F: Folder<P::Item>>(self, folder: F) -> F {
        let leaf = Leaf::new(self.carried, || self.base);
        leaf.base.fold_with(folder)
    }
}

/// A folder or a sequential iterator, whose thread is inside the kernel for as long as it lives.
pub(super) struct Leaf<T> {
    base: T,
    /// Boxed, because a folder is moved for every item.
    inside: Option<Box<Inside>>,
}

impl<T> Leaf<T> {
    #[inline]
    fn new(carried: Option<&Carried>, base: impl FnOnce() -> T) -> Self {
        let inside = carried.map(|carried| Box::new(carried.enter()));
        Self {
            base: base(),
            inside,
        }
    }
}

impl<T, F: Folder<T>> Folder<T> for Leaf<F> {
    type Result = F::Result;

    #[inline]
    fn consume(self, item: T) -> Self {
        Self {
            base: self.base.consume(item),
            inside: self.inside,
        }
    }

    #[inline]
    fn consume_iter<I: IntoIterator<Item = T>>(self, items: I) -> Self {
        Self {
            base: self.base.consume_iter(items),
            inside: self.inside,
        }
    }

    fn complete(self) -> F::Result {
        self.base.complete()
    }

    #[inline]
    fn full(&self) -> bool {
        self.base.full()
    }
}

impl<I: Iterator> Iterator for Leaf<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.base.next()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.base.size_hint()
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<I::Item> {
        self.base.nth(n)
    }

    #[inline]
    fn fold<B, F: FnMut(B, I::Item) -> B>(self, init: B, fold: F) -> B {
        self.base.fold(init, fold)
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Leaf<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I::Item> {
        self.base.next_back()
    }

    #[inline]
    fn nth_back(&mut self, n: usize) -> Option<I::Item> {
        self.base.nth_back(n)
    }

    #[inline]
    fn rfold<B, F: FnMut(B, I::Item) -> B>(self, init: B, fold: F) -> B {
        self.base.rfold(init, fold)
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Leaf<I> {
    #[inline]
    fn len(&self) -> usize {
        self.base.len()
    }
}
