//! Pairs as slices, and the steps of one pass over them: count the digits, cut buckets, and move.

use std::slice::IterMut;
use std::{array, mem};

use crate::data::{SortKey, Value};

pub(super) const DIGIT_BITS: u32 = 8;
const DIGITS: usize = 1 << DIGIT_BITS;

/// So many keys are read before anything is written. Where speculative store bypass is off, as on
/// many virtual machines, each load waits for the addresses of all earlier stores.
const BATCH: usize = 8;

/// How many keys have each digit.
pub(super) type Counts = [usize; DIGITS];

/// The number of low bits of the keys' ordinals, above which all of them agree.
pub(super) fn differing_bits<K: SortKey>(keys: &[K]) -> u32 {
    let first = keys.first().map_or(0, |key| key.ordinal());
    let differing = (keys.iter()).fold(0, |bits, key| bits | (key.ordinal() ^ first));
    u64::BITS - differing.leading_zeros()
}

/// The digit of a key's ordinal that starts at this bit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Digit(pub(super) u32);

impl Digit {
    /// The highest digit of the lowest `bits`.
    pub(super) fn highest(bits: u32) -> Self {
        Self(bits.saturating_sub(DIGIT_BITS))
    }

    #[inline]
    fn of(self, key: impl SortKey) -> usize {
        (key.ordinal() >> self.0) as usize % DIGITS
    }

    pub(super) fn count<K: SortKey>(self, keys: &[K]) -> Counts {
        let mut counts = [0; DIGITS];
        let (batches, rest) = keys.as_chunks::<BATCH>();
        for batch in batches {
            for digit in batch.map(|key| self.of(key)) {
                counts[digit] += 1;
            }
        }
        for &key in rest {
            counts[self.of(key)] += 1;
        }
        counts
    }
}

/// Keys, and as many values unless those have no size.
pub(super) struct Slices<'a, K, V> {
    pub(super) keys: &'a mut [K],
    pub(super) values: &'a mut [V],
}

impl<'a, K: SortKey, V: Value> Slices<'a, K, V> {
    pub(super) const HAS_VALUES: bool = size_of::<V>() > 0;

    pub(super) fn new(keys: &'a mut [K], values: &'a mut [V]) -> Self {
        Self { keys, values }
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(super) fn reborrow(&mut self) -> Slices<'_, K, V> {
        Slices::new(self.keys, self.values)
    }

    /// Removes the first `len` pairs, or all that are left.
    #[inline]
    pub(super) fn take_front(&mut self, len: usize) -> Self {
        fn front<'a, T>(slice: &mut &'a mut [T], len: usize) -> &'a mut [T] {
            let (len, whole) = (len.min(slice.len()), mem::take(slice));
            let (front, rest) = whole.split_at_mut(len);
            *slice = rest;
            front
        }
        Self::new(front(&mut self.keys, len), front(&mut self.values, len))
    }

    /// Consecutive parts of these `lens`.
    pub(super) fn split(
        mut self,
        lens: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = Self> {
        lens.into_iter().map(move |len| self.take_front(len))
    }

    /// Places for keys with these `counts`.
    pub(super) fn buckets(mut self, counts: &Counts) -> Buckets<'a, K, V> {
        let mut buckets = Buckets::new();
        for (digit, &count) in counts.iter().enumerate() {
            buckets.set(digit, self.take_front(count));
        }
        buckets
    }

    /// Places for each of several blocks. Within a bucket, the blocks follow one another.
    pub(super) fn buckets_of_blocks(mut self, counts: &[Counts]) -> Vec<Buckets<'a, K, V>> {
        let mut blocks: Vec<_> = counts.iter().map(|_| Buckets::new()).collect();
        for digit in 0..DIGITS {
            for (buckets, counts) in blocks.iter_mut().zip(counts) {
                buckets.set(digit, self.take_front(counts[digit]));
            }
        }
        blocks
    }
}

