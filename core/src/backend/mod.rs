//! Back ends: where kernels run and views live.
//!
//! Each implements the [`interface`], in a folder of its own. None knows another, and none tells
//! the tools anything but the times that it measures. A device's back end is registered by its row
//! in `backends!` below.

mod builtin;
pub(crate) mod cpu;
mod dispatch;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
mod interface;
pub(crate) mod pool;
mod stencil;

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::LazyLock;

use granum_host::variable;
use granum_tools_api::warn;

pub(crate) use self::{builtin::*, dispatch::*, interface::*};
use crate::data::DeviceMemory;
use crate::error::{Result, error};

/// Makes [`Backend`] and `with_backend!` from a row for each device's back end. A row starts with
/// its name, which is both a cargo feature and a value of `GRANUM_BACKEND`. `$d` is a dollar sign.
macro_rules! backends {
    ($d:tt $($(#[$doc:meta])* $name:literal => $Variant:ident($Type:ty),)*) => {
        /// Where a kernel runs, and where a [`View`](crate::View) keeps its elements.
        ///
        /// A policy picks one with [`on`](crate::IntoPolicy::on). Without that, a kernel runs where
        /// its data is, and `GRANUM_BACKEND` says where new views are.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Backend {
            /// The calling thread.
            Serial,
            /// The calling thread and the threads of the current rayon pool.
            Cpu,
            $($(#[$doc])* #[cfg(feature = $name)] $Variant($Type),)*
        }

        /// Evaluates an expression with the [`BackendInterface`] that a [`Backend`] stands for.
        macro_rules! with_backend {
            ($d backend:expr, |$d it:ident| $d body:expr) => {
                match $d backend {
                    host @ (Backend::Serial | Backend::Cpu) => {
                        let is_serial = matches!(host, Backend::Serial);
                        let $d it = $crate::backend::cpu::Cpu { is_serial };
                        $d body
                    }
                    $(#[cfg(feature = $name)] Backend::$Variant(device) => {
                        let $d it = $crate::backend::interface_of(device);
                        $d body
                    })*
                }
            };
        }
        pub(crate) use with_backend;

        const DEVICE_NAMES: &[&str] = &[$($name),*];

        impl Backend {
            /// Every device that is open.
            pub(crate) fn open_devices() -> Vec<Self> {
                let all = std::iter::empty();
                $(#[cfg(feature = $name)]
                let all = all.chain(<$Type>::all_open().into_iter().map(Self::$Variant));)*
                all.collect()
            }

            /// The device that has `memory`.
            pub(crate) fn holding(memory: &dyn DeviceMemory) -> Self {
                $(#[cfg(feature = $name)]
                if let Some(device) = <$Type>::holding(memory) {
                    return Self::$Variant(device);
                })*
                unreachable!("no back end allocated {memory:?}")
            }

            /// The default device of the back end called `name`. If that is not open yet and
            /// `may_open` is false, this gives the CPU.
            fn default_device(name: &str, may_open: bool) -> Result<Self> {
                match (name, may_open) {
                    $(#[cfg(feature = $name)]
                    ($name, true) => <$Type>::open_default().map(Self::$Variant),
                    #[cfg(feature = $name)]
                    ($name, false) => Ok(<$Type>::default_if_open().map_or(Self::Cpu, Self::$Variant)),)*
                    _ => Err(error!(
                        NoGpu,
                        "GRANUM_BACKEND is {name}, but this program was built without granum's \
                         `{name}` feature; turn that on, or set the variable to cpu"
                    )),
                }
            }
        }
    };
}

backends! { $
    /// A GPU, which runs `#[kernel]` functions on views in its own memory.
    "gpu" => Gpu(gpu::Gpu),
}

/// Hides the public methods of a device's type, which may have the names of the interface's.
pub(crate) fn interface_of(device: impl BackendInterface) -> impl BackendInterface {
    device
}

// A device stays usable after a panic. Without these, a device's feature would take the two traits
// away from every policy, and so break a crate that never asked for it.
impl UnwindSafe for Backend {}
impl RefUnwindSafe for Backend {}

/// What `GRANUM_BACKEND` says.
enum Named {
    Host(Backend),
    Device(&'static str),
    Unknown(String),
}

static NAMED: LazyLock<Named> = LazyLock::new(|| {
    let mut problems = Vec::new();
    let value = variable::read("GRANUM_BACKEND", &mut problems).unwrap_or_default();
    match value.to_ascii_lowercase().as_str() {
        _ if !problems.is_empty() => Named::Unknown(char::REPLACEMENT_CHARACTER.into()),
        "" | "cpu" => Named::Host(Backend::Cpu),
        "serial" => Named::Host(Backend::Serial),
        name => match DEVICE_NAMES.iter().find(|&&known| known == name) {
            Some(name) => Named::Device(name),
            None => Named::Unknown(value),
        },
    }
});

impl Backend {
    /// The back end that `GRANUM_BACKEND` names. If that is a device that is not open yet and
    /// `may_open` is false, this gives the CPU.
    #[inline]
    pub(crate) fn named(may_open: bool) -> Result<Self> {
        match &*NAMED {
            Named::Host(backend) => Ok(*backend),
            Named::Device(name) => Self::default_device(name, may_open),
            Named::Unknown(value) => Err(error!(
                Configuration,
                "GRANUM_BACKEND is {value:?}; set it to cpu, serial or {}",
                DEVICE_NAMES.join(" or ")
            )),
        }
    }

    /// The default for work on the host's data. An invalid `GRANUM_BACKEND` only gets a warning.
    #[inline]
    pub(crate) fn for_host_data() -> Self {
        static IS_SERIAL: LazyLock<bool> = LazyLock::new(|| {
            if let (Named::Unknown(_), Err(error)) = (&*NAMED, Backend::named(false)) {
                warn(format_args!("{error}. Loops over host data use cpu"));
            }
            matches!(*NAMED, Named::Host(Backend::Serial))
        });
        if *IS_SERIAL { Self::Serial } else { Self::Cpu }
    }
}
