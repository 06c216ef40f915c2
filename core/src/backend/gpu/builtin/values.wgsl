// Moves the values of a tile after their keys. Neighbouring threads write neighbouring words.

@group(0) @binding(4) var<storage, read> from_values: array<u32>;
@group(0) @binding(5) var<storage, read_write> to_keys: array<Key>;
@group(0) @binding(6) var<storage, read_write> to_values: array<u32>;

// Where in the tile each sorted key came from.
var<workgroup> origins: array<u32, TILE>;

fn note_origin(place: u32, origin: u32) {
    origins[place] = origin;
}

// `word` counts through the values of the sorted tile, which starts at `first` and has `len`.
fn read_word(word: u32, first: u32, len: u32) -> u32 {
    let index = first + origins[min(word / VALUE_WORDS, len - 1u)];
    return from_values[element(params.from_values, index) * VALUE_WORDS + word % VALUE_WORDS];
}

fn write_word(word: u32, len: u32, bits: u32) {
    let place = word / VALUE_WORDS;
    let index = index_of(place);
    if place < len {
        to_values[element(params.to_values, index) * VALUE_WORDS + word % VALUE_WORDS] = bits;
    }
}

fn move_values(thread: u32, first: u32, len: u32) {
    for (var word = thread; word < len * VALUE_WORDS; word += TILE) {
        var held: array<u32, ITEMS>;
        for (var item = 0u; item < ITEMS; item++) { held[item] = read_word(word + item * THREADS, first, len); }
        for (var item = 0u; item < ITEMS; item++) { write_word(word + item * THREADS, len, held[item]); }
    }
}