/// For each digit, the places that are yet to be filled.
pub(super) struct Buckets<'a, K, V> {
    keys: [IterMut<'a, K>; DIGITS],
    values: [IterMut<'a, V>; DIGITS],
}

impl<'a, K: SortKey, V: Value> Buckets<'a, K, V> {
    #[inline]
    fn new() -> Self {
        Self {
            keys: array::from_fn(|_| IterMut::default()),
            values: array::from_fn(|_| IterMut::default()),
        }
    }

    #[inline]
    fn set(&mut self, digit: usize, places: Slices<'a, K, V>) {
        self.keys[digit] = places.keys.iter_mut();
        self.values[digit] = places.values.iter_mut();
    }

    /// Puts each pair in the next place for its digit. `IS_FAR` says that those are not in cache.
    pub(super) fn take<const IS_FAR: bool>(&mut self, from: &Slices<'_, K, V>, digit: Digit) {
        let (batches, rest) = from.keys.as_chunks::<BATCH>();
        for (number, &keys) in batches.iter().enumerate() {
            let digits = keys.map(|key| digit.of(key));
            put::<K, _, IS_FAR>(&mut self.keys, digits, &keys);
            if Slices::<K, V>::HAS_VALUES {
                put::<V, _, IS_FAR>(&mut self.values, digits, &from.values.as_chunks().0[number]);
            }
        }
        for (index, &key) in (from.len() - rest.len()..).zip(rest) {
            put::<K, 1, false>(&mut self.keys, [digit.of(key)], &[key]);
            if Slices::<K, V>::HAS_VALUES {
                put::<V, 1, false>(&mut self.values, [digit.of(key)], &[from.values[index]]);
            }
        }
    }
}

/// Puts each of `items` in the next of the `places` for its digit.
#[inline(always)]
fn put<T: Copy, const N: usize, const IS_FAR: bool>(
    places: &mut [IterMut<'_, T>; DIGITS],
    digits: [usize; N],
    items: &[T; N],
) {
    let places: [_; N] =
        array::from_fn(|item| (places[digits[item]].next()).expect("the digits were counted"));
    for (place, &item) in places.into_iter().zip(items) {
        if IS_FAR {
            prefetch_after(place);
        }
        *place = item;
    }
}

/// Asks for the next cache line. The processor does not follow so many streams by itself.
#[inline(always)]
fn prefetch_after<T>(_place: &T) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let next = std::ptr::from_ref(_place).wrapping_byte_add(64);
        // SAFETY: Every x86-64 has the instruction, which never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(next.cast()) };
    }
}

/// The same positions of the program's memory and of the spare.
pub(super) struct Halves<'a, K, V> {
    /// The half that holds the pairs.
    pub(super) full: Slices<'a, K, V>,
    pub(super) free: Slices<'a, K, V>,
    /// Whether the pairs must end in the half that they are in.
    pub(super) is_home: bool,
}

impl<K: SortKey, V: Value> Halves<'_, K, V> {
    /// The halves after the pairs have moved from one to the other.
    pub(super) fn swapped(self) -> Self {
        Self {
            full: self.free,
            free: self.full,
            is_home: !self.is_home,
        }
    }

    pub(super) fn reborrow(&mut self) -> Halves<'_, K, V> {
        Halves {
            full: self.full.reborrow(),
            free: self.free.reborrow(),
            is_home: self.is_home,
        }
    }

    /// Removes the first `len` positions, or all that are left.
    pub(super) fn take_front(&mut self, len: usize) -> Self {
        Self {
            full: self.full.take_front(len),
            free: self.free.take_front(len),
            is_home: self.is_home,
        }
    }

    /// Consecutive parts of these `lens`.
    pub(super) fn split(
        mut self,
        lens: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = Self> {
        lens.into_iter().map(move |len| self.take_front(len))
    }

    /// Copies the pairs to the half where they must end, unless they are there.
    pub(super) fn settle(self) {
        if !self.is_home {
            self.free.keys.copy_from_slice(self.full.keys);
            self.free.values.copy_from_slice(self.full.values);
        }
    }
}
