// What the shaders of fills and sorts start with.

@group(0) @binding(0) var<uniform> params: Params;

// The workgroup's number. A long row of workgroups is folded into several, so the last few of
// the grid may lie past `params.groups`.
fn group_number(id: vec3<u32>, grid: vec3<u32>) -> u32 {
    return id.y * grid.x + id.x;
}
