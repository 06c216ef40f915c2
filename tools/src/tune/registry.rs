//! All the tuners of a process: finding them, bringing them their measurements, saving them.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use dashmap::DashMap;
use granum_tools_api::tuning::size_class;
use granum_tools_api::{Device, DeviceKind, Label};

use super::parameter::Parameter;
use super::problem::{Point, Problem};
use super::slot::Slot;
use super::store::Store;
use super::tuner::{Measurement, Step};
use crate::Run;
use crate::format::tuning::{Entry, Judge, Key, Outcome, Status, Trials, Tuned};

thread_local! {
    /// The dispatches on this thread that a search may have slowed.
    static DISTURBANCES: Cell<u64> = const { Cell::new(0) };
}

/// A [`Key`] without its sizes, in a form that is quick to make and to hash.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Family {
    pub(super) label: Label,
    pub(super) identity: u64,
    pub(super) pattern: &'static str,
    pub(super) policy: &'static str,
    pub(super) inputs: Vec<(Label, String)>,
    /// Its index is 0: devices of one model share their choices.
    pub(super) device: Device,
    pub(super) threads: usize,
}

#[derive(Debug)]
pub(super) struct Declaration {
    pub(super) parameters: Vec<Parameter>,
    pub(super) default: Point,
    pub(super) judge: Judge,
}

/// A dispatch that is being measured.
#[derive(Debug)]
struct Pending {
    slot: Arc<Slot>,
    step: Step,
    items: f64,
    /// For a block of code, [`DISTURBANCES`] as it began.
    disturbances: Option<u64>,
}

#[derive(Debug)]
pub(super) struct Registry {
    pub(super) run: Arc<Run>,
    pub(super) store: Store,
    /// The tuners of each family, one a size class.
    slots: DashMap<Family, Vec<Arc<Slot>>>,
    pending: DashMap<u64, Pending>,
    tickets: AtomicU64,
    has_news: AtomicBool,
}

impl Registry {
    pub(super) fn new(run: Arc<Run>, store: Store) -> Self {
        Self {
            run,
            store,
            slots: DashMap::new(),
            pending: DashMap::new(),
            tickets: AtomicU64::new(0),
            has_news: AtomicBool::new(false),
        }
    }

    /// The tuner for `sizes`, if it has been made.
    pub(super) fn find(&self, family: &Family, sizes: &[usize]) -> Option<Arc<Slot>> {
        with_class(&self.slots.get(family)?, sizes).cloned()
    }

    /// Makes the tuner for `sizes`, from its entry in the file or else from those of other sizes.
    #[cold]
    pub(super) fn add(
        &self,
        family: Family,
        sizes: &[usize],
        declaration: Declaration,
        problem: &dyn Problem,
    ) -> Arc<Slot> {
        let Declaration {
            parameters,
            default,
            judge,
        } = declaration;
        let key = self.key(&family, sizes);
        let saved = self.store.family(&key);
        let mut slot = Slot::new(key, parameters, judge, default, items(sizes));
        let entry = saved.iter().find(|entry| entry.key == slot.key);
        if let Some(entry) = entry {
            if let Err(why) = slot.resume(entry, problem) {
                self.refuse(entry, &why);
            } else if self.store.is_frozen() && entry.status != Status::Pinned {
                slot.tuner.get_mut().fix(Outcome::Saved);
            }
        } else if self.store.is_frozen() {
            slot.tuner.get_mut().fix(Outcome::Frozen);
        } else {
            let live = self.slots.get(&family).map(|slots| slots.clone());
            let live = (live.iter().flatten())
                .filter_map(|other| Some((other.key.size.clone(), other.finding()?)));
            let saved = (saved.iter())
                .filter(|other| other.default.as_ref() != Some(&other.choice))
                .map(|other| (other.key.size.clone(), other.choice.clone()));
            slot.inherit(&live.chain(saved).collect::<Vec<_>>(), problem);
        }

        // Another thread may have got here first.
        let mut slots = self.slots.entry(family).or_default();
        with_class(&slots, sizes).cloned().unwrap_or_else(|| {
            slots.reserve_exact(1);
            slots.push_mut(Arc::new(slot)).clone()
        })
    }

    /// Asks a tuner how to run a dispatch, after `rested` that did not ask. Returns the point,
    /// unless it is the default; a ticket; and how many more dispatches need not ask. A point with
    /// no ticket may suit only other dispatches of the class.
    pub(super) fn step(
        &self,
        slot: Arc<Slot>,
        problem: &dyn Problem,
        sizes: &[usize],
        rested: u32,
    ) -> (Option<Point>, Option<u64>, u32) {
        let mut tuner = slot.tuner.lock();
        let before = tuner.progress();
        let mut step = tuner.next(problem, rested);
        // Sizes of one class may have different defaults. Each keeps its own, unless one is pinned.
        let is_default = step.point == tuner.default && tuner.outcome() != Outcome::Pinned;
        // One size of a class may be unable to run what another chose.
        let is_legal = is_default || problem.is_legal(&step.point);
        if let Some(probe) = step.probe.take_if(|_| !is_legal) {
            tuner.abandon(probe);
        }
        self.note(&slot, tuner.progress() != before);
        drop(tuner);

        let point = (!is_default).then(|| step.point.clone());
        let rest = step.rest;
        let ticket = step.probe.map(|probe| {
            DISTURBANCES.set(DISTURBANCES.get() + u64::from(probe.disturbs()));
            let ticket = self.tickets.fetch_add(1, Ordering::Relaxed);
            let pending = Pending {
                disturbances: (slot.key.pattern == Key::CONTEXT).then(|| DISTURBANCES.get()),
                items: items(sizes),
                slot,
                step,
            };
            self.pending.insert(ticket, pending);
            ticket
        });
        (point, ticket, rest)
    }

