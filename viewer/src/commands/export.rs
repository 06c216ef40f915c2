//! `granum export`: writes a run for other viewers.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::{Input, print, protect, save, tell};
use crate::export::{Cut, write_trace};
use crate::load::load;
use crate::source::Source;

/// Write a run as one strict Chrome trace, or as folded stacks for a flame graph
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    input: Input,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Where to write; a name that ends in .gz implies --gzip [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Compress the output
    #[arg(long)]
    gzip: bool,
    /// Leave out what ends before this time from the run's start, such as 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    from: Option<i64>,
    /// Leave out what starts after this time
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    to: Option<i64>,
    /// Keep only these labels: patterns as in GRANUM_FILTER, such as 'heat::*,!heat::init'
    #[arg(long, value_name = "LIST")]
    labels: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// Chrome trace JSON, for Perfetto
    #[default]
    Chrome,
    /// One line for each stack, with its own time in nanoseconds
    Folded,
}

impl Args {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let window = self.from.unwrap_or(i64::MIN)..=self.to.unwrap_or(i64::MAX);
        ensure!(!window.is_empty(), "--from is later than --to");
        ensure!(
            self.format == Format::Chrome || self.from.or(self.to).is_none(),
            "folded stacks have no times to cut by; export the window as a trace, then fold that"
        );
        let cut = Cut::new(window, self.labels.as_deref());
        let source = self.input.source()?;
        let is_gz = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "gz");
        let write = |out: &mut dyn Write| {
            if !self.gzip && !self.output.as_ref().is_some_and(is_gz) {
                return self.write(&source, &cut, out);
            }
            let mut zipped = std::io::BufWriter::new(GzEncoder::new(out, Compression::fast()));
            self.write(&source, &cut, &mut zipped)?;
            zipped.flush()?;
            Ok(zipped.get_mut().try_finish()?)
        };
        tell(format_args!("reading {}", source.path.display()));
        match &self.output {
            Some(path) => protect(&source, path).and_then(|()| save(path, write))?,
            None => print(write)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn write(&self, source: &Source, cut: &Cut, out: &mut dyn Write) -> anyhow::Result<()> {
        let unit = self.input.foreign.time_unit;
        let warnings = if self.format == Format::Folded {
            let report = load(source, unit, None)?;
            report.write_folded(|label| cut.keeps_label(label), out)?;
            report.warnings
        } else {
            write_trace(&source.processes, unit, cut, out)?
        };
        warnings.iter().for_each(tell);
        Ok(())
    }
}

fn nanoseconds(text: &str) -> anyhow::Result<i64> {
    let time = humantime::parse_duration(text).context("write a time such as 1.5s or 200ms")?;
    Ok(time.as_nanos().try_into()?)
}
