//! Saves each shader that is compiled, in the folder that `GRANUM_WGSL` names.

use std::fs;
use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::{LazyLock, Once};

use granum_host::variable;
use granum_tools_api::warn;
use rustc_hash::FxBuildHasher;

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| variable::path("GRANUM_WGSL"));

/// Writes `LABEL-HASH.wgsl`, with the label reduced to what any file system accepts.
pub(super) fn save(label: &str, source: &str) {
    let Some(folder) = &*FOLDER else { return };
    let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
    let stem: String = label.chars().take(64).map(plain).collect();
    let path = folder.join(format!(
        "{stem}-{:016x}.wgsl",
        FxBuildHasher.hash_one(source)
    ));
    if let Err(error) = fs::create_dir_all(folder).and_then(|()| fs::write(&path, source)) {
        static WARNED: Once = Once::new();
        WARNED.call_once(|| {
            warn(format_args!(
                "cannot write {path:?} for GRANUM_WGSL: {error}"
            ))
        });
    }
}
