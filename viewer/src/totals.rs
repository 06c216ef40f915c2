//! Adds up the slices of a trace into the profile that the timer would have written.

use std::collections::HashMap;

use granum_tools::format::{Copies, Fences, Kind, Mark, Profile, Section, Times, Work};
use granum_tools_api::Path;
use indexmap::IndexMap;

use crate::chrome::{Lane, Role, Site, Slice, Trace};
use crate::tree::{self, Tree};

/// The nodes that any foreign trace may have, and how many more each name adds to that. A few names
/// can nest in more orders than memory holds.
const NODES: usize = 1 << 16;
const NODES_A_NAME: usize = 64;

/// A slice that encloses the current one.
#[derive(Clone, Copy, Debug)]
struct Frame {
    /// The node that this slice is a call of.
    node: Option<usize>,
    /// The innermost frame, this or an outer one, that has a node.
    owner: Option<usize>,
    /// The label of a foreign slice that is not recursive.
    opens: Option<u32>,
    /// How far the slices inside it reach.
    covered_until: i64,
}

pub(crate) struct Totals<'a> {
    trace: &'a Trace,
    tree: Tree,
    /// By site: its node, where Granum carried its path.
    carried: Vec<Option<usize>>,
    /// By site: the times of fences, copies and sections.
    times: HashMap<u32, Times>,
    /// By site: the time of its slices in all.
    site_ns: Vec<u64>,
    marks: IndexMap<u32, u64>,
    /// By enclosing node and label: the node of a foreign slice.
    nested: HashMap<(Option<usize>, u32), usize, foldhash::fast::RandomState>,
    /// By label: the node of the outermost open foreign slice, for each label seen so far.
    outermost: HashMap<u32, Option<usize>, foldhash::fast::RandomState>,
    frames: Vec<Frame>,
    /// By node: how many of `frames` are calls of it.
    open: Vec<u32>,
}

impl<'a> Totals<'a> {
    pub(crate) fn new(trace: &'a Trace) -> Self {
        let mut tree = Tree::default();
        Self {
            carried: carried_nodes(trace, &mut tree),
            times: HashMap::new(),
            site_ns: vec![0; trace.sites.iter().len()],
            marks: IndexMap::new(),
            nested: HashMap::default(),
            outermost: HashMap::default(),
            frames: Vec::new(),
            open: vec![0; tree.nodes.len()],
            trace,
            tree,
        }
    }

    /// Counts a slice that lies inside the last `depth` that are still open.
    pub(crate) fn add(&mut self, slice: Slice, depth: usize) {
        for frame in self.frames.drain(depth..) {
            if let Some(node) = frame.node {
                self.open[node] -= 1;
            }
            if let Some(label) = frame.opens {
                self.outermost.insert(label, None);
            }
        }
        let site = &self.trace.sites[slice.site];
        let owner = self.frames.last().and_then(|frame| frame.owner);
        let node = self.classify(slice, owner.and_then(|owner| self.frames[owner].node));
        let opens = node.is_some_and(|node| site.role == Role::Foreign && self.open[node] == 0);
        self.frames.push(Frame {
            node,
            opens: opens.then_some(site.label),
            owner: node.map(|_| depth).or(owner),
            covered_until: slice.start,
        });
        let Some(index) = node else { return };

        let (node, ns) = (&mut self.tree.nodes[index], slice.duration());
        node.host.record(ns);
        node.self_ns = node.self_ns.saturating_add(ns);
        if self.open[index] == 0 && !site.args.recursive {
            node.total_ns = node.total_ns.saturating_add(ns);
        }
        self.open[index] += 1;
        if let Some(outer) = owner.map(|owner| &mut self.frames[owner])
            && let Some(parent) = outer.node.map(|node| &mut self.tree.nodes[node])
        {
            let from = outer.covered_until.max(slice.start);
            outer.covered_until = from.max(slice.end);
            parent.self_ns = (parent.self_ns).saturating_sub(outer.covered_until.abs_diff(from));
        }
    }

    /// The node of which `slice` is a call on the host. Anything else is counted here.
    fn classify(&mut self, slice: Slice, inside: Option<usize>) -> Option<usize> {
        let (site, ns) = (&self.trace.sites[slice.site], slice.duration());
        let site_ns = &mut self.site_ns[slice.site as usize];
        *site_ns = site_ns.saturating_add(ns);
        if self.trace.tracks[slice.track].lane == Lane::Marks {
            *self.marks.entry(site.label).or_default() += 1;
            return None;
        }
        let carried = self.carried[slice.site as usize];
        match site.role {
            Role::Kernel | Role::Region | Role::Launch => return carried,
            Role::Foreign => return Some(self.foreign_node(inside, site.label)),
            Role::Device => (self.tree.nodes[carried?].on_device.as_mut()?.times).record(ns),
            Role::Share => {}
            Role::Fence | Role::Copy | Role::Section => {
                self.times.entry(slice.site).or_default().record(ns);
            }
        }
        None
    }

    /// A recursive slice is counted in the node of the outer one.
    fn foreign_node(&mut self, inside: Option<usize>, label: u32) -> usize {
        if let Some(&Some(outer)) = self.outermost.get(&label) {
            return outer;
        }
        let known = self.nested.get(&(inside, label)).copied();
        let node = known.unwrap_or_else(|| self.place_foreign(inside, label));
        self.outermost.insert(label, Some(node));
        node
    }

    /// A new node under `inside`, or the label's node under a heading if the tree is full.
    fn place_foreign(&mut self, inside: Option<usize>, label: u32) -> usize {
        let has_room = self.tree.nodes.len() < NODES + NODES_A_NAME * self.outermost.len();
        let parent = if has_room || inside.is_none() {
            inside
        } else {
            Some(self.tree.child(None, Path::FOLDED, Kind::Region, ""))
        };
        let text = self.trace.sites.label(label);
        let node = *(self.nested.entry((parent, label)))
            .or_insert_with(|| self.tree.child(parent, text, Kind::Slice, ""));
        self.open.resize(self.tree.nodes.len(), 0);
        node
    }

