//! The order in which one thread's kernels touch their views: how soon data is used again, and
//! what neighbouring kernels have in common.

use granum_tools_api::{self as api, Kernel, Label, Stream};
use rustc_hash::FxHashMap;

use crate::format::{Anatomy, Neighbour};

/// The most views that a thread remembers. It then starts afresh.
const MOST_VIEWS: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct History {
    /// The footprints of all dispatches so far, added up.
    touched: u64,
    /// By address: a view's bytes, and the value of `touched` halfway through its last use.
    views: FxHashMap<u64, (u64, u64)>,
    /// The bytes of those views.
    held: u64,
    last: Option<(Label, Vec<Stream>)>,
}

/// What one row's dispatches did with their views.
#[derive(Debug, Default)]
pub(super) struct Usage {
    largest: Anatomy,
    neighbours: Vec<Neighbour>,
    /// For a geometric mean of the distances between uses, weighted by bytes.
    reused_bytes: f64,
    weighted_logs: f64,
}

fn bytes_of(stream: &Stream) -> u64 {
    stream.read.max(stream.written)
}

impl History {
    pub(super) fn add(&mut self, kernel: &Kernel, anatomy: &api::Anatomy, usage: &mut Usage) {
        let footprint: u64 = anatomy.streams.iter().map(bytes_of).sum();
        if footprint > usage.largest.footprint() || usage.largest.extents.is_empty() {
            usage.largest = Anatomy::new(anatomy, &kernel.extents);
        }
        if self.views.len() > MOST_VIEWS {
            (self.views, self.held) = Default::default();
        }
        let now = self.touched + footprint / 2;
        self.touched += footprint;
        for stream in &anatomy.streams {
            let bytes = bytes_of(stream);
            let (size, used) = self.views.entry(stream.address).or_insert((0, now));
            self.held += bytes.saturating_sub(*size);
            if *used < now {
                usage.reused_bytes += bytes as f64;
                usage.weighted_logs += bytes as f64 * ((now - *used).min(self.held) as f64).ln();
            }
            (*size, *used) = (bytes.max(*size), now);
        }
        let last = self.last.replace((kernel.label, anatomy.streams.clone()));
        if let Some((label, earlier)) = last.filter(|(label, _)| *label != kernel.label) {
            usage.add_neighbour(label, &earlier, &anatomy.streams);
        }
    }
}

impl Usage {
    /// Fused, the later kernel reads nothing that the earlier one has at hand, and what both write
    /// is written once.
    fn add_neighbour(&mut self, label: Label, earlier: &[Stream], later: &[Stream]) {
        let shared = later.iter().filter_map(|stream| {
            let other = earlier.iter().find(|it| it.address == stream.address)?;
            let saved = stream.read.min(bytes_of(other)) + stream.written.min(other.written);
            (saved > 0).then_some((&stream.label, saved))
        });
        let saved_bytes = shared.clone().map(|(_, saved)| saved).sum();
        let has_room = self.neighbours.len() < Anatomy::MOST_NEIGHBOURS;
        match self.neighbours.iter_mut().find(|it| label == &*it.label) {
            Some(known) => known.saved_bytes += saved_bytes,
            None if has_room && saved_bytes > 0 => self.neighbours.push(Neighbour {
                label: label.as_str().to_owned(),
                views: shared.map(|(view, _)| view.clone()).collect(),
                saved_bytes,
            }),
            None => {}
        }
    }

    pub(super) fn anatomy(&self) -> Anatomy {
        Anatomy {
            reuse_bytes: (self.weighted_logs / self.reused_bytes).exp() as u64,
            neighbours: self.neighbours.clone(),
            ..self.largest.clone()
        }
    }
}
