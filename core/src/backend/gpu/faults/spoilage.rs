//! Which elements of a buffer are spoiled, and how a step of the queue changes that.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Fault, Footprint};
use crate::compiler::wgsl::Use;
use crate::error::{Result, name_view};

/// With more parts than this, neighbours are merged, and what lies between them counts as spoiled.
const MAX_PARTS: usize = 256;

/// The spoiled elements of one buffer, as of the latest step that has been replayed.
#[derive(Debug, Default)]
pub(crate) struct Spoilage {
    label: Box<str>,
    parts: Mutex<Vec<(Footprint, Arc<Fault>)>>,
}

impl Spoilage {
    pub(crate) fn new(label: &str) -> Arc<Self> {
        Arc::new(Self {
            label: label.into(),
            parts: Mutex::default(),
        })
    }

    pub(crate) fn access(self: &Arc<Self>, footprint: Footprint, how: Use) -> Access {
        Access {
            data: Arc::clone(self),
            footprint,
            how,
        }
    }

    /// The error of a fault that spoils any element.
    pub(crate) fn check(&self) -> Result<()> {
        let Some((_, fault)) = self.parts.lock().pop() else {
            return Ok(());
        };
        fault.hear();
        Err(fault.error(0))
    }
}

/// What one step of the queue does with some elements of one buffer.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    data: Arc<Spoilage>,
    footprint: Footprint,
    how: Use,
}

impl Access {
    pub(super) fn name(&self) -> String {
        name_view(Some(&self.data.label))
    }

    /// A fault that spoils something which the step reads.
    pub(super) fn fault_read(&self) -> Option<Arc<Fault>> {
        let parts = self.data.parts.lock();
        let mut read = parts
            .iter()
            .filter(|(part, _)| part.overlaps(&self.footprint));
        let (_, fault) = read.next().filter(|_| self.how.reads)?;
        Some(Arc::clone(fault))
    }

    /// Clears the elements that the step overwrites. With a `fault`, spoils those that it writes.
    pub(super) fn leave(&self, fault: Option<&Arc<Fault>>) {
        let Use {
            writes, overwrites, ..
        } = self.how;
        let mut parts = self.data.parts.lock();
        if overwrites || writes && fault.is_some() {
            let rests = std::mem::take(&mut *parts)
                .into_iter()
                .flat_map(|(part, fault)| {
                    let rests = part.without(&self.footprint).into_iter();
                    rests.map(move |rest| (rest, Arc::clone(&fault)))
                });
            *parts = rests.collect();
        }
        if let Some(fault) = fault.filter(|_| writes && !self.footprint.span.is_empty()) {
            parts.push((self.footprint.clone(), Arc::clone(fault)));
        }
        if parts.len() > MAX_PARTS {
            parts.sort_by_key(|(part, _)| part.span.start);
            let pairs = parts.chunks(2).map(|pair| {
                let end = pair.iter().map(|(part, _)| part.span.end).fold(0, u64::max);
                (
                    Footprint::dense(pair[0].0.span.start..end),
                    Arc::clone(&pair[0].1),
                )
            });
            *parts = pairs.collect();
        }
    }
}
