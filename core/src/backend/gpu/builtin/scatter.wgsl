// Sorts a tile by one digit in workgroup memory, and writes each digit's run to its place.
//
// A row of threads holds consecutive keys, and ranks `LANES` of them at a time.

@group(0) @binding(2) var<storage, read> counts: array<u32>;
@group(0) @binding(3) var<storage, read> from_keys: array<Key>;

// A word for each row and digit. While keys are ranked, its high half counts the row's keys with
// the digit. Then it is the place in the tile of the first of them.
var<workgroup> tallies: array<atomic<u32>, ROWS * DIGITS>;
const ONE_KEY = 1u << 16u;
// For each digit, what turns a place in the tile into an index.
var<workgroup> shifts: array<u32, DIGITS>;
var<workgroup> sorted: array<Key, TILE>;

fn index_of(place: u32) -> u32 {
    return shifts[digit_of(sorted[place])] + place;
}

fn tally_of(thread: u32, ordinal: Key) -> u32 {
    return thread / LANES * DIGITS + digit_of(ordinal);
}

// Turns the tallies into places, and finds the shifts.
fn find_places(thread: u32, tile: u32) {
    let span = tile / params.tiles_in_span;
    var indices: array<u32, DIGITS_EACH>;
    var own = 0u;
    for (var step = 0u; step < DIGITS_EACH; step++) {
        let digit = thread * DIGITS_EACH + step;
        if digit < DIGITS {
            indices[step] = counts[of_span(span, digit)] + counts[before_tile(tile, digit)];
            for (var row = 0u; row < ROWS; row++) {
                own += atomicLoad(&tallies[row * DIGITS + digit]) / ONE_KEY;
            }
        }
    }
    var place = sum_before(thread, own);
    for (var step = 0u; step < DIGITS_EACH; step++) {
        let digit = thread * DIGITS_EACH + step;
        if digit < DIGITS {
            shifts[digit] = indices[step] - place;
            for (var row = 0u; row < ROWS; row++) {
                let count = atomicLoad(&tallies[row * DIGITS + digit]) / ONE_KEY;
                atomicStore(&tallies[row * DIGITS + digit], place);
                place += count;
            }
        }
    }
}

// Puts a key in its place in the tile. It came from `origin` in the tile.
fn put(thread: u32, ordinal: Key, rank: u32, origin: u32) {
    let place = atomicLoad(&tallies[tally_of(thread, ordinal)]) + rank;
    sorted[place] = ordinal;
    note_origin(place, origin);
}

fn write(place: u32, len: u32) {
    let key = key_of(sorted[place]);
    let index = index_of(place);
    if place < len {
        to_keys[element(params.to_keys, index)] = key;
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    lane: Lane,
) {
    let tile = group_number(id, grid);
    if tile >= params.groups {
        return;
    }
    let thread = lane.thread;
    let first = tile * TILE;
    let origin = thread / LANES * LANES * ITEMS + thread % LANES;
    var held: array<Key, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) { held[item] = load(first + origin + item * LANES); }
    for (var word = thread; word < ROWS * DIGITS; word += THREADS) {
        atomicStore(&tallies[word], 0u);
    }
    workgroupBarrier();

    var ranks: array<u32, ITEMS>;
    for (var item = 0u; item < ITEMS; item++) { ranks[item] = rank_in_row(lane, held[item]); }
    workgroupBarrier();
    find_places(thread, tile);
    workgroupBarrier();
    for (var item = 0u; item < ITEMS; item++) { put(thread, held[item], ranks[item], origin + item * LANES); }
    workgroupBarrier();

    let len = min(params.len - first, TILE);
    for (var item = 0u; item < ITEMS; item++) { write(item * THREADS + thread, len); }
    move_values(thread, first, len);
}
