//! Random runs, played to the real timer and trace with times of their own.

use std::fs;
use std::sync::{Condvar, Mutex};

use granum_tools::{Run, Timer, Trace};
use granum_tools_api::{
    Compilation, Device, DeviceTime, Fence, Init, Kernel, KernelKind, Label, Path, Region, Role,
    Runtime, Span, Time, Tool,
};
use serde_json::{Value, json};

use crate::support::Scratch;

/// The longest life of a process, in ns.
const LONGEST: u64 = 40_000;

/// A call of a region, a kernel or a fence.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) label: &'static str,
    /// `None` for a region or a fence.
    pub(crate) device: Option<Device>,
    pub(crate) path: Path,
    /// The labels of all that it is inside, on any thread.
    pub(crate) inside: Vec<&'static str>,
    pub(crate) thread: usize,
    pub(crate) span: [u64; 2],
    /// The regions and kernels directly inside it on its thread.
    pub(crate) children: Vec<[u64; 2]>,
    pub(crate) run: Option<[u64; 2]>,
    pub(crate) compiling: Option<[u64; 2]>,
}

impl Call {
    pub(crate) fn is_recursive(&self) -> bool {
        self.inside.contains(&self.label)
    }

    pub(crate) fn is_fence(&self) -> bool {
        self.label == "wait"
    }
}

#[derive(Debug)]
pub(crate) struct Process {
    pub(crate) origin: u64,
    pub(crate) wall_ns: u64,
    pub(crate) calls: Vec<Call>,
}

impl Process {
    /// Each thread works inside the region `main`, which the first has open.
    pub(crate) fn draw(random: &mut fastrand::Rng) -> Self {
        let wall_ns = random.u64(LONGEST / 2..LONGEST);
        let mut main = Call {
            label: "main",
            device: None,
            path: Path::ROOT.child("main".into(), Role::Region),
            inside: Vec::new(),
            thread: 0,
            span: [random.u64(1..wall_ns / 4), wall_ns * 3 / 4],
            children: Vec::new(),
            run: None,
            compiling: None,
        };
        let mut calls = Vec::new();
        for thread in (0..random.usize(1..5)).rev() {
            main.thread = thread;
            main.children = fill(&main, main.path, &mut calls, random);
        }
        calls.push(main);
        Self {
            origin: 1_000_000 + random.u64(..LONGEST / 4),
            wall_ns,
            calls,
        }
    }

    /// Saves its profile in the folder `timed`, and its trace in `traced`.
    pub(crate) fn record(&self, scratch: &Scratch, rank: usize, ranks: usize) {
        let run = Run::new(scratch.path("recorded"));
        let mut tools: [Box<dyn Tool>; 2] = [
            Box::new(Timer::new(run.clone())),
            Box::new(Trace::new(run.clone())),
        ];
        for tool in &mut tools {
            tool.init(&Init::new(Runtime::Granum, || ())).unwrap();
        }
        self.play(&tools);
        tools.iter().for_each(|tool| tool.finish());

        let read = |kind| -> Value {
            serde_json::from_slice(&fs::read(run.file(kind).unwrap()).unwrap()).unwrap()
        };
        let (mut profile, mut trace) = (read("profile"), read("trace"));
        profile["process"]["rank"] = json!({"index": rank, "size": ranks});
        profile["process"]["origin_unix_ns"] = self.origin.into();
        profile["wall_ns"] = self.wall_ns.into();
        trace["otherData"]["process"] = profile["process"].clone();
        let finished = trace["traceEvents"].as_array_mut().unwrap().last_mut();
        finished.unwrap()["args"]["wall_ns"] = self.wall_ns.into();
        scratch.save(&format!("timed/profile-rank{rank}.json"), &profile);
        scratch.save(&format!("traced/trace-rank{rank}.json"), &trace);
    }

