//! Reads the files of a run into a report, and into a timeline if one is wanted.

use std::io::BufRead;
use std::path::Path;

use anyhow::Context;
use granum_tools::format::Profile;
use granum_tools::format::tuning::Trials;

use crate::chrome::{Stream, Trace, Unit};
use crate::report::{Merger, Report};
use crate::source::{self, Files, Source};
use crate::timeline::Timeline;
use crate::totals::Totals;

const SHORT_TIMELINE: &str =
    "the timeline ends where the trace stopped, while the tables cover the whole run";

/// Merges the processes of a run. A file that cannot be read is a warning, unless none can.
pub(crate) fn load(
    source: &Source,
    unit: Unit,
    timeline: Option<&mut Timeline>,
) -> anyhow::Result<Report> {
    let mut loader = Loader {
        unit,
        timeline,
        merger: Merger::default(),
        errors: Vec::new(),
        has_read: false,
    };
    for files in &source.processes {
        loader.process(files);
    }
    if !loader.has_read && !loader.errors.is_empty() {
        return Err(loader.errors.remove(0));
    }
    let skipped = loader
        .errors
        .iter()
        .map(|error| format!("left out {error:#}"));
    let warnings = source.doubt.iter().cloned().chain(skipped);
    Ok(loader.merger.finish(&source.path, warnings.collect()))
}

struct Loader<'a> {
    unit: Unit,
    timeline: Option<&'a mut Timeline>,
    merger: Merger,
    errors: Vec<anyhow::Error>,
    has_read: bool,
}

impl Loader<'_> {
    fn process(&mut self, files: &Files) {
        let profile = self.read(files.profile.as_deref(), |_, path| {
            Profile::from_json(&source::read_text(path)?).context("not a valid profile")
        });
        let has_times = |profile: &Profile| profile.tools.iter().any(|tool| tool == "timer");
        let needs_trace = self.timeline.is_some() || !profile.as_ref().is_some_and(has_times);
        let traced = self.read(
            files.trace.as_deref().filter(|_| needs_trace),
            |this, path| {
                replay(
                    source::open_trace(path)?,
                    this.unit,
                    this.timeline.as_deref_mut(),
                )
            },
        );
        let mut is_stopped = false;
        let profile = match (profile, traced) {
            (Some(mut profile), Some(traced)) if has_times(&profile) => {
                if let Some(why) = traced.stopped {
                    profile.warnings.extend([why, SHORT_TIMELINE.to_owned()]);
                }
                Some(profile)
            }
            (profile, Some(mut traced)) => {
                traced.totals.memory = profile.and_then(|profile| profile.memory);
                is_stopped = traced.stopped.is_some();
                Some(traced.totals)
            }
            (profile, None) => profile,
        };
        let trials = self.read(files.trials.as_deref(), |_, path| read_trials(path));
        self.merger.add(profile, is_stopped, trials);
    }

    fn read<T>(
        &mut self,
        path: Option<&Path>,
        read: impl FnOnce(&mut Self, &Path) -> anyhow::Result<T>,
    ) -> Option<T> {
        let path = path?;
        let content = read(self, path).with_context(|| path.display().to_string());
        self.has_read |= content.is_ok();
        content.map_err(|error| self.errors.push(error)).ok()
    }
}

/// What a trace adds up to.
#[derive(Debug)]
pub(crate) struct Replayed {
    pub(crate) totals: Profile,
    /// Why the trace stopped, if its run went on.
    stopped: Option<String>,
}

/// The totals of a trace, whose slices also go to `timeline`.
pub(crate) fn replay(
    stream: Stream<impl BufRead>,
    unit: Unit,
    timeline: Option<&mut Timeline>,
) -> anyhow::Result<Replayed> {
    let (trace, slices) = Trace::read(stream, unit)?;
    let mut totals = Totals::new(&trace);
    let mut layout = timeline.map(|timeline| timeline.lay_out(&trace));
    let faults = slices.nest(&trace.tracks, |slice, depth| {
        totals.add(slice, depth);
        if let Some(layout) = &mut layout {
            layout.add(slice, depth);
        }
    })?;
    Ok(Replayed {
        totals: totals.finish(faults),
        stopped: trace.notes.stopped.clone(),
    })
}

/// Reads one process's record of its tuning.
pub(crate) fn read_trials(path: &Path) -> anyhow::Result<Trials> {
    Trials::from_json(&source::read_text(path)?).context("not a valid record of trials")
}
