// Takes the place of `values.wgsl` in a sort of keys alone.

@group(0) @binding(4) var<storage, read_write> to_keys: array<Key>;

fn note_origin(place: u32, origin: u32) {}

fn move_values(thread: u32, first: u32, len: u32) {}
