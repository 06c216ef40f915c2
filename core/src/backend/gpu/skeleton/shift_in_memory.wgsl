// A subgroup shuffle, for a device that has none.

var<workgroup> shifted: array<Carry, THREADS>;

fn shift_up(value: Carry, distance: u32, local: u32) -> Carry {
    workgroupBarrier();
    shifted[local] = value;
    workgroupBarrier();
    return shifted[local - min(local, distance)];
}
