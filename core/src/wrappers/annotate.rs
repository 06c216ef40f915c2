//! What a program tells the tools about itself.

use std::fmt::Display;
use std::marker::PhantomData;
use std::panic::Location;

use granum_host::{Host, OpenSection, RegionToken};

use crate::dispatch::hooks;

/// Begins a region, which lasts until the result is dropped.
///
/// Kernels and regions that begin inside it, on this thread or in those kernels' workers, are its
/// children in the profile and the trace.
///
/// ```
/// # fn assemble() {}
/// let _solve = granum::region("solve");
/// {
///     let _assemble = granum::region("assemble");
///     assemble();
/// }
/// ```
#[inline]
#[track_caller]
pub fn region(label: impl AsRef<str>) -> Region {
    let site = Location::caller();
    Region {
        open: hooks::host().map(|host| (host, host.push_region_at(label.as_ref(), site.into()))),
        on_this_thread: PhantomData,
    }
}

/// An open [`region`].
///
/// Regions nest. If one is dropped before another that is inside it, both end there, with a
/// warning. For stretches that overlap or move between threads, use a [`Section`].
#[derive(Debug)]
#[must_use = "the region ends when this is dropped: bind it, as in `let _region = ...`"]
pub struct Region {
    open: Option<(&'static Host, RegionToken)>,
    on_this_thread: PhantomData<*const ()>,
}

#[cfg(feature = "tracing")]
impl Region {
    /// Begins a region that stands for a `tracing` span.
    pub(crate) fn for_span(name: &str, site: Option<granum_tools_api::Site>) -> Self {
        Self {
            open: hooks::host().map(|host| (host, host.push_span(name, site))),
            on_this_thread: PhantomData,
        }
    }
}

impl Drop for Region {
    #[inline]
    fn drop(&mut self) {
        if let Some((host, token)) = self.open {
            host.end_region(token);
        }
    }
}

/// A named stopwatch. Unlike regions, sections may overlap, restart and move between threads, and
/// they have no children. Dropping a section stops it.
///
/// ```
/// # fn exchange_halos() {}
/// let mut waiting = granum::Section::new("waiting");
/// for _step in 0..10 {
///     waiting.start();
///     exchange_halos();
///     waiting.stop();
/// }
/// ```
#[derive(Debug)]
pub struct Section(Option<OpenSection>);

impl Section {
    /// A section that is not running.
    pub fn new(label: impl AsRef<str>) -> Self {
        Self(hooks::host().map(|host| host.create_section(label.as_ref())))
    }

    /// Starts the section, unless it is running.
    #[inline]
    pub fn start(&mut self) {
        if let Some(section) = &mut self.0 {
            section.start();
        }
    }

    /// Stops the section, if it is running.
    #[inline]
    pub fn stop(&mut self) {
        if let Some(section) = &mut self.0 {
            section.stop();
        }
    }
}

/// Marks this moment in the trace.
///
/// ```
/// granum::mark("converged");
/// ```
#[inline]
pub fn mark(label: impl AsRef<str>) {
    if let Some(host) = hooks::host() {
        host.mark(label.as_ref());
    }
}

/// States a fact about the run, which is saved with its results.
///
/// ```
/// granum::metadata("grid size", 4096);
/// ```
#[inline]
pub fn metadata(key: impl AsRef<str>, value: impl Display) {
    if let Some(host) = hooks::host() {
        host.metadata(key.as_ref(), &value.to_string());
    }
}
