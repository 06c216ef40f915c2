// A `usize` as the host has it: the low word, then the high one.
alias k_Wide = vec2<u32>;

// The greatest word stands for `usize::MAX`.
fn k_widen(a: u32) -> k_Wide {
    return k_Wide(a, select(0u, ~0u, a == ~0u));
}

fn k_narrow(a: k_Wide) -> u32 {
    k_Narrowing = k_Narrowing | (a.y != k_widen(a.x).y);
    return a.x;
}

// The number itself, which must be below 2^32.
fn k_low(a: k_Wide) -> u32 {
    k_Narrowing = k_Narrowing | (a.y != 0u);
    return a.x;
}

// The number as an `isize`, which must lie between the two that stand for the host's extremes.
fn k_signed(a: k_Wide) -> i32 {
    let from_least = k_wide_add(a, k_Wide(0x7fffffffu, 0u));
    k_Narrowing = k_Narrowing | (from_least.y != 0u) | (from_least.x > 0xfffffffdu);
    return i32(a.x);
}

fn k_wide_add(a: k_Wide, b: k_Wide) -> k_Wide {
    return a + b + k_Wide(0u, u32(a.x + b.x < a.x));
}

fn k_wide_sub(a: k_Wide, b: k_Wide) -> k_Wide {
    return a - b - k_Wide(0u, u32(a.x < b.x));
}

fn k_wide_less(a: k_Wide, b: k_Wide) -> bool {
    return select(b.y > a.y, b.x > a.x, a.y == b.y);
}
