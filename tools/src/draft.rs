//! Replaces a file in one step. `tempfile` does this too, but would add five crates to every build.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// Writes a hidden draft and renames it, so `path` never names a half-written file.
pub(crate) fn replace(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<File> {
    let draft = hidden(path, "part");
    let mut file = File::create(&draft)?;
    let replaced = write(&mut file).and_then(|()| fs::rename(&draft, path));
    replaced
        .map(|()| file)
        .inspect_err(|_| _ = fs::remove_file(&draft))
}

/// The path of a hidden file beside `path`.
pub(crate) fn hidden(path: &Path, ending: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().display();
    path.with_file_name(format!(".{name}.{ending}"))
}
