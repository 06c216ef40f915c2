//! The entries that a command is about.

use std::path::Path;

use anyhow::{Context, ensure};
use granum_tools::format::tuning::{Entry, Key};
use granum_tools_api::tuning::size_class;

#[derive(Debug, Default, clap::Args)]
pub(super) struct Selection {
    /// Only the entries of this kernel or context
    label: Option<String>,
    /// Only those for this size, such as 1000 or 512x512
    #[arg(long, value_parser = classes)]
    size: Option<Classes>,
    /// Only those whose device has this in its name
    #[arg(long, value_name = "TEXT")]
    device: Option<String>,
    /// Only those for this many threads
    #[arg(long, value_name = "N")]
    threads: Option<u32>,
}

#[derive(Clone, Debug)]
struct Classes(Vec<u64>);

impl Selection {
    /// The selected ones of the `entries` of the file at `path`. A label must select something.
    pub(super) fn among<'a>(
        &self,
        entries: impl IntoIterator<Item = &'a Entry>,
        path: &Path,
    ) -> anyhow::Result<Vec<&'a Entry>> {
        let selected: Vec<_> = entries
            .into_iter()
            .filter(|entry| self.admits(&entry.key))
            .collect();
        ensure!(
            !selected.is_empty() || self.label.is_none(),
            "no entry of {} fits that label and those options; `granum tuning` lists them",
            path.display()
        );
        Ok(selected)
    }

    fn admits(&self, key: &Key) -> bool {
        let has_device = |text: &String| key.device.to_lowercase().contains(&text.to_lowercase());
        self.label.as_ref().is_none_or(|label| *label == key.label)
            && self.size.as_ref().is_none_or(|size| size.0 == key.size)
            && self.device.as_ref().is_none_or(has_device)
            && self.threads.is_none_or(|threads| threads == key.threads)
    }
}

fn classes(text: &str) -> anyhow::Result<Classes> {
    let extents = text
        .split(['x', 'X', '×'])
        .map(|extent| extent.trim().parse().map(size_class));
    let classes = extents.collect::<Result<_, _>>().ok();
    classes
        .map(Classes)
        .context("write a size such as 1000 or 512x512")
}
