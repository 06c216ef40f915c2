// Ranks keys in a row of at most 16 threads, each of which has a bit in the low half of a tally.

struct Lane {
    @builtin(local_invocation_index) thread: u32,
}

// How many earlier keys of the row have the same digit. Tallies this one.
fn rank_in_row(lane: Lane, ordinal: Key) -> u32 {
    let own = 1u << (lane.thread % LANES);
    let tally = &tallies[tally_of(lane.thread, ordinal)];
    atomicAdd(tally, own);
    workgroupBarrier();
    let seen = atomicLoad(tally);
    workgroupBarrier();
    // Additions commute, so the next key's bit may be set before this one's is taken back.
    atomicAdd(tally, ONE_KEY - own);
    return seen / ONE_KEY + countOneBits(seen & (own - 1u));
}
