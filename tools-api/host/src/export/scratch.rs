//! Kokkos's own scratch memory. Kokkos frees it just after it has finalised the tools, which would
//! take it for a leak. So its frees are reported before the finish.

use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::host::Host;
use granum_contract::{Label, Place};

fn held() -> MutexGuard<'static, Vec<(Place, u64)>> {
    static HELD: Mutex<Vec<(Place, u64)>> = Mutex::new(Vec::new());
    HELD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether a back end gives this label to memory of its own, such as `Kokkos::OpenMP::scratch_mem`,
/// `Kokkos::InternalScratchSpace` or, in Kokkos 3, `CudaSpace::ScratchMemory`.
fn is_scratch(label: Label) -> bool {
    label
        .as_str()
        .split_once("::")
        .is_some_and(|(owner, name)| {
            ["Kokkos", "CudaSpace", "HIPSpace"].contains(&owner)
                && ["scratch", "Scratch", "USMObjectMem"]
                    .iter()
                    .any(|word| name.contains(word))
        })
}

pub(super) fn note_allocation(place: Place, bytes: u64) {
    if is_scratch(place.label) {
        held().push((place, bytes));
    }
}

/// A free need not repeat the label, so it is matched by its address.
pub(super) fn note_free(freed: Place) {
    held().retain(|(place, _)| (place.space, place.address) != (freed.space, freed.address));
}

pub(super) fn free_all(host: &Host) {
    let all = mem::take(&mut *held());
    for (place, bytes) in all {
        host.deallocate(place, bytes);
    }
}
