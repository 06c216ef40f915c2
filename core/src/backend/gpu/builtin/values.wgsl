// Moves the values of a tile after their keys. Neighbouring threads write neighbouring units.

@group(0) @binding(5) var<storage, read_write> to_keys: array<Key>;

// Where in the tile each sorted key came from.
var<workgroup> origins: array<u32, TILE>;

fn note_origin(place: u32, origin: u32) {
    origins[place] = origin;
}

// `unit` counts through the values of the sorted tile, which starts at `first` and has `len`.
fn read_unit(unit: u32, first: u32, len: u32) -> u32 {
    let index = first + origins[min(unit / VALUE_UNITS, len - 1u)];
    return read_from_values(element(params.from_values, index) * VALUE_UNITS + unit % VALUE_UNITS);
}

fn write_unit(unit: u32, len: u32, bits: u32) {
    let place = unit / VALUE_UNITS;
    let index = index_of(place);
    if place < len {
        write_to_values(element(params.to_values, index) * VALUE_UNITS + unit % VALUE_UNITS, bits);
    }
}

fn move_values(thread: u32, first: u32, len: u32) {
    for (var unit = thread; unit < len * VALUE_UNITS; unit += TILE) {
        var held: array<u32, ITEMS>;
        for (var item = 0u; item < ITEMS; item++) { held[item] = read_unit(unit + item * THREADS, first, len); }
        for (var item = 0u; item < ITEMS; item++) { write_unit(unit + item * THREADS, len, held[item]); }
    }
}
