// Runs a kernel over one tile.

fn visit(index: Index) {
    body(index);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    if group_number(id) >= params.groups {
        return;
    }
    sweep(tile_at(id), local);
    report_faults();
}
