//! A labelled iterator whose split length a tuner may choose.

use std::any::type_name;

use granum_tools_api::tuning::identity_of;
use granum_tools_api::{KernelKind, Shape};
use rayon::iter::plumbing::{Consumer, Producer, ProducerCallback, UnindexedConsumer, bridge};
use rayon::iter::{IndexedParallelIterator, ParallelIterator};

use super::plumbing::CarryingProducer;
use super::{Labelled, wait};
use crate::seam::{KernelLabel, Tunable, Watch};

/// No chunk is offered that would give each thread more jobs than this.
const MOST_JOBS_A_THREAD: usize = 256;

/// The iterator that [`Labelled::tuned`] returns.
#[derive(Clone, Debug)]
#[must_use = "iterator adaptors are lazy and do nothing unless consumed"]
pub struct Tuned<I, L>(pub(super) Labelled<I, L>);

impl<I: IndexedParallelIterator, L: KernelLabel + Send> ParallelIterator for Tuned<I, L> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn opt_len(&self) -> Option<usize> {
        Some(self.len())
    }
}

impl<I: IndexedParallelIterator, L: KernelLabel + Send> IndexedParallelIterator for Tuned<I, L> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn drive<C: Consumer<I::Item>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn with_producer<CB: ProducerCallback<I::Item>>(self, callback: CB) -> CB::Output {
        let Labelled { base, tag } = self.0;
        let len = base.len();
        let mut watch = tag.begin(KernelKind::Iterator, Some(len));
        base.with_producer(Split {
            callback,
            watch: &mut watch,
            len,
            source: type_name::<I>(),
        })
    }
}

struct Split<'a, CB> {
    callback: CB,
    watch: &'a mut Watch,
    len: usize,
    source: &'static str,
}

impl<T, CB: ProducerCallback<T>> ProducerCallback<T> for Split<'_, CB> {
    type Output = CB::Output;

    fn callback<P: Producer<Item = T>>(self, base: P) -> CB::Output {
        let is_automatic = (base.min_len(), base.max_len()) == (1, usize::MAX);
        let chunk = if is_automatic && self.watch.is_watched() {
            choose_chunk(self.watch, self.len, self.source)
        } else {
            self.watch.start(Shape::NONE);
            None
        };
        let carried = self.watch.carried();
        let producer = CarryingProducer {
            base,
            carried: carried.as_ref(),
            chunk,
        };
        wait(carried, || self.callback.callback(producer))
    }
}

/// The tuner's chunk, or `None` to leave the splitting to rayon.
///
/// Rayon's own way, which is two jobs a thread and more as they are stolen, is offered as the
/// default under the length that it starts from.
fn choose_chunk(watch: &mut Watch, len: usize, source: &str) -> Option<usize> {
    // The bridge that drives the producer asks for this too, with or without a tool.
    let threads = rayon::current_num_threads();
    let power = |items: usize| items.clamp(1, u32::MAX as usize).ilog2();
    let chunk = |power: u32| Shape::chunk(1 << power);
    let default = chunk(power(len / (2 * threads)));
    let legal = || {
        (power(len / (MOST_JOBS_A_THREAD * threads))..=power(len))
            .map(chunk)
            .collect()
    };
    let mut shape = default;
    watch.shape(&mut shape, || {
        Some(Tunable {
            identity: identity_of(source),
            policy: "iterator",
            threads,
            legal: &legal,
            is_legal: &|shape| shape.values()[0] > 0,
        })
    });
    (shape != default).then(|| shape.values()[0] as usize)
}
