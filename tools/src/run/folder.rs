//! Where a run's files go, and how processes agree on that without communicating.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use granum_host::variable;
use granum_tools_api::Rank;

/// The hidden folder whose empty files say which names in a run folder are taken.
const CLAIMS: &str = ".claims";

/// How long after the last arrival a rank may still join a job that has no id.
const JOINING_TIME: Duration = Duration::from_secs(60);

/// The folder of one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    /// The variable that hands a run folder's path to a program and to the programs that it starts.
    pub const VARIABLE: &str = "GRANUM_RUN";

    /// The folder that holds the runs: `GRANUM_OUTPUT`, or `granum-out`.
    pub fn parent() -> PathBuf {
        let parent = variable::path("GRANUM_OUTPUT").unwrap_or_else(|| "granum-out".into());
        std::path::absolute(&parent).unwrap_or(parent)
    }

    /// Makes or joins the folder for a run of `program`.
    ///
    /// That is the folder in [`VARIABLE`](Self::VARIABLE) if it is set; else the one that the ranks
    /// of this job share; else a new one in `parent`, named by the time in UTC and the program.
    pub fn reserve(parent: &Path, program: &str) -> io::Result<Self> {
        if let Some(given) = Self::given() {
            fs::create_dir_all(&given)?;
            return std::path::absolute(given).map(Self);
        }
        fs::create_dir_all(parent)?;
        match Rank::from_env() {
            Some(rank) => Self::join_job(parent, &rank),
            None => Self::create(parent, program),
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The folder that the environment names for this run, if it does.
    pub(super) fn given() -> Option<PathBuf> {
        variable::path(Self::VARIABLE)
    }

    /// Takes an ending for this process's file names that no other writer in the folder has.
    pub(super) fn claim_suffix(&self, rank: Option<u32>) -> io::Result<String> {
        let plain = rank.map(|rank| format!("-rank{rank}")).unwrap_or_default();
        if self.claim(&format!("files{plain}"))? {
            return Ok(plain);
        }
        first_free(&format!("{plain}-pid{}", std::process::id()), |suffix| {
            Ok(self.claim(&format!("files{suffix}"))?.then_some(suffix))
        })
    }

    fn create(parent: &Path, program: &str) -> io::Result<Self> {
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let stem = format!("{}-{}", now.replace([':', '-'], ""), file_name(program));
        first_free(&stem, |name| {
            let path = parent.join(name);
            Ok(is_new(fs::create_dir(&path))?.then_some(Self(path)))
        })
    }

    /// Joins the job's first folder that this rank has not been in. So a job that runs several
    /// programs in turn, or that has the id of an earlier job, gets a folder for each.
    fn join_job(parent: &Path, rank: &Rank) -> io::Result<Self> {
        let id = rank.job.as_ref().map(|job| format!("-{}", file_name(job)));
        let size = rank.size.map(|size| format!("-of-{size}"));
        let stem = format!("job{}{}", id.unwrap_or_default(), size.unwrap_or_default());
        first_free(&stem, |name| {
            let folder = Self(parent.join(name));
            let is_over = rank.job.is_none() && folder.idle_time() > Some(JOINING_TIME);
            let joined = !is_over && folder.claim(&format!("rank{}", rank.index))?;
            Ok(joined.then_some(folder))
        })
    }

    fn idle_time(&self) -> Option<Duration> {
        let claims = fs::metadata(self.0.join(CLAIMS)).ok()?;
        claims.modified().ok()?.elapsed().ok()
    }

    /// Whether this caller is the first to ask for `name`.
    fn claim(&self, name: &str) -> io::Result<bool> {
        let claims = self.0.join(CLAIMS);
        fs::create_dir_all(&claims)?;
        is_new(File::create_new(claims.join(name)).map(drop))
    }
}

/// Offers `take` the names `stem`, `stem-2`, `stem-3` and so on, until it takes one.
fn first_free<T>(stem: &str, take: impl Fn(String) -> io::Result<Option<T>>) -> io::Result<T> {
    let mut name = stem.to_owned();
    let mut number = 1_u64;
    loop {
        if let Some(taken) = take(name)? {
            return Ok(taken);
        }
        number += 1;
        name = format!("{stem}-{number}");
    }
}

fn is_new(creation: io::Result<()>) -> io::Result<bool> {
    match creation {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        other => other.map(|()| true),
    }
}

/// `text` as a short name that needs no quoting in any shell or file system.
fn file_name(text: &str) -> String {
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() || "._-".contains(c) {
            c
        } else {
            '_'
        }
    };
    text.chars().take(100).map(plain).collect()
}
