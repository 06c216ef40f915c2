//! The one type behind every kernel.

use std::marker::PhantomData;
use std::{fmt, ptr};

use super::{Erased, Folds, Kernel, Origin, Reach, Receives, Returns, Source, mix};
use crate::data::{Argument, Hint, Home, Operand, ScratchBytes, Select, Shared};
use crate::inline::{Callable, call_inlined};
use crate::kernel::Reducer;
use crate::space::Iteration;

/// A function `F` from the source `S`, with index type `I` and value `V`, bound to operands `D`.
pub struct Bound<Form, S, I, V, D, F> {
    data: Shared<D>,
    function: F,
    types: PhantomData<fn(Form, S, I) -> V>,
}

/// The form of a function that returns its value.
#[derive(Debug)]
pub enum Returning {}

/// The form of a function whose last parameter is an accumulator.
#[derive(Debug)]
pub enum Folding {}

/// The form of a function whose last parameter is a result.
#[derive(Debug)]
pub enum Receiving {}

impl<Form, S: Source, I: Iteration, V, D: Operand<I::Index>, F> Bound<Form, S, I, V, D, F> {
    pub(super) fn new(data: D, function: F) -> Self {
        Self {
            data: Shared::new(data),
            function,
            types: PhantomData,
        }
    }

    /// Calls the function, inlined. That of a `#[kernel]` is marked so, and is best inlined early,
    /// before the optimiser has tangled the bounds checks that its loop will make needless.
    #[inline(always)]
    fn apply<A>(&self, arguments: A) -> F::Output
    where
        F: Callable<A>,
    {
        if const { S::Reach::IS_PORTABLE } {
            self.function.apply(arguments)
        } else {
            call_inlined(&self.function, arguments)
        }
    }

    /// # Safety
    ///
    /// As for [`Operand::item`].
    #[inline(always)]
    unsafe fn item(data: &D, iteration: I, hint: Hint) -> D::Item {
        let hint = Hint {
            team_size: iteration.team_size(),
            ..hint
        };
        // SAFETY: The caller passes each covered index once, and the hint's strides are unchanged.
        unsafe { data.item(iteration.index(), hint) }
    }
}

impl<Form, S, I, V, D, F> Erased for Bound<Form, S, I, V, D, F>
where
    S: Source,
    I: Iteration,
    D: Operand<I::Index>,
    F: Sync,
{
    #[inline]
    fn origin(&self) -> &'static Origin {
        const { &Origin::of::<S, F>() }
    }

    fn covers(&self, end: &[usize]) -> bool {
        self.data.get().covers(end)
    }

    fn is_dense(&self, column_major: bool) -> bool {
        self.data.get().is_dense(column_major)
    }

    fn scratch(&self) -> ScratchBytes {
        self.data.get().scratch()
    }

    fn value_bytes(&self) -> usize {
        size_of::<V>()
    }

    fn describe<'a>(&'a self, mut visit: &mut dyn FnMut(Argument<'a>)) {
        self.data.get().describe(&mut visit);
    }

    fn fingerprint(&self, seed: u64) -> u64 {
        // Only the sum waits for the last word, so the words of many views are mixed side by side.
        let (mut sum, mut place) = (0_u64, ptr::from_ref(self.origin()).addr() as u64);
        let mut add = |word: usize| {
            place = place.wrapping_add(0x632b_e59b_d9b4_e019);
            sum = sum.wrapping_add(
                mix(place, word as u64)
                    .rotate_left(31)
                    .wrapping_mul(place | 1),
            );
        };
        let mut last = None;
        self.data.get().describe(&mut |argument| {
            let Argument::View { layout, select, .. } = argument else {
                return;
            };
            let axes = layout.extents.iter().zip(layout.strides);
            axes.for_each(|(&extent, &stride)| add(extent ^ (stride as usize).rotate_left(32)));
            add(last
                .replace(layout)
                .is_some_and(|last| layout.overlaps(&last))
                .into());
            match select {
                Select::Rows(number)
                | Select::Chunks(number)
                | Select::Segments { end: number, .. } => add(number),
                Select::Tiles(sides) => sides.iter().for_each(|&side| add(side)),
                _ => {}
            }
        });
        mix(seed, sum ^ place)
    }

    #[inline]
    fn home(&self) -> Home<'_> {
        let mut home = Home::Anywhere;
        self.data.get().describe(&mut |argument| {
            if let Argument::View { layout, .. } = argument {
                home = home.and(layout.home());
            }
        });
        home
    }
}

impl<Form, S, I, V, D, F> Kernel for Bound<Form, S, I, V, D, F>
where
    S: Source,
    I: Iteration,
    D: Operand<I::Index>,
    F: Sync,
{
    seal!();

    type Index = I;
    type Value = V;
    type Reach = S::Reach;
    type Source = S;
    type Data = D;

    unsafe fn data(&self) -> &D {
        self.data.get()
    }
}

impl<S, I, V, D, F> Returns for Bound<Returning, S, I, V, D, F>
where
    S: Source,
    I: Iteration,
    D: Operand<I::Index>,
    F: Fn(I, D::Item) -> V + Sync,
{
    #[inline(always)]
    unsafe fn call(&self, index: I, hint: Hint) -> V {
        // SAFETY: The caller passes each covered index once, with a hint that fits the data.
        let item = unsafe { Self::item(self.data(), index, hint) };
        self.apply((index, item))
    }
}

impl<S, I, V, D, F> Folds for Bound<Returning, S, I, V, D, F>
where
    S: Source,
    I: Iteration,
    D: Operand<I::Index>,
    F: Fn(I, D::Item) -> V + Sync,
{
    #[inline(always)]
    unsafe fn fold(
        &self,
        data: &D,
        reducer: &impl Reducer<V>,
        total: V,
        index: I,
        hint: Hint,
    ) -> V {
        // SAFETY: The caller passes each covered index once, with a hint that fits `data`.
        let item = unsafe { Self::item(data, index, hint) };
        reducer.join(total, self.apply((index, item)))
    }
}

impl<S, I, V, D, F> Folds for Bound<Folding, S, I, V, D, F>
where
    S: Source,
    I: Iteration,
    D: Operand<I::Index>,
    F: Fn(I, D::Item, &mut V) + Sync,
{
    #[inline(always)]
    unsafe fn fold(
        &self,
        data: &D,
        _reducer: &impl Reducer<V>,
        mut total: V,
        index: I,
        hint: Hint,
    ) -> V {
        // SAFETY: The caller passes each covered index once, with a hint that fits `data`.
        let item = unsafe { Self::item(data, index, hint) };
        self.apply((index, item, &mut total));
        total
    }
}

impl<S, V, D, F> Receives for Bound<Receiving, S, usize, V, D, F>
where
    S: Source,
    D: Operand<usize>,
    F: Fn(usize, D::Item, V) + Sync,
{
    #[inline(always)]
    unsafe fn receive(&self, data: &D, index: usize, value: V, hint: Hint) {
        // SAFETY: The caller passes each covered index once, with a hint that fits `data`.
        let item = unsafe { Self::item(data, index, hint) };
        self.apply((index, item, value));
    }
}

impl<Form, S: Source, I, V, D, F> fmt::Debug for Bound<Form, S, I, V, D, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("name", &S::NAME)
            .finish_non_exhaustive()
    }
}
