//! One tuner with its key, and how it starts from the tuning file and goes back into it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use granum_tools_api::Time;
use parking_lot::Mutex;

use super::parameter::{self, Parameter};
use super::problem::{Point, Problem};
use super::round::Sample;
use super::tuner::Tuner;
use crate::format::tuning::{Entry, Judge, Key, Outcome, Setting, Status, Trial, Tuned};

/// The choice for sizes that are all within this many doublings is used before it is measured.
const NEAR: u32 = 2;

#[derive(Debug)]
pub(super) struct Slot {
    pub(super) key: Key,
    pub(super) parameters: Vec<Parameter>,
    /// The number of items to which times are scaled, so that sizes of one class compare.
    pub(super) items: f64,
    pub(super) tuner: Mutex<Tuner>,
    /// Whether the tuner has learnt something since it was last saved.
    pub(super) is_dirty: AtomicBool,
}

impl Slot {
    pub(super) fn new(
        key: Key,
        parameters: Vec<Parameter>,
        judge: Judge,
        default: Point,
        items: f64,
    ) -> Self {
        let seed = BuildHasherDefault::<DefaultHasher>::new().hash_one(&key);
        Self {
            tuner: Mutex::new(Tuner::new(judge, default, seed, || Time::now().nanos())),
            is_dirty: AtomicBool::new(false),
            key,
            parameters,
            items,
        }
    }

    /// Starts from the file's entry for this key. If its choice cannot be used, says why.
    pub(super) fn resume(&mut self, entry: &Entry, problem: &dyn Problem) -> Result<(), String> {
        let read = |setting| self.legal_point(setting, problem);
        let sample = |trial: &Trial| {
            Some((
                self.legal_point(&trial.setting, problem).ok()?,
                trial.figure,
            ))
        };
        let history: Vec<Sample> = entry.trials.iter().filter_map(sample).collect();
        // Defaults differ within a size class, so an entry that chose its default means ours.
        let kept_default =
            entry.status != Status::Pinned && entry.default.as_ref() == Some(&entry.choice);
        let choice = (!kept_default).then(|| read(&entry.choice)).transpose();

        let tuner = self.tuner.get_mut();
        tuner.choice = match choice {
            Ok(choice) => choice.unwrap_or_else(|| tuner.default.clone()),
            Err(why) => {
                tuner.fix(Outcome::Illegal);
                return Err(why);
            }
        };
        tuner.gain = entry.gain.filter(|&gain| gain > 0.0);
        match entry.status {
            Status::Pinned => tuner.fix(Outcome::Pinned),
            Status::Settled => tuner.trust(),
            Status::Searching => {
                tuner.history = history;
                self.items = entry
                    .items
                    .filter(|&items| items > 0.0)
                    .unwrap_or(self.items);
            }
        }
        Ok(())
    }

    /// Starts from the nearest of the choices that were made for other sizes.
    pub(super) fn inherit(&mut self, others: &[(Vec<u64>, Setting)], problem: &dyn Problem) {
        let doublings = |(a, b): (&u64, &u64)| a.leading_zeros().abs_diff(b.leading_zeros());
        let usable = |(size, choice): &(Vec<u64>, Setting)| {
            let distance = size.iter().zip(&self.key.size).map(doublings).max()?;
            Some((distance, self.legal_point(choice, problem).ok()?))
        };
        let nearest = others.iter().filter_map(usable).min_by_key(|near| near.0);
        let tuner = self.tuner.get_mut();
        match nearest {
            Some((..=NEAR, choice)) => tuner.choice = choice,
            far => tuner.hint = far.map(|(_, choice)| choice),
        }
    }

    /// The choice, if it is known to be other than the default.
    pub(super) fn finding(&self) -> Option<Setting> {
        let tuner = self.tuner.lock();
        let is_known = tuner.gain.is_some() || tuner.outcome() == Outcome::Pinned;
        (is_known && tuner.choice != tuner.default).then(|| self.setting(&tuner.choice))
    }

    /// The entry for the tuning file, if there is anything new to save.
    pub(super) fn take_news(&self) -> Option<Entry> {
        if !self.is_dirty.swap(false, Ordering::Relaxed) {
            return None;
        }
        let tuner = self.tuner.lock();
        let status = match tuner.outcome() {
            Outcome::Searching => Status::Searching,
            Outcome::Settled => Status::Settled,
            _ => return None,
        };
        Some(Entry {
            key: self.key.clone(),
            status,
            choice: self.setting(&tuner.choice),
            default: Some(self.setting(&tuner.default)),
            gain: tuner.gain.map(|gain| (gain * 1e3).round() / 1e3),
            updated: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            items: (status == Status::Searching).then_some(self.items),
            trials: self.trials(&tuner.history),
        })
    }

    /// What the run's record says of this tuner.
    pub(super) fn record(&self) -> Tuned {
        let tuner = self.tuner.lock();
        Tuned {
            key: self.key.clone(),
            outcome: tuner.outcome(),
            judge: tuner.judge,
            default: self.setting(&tuner.default),
            choice: self.setting(&tuner.choice),
            gain: tuner.gain,
            candidates: tuner.candidates,
            overhead_ns: tuner.overhead_nanos(),
            trials: self.trials(&tuner.log),
        }
    }

    fn legal_point(&self, setting: &Setting, problem: &dyn Problem) -> Result<Point, String> {
        let point = parameter::point(&self.parameters, setting)?;
        if problem.is_legal(&point) {
            Ok(point)
        } else {
            Err("it is not legal here".to_owned())
        }
    }

    fn setting(&self, point: &[f64]) -> Setting {
        parameter::setting(&self.parameters, point)
    }

    fn trials(&self, samples: &[Sample]) -> Vec<Trial> {
        let trial = |(point, figure): &Sample| Trial {
            setting: self.setting(point),
            figure: *figure,
        };
        samples.iter().map(trial).collect()
    }
}
