// Copies words between two views of one shape, whatever their strides. A negative stride wraps.

struct Axis {
    extent: u32,
    to_stride: u32,
    from_stride: u32,
    unused: u32,
}

struct Copy {
    words: u32,
    to_offset: u32,
    from_offset: u32,
    outermost: u32,
    // The innermost first.
    axes: array<Axis, 32>,
}

// Both are writable, since they may be one buffer.
@group(0) @binding(0) var<storage, read_write> destination: array<u32>;
@group(0) @binding(1) var<storage, read_write> source: array<u32>;
@group(0) @binding(2) var<uniform> copy: Copy;

const THREADS = 128u;
const EACH = 4u;

// Where a word is, in the destination and in the source.
fn places_of(word: u32) -> vec2<u32> {
    var rest = word;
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
    let words = first + THREADS * vec4(0u, 1u, 2u, 3u);
    let a = places_of(min(words.x, copy.words - 1u));
    let b = places_of(min(words.y, copy.words - 1u));
    let c = places_of(min(words.z, copy.words - 1u));
    let d = places_of(min(words.w, copy.words - 1u));
    let held = vec4(source[a.y], source[b.y], source[c.y], source[d.y]);
    if words.x < copy.words { destination[a.x] = held.x; }
    if words.y < copy.words { destination[b.x] = held.y; }
    if words.z < copy.words { destination[c.x] = held.z; }
    if words.w < copy.words { destination[d.x] = held.w; }
}
