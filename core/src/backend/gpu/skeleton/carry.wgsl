// What reductions and plain scans carry from item to item: the reducer's own value.

alias Carry = reducer_value;

fn identity() -> Carry {
    return reducer_identity();
}

fn join(left: Carry, right: Carry) -> Carry {
    return reducer_join(left, right);
}

fn seed() -> Carry {
    return start_value();
}
