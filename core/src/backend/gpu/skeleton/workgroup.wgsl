// Joins one value from each thread of a workgroup, in the order of the threads.
//
// The threads form rows of LANES. Values move along a row by `shift_up`, which is a subgroup
// shuffle where the device has one. The order of the joins is fixed, so results repeat.

const ROWS = THREADS / LANES;

var<workgroup> row_totals: array<Carry, ROWS>;

// Joins the values of this row, up to and including this thread's, and shares the row's total.
fn join_along_row(value: Carry, local: u32) -> Carry {
    let lane = local % LANES;
    var through = value;
    for (var distance = 1u; distance < LANES; distance *= 2u) {
        let earlier = shift_up(through, distance, local);
        if lane >= distance {
            through = join(earlier, through);
        }
    }
    if lane == LANES - 1u {
        row_totals[local / LANES] = through;
    }
    workgroupBarrier();
    return through;
}

// Joins the totals of the first `count` rows on to `start`.
fn join_rows(start: Carry, count: u32) -> Carry {
    var joined = start;
    for (var row = 0u; row < ROWS; row++) {
        if row < count {
            joined = join(joined, row_totals[row]);
        }
    }
    return joined;
}