    /// Brings a measurement to the tuner that asked for it.
    pub(super) fn report(&self, ticket: u64, outcome: granum_tools_api::Outcome) {
        use granum_tools_api::Outcome::{Judged, Timed};
        let Some((_, pending)) = self.pending.remove(&ticket) else {
            return;
        };
        let Pending { slot, step, .. } = &pending;
        let mut tuner = slot.tuner.lock();
        let is_timed = tuner.judge == Judge::Time;
        let measurement = match outcome {
            Timed {
                nanos,
                compile_nanos,
            } if is_timed && nanos > 0 => Some(Measurement {
                figure: (nanos as f64 * slot.items / pending.items).round(),
                nanos,
                compile_nanos,
            }),
            Judged { nanos, figure } if !is_timed => Some(Measurement {
                figure,
                nanos,
                compile_nanos: 0,
            }),
            _ => None,
        };
        let measurement = measurement.filter(|measurement| measurement.figure.is_finite());
        let is_disturbed = is_timed
            && pending
                .disturbances
                .is_some_and(|n| n != DISTURBANCES.get());
        if is_disturbed && measurement.is_some_and(|disturbed| tuner.postpone(step, disturbed)) {
            return;
        }
        let before = tuner.progress();
        if let Some(probe) = step.probe {
            tuner.report(probe, measurement);
        }
        self.note(slot, tuner.progress() != before);
    }

    /// Whether there is more to save since this was last asked.
    pub(super) fn take_news(&self) -> bool {
        self.has_news.swap(false, Ordering::Acquire)
    }

    fn note(&self, slot: &Slot, has_news: bool) {
        if has_news {
            slot.is_dirty.store(true, Ordering::Relaxed);
            self.has_news.store(true, Ordering::Release);
        }
    }

    /// Brings the tuning file and the run's record up to date, and returns the record.
    pub(super) fn save(&self) -> Vec<Tuned> {
        let slots: Vec<Arc<Slot>> = self.slots.iter().flat_map(|slots| slots.clone()).collect();
        let with_news = |slot| Some((slot, Slot::take_news(slot)?));
        let (changed, news): (Vec<&Slot>, Vec<Entry>) =
            slots.iter().map(Arc::as_ref).filter_map(with_news).unzip();
        if !news.is_empty() {
            let is_saved = self.store.save(&news);
            for slot in changed {
                slot.is_dirty.fetch_or(!is_saved, Ordering::Relaxed);
            }
        }
        let mut trials = Trials {
            format: Trials::FORMAT.to_owned(),
            version: Trials::VERSION,
            kernels: slots.iter().map(|slot| slot.record()).collect(),
        };
        trials.kernels.sort_by(|a, b| a.key.cmp(&b.key));
        if !trials.kernels.is_empty() {
            self.run.save(Trials::STEM, &trials);
        }
        trials.kernels
    }

    fn key(&self, family: &Family, sizes: &[usize]) -> Key {
        let hardware = &self.run.process().hardware;
        let (name, cpu) = (family.device.name, hardware.cpu.as_ref());
        let input = |(name, value): &(Label, String)| (name.to_string(), value.clone());
        Key {
            label: family.label.to_string(),
            identity: format!("{:016x}", family.identity),
            pattern: family.pattern.to_owned(),
            policy: family.policy.to_owned(),
            size: classes(sizes).collect(),
            inputs: family.inputs.iter().map(input).collect(),
            device: match family.device.kind {
                DeviceKind::Gpu => name.to_owned(),
                _ => format!("{name} on {}", cpu.unwrap_or(&hardware.arch)),
            },
            threads: family.threads as u32,
        }
    }

    fn refuse(&self, entry: &Entry, why: &str) {
        self.run.warn(format_args!(
            "{} chooses {} for {:?} ({}), but {why}; using the default. Mend the entry, or remove \
             it with `granum tuning forget`",
            self.store.path().display(),
            entry.choice,
            entry.key.label,
            entry.key.context(),
        ));
    }
}

fn classes(sizes: &[usize]) -> impl Iterator<Item = u64> {
    sizes.iter().map(|&size| size_class(size as u64))
}

fn with_class<'a>(slots: &'a [Arc<Slot>], sizes: &[usize]) -> Option<&'a Arc<Slot>> {
    (slots.iter()).find(|slot| slot.key.size.iter().copied().eq(classes(sizes)))
}

fn items(sizes: &[usize]) -> f64 {
    sizes.iter().map(|&size| size.max(1) as f64).product()
}
