//! Keeps a run's one profile up to date, from the tools that contribute to it.

use std::fmt::{Debug, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use granum_tools_api::ToolError;

use super::{Background, Run, Turn};
use crate::format::tables::{Other, first_rows, other_table};
use crate::format::{Profile, text};

/// The pause between two writings of the profile.
const PAUSE: Duration = Duration::from_millis(400);

/// A profile that is slow to write is written less often: the pause is this many times as long.
const PAUSE_PER_WRITING: u32 = 10;

/// The longest pause for each byte. A small profile is slow only because the machine is busy,
/// which is no reason for a crash to lose more.
const PAUSE_PER_BYTE: Duration = Duration::from_nanos(400);

/// A tool's part of the profile.
pub(crate) trait Part: Debug + Send + Sync {
    /// Adds the totals so far, and the tool's name.
    fn fill(&self, profile: &mut Profile);

    /// What to tell the user of a finished profile.
    fn summary(&self, profile: &Profile) -> String;
}

impl Run {
    /// Adds a part to the profile. The first one starts the thread that writes it.
    pub(crate) fn contribute(self: &Arc<Self>, part: Arc<dyn Part>) -> Result<(), ToolError> {
        self.parts.lock().push(part);
        let mut writer = self.profile_writer.lock();
        if writer.is_none() {
            let run = Arc::clone(self);
            *writer = Some(Background::start("granum profile", move |turn| {
                run.write_profile(turn)
            })?);
        }
        Ok(())
    }

    /// Writes the finished profile and prints its summary. Events have stopped before any tool
    /// finishes, so the first part to call this does it for all.
    pub(crate) fn finish_profile(&self) {
        // The run ends here, and not after the tools' writing.
        self.elapsed(Turn::Last);
        if let Some(writer) = &*self.profile_writer.lock() {
            writer.finish();
        }
    }

    fn write_profile(&self, turn: Turn) -> ControlFlow<(), Duration> {
        let began = Instant::now();
        let parts = self.parts.lock().clone();
        let mut profile = Profile::new(self.process.clone());
        profile.finished = turn == Turn::Last;
        parts.iter().for_each(|part| part.fill(&mut profile));
        let elapsed = self.elapsed(turn);
        (profile.wall_ns, profile.cpu_ns) = (elapsed.wall_ns, Some(elapsed.cpu_ns));
        profile.limits = self.gauge().of(&profile, self.is_alone());
        profile.metadata = self.metadata.lock().clone();
        profile.warnings = self.warnings();
        let saved = self.save("profile", &profile);
        if profile.finished {
            self.summarise(|| {
                let mut summary: String = parts.iter().map(|part| part.summary(&profile)).collect();
                summary += &others(&profile);
                if let Some(path) = &saved {
                    let path = path.to_string_lossy();
                    let _ = writeln!(summary, "granum: profile in {}", text::printable(&path));
                }
                summary
            });
        }
        let file = saved.and_then(|path| path.metadata().ok());
        let longest = file.map_or(Duration::MAX, |file| {
            PAUSE_PER_BYTE.mul_f64(file.len() as f64)
        });
        ControlFlow::Continue(PAUSE.max(longest.min(began.elapsed() * PAUSE_PER_WRITING)))
    }
}

/// The program's own fences, and its copies, sections and marks.
fn others(profile: &Profile) -> String {
    let mut rows = Other::all(
        &profile.fences,
        &profile.copies,
        &profile.sections,
        &profile.marks,
    );
    rows.retain(|row| !matches!(row, Other::Fences(fences) if fences.for_tool));
    match first_rows(&rows, |rows| other_table(rows, profile.wall_ns)) {
        table if table.is_empty() => table,
        table => table + "\n",
    }
}
