// What every skeleton starts with.

@group(0) @binding(1) var<storage, read_write> statuses: array<atomic<u32>>;

// The workgroup's number. A long row of workgroups is folded into several, so the last few of
// the grid may lie past `params.groups`.
fn group_number(id: vec3<u32>) -> u32 {
    return (id.z * params.grid_y + id.y) * params.grid_x + id.x;
}

// Ends an invocation.
fn report_faults() {
    var found = faults();
    if CUTS_LOOPS {
        // Mesa's software driver gives an invocation a budget of laps for all of its loops. Once
        // that is spent, each loop ends after one lap. This one wants two, unknown to the compiler.
        let wanted = 2u + (params.status >> 31u);
        var laps = 0u;
        loop {
            laps++;
            continuing { break if laps >= wanted; }
        }
        found |= select(0u, LOOP_CUT, laps < wanted);
    }
    if found != 0u {
        atomicOr(&statuses[params.status], found);
    }
}
