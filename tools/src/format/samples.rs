//! What the `hotspots` tool found the threads doing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Kind, Site, is_default};

/// The samples of one process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Samples {
    /// What stacks are made of.
    pub frames: Vec<Frame>,
    /// The samples of each region and kernel, and those outside all labels.
    pub places: Vec<Place>,
    /// The wall time during which no thread was inside a label.
    pub unlabelled_wall_ns: u64,
    /// The time for which other programs kept this one's threads off the cores.
    pub kept_off_ns: u64,
}

/// A call in a stack, which may have been inlined.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Frame {
    /// The function's name, or else that of its file.
    pub function: String,
    /// The line that was running, if the program has line tables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<Site>,
    /// Whether it is the program's, and not that of a standard library, rayon, Kokkos or Granum.
    pub is_own: bool,
}

/// The samples of one place in the tree of regions and kernels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Place {
    /// The label and the kind of each step, from the outermost. It is empty outside all labels.
    pub path: Vec<(String, Kind)>,
    /// Where it was first entered, as a stack showed, if the runtime did not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<Site>,
    /// What its threads were doing.
    pub stacks: Vec<Stack>,
    /// What the working ones executed.
    #[serde(skip_serializing_if = "is_default")]
    pub instructions: Instructions,
    /// How its dispatches were spread over threads.
    #[serde(skip_serializing_if = "is_default")]
    pub team: Teamwork,
}

/// Some samples with the same calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Stack {
    /// Indices into [`Samples::frames`], from the outermost. They are the program's own frames, the
    /// function that the last of those called, and the one that was running.
    pub frames: Vec<usize>,
    /// What the thread was doing.
    pub state: State,
    /// The time that the samples stand for.
    pub ns: u64,
}

/// What a thread is doing.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// It runs the program's code.
    #[default]
    Working,
    /// The program's code waits for a lock, for input or for time to pass.
    Blocked,
    /// It spins in the scheduler of Granum, rayon or OpenMP, for lack of work.
    Spinning,
    /// It sleeps in that scheduler.
    Asleep,
    /// Outside any kernel, it works for Granum or for a GPU's driver.
    #[serde(other)]
    Runtime,
}

/// The working samples, by the instructions at which they fell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Instructions {
    /// How many there were.
    pub samples: u64,
    /// The time in floating-point arithmetic on one value.
    pub scalar_ns: u64,
    /// The time in vector arithmetic, by the vectors' bits.
    pub vector_ns: BTreeMap<u16, u64>,
    /// The time in instructions that read or write memory other than the stack.
    pub memory_ns: u64,
    /// The time outside vector arithmetic, by what seems to keep its loop from that.
    pub obstacles: BTreeMap<Obstacle, u64>,
    /// The program's line with the most scalar arithmetic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scalar_site: Option<Site>,
}

/// Something in a loop's machine code that keeps it from using vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Obstacle {
    /// It was built without optimisation.
    Unoptimised,
    /// An atomic update.
    Atomic,
    /// A call for each item.
    Call,
    /// Each turn needs a float from the last.
    Chain,
    /// An address grows by more than an item in each turn.
    Stride,
    /// An address is read from memory.
    Gather,
    /// A branch on a float.
    Branch,
    /// A store comes before a load, which it might change.
    Alias,
    /// A test that may leave the loop, such as a bounds check.
    Exit,
    /// One that this version does not know.
    #[serde(other)]
    Other,
}

/// Sums over the dispatches of a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Teamwork {
    /// The dispatches.
    pub calls: u64,
    /// Their indices or items, where those are known.
    pub items: u64,
    /// The threads that could work on each. A pool that is not running counts as none.
    pub threads: u64,
    /// The threads that did.
    pub workers: u64,
    /// The stretches of work that those took up, such as rayon's jobs.
    pub shares: u64,
    /// The time of those stretches.
    pub busy_ns: u64,
}

impl Teamwork {
    /// Adds the dispatches of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.items = self.items.saturating_add(other.items);
        self.threads = self.threads.saturating_add(other.threads);
        self.workers = self.workers.saturating_add(other.workers);
        self.shares = self.shares.saturating_add(other.shares);
        self.busy_ns = self.busy_ns.saturating_add(other.busy_ns);
    }
}

impl Instructions {
    /// The time in vector arithmetic of any width.
    pub fn all_vector_ns(&self) -> u64 {
        self.vector_ns
            .values()
            .fold(0, |sum, &ns| ns.saturating_add(sum))
    }

