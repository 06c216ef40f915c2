// Runs one team of a league.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    let rank = group_number(id);
    if rank >= params.groups {
        return;
    }
    run_team(rank, local);
    report_faults();
}
