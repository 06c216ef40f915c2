//! The flat view of a profile, with one row a kernel.

use std::collections::HashMap;

use serde::Serialize;

use super::{DeviceTimes, Kind, Node, Profile, Times, Work, Workers};

/// Whose clock timed a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Clock {
    /// The host's, around the whole kernel.
    Host,
    /// The device's timestamp queries.
    Device,
    /// The host's, around the launch alone: the kernel was queued, and no dispatch was timed.
    Launch,
}

/// All calls of one label, kind and device, wherever they were made. See [`Node`] for the fields.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Kernel {
    /// The label.
    pub label: String,
    /// What it is.
    pub kind: Kind,
    /// Where it ran.
    pub device: String,
    /// The calls that have ended, by the host's clock.
    pub host: Times,
    /// Host time, summed over threads, without recursive calls.
    pub host_ns: u64,
    /// Host time with nothing open inside it.
    pub self_ns: u64,
    /// The part of the run during which it was open on the host.
    pub wall_ns: u64,
    /// How many calls had not ended.
    pub open: u64,
    /// The device's own times.
    pub on_device: Option<DeviceTimes>,
    /// How the work was spread over threads.
    pub workers: Option<Workers>,
    /// Declared bytes.
    pub bytes: Option<Work>,
    /// Declared operations.
    pub operations: Option<Work>,
}

impl From<&Node> for Kernel {
    fn from(node: &Node) -> Self {
        Self {
            label: node.label.clone(),
            kind: node.kind,
            device: node.device.clone(),
            host: node.host.clone(),
            host_ns: node.total_ns,
            self_ns: node.self_ns,
            wall_ns: node.wall_ns,
            open: node.open,
            on_device: node.on_device.clone(),
            workers: node.workers,
            bytes: node.bytes,
            operations: node.operations,
        }
    }
}

impl Kernel {
    /// How many calls have ended.
    pub fn calls(&self) -> u64 {
        self.host.count
    }

    /// The clock behind [`times`](Self::times) and [`total_ns`](Self::total_ns).
    pub fn clock(&self) -> Clock {
        match &self.on_device {
            None => Clock::Host,
            Some(device) if device.times.is_empty() => Clock::Launch,
            Some(_) => Clock::Device,
        }
    }

    /// The calls' times, on the device if it timed any.
    pub fn times(&self) -> &Times {
        self.device_times().unwrap_or(&self.host)
    }

    /// The total time, on the device if it timed any call.
    pub fn total_ns(&self) -> u64 {
        self.device_times()
            .map_or(self.host_ns, |times| times.sum_ns)
    }

    /// Its part of a run of `wall_ns`, from 0 to 1.
    pub fn share(&self, wall_ns: u64) -> f64 {
        let own = self
            .device_times()
            .map_or(self.wall_ns, |times| times.sum_ns);
        own.min(wall_ns) as f64 / wall_ns.max(1) as f64
    }

    /// Adds the calls of `other`, such as the same kernel on another rank.
    pub fn merge(&mut self, other: &Self) {
        self.host.merge(&other.host);
        self.host_ns = self.host_ns.saturating_add(other.host_ns);
        self.self_ns = self.self_ns.saturating_add(other.self_ns);
        self.wall_ns = self.wall_ns.saturating_add(other.wall_ns);
        self.open = self.open.saturating_add(other.open);
        merge_option(&mut self.on_device, &other.on_device, DeviceTimes::merge);
        merge_option(&mut self.workers, &other.workers, Workers::merge);
        merge_option(&mut self.bytes, &other.bytes, Work::merge);
        merge_option(&mut self.operations, &other.operations, Work::merge);
    }

    fn device_times(&self) -> Option<&Times> {
        let times = &self.on_device.as_ref()?.times;
        (!times.is_empty()).then_some(times)
    }
}

fn merge_option<T: Default>(into: &mut Option<T>, from: &Option<T>, merge: fn(&mut T, &T)) {
    if let Some(from) = from {
        merge(into.get_or_insert_default(), from);
    }
}

impl Profile {
    /// One row for each kernel label, kind and device, longest first.
    pub fn kernels(&self) -> Vec<Kernel> {
        self.flatten(|kind| kind != Kind::Region)
    }

    /// One row for each region label, longest first.
    pub fn regions(&self) -> Vec<Kernel> {
        self.flatten(|kind| kind == Kind::Region)
    }

    fn flatten(&self, wanted: fn(Kind) -> bool) -> Vec<Kernel> {
        fn key(node: &Node) -> (&str, Kind, &str) {
            (&node.label, node.kind, &node.device)
        }
        let mut rows = Vec::<Kernel>::new();
        let mut places = HashMap::new();
        for (index, node) in self.nodes.iter().enumerate() {
            if !wanted(node.kind) || node.is_heading() {
                continue;
            }
            let mut row = Kernel::from(node);
            if self
                .ancestors(index)
                .any(|above| key(&self.nodes[above]) == key(node))
            {
                (row.host_ns, row.wall_ns) = (0, 0);
            }
            let place = *places.entry(key(node)).or_insert(rows.len());
            match rows.get_mut(place) {
                Some(earlier) => earlier.merge(&row),
                None => rows.push(row),
            }
        }
        rows.sort_by_key(|row| std::cmp::Reverse(row.total_ns()));
        rows
    }
}
