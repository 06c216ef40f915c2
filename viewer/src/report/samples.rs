//! The samples of a run's processes, added up for its rows.

use std::collections::{BTreeMap, HashMap};

use granum_tools::format::names::Names;
use granum_tools::format::{Breakdown, Kind, Obstacle, Samples, State, Teamwork, longest};
use serde::Serialize;

/// The most functions, lines or stacks that are listed for one row.
const LISTED: usize = 20;

/// What the threads of a kernel or a region were doing, or those outside all labels.
#[derive(Debug, Serialize)]
pub(crate) struct Sampled {
    /// The time in each state.
    states: BTreeMap<State, u64>,
    /// How many samples found a thread working.
    count: u64,
    scalar_share: Option<f64>,
    /// The time in vector arithmetic, by the vectors' bits.
    vector_ns: BTreeMap<u16, u64>,
    scalar_ns: u64,
    memory_ns: u64,
    obstacles: BTreeMap<Obstacle, u64>,
    functions: Vec<Hot>,
    lines: Vec<Hot>,
    waits: Vec<Hot>,
    team: Teamwork,
    #[serde(skip)]
    pub(crate) all: Breakdown,
}

#[derive(Debug, Serialize)]
struct Hot {
    name: String,
    ns: u64,
}

impl From<Breakdown> for Sampled {
    fn from(all: Breakdown) -> Self {
        fn list<K: ToString>(times: &BTreeMap<K, u64>) -> Vec<Hot> {
            let hot = |(name, ns): (&K, u64)| Hot {
                name: name.to_string(),
                ns,
            };
            longest(times).take(LISTED).map(hot).collect()
        }
        let instructions = &all.instructions;
        Self {
            states: all.states.clone(),
            count: instructions.samples,
            scalar_share: instructions.scalar_share(),
            vector_ns: instructions.vector_ns.clone(),
            scalar_ns: instructions.scalar_ns,
            memory_ns: instructions.memory_ns,
            obstacles: instructions.obstacles.clone(),
            functions: list(&all.functions),
            lines: list(&all.lines),
            waits: list(&all.waits),
            team: all.team,
            all,
        }
    }
}

/// What is known of the samples as a whole.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Sampling {
    /// The samples outside all labels.
    pub(crate) unlabelled: Option<Sampled>,
    /// The wall time during which no thread was inside a label, over all processes.
    pub(crate) unlabelled_wall_ns: u64,
    /// The time for which other programs kept threads off the cores.
    pub(crate) kept_off_ns: u64,
    /// The working time of all samples.
    pub(crate) working_ns: u64,
    /// Whether any sample has a line.
    pub(crate) has_lines: bool,
    pub(crate) stacks: Vec<Stack>,
}

/// The samples with the same labels, functions and state.
#[derive(Debug, Serialize)]
pub(crate) struct Stack {
    /// The labels around it, and their names as shown, from the outermost.
    pub(crate) labels: Vec<String>,
    pub(crate) names: Vec<String>,
    pub(crate) functions: Vec<String>,
    pub(crate) state: State,
    pub(crate) ns: u64,
}

#[derive(Debug, Default)]
pub(super) struct Merged {
    whole: Sampling,
    by_label: HashMap<Option<(String, Kind)>, Breakdown>,
    by_path: BTreeMap<Vec<String>, Breakdown>,
}

impl Merged {
    pub(super) fn add(&mut self, samples: &Samples) {
        let whole = &mut self.whole;
        whole.unlabelled_wall_ns =
            super::sum([whole.unlabelled_wall_ns, samples.unlabelled_wall_ns]);
        whole.kept_off_ns = super::sum([whole.kept_off_ns, samples.kept_off_ns]);
        for place in &samples.places {
            let labels = place.path.iter().map(|(label, _)| label.clone()).collect();
            self.by_path.entry(labels).or_default().add(samples, place);
            let last = place.path.last().cloned();
            self.by_label.entry(last).or_default().add(samples, place);
        }
    }

    /// The samples of a label. If that ran on several devices, the first row to ask gets them.
    pub(super) fn take(&mut self, label: &str, kind: Kind) -> Option<Sampled> {
        self.by_label
            .remove(&Some((label.to_owned(), kind)))
            .map(Into::into)
    }

    pub(super) fn finish(mut self, names: &Names) -> Sampling {
        let whole = &mut self.whole;
        whole.unlabelled = self.by_label.remove(&None).map(Into::into);
        for (labels, all) in self.by_path {
            whole.working_ns = whole.working_ns.saturating_add(all.ns(State::Working));
            whole.has_lines |= !all.lines.is_empty();
            let names = Vec::from_iter(labels.iter().map(|label| names.of(label).to_owned()));
            whole.stacks.extend(
                all.stacks
                    .into_iter()
                    .map(|((state, functions), ns)| Stack {
                        labels: labels.clone(),
                        names: names.clone(),
                        functions,
                        state,
                        ns,
                    }),
            );
        }
        self.whole
    }
}
