
// A key's ordinal is the unsigned number that has the same place in the order.

const GREATEST = Key(0xffffffffu);

// The bits in which a key and its ordinal differ.
fn flips(key: Key) -> Key {
    let is_negative = any((key & sign_bit()) != Key());
    return sign_bit() | Key(select(0u, params.magnitude, is_negative));
}

fn ordinal_of(key: Key) -> Key {
    return key ^ flips(key);
}

fn key_of(ordinal: Key) -> Key {
    return ordinal ^ flips(~ordinal);
}

fn digit_of(ordinal: Key) -> u32 {
    return (word_with_digit(ordinal) >> (params.shift & 31u)) & (DIGITS - 1u);
}

// The ordinal at `index`. The last tile is filled up with ones that stay at its end.
fn load(index: u32) -> Key {
    let key = from_keys[element(params.from_keys, min(index, params.len - 1u))];
    return select(GREATEST, ordinal_of(key), index < params.len);
}

