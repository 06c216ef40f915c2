// Copies units from `source` to `destination`, two views of one shape, whatever their strides.
// A negative stride wraps.

struct Axis {
    extent: u32,
    to_stride: u32,
    from_stride: u32,
    unused: u32,
}

struct Copy {
    units: u32,
    to_offset: u32,
    from_offset: u32,
    outermost: u32,
    // The innermost first.
    axes: array<Axis, 32>,
}

@group(0) @binding(2) var<uniform> copy: Copy;

const THREADS = 128u;
const EACH = 4u;

// Where a unit is, in the destination and in the source.
fn places_of(unit: u32) -> vec2<u32> {
    var rest = unit;
    var places = vec2(copy.to_offset, copy.from_offset);
    for (var number = 0u; number < copy.outermost; number++) {
        let axis = copy.axes[number];
        places += rest % axis.extent * vec2(axis.to_stride, axis.from_stride);
        rest /= axis.extent;
    }
    let axis = copy.axes[copy.outermost];
    return places + rest * vec2(axis.to_stride, axis.from_stride);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) local: u32,
) {
    let first = (id.y * grid.x + id.x) * THREADS * EACH + local;
    // Written out, so that all the loads are in flight before the first store.
    let units = first + THREADS * vec4(0u, 1u, 2u, 3u);
    let a = places_of(min(units.x, copy.units - 1u));
    let b = places_of(min(units.y, copy.units - 1u));
    let c = places_of(min(units.z, copy.units - 1u));
    let d = places_of(min(units.w, copy.units - 1u));
    let held = vec4(read_source(a.y), read_source(b.y), read_source(c.y), read_source(d.y));
    if units.x < copy.units { write_destination(a.x, held.x); }
    if units.y < copy.units { write_destination(b.x, held.y); }
    if units.z < copy.units { write_destination(c.x, held.z); }
    if units.w < copy.units { write_destination(d.x, held.w); }
}
