// Joins the items of one tile, and hands the total to `conclude`.

var<private> folded: Carry;

fn visit(index: Index) {
    folded = fold(folded, index);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let group = group_number(id);
    if group >= params.groups {
        return;
    }
    folded = identity();
    sweep(tile_at(id), local);
    join_along_row(folded, local);
    if local == 0u {
        // An empty range gives the identity itself, whatever joining identities would give.
        conclude(group, join_rows(identity(), select(ROWS, 0u, params.extent_0 == 0u)));
    }
    report_faults();
}
