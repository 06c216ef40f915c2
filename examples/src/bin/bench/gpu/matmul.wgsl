// The blocked product of `matmul.rs`, written by hand for a side that is a multiple of 64.

@group(0) @binding(0) var<storage, read_write> c: array<f32>;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;
@group(0) @binding(3) var<uniform> side: u32;

var<workgroup> rows: array<f32, 1024>;
var<workgroup> columns: array<f32, 1024>;

fn add_products(sums: mat4x4<f32>, y: u32, x: u32, k: u32) -> mat4x4<f32> {
    let at = k * 64u + x * 4u;
    let column = vec4(columns[at], columns[at + 1u], columns[at + 2u], columns[at + 3u]);
    let first = y * 64u + k;
    return mat4x4(
        sums[0] + rows[first] * column,
        sums[1] + rows[first + 16u] * column,
        sums[2] + rows[first + 32u] * column,
        sums[3] + rows[first + 48u] * column,
    );
}

fn add_four(sums: mat4x4<f32>, y: u32, x: u32, k: u32) -> mat4x4<f32> {
    let half = add_products(add_products(sums, y, x, k), y, x, k + 1u);
    return add_products(add_products(half, y, x, k + 2u), y, x, k + 3u);
}

fn load(corner: vec2<u32>, start: u32, place: u32) {
    rows[place] = a[(corner.y + place / 16u) * side + start + place % 16u];
    columns[place] = b[(start + place / 64u) * side + corner.x + place % 64u];
}

fn store(first: u32, sums: vec4<f32>) {
    c[first] = sums.x;
    c[first + 1u] = sums.y;
    c[first + 2u] = sums.z;
    c[first + 3u] = sums.w;
}

// The inner loops are written out, since wgpu puts a counter in each loop of a user's shader.
@compute @workgroup_size(16, 16)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let corner = group.xy * 64u;
    let y = local / 16u % 16u;
    let x = local % 16u;
    var sums = mat4x4<f32>();
    for (var start = 0u; start < side; start += 16u) {
        load(corner, start, local);
        load(corner, start, local + 256u);
        load(corner, start, local + 512u);
        load(corner, start, local + 768u);
        workgroupBarrier();
        sums = add_four(add_four(add_four(add_four(sums, y, x, 0u), y, x, 4u), y, x, 8u), y, x, 12u);
        workgroupBarrier();
    }
    let first = (corner.y + y * 4u) * side + corner.x + x * 4u;
    store(first, sums[0]);
    store(first + side, sums[1]);
    store(first + 2u * side, sums[2]);
    store(first + 3u * side, sums[3]);
}
