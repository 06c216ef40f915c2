//! The begin and end of every kernel.

use granum_tools_api::Shape;
use granum_tools_api::host::OpenKernel;

use super::{Carried, Launch, Tunable, session};

/// A kernel that has begun. Dropping it ends the kernel, in a panic too.
///
/// Call [`shape`](Self::shape) or [`start`](Self::start) once, just before the work.
/// The default is for work of Granum's own, which tools do not see as a kernel.
#[derive(Debug, Default)]
#[must_use = "the kernel ends when this is dropped"]
pub(crate) struct Watch(Option<OpenKernel>);

/// Begins a kernel. `launch` runs only if a tool may be on.
///
/// This and the end may wait for devices, so hold no lock that [`super::DeviceHooks`] takes.
#[inline(always)]
pub(crate) fn begin<'a>(launch: impl FnOnce() -> Launch<'a>) -> Watch {
    if session::is_on() {
        begin_watched(&launch())
    } else {
        Watch(None)
    }
}

#[inline(never)]
fn begin_watched(launch: &Launch<'_>) -> Watch {
    Watch(session::find_host().map(|host| host.begin_kernel(launch)))
}

/// Runs `work` as the caller's share of a kernel, whose path it is inside already.
#[inline(always)]
pub(crate) fn as_share<T>(carried: Option<&Carried>, work: impl FnOnce() -> T) -> T {
    match carried {
        Some(carried) if carried.reports_shares() => carried.run(work),
        _ => work(),
    }
}

impl Watch {
    /// Replaces `shape`, the default, by a tuner's choice if there is one. Starts the clock.
    ///
    /// `tunable` runs only if a tuner is on, and gives `None` if the user fixed the whole shape.
    /// The shape is changed in place because each copy of a new one stalls the processor.
    #[inline(always)]
    pub(crate) fn shape<'a>(
        &mut self,
        shape: &mut Shape,
        tunable: impl FnOnce() -> Option<Tunable<'a>>,
    ) {
        let Some(open) = &mut self.0 else {
            return;
        };
        if let Some(tunable) = open.has_tuner().then(tunable).flatten() {
            *shape = open.tune(*shape, &tunable);
        }
        open.start(*shape);
    }

    /// Starts the clock of a kernel that cannot be tuned.
    #[inline(always)]
    pub(crate) fn start(&mut self, shape: Shape) {
        if let Some(open) = &mut self.0 {
            open.start(shape);
        }
    }

    /// Whether any tool is watching.
    #[inline(always)]
    pub(crate) fn is_watched(&self) -> bool {
        self.0.is_some()
    }

    /// What each helper runs its blocks inside. The caller passes it to [`as_share`].
    #[inline(always)]
    pub(crate) fn carried(&self) -> Option<Carried> {
        self.0.as_ref().map(OpenKernel::carried)
    }

    /// Says that the kernel is only being queued, and returns where to send its time on the
    /// device, if any tool wants that.
    #[cfg(feature = "gpu")]
    #[inline]
    pub(crate) fn on_device(&mut self) -> Option<super::Late> {
        self.0.as_mut()?.on_device()
    }
}
