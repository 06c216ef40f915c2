//! The parallel loops inside a team, as the CPU runs them. For a device they are translated.

use std::ops::Range;

use granum_host::{Carried, Host};

use super::{IntoPolicy, hooks};
use crate::backend::cpu::{Lanes, fold_run, join_leaves};
use crate::backend::pool::Loop;
use crate::data::index::{Extents, Index};
use crate::data::{Argument, Hint, IntoOperand, Operand, Prefix, Private, Shared, Value};
use crate::inline::call_inlined;
use crate::kernel::Reducer;
use crate::kernel::private::{Known, kind};
use crate::space::{Interval, Nested, Team};

/// The item that a phase over the data `D` gives an index.
type Item<D, I = usize> = <<D as IntoOperand>::Operand as Operand<I>>::Item;

impl<const R: usize> Team<R> {
    /// A loop over the team's members, `0..size`.
    #[inline]
    pub fn members(self) -> Phase {
        Phase {
            level: Level::Members,
            ..self.threads(self.size())
        }
    }

    /// A loop over a count, a range or several extents, shared among the team's members.
    #[inline]
    pub fn threads<S: Nested>(self, range: impl IntoPolicy<Space = S>) -> Phase<S> {
        Phase {
            members: self.size(),
            threads: self.threads,
            level: Level::Threads,
            ..self.vector(range)
        }
    }

    /// As [`threads`](Self::threads), shared among one member's lanes. It goes inside a loop over
    /// members or threads.
    #[inline]
    pub fn vector<S: Nested>(self, range: impl IntoPolicy<Space = S>) -> Phase<S> {
        let space = range.into_policy().space;
        Phase {
            space,
            range: space.places(),
            members: 1,
            threads: 1,
            interleave: self.vector_length() > 1,
            level: Level::Vector,
        }
    }

    /// A copy of `value` for each index of a phase over `extents`, which later phases can zip. In a
    /// `#[kernel]` function the extents are constants.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let powers = each_index(|team: Team| {
    ///     let mut powers = team.private([2, 2], 1);
    ///     for _ in 0..3 {
    ///         team.threads([2, 2]).for_each(&mut powers, |[i, j], power| *power *= 2 * i + j);
    ///     }
    ///     team.threads([2, 2]).reduce(Sum, &powers, |_, power| *power)
    /// });
    /// assert_eq!(parallel_reduce("cubes", Teams::new(1), Sum, powers), 1 + 8 + 27);
    /// ```
    #[inline(always)]
    pub fn private<T: Value, const S: usize>(
        self,
        extents: impl Extents<S>,
        value: T,
    ) -> Private<T, S> {
        Private::new(extents.into_array(), value)
    }

    /// Runs `block` once for the team, and gives every member its value. On a GPU, where every
    /// invocation runs a team's body, this is how that body updates an atomic once.
    #[inline(always)]
    pub fn once<T>(self, block: impl FnOnce() -> T) -> T {
        block()
    }
}

/// A parallel loop inside a [`Team`], with a barrier after it.
///
/// Each method zips data as [`Zip`](crate::Zip) does, and panics if it does not contain the range.
#[derive(Clone, Copy, Debug)]
#[must_use = "a phase does nothing until `for_each`, `reduce` or `scan` runs it"]
pub struct Phase<S = Interval> {
    space: S,
    /// The places of its indices.
    range: Interval,
    members: usize,
    /// The size of the pool if the members may spread over it, and else 1.
    threads: usize,
    interleave: bool,
    level: Level,
}

/// The method that made a phase. It is a constant where the phase runs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Level {
    Members,
    Threads,
    Vector,
}

impl<S> Known for Phase<S> {
    type Kind = kind::Team;
}

impl<I: Index, S: Nested<Iteration = I>> Phase<S> {
    /// Calls `body(index, item)` for each index.
    #[inline(always)]
    #[track_caller]
    pub fn for_each<D>(self, data: D, body: impl Fn(I, Item<D, I>) + Sync)
    where
        D: IntoOperand<Operand: Operand<I>>,
    {
        let data = self.zip(data);
        if self.threads > 1 {
            let carried = hooks::host().map(Host::here);
            let (members, share) = self.spread(carried.as_ref());
            return members.run(move |members| {
                // SAFETY: `zip` checked the cover, and each member goes to one thread.
                unsafe { self.visit(self.indices(members, share), &data, &body) };
            });
        }
        // SAFETY: `zip` checked the cover, and this is the only pass over the range.
        unsafe { self.visit(self.range.start..self.range.end, &data, &body) };
    }

    /// Combines `body(index, item)` over the indices. Every member gets the result.
    #[inline(always)]
    #[track_caller]
    pub fn reduce<D, V: Send>(
        self,
        reducer: impl Reducer<V>,
        data: D,
        body: impl Fn(I, Item<D, I>) -> V + Sync,
    ) -> V
    where
        D: IntoOperand<Operand: Operand<I>>,
    {
        let (reducer, data) = (&reducer, self.zip(data));
        // Each member folds a share, and the shares are joined in order, spread or not.
        if self.threads > 1 {
            let carried = hooks::host().map(Host::here);
            let (members, share) = self.spread(carried.as_ref());
            return reducer.finish(join_leaves(&members, reducer, move |members, partials| {
                for member in members {
                    let indices = self.indices(member..member + 1, share);
                    // SAFETY: `zip` checked the cover, and each member goes to one thread.
                    unsafe { partials.put(member, self.fold(indices, reducer, &data, &body)) };
                }
            }));
        }
        let Interval { mut start, end } = self.range;
        let (share, mut total) = (self.share(), None);
        loop {
            let indices = match self.level {
                Level::Members => start..start + 1,
                _ => start..start + share.min(end - start),
            };
            start = indices.end;
            // SAFETY: `zip` checked the cover, and the shares are disjoint. A team has a member.
            let part = unsafe { self.fold(indices, reducer, &data, &body) };
            let joined = match total {
                Some(total) => reducer.join(total, part),
                None => part,
            };
            if self.level == Level::Vector || start == end {
                return reducer.finish(joined);
            }
            total = Some(joined);
        }
    }

