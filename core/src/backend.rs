//! Where kernels run and views live.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{LazyLock, Once};

use granum_tools_api::host::variable;
use granum_tools_api::{Device, warn};

use crate::error::{Kind, Result};
#[cfg(feature = "gpu")]
use crate::gpu::{self, Gpu};
use crate::{pool, seam};

/// Where a kernel runs, and where a [`View`](crate::View) keeps its elements.
///
/// A policy picks one with [`on`](crate::IntoPolicy::on). Without that, a kernel runs where its
/// data is, and `GRANUM_BACKEND` says where new views are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// The calling thread.
    Serial,
    /// The calling thread and the threads of the current rayon pool.
    Cpu,
    /// A GPU, which runs `#[kernel]` functions on views in its own memory.
    #[cfg(feature = "gpu")]
    Gpu(Gpu),
}

// A device stays usable after a panic. Without these, the `gpu` feature would take the two traits
// away from every policy, and so break a crate that never asked for it.
impl UnwindSafe for Backend {}
impl RefUnwindSafe for Backend {}

impl Backend {
    /// The back end that `GRANUM_BACKEND` named when it was first needed: `cpu` (the default),
    /// `serial` or `gpu`.
    ///
    /// # Errors
    ///
    /// If the variable holds something else, or names a GPU that cannot be used.
    #[inline]
    pub fn from_env() -> Result<Self> {
        match Named::from_env()? {
            Named::Serial => Ok(Self::Serial),
            Named::Cpu => Ok(Self::Cpu),
            #[cfg(feature = "gpu")]
            Named::Gpu => Gpu::get().map(Self::Gpu),
            #[cfg(not(feature = "gpu"))]
            Named::Gpu => Err(Kind::NoGpuFeature.into()),
        }
    }

    /// The default for work on the host's data, which no value of `GRANUM_BACKEND` can stop.
    #[inline]
    pub(crate) fn for_host_data() -> Self {
        match Named::from_env() {
            Ok(Named::Serial) => Self::Serial,
            Ok(Named::Cpu | Named::Gpu) => Self::Cpu,
            Err(error) => {
                static WARNED: Once = Once::new();
                WARNED.call_once(|| warn(format_args!("{error}. Loops over host data use cpu")));
                Self::Cpu
            }
        }
    }

    /// What [`Self::from_env`] gives if that opens no GPU and is no error, and else the CPU.
    pub(crate) fn default_in_use() -> Self {
        match Named::from_env() {
            Ok(Named::Serial) => Self::Serial,
            #[cfg(feature = "gpu")]
            Ok(Named::Gpu) => Gpu::default_if_open().map_or(Self::Cpu, Self::Gpu),
            _ => Self::Cpu,
        }
    }

    /// The back end as tools see it.
    #[inline]
    pub(crate) fn device(self) -> Device {
        match self {
            Self::Serial => Device::SERIAL,
            Self::Cpu => Device::CPU,
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => gpu.identity(),
        }
    }

    /// How many threads share work that runs on the host. See [`pool::size_for`].
    #[inline]
    pub(crate) fn threads(self, needs_pool: impl FnOnce() -> bool) -> usize {
        match self {
            Self::Serial => 1,
            _ => pool::size_for(needs_pool),
        }
    }
}

/// Where a kernel's views are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// It has none.
    Anywhere,
    Host,
    #[cfg(feature = "gpu")]
    Gpu(Gpu),
}

impl Home {
    /// Where the views of both are. A GPU wins, and then refuses those that are elsewhere.
    #[inline]
    pub(crate) fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Anywhere, home) | (home, Self::Anywhere) | (Self::Host, home) => home,
            #[cfg(feature = "gpu")]
            (Self::Gpu(_), _) => self,
        }
    }
}

/// What `GRANUM_BACKEND` says.
#[derive(Clone, Copy)]
enum Named {
    Serial,
    Cpu,
    Gpu,
}

impl Named {
    #[inline]
    fn from_env() -> Result<Self> {
        static NAMED: LazyLock<Result<Named, String>> = LazyLock::new(|| {
            let mut problems = Vec::new();
            let value = variable::read("GRANUM_BACKEND", &mut problems).unwrap_or_default();
            match value.to_ascii_lowercase().as_str() {
                _ if !problems.is_empty() => Err(char::REPLACEMENT_CHARACTER.into()),
                "" | "cpu" => Ok(Named::Cpu),
                "serial" => Ok(Named::Serial),
                "gpu" => Ok(Named::Gpu),
                _ => Err(value),
            }
        });
        match &*NAMED {
            Ok(named) => Ok(*named),
            Err(value) => Err(Kind::UnknownBackend(value).into()),
        }
    }
}

/// Waits until all queued kernels and copies have ended. Work on the CPU is never queued.
///
/// # Errors
///
/// If a queued kernel failed, such as by an index out of range.
///
/// ```
/// granum::fence()?;
/// # Ok::<(), granum::Error>(())
/// ```
pub fn fence() -> Result<()> {
    #[cfg(feature = "gpu")]
    if let Some(outcome) = gpu::fence_all() {
        return outcome;
    }
    seam::fence("granum::fence", Device::CPU, || Ok(()))
}
