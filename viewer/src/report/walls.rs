//! The wall times of whole processes.

use granum_tools::format::{Kind, Node, Profile, Walls};
use granum_tools_api::Path;

use super::sum;

/// Adds the wall times of a process to those of others.
pub(super) fn add(all: &mut Walls, one: &Walls) {
    let pairs = [
        (&mut all.kernels_ns, one.kernels_ns),
        (&mut all.device_ns, one.device_ns),
        (&mut all.compiling_ns, one.compiling_ns),
        (&mut all.copies_ns, one.copies_ns),
        (&mut all.fences_ns, one.fences_ns),
        (&mut all.any_ns, one.any_ns),
        (&mut all.first_ns, one.first_ns),
    ];
    for (all, one) in pairs {
        *all = all.saturating_add(one);
    }
}

/// The wall times of a profile of Granum 0.1.0, which has none. They are right if nothing overlapped.
pub(super) fn estimate(profile: &Profile) -> Walls {
    let on_device = profile.nodes.iter().flat_map(|node| &node.on_device);
    let fences_ns = |for_tool: bool| {
        let fences = profile.fences.iter().filter(|it| it.for_tool == for_tool);
        sum(fences.map(|fences| fences.times.sum_ns))
    };
    let kernels_ns = outermost_kernel_ns(&profile.nodes);
    let copies_ns = sum(profile.copies.iter().map(|copies| copies.times.sum_ns));
    Walls {
        kernels_ns,
        device_ns: sum(on_device.map(|device| device.total_ns())),
        copies_ns,
        fences_ns: fences_ns(false),
        any_ns: sum([kernels_ns, copies_ns, fences_ns(false), fences_ns(true)]),
        ..Walls::default()
    }
}

/// Whether such a profile shows calls that overlapped. It has only bounds for their wall times.
pub(super) fn has_bounds(profile: &Profile) -> bool {
    let overlaps = |node: &Node| node.wall_ns < node.total_ns;
    profile.walls.is_none() && profile.nodes.iter().any(overlaps)
}

/// The time in kernels that lie in no other kernel.
fn outermost_kernel_ns(nodes: &[Node]) -> u64 {
    let mut in_kernel = vec![false; nodes.len()];
    let outermost = nodes.iter().enumerate().filter(|&(index, node)| {
        let is_inside = node.parent.is_some_and(|parent| in_kernel[parent]);
        let is_kernels_heading = node.is_heading() && node.label == Path::FOLDED_IN_KERNELS;
        in_kernel[index] = is_inside || node.kind != Kind::Region || is_kernels_heading;
        !is_inside && node.kind != Kind::Region
    });
    sum(outermost.map(|(_, node)| match &node.on_device {
        Some(device) if !device.times.is_empty() => device.total_ns(),
        _ => node.wall_ns,
    }))
}
