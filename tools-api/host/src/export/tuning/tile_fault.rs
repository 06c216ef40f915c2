//! Kokkos's fault in applying a tuned tile.
//!
//! It multiplies the policy's old number of tiles by the new one, and so runs each item many
//! times. No answer avoids that, nor does giving none, and a library cannot withdraw its tuning
//! calls once Kokkos has found them. `granum run` keeps Kokkos from asking. If it asks anyway, the
//! only way to prevent a wrong result is to stop the program.

use std::process;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::variable;
use granum_contract::warn;

/// The variable that says that the program's Kokkos does not have the fault.
const MENDED: &str = "GRANUM_KOKKOS_MENDED";

/// The first major and minor version that is taken to be free of it.
const FIRST_SOUND: (u32, u32) = (5, 2);

static IS_SOUND: AtomicBool = AtomicBool::new(false);

/// The cause and the cure, for the user.
pub const EXPLANATION: &str = "when Kokkos before 5.2 applies a tuned tile, it runs an \
    MDRangePolicy many times over and gives wrong results. To mend it, add `m_num_tiles = 1;` as \
    the first line of `init_helper` in KokkosExp_MDRangePolicy.hpp, and rebuild the program. With \
    a mended or newer Kokkos, set GRANUM_KOKKOS_MENDED=on";

/// Whether the user says that Kokkos is mended. A value that makes no sense adds to `problems`.
pub fn is_said_to_be_mended(problems: &mut Vec<String>) -> bool {
    variable::switch(MENDED, false, problems)
}

pub(in crate::export) fn note_metadata(key: &str, value: &str) {
    if key == "Kokkos Version" {
        let mut numbers = value.split('.').map_while(|number| number.parse().ok());
        let version = numbers.next().zip(numbers.next());
        IS_SOUND.store(version >= Some(FIRST_SOUND), Ordering::Relaxed);
    }
}

/// Ends the process, unless Kokkos can be trusted with the tile that it is asking for.
pub(super) fn stop_unless_sound() {
    if IS_SOUND.load(Ordering::Relaxed) {
        return;
    }
    let mut problems = Vec::new();
    if is_said_to_be_mended(&mut problems) {
        IS_SOUND.store(true, Ordering::Relaxed);
        return;
    }
    problems.iter().for_each(warn);
    warn(format_args!(
        "stopping the program before a kernel with open tiles, because {EXPLANATION}. Or run \
         without KOKKOS_TUNE_INTERNALS, --kokkos-tune-internals and set_tune_internals: the \
         program's own variables are still tuned"
    ));
    process::exit(1);
}
