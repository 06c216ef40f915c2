//! The tuning file on a disk that other processes share.
//!
//! A writer takes a lock on a hidden file beside it, reads it, and replaces it in one step. So a
//! reader needs no lock, no writer loses another's entries, and a kill leaves the old text or the
//! new.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use granum_host::variable;

use super::TuningFile;
use crate::draft::{hidden, replace};
use crate::format::ReadError;

/// How long a writer waits for the lock. A stopped process may hold it for ever.
const PATIENCE: Duration = Duration::from_secs(10);

/// Why a tuning file cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The system refused.
    #[error("cannot use the tuning file {}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    /// Its text is wrong.
    #[error("{} is not a valid tuning file: {}", .0.display(), .1)]
    Invalid(PathBuf, ReadError),
}

impl FileError {
    /// Whether the file is a damaged tuning file, and not one of another format or version.
    pub(crate) fn is_damage(&self) -> bool {
        match self {
            Self::Io(_, error) => error.kind() == ErrorKind::InvalidData,
            Self::Invalid(_, fault) => {
                matches!(fault, ReadError::Json(_) | ReadError::Inconsistent(_))
            }
        }
    }
}

impl TuningFile {
    /// The variable that says where the file is.
    pub const VARIABLE: &str = "GRANUM_TUNING_FILE";

    /// The path in [`VARIABLE`](Self::VARIABLE), or else `tuning.json` in the folder of the runs.
    pub fn path(runs: &Path) -> PathBuf {
        let path = variable::path(Self::VARIABLE).unwrap_or_else(|| runs.join("tuning.json"));
        std::path::absolute(&path).unwrap_or(path)
    }

    /// Reads the file at `path`, if there is one.
    pub fn read(path: &Path) -> Result<Option<Self>, FileError> {
        match fs::read_to_string(path) {
            Ok(json) => Self::from_json(&json)
                .map(Some)
                .map_err(|fault| FileError::Invalid(path.into(), fault)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(FileError::Io(path.into(), error)),
        }
    }

    /// Applies `change` to the file at `path`, or to an empty one, while no other process can.
    /// Nothing is written if nothing changed.
    pub fn update<R>(path: &Path, change: impl FnOnce(&mut Self) -> R) -> Result<R, FileError> {
        let failed = |error| FileError::Io(path.into(), error);
        let lock = Lock::take(path).map_err(failed)?;
        let old = Self::read(path)?.unwrap_or_default();
        let mut new = old.clone();
        let result = change(&mut new);
        if new != old {
            lock.replace(&new.to_json()).map_err(failed)?;
        }
        Ok(result)
    }

    /// Gives a [damaged](FileError::is_damage) file a name that no other has, and returns that.
    /// Does nothing if another process has dealt with it.
    pub(crate) fn set_aside(path: &Path) -> io::Result<Option<PathBuf>> {
        let lock = Lock::take(path)?;
        if !Self::read(path).is_err_and(|error| error.is_damage()) {
            return Ok(None);
        }
        let mut aside = lock.target.with_added_extension("damaged");
        for number in 2_u64.. {
            if !fs::exists(&aside)? {
                break;
            }
            aside.set_extension(format!("damaged-{number}"));
        }
        fs::rename(&lock.target, &aside)?;
        Ok(Some(aside))
    }
}

/// The lock that a process holds while it writes a tuning file.
struct Lock {
    /// The file itself, not a link to it.
    target: PathBuf,
    holder: File,
}

impl Lock {
    fn take(path: &Path) -> io::Result<Self> {
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        let holder = File::create(hidden(&target, "lock"))?;
        let start = Instant::now();
        loop {
            match holder.try_lock() {
                Ok(()) => return Ok(Self { target, holder }),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if start.elapsed() > PATIENCE => {
                    let why = format!("another process has held its lock for {PATIENCE:?}");
                    return Err(io::Error::new(ErrorKind::TimedOut, why));
                }
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(2)),
            }
        }
    }

    fn replace(&self, content: &[u8]) -> io::Result<()> {
        let permissions = fs::metadata(&self.target).ok().map(|old| old.permissions());
        // Renaming would get around the protection.
        if permissions.as_ref().is_some_and(|old| old.readonly()) {
            return Err(io::Error::new(
                ErrorKind::PermissionDenied,
                "it is read-only",
            ));
        }
        let write = |file: &mut File| {
            file.write_all(content)?;
            permissions.map_or(Ok(()), |old| file.set_permissions(old))
        };
        replace(&self.target, write).map(drop)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that was forked meanwhile has the file open too.
        let _ = self.holder.unlock();
    }
}
