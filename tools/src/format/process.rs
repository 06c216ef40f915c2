//! Who wrote a file, and on what.

use std::fs::File;
use std::io::{BufRead, BufReader};

use serde::{Deserialize, Serialize};

/// The process that a profile or a trace describes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Process {
    /// The executable's file name.
    pub program: String,
    /// The machine's name.
    pub host: String,
    /// The system's process id.
    pub pid: u32,
    /// Its place in an MPI job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<Rank>,
    /// The wall clock, in nanoseconds since 1970, at the moment that the file calls 0.
    pub origin_unix_ns: u64,
    /// The machine.
    pub hardware: Hardware,
}

/// A process's place in an MPI job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rank {
    /// The rank, from 0.
    pub index: u32,
    /// How many ranks the job has, if the launcher said.
    pub size: Option<u32>,
}

/// The host machine. A GPU is named in the metadata, under [`ADAPTER`](super::keys::ADAPTER).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Hardware {
    /// The processor's model, where the system tells it.
    pub cpu: Option<String>,
    /// How many threads the process could run at once.
    pub threads: usize,
    /// The operating system, such as `linux`.
    pub os: String,
    /// The instruction set, such as `x86_64`.
    pub arch: String,
}

impl Hardware {
    /// The machine that this process runs on.
    pub fn here() -> Self {
        Self {
            cpu: cpu_model(),
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            os: std::env::consts::OS.to_owned(),
            arch: std::env::consts::ARCH.to_owned(),
        }
    }
}

fn cpu_model() -> Option<String> {
    let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines();
    lines.map_while(Result::ok).find_map(|line| {
        let (key, model) = line.split_once(':')?;
        (key.trim() == "model name").then(|| model.trim().to_owned())
    })
}
