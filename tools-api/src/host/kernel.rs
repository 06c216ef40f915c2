//! A kernel's events, from its begin to the report to its tuner.

use std::thread;

use super::frame::{self, Carried, Outer, Sharer};
use super::{Host, Ids, ToolSet};
use crate::path::Step;
use crate::tuning::Tunable;
use crate::{
    Device, DeviceKind, DeviceTime, Extents, Kernel, KernelKind, NoTime, Offer, Outcome, Path,
    Role, Shape, Span, Time, Work,
};

/// A kernel that is about to run.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The user's label.
    pub label: &'a str,
    /// The label if the user's is empty: the kernel's own name, or its call site.
    pub fallback: &'a str,
    /// The pattern.
    pub kind: KernelKind,
    /// Where it runs.
    pub device: Device,
    /// The size of its index space, if known.
    pub extents: &'a [usize],
    /// The work that the program declared.
    pub work: Work,
}

/// A kernel that has begun. Dropping it ends the kernel.
///
/// Call [`tune`](Self::tune) if the kernel can be tuned, and then [`start`](Self::start).
///
/// A for, reduce or scan on the CPU is the parent of whatever its thread does meanwhile, so it
/// must end on that thread, newest first. Any other kernel may wait for other threads or outlive
/// its caller, and is the parent only of what runs in its [`carried`](Self::carried) place.
#[derive(Debug)]
pub struct OpenKernel {
    host: &'static Host,
    kernel: Kernel,
    /// The tools that see this kernel.
    tools: ToolSet,
    ids: Ids,
    inside: Path,
    outer: Option<Outer>,
    start: Option<Time>,
    trial: Option<Trial>,
}

/// A tuner's request to hear how a dispatch went.
#[derive(Clone, Copy, Debug)]
struct Trial {
    tuner: ToolSet,
    ticket: u64,
}

impl Trial {
    fn report(self, host: &Host, outcome: Outcome) {
        host.tell(self.tuner, |_, tool| tool.report(self.ticket, outcome));
    }
}

impl Host {
    /// Begins a kernel.
    #[inline]
    pub fn begin_kernel(&'static self, launch: &Launch<'_>) -> OpenKernel {
        let text = match (launch.label, launch.fallback) {
            ("", "") => "(unlabelled)",
            ("", text) | (text, _) => text,
        };
        let here = frame::current_path();
        let step = Step::take(here, text, Role::Kernel(launch.kind));
        let (tools, inside) = match self.selection.admits(step.label) {
            true => (ToolSet::MAX, step.inside()),
            false => (self.wants.tunes, here),
        };
        self.fence_for(tools);
        let mut open = OpenKernel {
            host: self,
            kernel: Kernel {
                label: step.label,
                path: step.path,
                recursive: step.is_recursive(),
                kind: launch.kind,
                device: launch.device,
                extents: Extents::new(launch.extents),
                shape: Shape::NONE,
                work: launch.work,
                launch: frame::next_serial(),
                deferred: false,
            },
            tools,
            ids: Ids::default(),
            inside,
            outer: None,
            start: None,
            trial: None,
        };
        self.tell(tools, |index, tool| {
            open.ids[index] = tool.begin_kernel(&open.kernel)
        });
        let is_pattern = matches!(
            launch.kind,
            KernelKind::For | KernelKind::Reduce | KernelKind::Scan
        );
        if is_pattern && launch.device.kind != DeviceKind::Gpu {
            open.outer = Some(Outer::leave_for(inside));
        }
        open
    }
}

impl OpenKernel {
    /// The kernel as the tools see it.
    #[inline]
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Whether any tool tunes.
    #[inline]
    pub fn has_tuner(&self) -> bool {
        self.host.wants.tunes != 0
    }

    /// The shape that the first willing tuner chooses if that is legal, or else `default`.
    pub fn tune(&mut self, default: Shape, tunable: &Tunable<'_>) -> Shape {
        let host = self.host;
        let offer = Offer {
            kernel: &self.kernel,
            default,
            tunable,
        };
        let mut answer = None;
        host.tell(host.wants.tunes, |index, tool| {
            if answer.is_none() {
                answer = tool.choose(&offer).map(|choice| (index, choice));
            }
        });
        let Some((index, choice)) = answer else {
            return default;
        };
        let trial = choice.ticket.map(|ticket| Trial {
            tuner: 1 << index,
            ticket,
        });
        if offer.is_legal(&choice.shape) {
            self.trial = trial;
            return choice.shape;
        }
        host.warn(format_args!(
            "the tool {:?} chose {} for {:?}, which cannot run with it; using {default}",
            host.tools[index].name(),
            choice.shape,
            self.kernel.label,
        ));
        if let Some(trial) = trial {
            trial.report(host, Outcome::Illegal);
        }
        default
    }

