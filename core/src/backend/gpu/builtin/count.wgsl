// Counts the digits in a span of tiles. What fills up the last tile counts as the last digit,
// which moves no key.

@group(0) @binding(2) var<storage, read> from_keys: array<Key>;
@group(0) @binding(3) var<storage, read_write> counts: array<u32>;

var<workgroup> seen: array<atomic<u32>, DIGITS>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let span = group_number(id, grid);
    if span >= params.groups {
        return;
    }
    let first_digit = min(thread * DIGITS_EACH, DIGITS);
    let end_digit = min(first_digit + DIGITS_EACH, DIGITS);
    for (var digit = first_digit; digit < end_digit; digit++) {
        atomicStore(&seen[digit], 0u);
    }
    let first = span * params.tiles_in_span;
    for (var tile = first; tile < min(first + params.tiles_in_span, params.tiles); tile++) {
        var held: array<Key, ITEMS>;
        for (var item = 0u; item < ITEMS; item++) { held[item] = load(tile * TILE + item * THREADS + thread); }
        for (var digit = first_digit; digit < end_digit; digit++) {
            counts[before_tile(tile, digit)] = atomicLoad(&seen[digit]);
        }
        workgroupBarrier();
        for (var item = 0u; item < ITEMS; item++) { atomicAdd(&seen[digit_of(held[item])], 1u); }
        workgroupBarrier();
    }

    var own = 0u;
    for (var digit = first_digit; digit < end_digit; digit++) {
        own += atomicLoad(&seen[digit]);
    }
    var below = sum_before(thread, own);
    for (var digit = first_digit; digit < end_digit; digit++) {
        let count = atomicLoad(&seen[digit]);
        counts[of_span(span, digit)] = count;
        counts[below_in_span(span, digit)] = below;
        below += count;
    }
}
