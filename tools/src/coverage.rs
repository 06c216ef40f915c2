//! The length of a union of spans, in bounded memory.
//!
//! Spans arrive roughly in the order of their ends, so one that reaches far back is long. Old spans
//! are therefore merged into blocks, each at most a sixteenth as long as it is old, which keep only
//! how much of them was covered. A span that starts inside a block is taken to cover a fair part of
//! the block's gaps. That errs by at most a quarter of the block, which is 1.6 % of the span.

use granum_tools_api::{Span, Time};

/// A block's age is at least this many times its length.
const AGE_PER_LENGTH: u64 = 16;

/// A union of spans. It is exact unless a span starts or ends among old ones.
#[derive(Debug, Default)]
pub(crate) struct Coverage {
    /// Disjoint, and in order.
    blocks: Vec<Block>,
    /// How many of the newest blocks are never merged.
    unmerged: usize,
    /// How many blocks were left when they were last merged.
    settled: usize,
}

#[derive(Clone, Copy, Debug)]
struct Block {
    start: u64,
    end: u64,
    covered: u64,
}

impl Block {
    /// The part from `start` to `end`, with its fair part of what is covered.
    fn part(self, start: u64, end: u64) -> Self {
        let covered = u128::from(self.covered) * u128::from(end - start);
        let covered = (covered / u128::from(self.end - self.start)) as u64;
        Self {
            start,
            end,
            covered,
        }
    }
}

impl Coverage {
    /// For spans that may arrive after as many as `late` others have ended.
    pub(crate) fn allowing(late: usize) -> Self {
        Self {
            unmerged: late,
            ..Self::default()
        }
    }

    /// Adds a span. Those still to come end after `horizon`.
    #[inline(always)]
    pub(crate) fn add(&mut self, span: Span, horizon: Time) {
        let (start, end) = (span.start.nanos(), span.end.nanos());
        let new = Block {
            start,
            end,
            covered: span.nanos(),
        };
        if new.covered == 0 {
            return;
        }
        match self.blocks.last() {
            // Many labels have one call, so this takes no room for more.
            None => self.blocks = vec![new],
            Some(last) if last.end <= start => self.blocks.push(new),
            Some(_) => self.overlay(new),
        }
        if self.blocks.len() > self.settled + self.settled.max(self.unmerged).max(8) {
            self.merge(horizon.nanos());
        }
    }

    /// The nanoseconds that at least one span covers.
    pub(crate) fn nanos(&self) -> u64 {
        self.blocks.iter().map(|block| block.covered).sum()
    }

    /// When the earliest span that has a length starts.
    pub(crate) fn first_ns(&self) -> Option<u64> {
        self.blocks.first().map(|block| block.start)
    }

    /// Puts `new` in place of what it covers of the blocks.
    #[inline(never)]
    fn overlay(&mut self, mut new: Block) {
        let up_to = |is_earlier: &dyn Fn(&Block) -> bool| {
            (self.blocks.iter().rposition(is_earlier)).map_or(0, |index| index + 1)
        };
        let met = up_to(&|block| block.end <= new.start)..up_to(&|block| block.start < new.end);
        let blocks = &self.blocks[met.clone()];
        let before = blocks.first().filter(|first| first.start < new.start);
        let mut before = before.map(|first| first.part(first.start, new.start));
        let after = blocks.last().filter(|last| last.end > new.end);
        let after = after.map(|last| last.part(new.end, last.end));
        if let Some(full) = before.take_if(|block| block.covered == block.end - block.start) {
            (new.start, new.covered) = (full.start, new.covered + full.covered);
        }
        let parts = [before, Some(new), after];
        self.blocks.splice(met, parts.into_iter().flatten());
    }

    #[cold]
    fn merge(&mut self, horizon: u64) {
        let old = self.blocks.len().saturating_sub(self.unmerged);
        let horizon = (self.blocks.get(old)).map_or(horizon, |kept| kept.start.min(horizon));
        self.blocks.dedup_by(|next, last| {
            let fits = next.end - last.start <= horizon.saturating_sub(next.end) / AGE_PER_LENGTH;
            if fits {
                (last.end, last.covered) = (next.end, last.covered + next.covered);
            }
            fits
        });
        self.settled = self.blocks.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(start: u64, end: u64) -> Span {
        let [start, end] = [start, end].map(Time::from_nanos);
        Span { start, end }
    }

    /// The spans of threads that work in bursts, of which a few are long, in order of their ends.
    fn spans(random: &mut fastrand::Rng, threads: usize) -> Vec<Span> {
        let mut spans = Vec::new();
        for _ in 0..threads {
            let (mut now, scale) = (0, random.u32(..12));
            while now < 1 << 24 {
                let mut stretch = |most: u32| {
                    let is_long = random.u8(..100) == 0;
                    random.u64(..1 << if is_long { 22 } else { most })
                };
                let start = now + stretch(12);
                now = start + stretch(scale);
                spans.push(span(start, now));
            }
        }
        spans.sort_by_key(|span| span.end);
        spans
    }

    fn union(mut spans: Vec<Span>) -> u64 {
        spans.sort_by_key(|span| span.start);
        let mut until = Time::default();
        let fresh = spans.iter().map(|&Span { start, end }| {
            let start = start.max(until);
            until = until.max(end);
            Span { start, end }.nanos()
        });
        fresh.sum()
    }

    #[test]
    fn it_is_exact_for_one_thread_and_within_its_bound_for_several() {
        let mut random = fastrand::Rng::with_seed(3);
        for threads in (0..120).map(|round| 1 + round % 4) {
            let (spans, mut coverage) = (spans(&mut random, threads), Coverage::default());
            spans.iter().for_each(|&span| coverage.add(span, span.end));
            let exact = union(spans);
            let allowed = if threads == 1 { 0 } else { exact / 64 };
            assert!(coverage.nanos().abs_diff(exact) <= allowed);
        }
    }

    #[test]
    fn late_spans_are_exact_as_far_as_they_are_allowed_for() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut spans: Vec<_> = (0..5000).map(|at| span(at * 9, at * 9 + at % 14)).collect();
        spans.chunks_mut(40).for_each(|late| random.shuffle(late));
        let mut coverage = Coverage::allowing(100);
        spans.iter().for_each(|&span| coverage.add(span, span.end));
        assert_eq!(coverage.nanos(), union(spans));
    }

    #[test]
    fn a_long_run_takes_few_blocks() {
        let mut coverage = Coverage::default();
        for call in (0..1_000_000).map(|at| span(at * 100, at * 100 + 30)) {
            coverage.add(call, call.end);
        }
        assert!(coverage.nanos() == 30_000_000 && coverage.blocks.len() < 700);
    }
}