    /// The scalar part of the arithmetic, if there was any.
    pub fn scalar_share(&self) -> Option<f64> {
        let all = self.scalar_ns.saturating_add(self.all_vector_ns());
        (all > 0).then(|| self.scalar_ns as f64 / all as f64)
    }

    /// The width in bits that most of the vector arithmetic had.
    pub fn width(&self) -> Option<u16> {
        longest(&self.vector_ns).next().map(|(&bits, _)| bits)
    }

    fn merge(&mut self, other: &Self) {
        if other.scalar_ns > self.scalar_ns {
            self.scalar_site.clone_from(&other.scalar_site);
        }
        self.samples = self.samples.saturating_add(other.samples);
        self.scalar_ns = self.scalar_ns.saturating_add(other.scalar_ns);
        self.memory_ns = self.memory_ns.saturating_add(other.memory_ns);
        (other.vector_ns.iter()).for_each(|(&bits, &ns)| add(&mut self.vector_ns, bits, ns));
        (other.obstacles.iter()).for_each(|(&it, &ns)| add(&mut self.obstacles, it, ns));
    }
}

/// The samples of some places, added up in the ways that a report shows them.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Breakdown {
    /// The time in each state.
    pub states: BTreeMap<State, u64>,
    /// The working time by the program's innermost function, and what that called.
    pub functions: BTreeMap<String, u64>,
    /// The working time by the program's innermost line.
    pub lines: BTreeMap<Site, u64>,
    /// The blocked time by function, with its line.
    pub waits: BTreeMap<String, u64>,
    /// The time by state and by the functions of a stack, from the outermost.
    pub stacks: BTreeMap<(State, Vec<String>), u64>,
    /// What the working threads executed.
    pub instructions: Instructions,
    /// How the dispatches were spread over threads.
    pub team: Teamwork,
    /// A [`Place::site`].
    pub site: Option<Site>,
}

impl Breakdown {
    /// Adds one of the places of `samples`.
    pub fn add(&mut self, samples: &Samples, place: &Place) {
        self.instructions.merge(&place.instructions);
        self.team.merge(&place.team);
        self.site = self.site.take().or_else(|| place.site.clone());
        for &Stack {
            ref frames,
            state,
            ns,
        } in &place.stacks
        {
            let frames = Vec::from_iter(frames.iter().filter_map(|&it| samples.frames.get(it)));
            let names = frames.iter().map(|frame| frame.function.clone());
            add(&mut self.states, state, ns);
            add(&mut self.stacks, (state, names.collect()), ns);
            let own = frames.iter().rposition(|frame| frame.is_own);
            let site = own.and_then(|own| frames[own].site.clone());
            let name = match &frames[own.unwrap_or(0)..] {
                [] => "(unknown)".to_owned(),
                [caller, callee, ..] if own.is_some() => {
                    format!("{} > {}", caller.function, callee.function)
                }
                // The program's code was inlined into the runtime's loop. A wait ends in a system
                // call, which says less than the function that made it.
                [_, callee, .., running] if state == State::Blocked => {
                    format!("{} > {}", callee.function, running.function)
                }
                [.., running] => running.function.clone(),
            };
            match (state, site) {
                (State::Working, site) => {
                    add(&mut self.functions, name, ns);
                    site.into_iter().for_each(|it| add(&mut self.lines, it, ns));
                }
                (State::Blocked, Some(site)) => {
                    add(&mut self.waits, format!("{name} at {site}"), ns)
                }
                (State::Blocked, None) => add(&mut self.waits, name, ns),
                _ => {}
            }
        }
    }

    /// The time in one state.
    pub fn ns(&self, state: State) -> u64 {
        self.states.get(&state).copied().unwrap_or(0)
    }
}

fn add<K: Ord>(times: &mut BTreeMap<K, u64>, key: K, ns: u64) {
    let total = times.entry(key).or_default();
    *total = total.saturating_add(ns);
}

/// The entries of `times`, longest first.
pub fn longest<K>(times: &BTreeMap<K, u64>) -> impl Iterator<Item = (&K, u64)> {
    let mut entries = Vec::from_iter(times.iter().map(|(key, &ns)| (key, ns)));
    entries.sort_by_key(|&(_, ns)| std::cmp::Reverse(ns));
    entries.into_iter()
}
