// Finds where each span's keys with one digit go: after all keys with a lower digit, and after
// those with the same digit in earlier spans.

@group(0) @binding(2) var<storage, read_write> counts: array<u32>;

var<workgroup> all_below: u32;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let digit = group_number(id, grid);
    if digit >= params.groups {
        return;
    }
    let each = (params.spans + THREADS - 1u) / THREADS;
    let first = thread * each;
    let end = min(first + each, params.spans);
    var below = 0u;
    var own = 0u;
    for (var span = first; span < end; span++) {
        below += counts[below_in_span(span, digit)];
        own += counts[of_span(span, digit)];
    }
    below += sum_before(thread, below);
    if thread == THREADS - 1u {
        all_below = below;
    }
    workgroupBarrier();
    var place = sum_before(thread, own);
    place += all_below;
    for (var span = first; span < end; span++) {
        let count = counts[of_span(span, digit)];
        counts[of_span(span, digit)] = place;
        place += count;
    }
}
