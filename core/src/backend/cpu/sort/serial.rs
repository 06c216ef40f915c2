//! A sort on one thread.
//!
//! Pairs that do not fit in cache are split by their highest digit. The others are sorted from
//! the lowest digit up, but only by as many high bits as tell most keys apart, so the length of a
//! key costs little. The few runs that agree in those bits are then sorted by the rest.

use super::slices::{Counts, DIGIT_BITS, Digit, Halves, Slices, differing_bits};
use crate::data::{SortKey, Value};

/// Pairs of this size fit in cache beside their spare.
const CACHED_BYTES: usize = 768 << 10;
/// Up to so many keys alone, or so many pairs, comparing is quicker than counting.
const FEW_KEYS: usize = 256;
const FEW_PAIRS: usize = 48;

pub(super) fn sort<K: SortKey, V: Value>(mut halves: Halves<'_, K, V>) {
    let (len, has_values) = (halves.full.len(), Slices::<K, V>::HAS_VALUES);
    if has_values && len <= FEW_PAIRS {
        insert_each(&mut halves.full);
    } else if !has_values && len <= FEW_KEYS {
        // Keys with equal ordinals have equal bits, so their order does not show.
        halves.full.keys.sort_unstable_by_key(|key| key.ordinal());
    } else if !halves.full.keys.is_sorted_by_key(|key| key.ordinal()) {
        let bits = differing_bits(halves.full.keys);
        if len * (size_of::<K>() + size_of::<V>()) > CACHED_BYTES {
            return split(halves, Digit::highest(bits));
        }
        return sort_in_cache(halves, bits);
    }
    halves.settle();
}

fn split<K: SortKey, V: Value>(mut halves: Halves<'_, K, V>, digit: Digit) {
    let counts = pass::<K, V, true>(&mut halves, digit);
    halves.swapped().split(counts).for_each(sort);
}

/// Sorts pairs whose keys differ only in their lowest `bits`.
fn sort_in_cache<K: SortKey, V: Value>(mut halves: Halves<'_, K, V>, bits: u32) {
    // With four more bits than the length has, about one key in sixteen ties at most.
    let telling = (halves.full.len().ilog2() + 4).next_multiple_of(DIGIT_BITS);
    let lowest = bits.saturating_sub(telling);
    for start in (lowest..bits).step_by(DIGIT_BITS as usize) {
        pass::<K, V, false>(&mut halves, Digit(start));
        halves = halves.swapped();
    }
    if lowest > 0 {
        sort_ties(
            Halves {
                is_home: true,
                ..halves.reborrow()
            },
            lowest,
        );
    }
    halves.settle();
}

/// Sorts each run of keys that agree from bit `lowest` up.
fn sort_ties<K: SortKey, V: Value>(mut rest: Halves<'_, K, V>, lowest: u32) {
    let high = |key: &K| key.ordinal() >> lowest;
    let is_tie = |[left, right]: &[K; 2]| high(left) == high(right);
    while let Some(start) = rest.full.keys.array_windows().position(is_tie) {
        rest.take_front(start);
        let ties = rest.full.keys.array_windows().take_while(|two| is_tie(two));
        let len = 1 + ties.count();
        sort(rest.take_front(len));
    }
}

/// Moves the pairs to the free half in the order of `digit`. Returns how many have each.
// The buckets are large, and stay out of the frames of the recursion.
#[inline(never)]
fn pass<K: SortKey, V: Value, const IS_FAR: bool>(
    Halves { full, free, .. }: &mut Halves<'_, K, V>,
    digit: Digit,
) -> Counts {
    let counts = digit.count(full.keys);
    free.reborrow().buckets(&counts).take::<IS_FAR>(full, digit);
    counts
}

/// An insertion sort.
fn insert_each<K: SortKey, V: Value>(Slices { keys, values }: &mut Slices<'_, K, V>) {
    for next in 1..keys.len() {
        let (key, value, mut place) = (keys[next], values[next], next);
        while place > 0 && keys[place - 1].ordinal() > key.ordinal() {
            (keys[place], values[place]) = (keys[place - 1], values[place - 1]);
            place -= 1;
        }
        (keys[place], values[place]) = (key, value);
    }
}
