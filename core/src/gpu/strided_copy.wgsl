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
    rank: u32,
    // The innermost first.
    axes: array<Axis, 32>,
}

// Both are writable, since they may be one buffer.
@group(0) @binding(0) var<storage, read_write> destination: array<u32>;
@group(0) @binding(1) var<storage, read_write> source: array<u32>;
@group(0) @binding(2) var<uniform> copy: Copy;

const THREADS = 64u;

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {
    var rest = id.y * grid.x * THREADS + id.x;
    if rest >= copy.words {
        return;
    }
    var places = vec2(copy.to_offset, copy.from_offset);
    for (var number = 0u; number < copy.rank; number++) {
        let axis = copy.axes[number];
        places += rest % axis.extent * vec2(axis.to_stride, axis.from_stride);
        rest /= axis.extent;
    }
    destination[places.x] = source[places.y];
}
