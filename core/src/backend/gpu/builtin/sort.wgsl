// What the three shaders of a sort's pass share.

const THREADS = ROWS * LANES;
const TILE = THREADS * ITEMS;
const DIGITS = 1u << DIGIT_BITS;
// Where there is a step for each digit, a thread takes this many consecutive ones.
const DIGITS_EACH = (DIGITS + THREADS - 1u) / THREADS;

struct Params {
    status: u32,
    groups: u32,
    len: u32,
    tiles: u32,
    tiles_in_span: u32,
    spans: u32,
    // Each is an offset and a stride, in elements. A negative stride wraps.
    from_keys: vec2<u32>,
    from_values: vec2<u32>,
    to_keys: vec2<u32>,
    to_values: vec2<u32>,
    // The sign bit in a key's highest word, or 0 if it has none.
    sign: u32,
    // All ones if a negative key holds its magnitude, as a float does, and else 0.
    magnitude: u32,
    // The lowest bit of this pass's digit.
    shift: u32,
}

fn element(view: vec2<u32>, index: u32) -> u32 {
    return view.x + index * view.y;
}

// `counts` holds three tables, with a column for each digit.

// The keys with the digit in the earlier tiles of the same span.
fn before_tile(tile: u32, digit: u32) -> u32 {
    return tile * DIGITS + digit;
}

// The span's keys with the digit. `offsets` replaces that with the place of the first of them.
fn of_span(span: u32, digit: u32) -> u32 {
    return (params.tiles + span) * DIGITS + digit;
}

// The span's keys with a lower digit.
fn below_in_span(span: u32, digit: u32) -> u32 {
    return (params.tiles + params.spans + span) * DIGITS + digit;
}

var<workgroup> sums: array<u32, 2u * THREADS>;

// The sum of `own` over the threads before this one. A barrier must come between two calls.
fn sum_before(thread: u32, own: u32) -> u32 {
    var sum = own;
    var side = 0u;
    for (var reach = 1u; reach < THREADS; reach *= 4u) {
        sums[side + thread] = sum;
        workgroupBarrier();
        for (var step = 1u; step < 4u; step++) {
            if thread >= step * reach {
                sum += sums[side + thread - step * reach];
            }
        }
        side = THREADS - side;
    }
    return sum - own;
}

