// Scans one tile of a range, given the total of the tiles before it.
//
// Memory is fastest when neighbouring threads touch neighbouring items, but a scan is cheapest
// when each thread has a run of them. The items change hands in workgroup memory.

var<workgroup> staged: array<Carry, TILE_ITEMS + TILE_ITEMS / 32u>;

// The gaps keep the threads' runs in different banks.
fn slot(position: u32) -> u32 {
    return position + position / 32u;
}

fn emit_at(first: u32, at: u32, carried: Carry) {
    var before = staged[slot(max(at, 1u) - 1u)];
    if at == 0u {
        before = carried;
    }
    emit(first + at, before, staged[slot(at)]);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) local: u32) {
    if group_number(id) >= params.groups {
        return;
    }
    // Last tile first: the pass before this one has just read it, so it may be in the cache.
    let group = params.groups - 1u - group_number(id);
    let first = params.begin_0 + group * TILE_ITEMS;
    let count = min(params.extent_0 - group * TILE_ITEMS, TILE_ITEMS);

    var carried = seed();
    if params.groups > 1u {
        carried = join(carried, partials[params.coarse + group]);
    }
    if count == TILE_ITEMS {
        for (var item = 0u; item < ITEMS; item++) {
            let at = item * THREADS + local;
            staged[slot(at)] = load(first + at);
        }
    } else {
        for (var at = local; at < count; at += THREADS) {
            staged[slot(at)] = load(first + at);
        }
        for (var at = count + local; at < TILE_ITEMS; at += THREADS) {
            staged[slot(at)] = identity();
        }
    }
    workgroupBarrier();

    var run: array<Carry, ITEMS>;
    run[0] = staged[slot(local * ITEMS)];
    for (var item = 1u; item < ITEMS; item++) {
        run[item] = join(run[item - 1u], staged[slot(local * ITEMS + item)]);
    }
    let earlier_in_row = shift_up(join_along_row(run[ITEMS - 1u], local), 1u, local);
    var before = join_rows(carried, local / LANES);
    if local % LANES > 0u {
        before = join(before, earlier_in_row);
    }
    for (var item = 0u; item < ITEMS; item++) {
        staged[slot(local * ITEMS + item)] = join(before, run[item]);
    }
    workgroupBarrier();

    if count == TILE_ITEMS {
        for (var item = 0u; item < ITEMS; item++) {
            emit_at(first, item * THREADS + local, carried);
        }
    } else {
        for (var at = local; at < count; at += THREADS) {
            emit_at(first, at, carried);
        }
    }
    if local == 0u && group == params.groups - 1u {
        partials[0] = carried;
        if count > 0u {
            partials[0] = staged[slot(count - 1u)];
        }
    }
    report_faults();
}
