// What a scan that restarts carries from item to item.

// The items hold a restart, so whatever came before them does not count.
const HAS_RESTART = 1u;
// The last of the items is a restart.
const AT_RESTART = 2u;

struct Carry {
    value: reducer_value,
    marks: u32,
}

fn identity() -> Carry {
    return Carry(reducer_identity(), 0u);
}

fn join(left: Carry, right: Carry) -> Carry {
    if (right.marks & HAS_RESTART) != 0u {
        return right;
    }
    return Carry(reducer_join(left.value, right.value), left.marks & HAS_RESTART);
}

fn seed() -> Carry {
    return Carry(start_value(), 0u);
}

// An item at which the scan restarts.
fn restarted(value: reducer_value) -> Carry {
    return Carry(reducer_join(start_value(), value), HAS_RESTART | AT_RESTART);
}

// The running value that an item is joined on to.
fn value_before(before: Carry, after: Carry) -> reducer_value {
    if (after.marks & AT_RESTART) != 0u {
        return start_value();
    }
    return before.value;
}