    /// Records the shape that the kernel runs with, and starts its clock.
    pub fn start(&mut self, shape: Shape) {
        self.kernel.shape = shape;
        if self.is_timed() {
            self.start = Some(Time::now());
        }
    }

    /// Records a shape that became known only after the start.
    pub(crate) fn set_shape(&mut self, shape: Shape) {
        self.kernel.shape = shape;
    }

    #[inline]
    fn is_timed(&self) -> bool {
        self.tools & self.host.wants.times != 0 || self.trial.is_some()
    }

    /// The kernel's place, for the threads that do its work.
    #[inline]
    pub fn carried(&self) -> Carried {
        let Kernel {
            label,
            path,
            launch,
            ..
        } = self.kernel;
        let tools = self.tools & self.host.wants.shares;
        let sharer = (tools != 0).then_some(Sharer {
            tools,
            label,
            path,
            launch,
        });
        Carried {
            host: self.host,
            inside: self.inside,
            sharer,
        }
    }

    /// Says that the kernel is only being queued. Returns where to send its time on the device,
    /// if any tool wants that. Call it after [`start`](Self::start).
    pub fn on_device(&mut self) -> Option<Late> {
        let tools = self.tools & self.host.wants.device_times;
        if tools == 0 && self.trial.is_none() {
            return None;
        }
        self.kernel.deferred = true;
        let time = DeviceTime {
            kernel: self.kernel,
            launched: self.start.unwrap_or_else(Time::now),
            span: Err(NoTime::Lost("its time was never read back")),
            compile_nanos: 0,
        };
        Some(Late {
            host: self.host,
            tools,
            trial: self.trial.take(),
            time,
        })
    }
}

impl Drop for OpenKernel {
    fn drop(&mut self) {
        let host = self.host;
        if let Some(outer) = self.outer {
            outer.restore(host);
        }
        host.fence_for(self.tools);
        let span = match self.start {
            Some(start) => Span::since(start),
            // The kernel failed before it could start.
            None if self.is_timed() => Span::since(Time::now()),
            None => Span::default(),
        };
        host.tell(self.tools, |index, tool| {
            tool.end_kernel(&self.kernel, self.ids[index], span)
        });
        if let Some(trial) = self.trial {
            let ran_here = self.start.is_some() && self.kernel.device.kind != DeviceKind::Gpu;
            let outcome = match ran_here && !thread::panicking() {
                true => Outcome::Timed {
                    nanos: span.nanos(),
                    compile_nanos: 0,
                },
                false => Outcome::Untimed,
            };
            trial.report(host, outcome);
        }
    }
}

/// Takes a queued kernel's time to the tools, from any thread. If it is just dropped, they hear
/// that the time is missing.
#[derive(Debug)]
pub struct Late {
    host: &'static Host,
    tools: ToolSet,
    trial: Option<Trial>,
    time: DeviceTime,
}

impl Late {
    /// The kernel ran from `start` to `end`, after `compile_nanos` of compiling on the host.
    pub fn deliver(mut self, start: Time, end: Time, compile_nanos: u64) {
        self.time.span = Ok(Span { start, end });
        self.time.compile_nanos = compile_nanos;
    }

    /// The kernel's time cannot be known.
    pub fn missing(mut self, why: NoTime) {
        self.time.span = Err(why);
    }
}

impl Drop for Late {
    fn drop(&mut self) {
        self.host
            .tell(self.tools, |_, tool| tool.device_time(&self.time));
        if let Some(trial) = self.trial {
            let compile_nanos = self.time.compile_nanos;
            let timed = |span: Span| Outcome::Timed {
                nanos: span.nanos(),
                compile_nanos,
            };
            trial.report(self.host, self.time.span.map_or(Outcome::Untimed, timed));
        }
    }
}