    /// `data` as an operand that covers the range.
    #[inline]
    #[track_caller]
    fn zip<D: IntoOperand<Operand: Operand<I>>>(self, data: D) -> Shared<D::Operand> {
        let data = data.into_operand();
        if self.range.start < self.range.end && !data.covers(self.space.end().coordinates()) {
            refuse(data, self.space.end());
        }
        Shared::new(data)
    }

    /// The indices for each member.
    #[inline(always)]
    fn share(self) -> usize {
        match (self.range.end - self.range.start, self.members) {
            (len, 1) => len,
            (len, members) if members.is_power_of_two() => {
                (len >> members.trailing_zeros()) + usize::from(len & (members - 1) != 0)
            }
            (len, members) => len.div_ceil(members),
        }
    }

    /// A loop over the members that have any indices, and the indices for each.
    fn spread(self, carried: Option<&Carried>) -> (Loop<'_>, usize) {
        let (len, share) = (self.range.end - self.range.start, self.share().max(1));
        let members = Loop {
            units: len.div_ceil(share),
            carried,
            ..Loop::unwatched(len, self.threads)
        };
        (members, share)
    }

    #[inline]
    fn indices(self, members: Range<usize>, share: usize) -> Range<usize> {
        let Interval { start, end } = self.range;
        let boundary = |member: usize| start + member.saturating_mul(share).min(end - start);
        boundary(members.start)..boundary(members.end)
    }

    /// # Safety
    ///
    /// As for [`Self::visit`].
    #[inline(always)]
    unsafe fn fold<D: Operand<I>, V>(
        self,
        indices: Range<usize>,
        reducer: &impl Reducer<V>,
        data: &Shared<D>,
        body: &impl Fn(I, D::Item) -> V,
    ) -> V {
        let lanes = match self.level {
            Level::Threads if self.interleave => Lanes::Direct,
            Level::Vector if self.interleave => Lanes::Nested,
            _ => Lanes::Never,
        };
        fold_run(
            reducer,
            reducer.identity(),
            indices,
            lanes,
            #[inline(always)]
            |total, place| {
                let index = self.space.index_at(place);
                // SAFETY: `data` covers `indices`, and `fold_run` takes each of them once.
                let item = unsafe { data.get().item(index, Hint::GENERAL) };
                reducer.join(total, call_inlined(body, (index, item)))
            },
        )
    }

    /// # Safety
    ///
    /// `data` must cover the indices at `places`, none of which it has been asked for before.
    #[inline(always)]
    unsafe fn visit<D: Operand<I>>(
        self,
        places: Range<usize>,
        data: &Shared<D>,
        body: &impl Fn(I, D::Item),
    ) {
        self.space.visit(
            places,
            #[inline(always)]
            |index| {
                // SAFETY: `data` covers the indices, and each of them comes once.
                let item = unsafe { data.get().item(index, Hint::GENERAL) };
                call_inlined(body, (index, item));
            },
        );
    }
}

impl Phase {
    /// Calls `output(index, item, prefix)` for each index, with the running combination of
    /// `contribution(index)`, which must be pure. Every member gets the total.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let mut squares = [0; 4];
    /// let data = (&mut squares).into_view().chunks(4);
    /// parallel_for("squares", Teams::new(1), data.each_team(|team, row| {
    ///     team.threads(4).scan(Sum, row, |i| 2 * i + 1, |_, out, odds| *out = odds.after);
    /// }));
    /// assert_eq!(squares, [1, 4, 9, 16]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn scan<D, V: Copy>(
        self,
        reducer: impl Reducer<V>,
        data: D,
        contribution: impl Fn(usize) -> V + Sync,
        output: impl Fn(usize, Item<D>, Prefix<V>) + Sync,
    ) -> V
    where
        D: IntoOperand<Operand: Operand<usize>>,
    {
        let data = self.zip(data);
        let mut before = reducer.identity();
        for index in self.range.start..self.range.end {
            let after = reducer.join(before, call_inlined(&contribution, (index,)));
            // SAFETY: `zip` checked the cover, and this loop takes each index once.
            let item = unsafe { data.get().item(index, Hint::GENERAL) };
            call_inlined(&output, (index, item, Prefix { before, after }));
            before = after;
        }
        reducer.finish(before)
    }
}

/// Takes the data by value, so that the hot path never has to keep it in memory.
#[cold]
#[inline(never)]
#[track_caller]
fn refuse<I: Index>(data: impl Operand<I>, end: I) -> ! {
    let mut arguments = Vec::new();
    data.describe(&mut |argument| arguments.push(argument));
    panic!(
        "in a team's phase, {}",
        Argument::explain_refusal(&arguments, end.coordinates())
    );
}
