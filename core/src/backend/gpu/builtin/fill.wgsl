// Writes one value of `UNITS` units to each element of a view, a unit at a time.

struct Params {
    status: u32,
    groups: u32,
    // The units of all the elements.
    units: u32,
    // The first element. It and the strides count elements.
    offset: u32,
    // The extent and the stride of each axis, the innermost first.
    axes: array<vec4<u32>, AXES>,
    value: array<vec4<u32>, QUADS>,
}

fn write(unit: u32) {
    var rest = unit / UNITS;
    var element = params.offset;
    for (var number = 0u; number + 1u < AXES; number++) {
        let axis = params.axes[number];
        element += rest % axis.x * axis.y;
        rest /= axis.x;
    }
    element += rest * params.axes[AXES - 1u].y;
    if unit < params.units {
        write_elements(element * UNITS + unit % UNITS, unit_of_value(unit % UNITS));
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let first = group_number(id, grid) * THREADS * ITEMS + thread;
    for (var item = 0u; item < ITEMS; item++) { write(first + item * THREADS); }
}
