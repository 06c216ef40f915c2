// Ranks keys in a row that is an aligned part of a subgroup, of at most 32 threads.

struct Lane {
    @builtin(local_invocation_index) thread: u32,
    @builtin(subgroup_invocation_id) seat: u32,
}

// The 32 votes among which those of the row at `seat` are.
fn votes(is_set: bool, seat: u32) -> u32 {
    if LARGEST_SUBGROUP <= 32u {
        return subgroupBallot(is_set).x;
    }
    return subgroupBallot(is_set)[seat / 32u];
}

// How many earlier keys of the row have the same digit. Tallies this one.
fn rank_in_row(lane: Lane, ordinal: Key) -> u32 {
    let digit = digit_of(ordinal);
    let own = lane.seat % 32u;
    var peers = (0xffffffffu >> (32u - LANES)) << (own / LANES * LANES);
    for (var bit = 0u; bit < DIGIT_BITS; bit++) {
        let is_set = (digit & (1u << bit)) != 0u;
        peers &= votes(is_set, lane.seat) ^ select(0xffffffffu, 0u, is_set);
    }
    let earlier = countOneBits(peers & ((1u << own) - 1u));
    let tally = &tallies[tally_of(lane.thread, ordinal)];
    let before = atomicLoad(tally);
    subgroupBarrier();
    // The last of the peers knows how many they are.
    if peers >> own == 1u {
        atomicStore(tally, before + (earlier + 1u) * ONE_KEY);
    }
    subgroupBarrier();
    return before / ONE_KEY + earlier;
}
