//! Works with the `tracing` crate. Needs the feature `tracing`.
//!
//! [`RegionLayer`] turns a program's spans into regions. The other direction is the built-in tool
//! `tracing`, which needs no code, but does need a subscriber: [`chrome`] sets one up. With both
//! directions on, each span, region and kernel appears once on each side.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::path::Path;

use granum_tools_api::Site;
use tracing_chrome::ChromeLayerBuilder;
pub use tracing_chrome::FlushGuard;
use tracing_core::span::Id;
use tracing_core::{Subscriber, dispatcher};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use super::annotate::Region;
use crate::dispatch::hooks;

/// A layer that opens a [region](crate::region), with the span's name, whenever a span is entered.
///
/// A span that is entered many times, on one thread or on several, is a region each time. So a
/// future's region counts its polls, and holds no time in which it was suspended. Choose among the
/// spans with [`Layer::with_filter`].
///
/// ```
/// use tracing_subscriber::prelude::*;
///
/// tracing_subscriber::registry().with(granum::tracing::RegionLayer::new()).init();
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RegionLayer;

thread_local!(static ENTERED: RefCell<Vec<(Id, Region)>> = const { RefCell::new(Vec::new()) });

impl RegionLayer {
    /// The layer.
    pub fn new() -> Self {
        Self
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for RegionLayer {
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if !hooks::is_on() {
            return;
        }
        // The tool `tracing` makes these from kernels and regions, which the tools have seen.
        let is_ours = |target| {
            matches!(
                target,
                "granum::kernel" | "granum::region" | "granum::share"
            )
        };
        if let Some(span) = context.metadata(id).filter(|span| !is_ours(span.target())) {
            let site = span
                .file()
                .zip(span.line())
                .map(|(file, line)| Site { file, line });
            let entry = (id.clone(), Region::for_span(span.name(), site));
            // A thread that is ending has dropped `ENTERED`, and the region then ends at once.
            let _ = ENTERED.try_with(|entered| entered.borrow_mut().push(entry));
        }
    }

    fn on_exit(&self, id: &Id, _context: Context<'_, S>) {
        let entry = ENTERED.try_with(|entered| {
            let mut entered = entered.borrow_mut();
            let newest = entered.iter().rposition(|(open, _)| open == id)?;
            Some(entered.remove(newest))
        });
        // End the region only after `ENTERED` is released, since tools may enter spans too.
        drop(entry);
    }
}

/// Sets up a subscriber that writes every span and event to a Chrome trace at `path`, for a
/// program that has none. The file is complete once the guard is dropped.
///
/// Run the program with `GRANUM_TOOLS=tracing` to have its kernels and regions among the spans.
///
/// # Errors
///
/// If the program has a global subscriber already, or the file cannot be created.
///
/// ```no_run
/// let _guard = granum::tracing::chrome("spans.json")?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn chrome(path: impl AsRef<Path>) -> io::Result<FlushGuard> {
    let path = path.as_ref();
    let taken = || {
        io::Error::other(
            "the program has a `tracing` subscriber already; add a tracing-chrome layer to that one",
        )
    };
    if !dispatcher::get_default(|current| current.is::<tracing_core::subscriber::NoSubscriber>()) {
        return Err(taken());
    }
    let file = File::create(path).map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("cannot create {}: {error}", path.display()),
        )
    })?;
    let (layer, guard) = ChromeLayerBuilder::new()
        .writer(file)
        .include_args(true)
        .build();
    dispatcher::set_global_default(tracing_subscriber::registry().with(layer).into())
        .map_err(|_| taken())?;
    Ok(guard)
}
