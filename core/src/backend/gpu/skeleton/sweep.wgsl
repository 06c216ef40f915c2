// Calls `visit` for this thread's items of one tile.
//
// Neighbouring threads take neighbouring items, so that their loads merge. Where the order of
// the items matters, each thread takes a run of them instead.

fn position(local: u32, item: u32) -> u32 {
    return select(item * THREADS + local, local * ITEMS + item, IN_ORDER);
}

fn sweep(tile: Tile, local: u32) {
    if ITEMS > 1u && ITEMS * THREADS == TILE_ITEMS && is_whole(tile) {
        // With no branch between the items, the loads of several are in flight at once.
        sweep_whole(tile, local);
    } else {
        for (var item = 0u; item < ITEMS; item++) {
            let at = position(local, item);
            if at < TILE_ITEMS && is_inside(tile, at) {
                visit(index_in(tile, at));
            }
        }
    }
}
