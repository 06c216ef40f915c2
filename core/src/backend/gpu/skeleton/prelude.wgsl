// What every skeleton starts with.

// What a kernel reports: the bits of its faults, and one index that was out of range.
struct Status {
    faults: atomic<u32>,
    site: u32,
    index: u32,
    extent: u32,
}

const OUT_OF_RANGE = 1u;

@group(0) @binding(1) var<storage, read_write> statuses: array<Status>;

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
        let wanted = 2u + params.zero;
        var laps = 0u;
        loop {
            laps++;
            continuing { break if laps >= wanted; }
        }
        found.x |= select(0u, LOOP_CUT, laps < wanted);
    }
    if found.x != 0u {
        report(found);
    }
}

// Takes the words of a `Status`. The first invocation with a bad index tells of it.
fn report(found: vec4<u32>) {
    let status = &statuses[params.status];
    if (found.x & ~atomicOr(&status.faults, found.x) & OUT_OF_RANGE) != 0u {
        status.site = found.y + params.first_view;
        status.index = found.z;
        status.extent = found.w;
    }
}
