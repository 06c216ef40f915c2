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

const THREADS = 32u;
const GROUP_WORDS = 256u;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) local: u32,
) {
    let first = (id.y * grid.x + id.x) * GROUP_WORDS;
    for (var word = first + local; word < min(first + GROUP_WORDS, copy.words); word += THREADS) {
        var rest = word;
        var places = vec2(copy.to_offset, copy.from_offset);
        for (var number = 0u; number < copy.rank; number++) {
            let axis = copy.axes[number];
            places += rest % axis.extent * vec2(axis.to_stride, axis.from_stride);
            rest /= axis.extent;
        }
        destination[places.x] = source[places.y];
    }
}