    pub(crate) fn finish(mut self, faults: Vec<String>) -> Profile {
        let Trace {
            header,
            notes,
            sites,
            ..
        } = self.trace;
        let process = header.as_ref().map(|header| header.process.clone());
        let mut profile = Profile::new(process.unwrap_or_default());
        profile.finished = header.is_none() || notes.wall_ns.is_some();
        profile.wall_ns =
            (notes.wall_ns.unwrap_or(0)).max(self.trace.end.abs_diff(self.trace.start));
        profile.metadata.clone_from(&notes.metadata);
        profile.warnings = [notes.warnings.clone(), faults].concat();
        profile.warnings.extend(notes.stopped.clone());
        if self.tree.was_flattened {
            let limit = tree::DEEPEST;
            (profile.warnings).push(format!(
                "slices deeper than {limit} are listed at that depth"
            ));
        }
        for (id, site) in sites.iter().enumerate() {
            let label = sites.label(site.label).to_owned();
            match (self.times.remove(&(id as u32)), self.carried[id]) {
                (Some(times), _) => add_beside_tree(&mut profile, site, label, times),
                (None, Some(node)) => self.add_work(node, site, self.site_ns[id]),
                (None, None) => {}
            }
        }
        let marks = self.marks.iter().map(|(&label, &count)| Mark {
            label: sites.label(label).to_owned(),
            count,
        });
        profile.marks = marks.collect();
        self.settle_tree(&profile);
        profile.nodes = self.tree.nodes;
        profile
    }

    fn add_work(&mut self, node: usize, site: &Site, ns: u64) {
        let node = &mut self.tree.nodes[node];
        let declared = [
            (&mut node.bytes, site.bytes),
            (&mut node.operations, site.operations),
        ];
        for (work, amount) in declared.into_iter().filter(|&(_, amount)| amount > 0.0) {
            let work = work.get_or_insert_default();
            work.merge(&Work { amount, ns });
            // Launches are not matched to device times, so a rate needs every one timed.
            if let Some(device) = &node.on_device {
                let all_timed = device.times.count == node.host.count;
                work.ns = if all_timed { device.times.sum_ns } else { 0 };
            }
        }
    }

    /// Bounds each node's part of the run. A call that was open when the run was cut short left
    /// no slice, so then a node gets at least the time of those inside it.
    fn settle_tree(&mut self, profile: &Profile) {
        let mut inside_ns = vec![0_u64; self.tree.nodes.len()];
        for (index, node) in self.tree.nodes.iter_mut().enumerate().rev() {
            if (!profile.finished || node.host.is_empty()) && !node.is_heading() {
                node.total_ns = node.total_ns.max(inside_ns[index]);
            }
            node.wall_ns = node.total_ns.min(profile.wall_ns);
            if let Some(parent) = node.parent {
                inside_ns[parent] = inside_ns[parent].saturating_add(node.total_ns);
            }
        }
    }
}

/// Adds the paths that slices name to `tree`, and gives the node of each site that names one.
fn carried_nodes(trace: &Trace, tree: &mut Tree) -> Vec<Option<usize>> {
    let paths = &trace.notes.paths;
    let path_of = |site: &Site| paths.get_index_of(&(site.pid.clone(), site.args.path?));
    let is_call = |site: &&Site| {
        matches!(
            site.role,
            Role::Kernel | Role::Launch | Role::Device | Role::Region
        )
    };
    // A path is wanted if it has a call, or lies above one. Its first site tells its kind.
    let mut wanted: Vec<Option<(Kind, &str)>> = vec![None; paths.len()];
    for site in trace.sites.iter().filter(is_call) {
        if let Some(path) = path_of(site) {
            wanted[path].get_or_insert((site.args.kind, &site.args.device));
        }
    }
    for path in (0..paths.len()).rev() {
        if let Some(parent) = paths[path].parent.filter(|_| wanted[path].is_some()) {
            let kind = if paths[parent].is_region {
                Kind::Region
            } else {
                Kind::Slice
            };
            wanted[parent].get_or_insert((kind, ""));
        }
    }
    let mut nodes: Vec<Option<usize>> = Vec::new();
    for (path, wanted) in paths.values().zip(wanted) {
        let parent = path.parent.and_then(|parent| nodes[parent]);
        nodes.push(wanted.map(|(kind, device)| tree.child(parent, &path.label, kind, device)));
    }
    let mut node_of = |site: &Site| {
        let parent = path_of(site).and_then(|path| nodes[paths[path].parent?]);
        let label = trace.sites.label(site.label);
        let node = tree.child(parent, label, site.args.kind, &site.args.device);
        if matches!(site.role, Role::Launch | Role::Device) {
            tree.nodes[node].on_device.get_or_insert_default();
        }
        node
    };
    let calls = trace.sites.iter().map(|site| Some(site).filter(is_call));
    calls.map(|site| site.map(&mut node_of)).collect()
}

fn add_beside_tree(profile: &mut Profile, site: &Site, label: String, times: Times) {
    match site.role {
        Role::Fence => profile.fences.push(Fences {
            reason: label,
            for_tool: site.args.for_tool,
            times,
        }),
        Role::Copy => profile.copies.push(Copies {
            from: site.args.from.clone(),
            to: site.args.to.clone(),
            bytes: site.bytes as u64,
            times,
        }),
        _ => profile.sections.push(Section {
            label,
            times,
            open: 0,
        }),
    }
}