    /// Gives the tools each begin and each end on its own thread, in the order of their times.
    fn play(&self, tools: &[Box<dyn Tool>; 2]) {
        let calls = self.calls.iter().enumerate();
        let edges =
            calls.flat_map(|(number, call)| [0, 1].map(|end| (call.span[end], number, end)));
        let mut edges: Vec<_> = edges.collect();
        edges.sort();
        let (turn, has_turned) = (Mutex::new(0), Condvar::new());
        let work = |thread| {
            let mut ids = Vec::new();
            for (place, &(_, number, end)) in edges.iter().enumerate() {
                let call = &self.calls[number];
                if call.thread == thread {
                    let turn = has_turned.wait_while(turn.lock().unwrap(), |turn| *turn < place);
                    for (index, tool) in tools.iter().enumerate() {
                        let id = (end == 1).then(|| ids.remove(ids.len() + index - 2));
                        ids.extend(tell(&**tool, call, number, id));
                    }
                    *turn.unwrap() += 1;
                    has_turned.notify_all();
                }
            }
            // A thread that ended sooner would pass its lane to another.
            drop(has_turned.wait_while(turn.lock().unwrap(), |turn| *turn < edges.len()));
        };
        std::thread::scope(|scope| {
            (0..4).for_each(|thread| drop(scope.spawn(move || work(thread))))
        });
    }
}

/// Draws the calls inside `outer`, whose deepest path is `place`. Returns the spans of its children.
fn fill(
    outer: &Call,
    place: Path,
    calls: &mut Vec<Call>,
    random: &mut fastrand::Rng,
) -> Vec<[u64; 2]> {
    let ([mut now, limit], mut children) = (outer.span, Vec::new());
    let step = (limit - now) / random.u64(1..6) + 4;
    loop {
        let start = now + random.u64(1..step);
        now = start + random.u64(3..step);
        if now >= limit || outer.inside.len() == 4 {
            return children;
        }
        let gpu = Device::gpu(0, "Test GPU");
        let (label, device) = *random
            .choice(&[
                ("solve", None),
                ("sweep", None),
                ("wait", None),
                ("axpy", Some(Device::CPU)),
                ("dot", Some(Device::CPU)),
                ("flux", Some(gpu)),
            ])
            .unwrap();
        let role = device.map_or(Role::Region, |_| Role::Kernel(KernelKind::For));
        let mut call = Call {
            label,
            device,
            path: place.child(Label::new(label), role),
            inside: [&outer.inside[..], &[outer.label]].concat(),
            thread: outer.thread,
            span: [start, now],
            children: Vec::new(),
            run: None,
            compiling: None,
        };
        if device == Some(gpu) {
            let begun = now + random.u64(..LONGEST / 32);
            call.run = Some([begun, begun + random.u64(1..LONGEST / 32)]);
            call.compiling = random.bool().then_some([start + 1, now - 1]);
        } else if !call.is_fence() {
            let deepest = if call.is_recursive() {
                place
            } else {
                call.path
            };
            call.children = fill(&call, deepest, calls, random);
        }
        children.extend((!call.is_fence()).then_some(call.span));
        calls.push(call);
    }
}

/// Begins a call and returns its id, or ends the call that has `id`.
fn tell(tool: &dyn Tool, call: &Call, number: usize, id: Option<u64>) -> Option<u64> {
    let span_of = |times: [u64; 2]| {
        let [start, end] = times.map(Time::from_nanos);
        Span { start, end }
    };
    let span = span_of(call.span);
    let mut region = Region::new(call.path, span.start);
    let mut kernel = Kernel::at(call.path, KernelKind::For);
    let fence = Fence::new(call.label, Device::CPU, call.path);
    (region.recursive, kernel.recursive) = (call.is_recursive(), call.is_recursive());
    (kernel.launch, kernel.deferred) = (number as u64, call.run.is_some());
    kernel.device = call.device.unwrap_or(Device::CPU);
    match (id, call.device) {
        (None, _) if call.is_fence() => return Some(tool.begin_fence(&fence)),
        (None, None) => return Some(tool.begin_region(&region)),
        (None, Some(_)) => return Some(tool.begin_kernel(&kernel)),
        (Some(id), _) if call.is_fence() => tool.end_fence(&fence, id, span),
        (Some(id), None) => tool.end_region(&region, id, span),
        (Some(id), Some(_)) => {
            if let Some(compiling) = call.compiling {
                tool.compilation(&Compilation::new(kernel, span_of(compiling)));
            }
            tool.end_kernel(&kernel, id, span);
            if let Some(run) = call.run {
                tool.device_time(&DeviceTime::new(kernel, span.start, Ok(span_of(run))));
            }
        }
    }
    None
}
