//! `.labelled` on any parallel iterator.

use granum_host::Carried;
use granum_tools_api::KernelKind;
use rayon::iter::plumbing::{Consumer, Producer, ProducerCallback, UnindexedConsumer};
use rayon::iter::{IndexedParallelIterator, ParallelIterator};

use super::plumbing::{CarryingConsumer, CarryingProducer};
use super::{Tag, Tuned, wait};
use crate::dispatch::KernelLabel;

/// Adds [`labelled`](Self::labelled) to every rayon parallel iterator.
pub trait LabelledExt: ParallelIterator {
    /// Shows this iterator to the tools as one kernel, from when it is driven until it ends.
    ///
    /// The kernel covers the whole chain, wherever in it the label stands. Results, traits and the
    /// splitting of work are unchanged. An empty label becomes the file and line of the call.
    ///
    /// ```
    /// use granum::LabelledExt;
    /// use rayon::prelude::*;
    ///
    /// let xs = vec![3.0, 4.0];
    /// let norm: f64 = xs.par_iter().labelled("norm").map(|x| x * x).sum();
    /// assert_eq!(norm, 25.0);
    /// ```
    #[track_caller]
    fn labelled<L: KernelLabel + Send>(self, label: L) -> Labelled<Self, L> {
        Labelled {
            base: self,
            tag: Tag::new(label).made_here(),
        }
    }
}

impl<I: ParallelIterator> LabelledExt for I {}

/// The iterator that [`labelled`](LabelledExt::labelled) returns.
#[derive(Clone, Debug)]
#[must_use = "iterator adaptors are lazy and do nothing unless consumed"]
pub struct Labelled<I, L> {
    pub(super) base: I,
    pub(super) tag: Tag<L>,
}

impl<I: IndexedParallelIterator, L> Labelled<I, L> {
    /// Lets a tuner choose how many items each of rayon's jobs takes.
    ///
    /// With no tuner, or after `with_min_len` or `with_max_len`, the splitting is unchanged.
    ///
    /// ```
    /// use granum::LabelledExt;
    /// use rayon::prelude::*;
    ///
    /// let mut xs = vec![1.0; 1000];
    /// xs.par_iter_mut().labelled("scale").tuned().for_each(|x| *x *= 2.0);
    /// ```
    pub fn tuned(self) -> Tuned<I, L> {
        Tuned(self)
    }
}

impl<L: KernelLabel> Tag<L> {
    #[inline]
    fn iterate<R>(&self, len: Option<usize>, drive: impl FnOnce(Option<&Carried>) -> R) -> R {
        let (_open, carried) = self.start(KernelKind::Iterator, len);
        wait(carried, || drive(carried.as_ref()))
    }
}

impl<I: ParallelIterator, L: KernelLabel + Send> ParallelIterator for Labelled<I, L> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        self.tag.iterate(self.base.opt_len(), |carried| {
            self.base.drive_unindexed(CarryingConsumer {
                base: consumer,
                carried,
            })
        })
    }

    fn opt_len(&self) -> Option<usize> {
        self.base.opt_len()
    }
}

impl<I: IndexedParallelIterator, L: KernelLabel + Send> IndexedParallelIterator for Labelled<I, L> {
    fn len(&self) -> usize {
        self.base.len()
    }

    fn drive<C: Consumer<I::Item>>(self, consumer: C) -> C::Result {
        self.tag.iterate(Some(self.base.len()), |carried| {
            self.base.drive(CarryingConsumer {
                base: consumer,
                carried,
            })
        })
    }

    fn with_producer<CB: ProducerCallback<I::Item>>(self, callback: CB) -> CB::Output {
        self.tag.iterate(Some(self.base.len()), |carried| {
            self.base.with_producer(Carry { callback, carried })
        })
    }
}

struct Carry<'a, CB> {
    callback: CB,
    carried: Option<&'a Carried>,
}

impl<T, CB: ProducerCallback<T>> ProducerCallback<T> for Carry<'_, CB> {
    type Output = CB::Output;

    fn callback<P: Producer<Item = T>>(self, base: P) -> CB::Output {
        self.callback.callback(CarryingProducer {
            base,
            carried: self.carried,
            chunk: None,
        })
    }
}
