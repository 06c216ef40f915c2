//! A fault belongs to the data: which reads fail after one, until when, and who else hears of it.

use std::thread;

use granum::gpu::wgpu::Features;
use granum::gpu::{Gpu, Wgsl};
use granum::prelude::*;

use crate::support::{add_one, assert_says, child, element, private, role, view};

#[kernel]
fn shifted(i: usize, to: &mut u32, from: ViewRef<u32, 1>, by: usize) {
    *to = from[i + by];
}

#[kernel]
fn check(i: usize, x: ViewRef<u32, 1>) {
    assert!(x[i] == 0);
}

/// A GPU of its own, and a table on it.
struct Scene {
    gpu: Gpu,
    table: View<u32, 1>,
}

impl Scene {
    fn new() -> Self {
        let gpu = private(Features::all());
        let table = view(Backend::Gpu(gpu), "table", &[1, 2, 3, 4]);
        Self { gpu, table }
    }

    fn zeros(&self) -> View<u32, 1> {
        view(Backend::Gpu(self.gpu), "out", &[0; 4])
    }

    /// The output of a kernel that reads `by` past the end of the table.
    fn shift(&self, label: &str, by: usize) -> View<u32, 1> {
        let mut out = self.zeros();
        parallel_for(label, 4, shifted(&mut out, &self.table, by)).unwrap();
        out
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn each_bad_output_fails_to_read_on_any_thread_and_others_do_not() {
    let scene = Scene::new();
    let (first, second) = (scene.shift("first", 1), scene.shift("second", 1));
    let says = ["index 4 was out of range for axis 0 of view \"table\", whose extent is 4"];
    assert_eq!(scene.shift("good", 0).to_vec().unwrap(), [1, 2, 3, 4]);
    for _ in 0..2 {
        assert_says(first.to_vec(), "first", &says);
        assert_says(second.mirror(), "second", &says);
    }
    thread::scope(|scope| {
        let elsewhere = scope.spawn(|| scene.shift("elsewhere", 1)).join().unwrap();
        let good = scope.spawn(|| scene.shift("good", 0).to_vec());
        assert_eq!(good.join().unwrap().unwrap(), [1, 2, 3, 4]);
        assert_says(elsewhere.to_vec(), "elsewhere", &says);
        assert_says(
            scope.spawn(|| first.to_vec()).join().unwrap(),
            "first",
            &says,
        );
    });
    assert_eq!(scene.table.to_vec().unwrap(), [1, 2, 3, 4]);
}

static COPY: Wgsl = Wgsl::new(
    "@group(0) @binding(0) var<storage, read> source: array<u32>;
     @group(0) @binding(1) var<storage, read_write> destination: array<u32>;
     @compute @workgroup_size(4)
     fn main(@builtin(local_invocation_index) i: u32) { destination[i] = source[i]; }",
);

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn whatever_is_computed_or_copied_from_a_bad_view_is_bad() {
    type Derive = fn(&mut View<u32, 1>, &View<u32, 1>) -> granum::Result<()>;
    let ways: [Derive; 6] = [
        |to, from| deep_copy(to, from),
        |to, from| deep_copy(to, from.view().reversed(0)),
        |to, from| parallel_for("", 4, shifted(to, from, 0)),
        |to, from| parallel_reduce("", 4, Sum, element(from).then(store(to))),
        |to, from| {
            let mut total = View::<u32, 0>::new_on(Backend::Cpu, "total", [])?;
            // Its total is bad too, so it is an error.
            _ = parallel_scan(
                "",
                4,
                Sum,
                Scan::inclusive(to, from).then(store(&mut total)),
            );
            Ok(())
        },
        |to, from| COPY.bind().read(0, from).write(1, to).dispatch("", [4]),
    ];
    let scene = Scene::new();
    for derive in ways {
        let (mut bad, mut middle, mut last) = (scene.shift("bad", 1), scene.zeros(), scene.zeros());
        derive(&mut middle, &bad).unwrap();
        // Mending the source comes too late for what was made of it.
        deep_copy(&mut bad, &[0; 4]).unwrap();
        derive(&mut last, &middle).unwrap();
        drop(middle);
        assert_says(last.to_vec(), "bad", &["out of range"]);
        let mut fresh = scene.zeros();
        derive(&mut fresh, &bad).unwrap();
        assert_eq!(fresh.to_vec().unwrap(), [0; 4]);
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_total_fails_only_if_its_own_data_is_bad() {
    let scene = Scene::new();
    let bad = scene.shift("bad", 1);
    assert_eq!(
        parallel_reduce("", 4, Sum, element(&scene.table)).unwrap(),
        10
    );
    assert_says(parallel_reduce("", 4, Sum, element(&bad)), "bad", &[]);
    assert_says(
        parallel_scan("", 4, Sum, Scan::inclusive(&mut scene.zeros(), &bad)),
        "bad",
        &[],
    );
    assert_eq!(
        parallel_reduce("", 4, Sum, element(&scene.table)).unwrap(),
        10
    );
}

#[kernel]
fn in_every_branch(i: usize, x: &mut u32) {
    if i == 0 {
        *x = 7;
        return;
    }
    if i == 1 {
        *x = 3
    } else {
        *x = 5
    }
    *x += 2 * u32::from(i == 1) + 2;
}

#[kernel]
fn in_some_branches(i: usize, x: &mut u32) {
    if i == 9 {
        return;
    }
    *x = 7;
}

#[kernel]
fn by_index(_: usize, mut row: RowMut<u32>) {
    for k in 0..row.len() {
        row[k] = 7;
    }
}

#[kernel]
fn until_a_break(_: usize, row: RowMut<u32>, stop: u32) {
    for x in row {
        *x = 7;
        if stop == 7 {
            break;
        }
    }
}

#[kernel]
fn by_team(team: Team, row: RowMut<u32>) {
    team.threads(row.len()).for_each(row, |_, x| *x = 7);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_bad_view_is_good_again_only_once_all_of_it_is_overwritten() {
    type Write = fn(&mut View<u32, 1>) -> granum::Result<()>;
    let whole: [Write; 6] = [
        |x| deep_copy(x, &[7; 4]),
        |x| deep_copy(x.view_mut().reversed(0), &[7; 4]),
        |x| parallel_for("", 4, in_every_branch(x)),
        |x| {
            parallel_for("", 1..4, in_every_branch(&mut *x)).and(parallel_for(
                "",
                1,
                in_every_branch(x),
            ))
        },
        |x| parallel_for("", 2, by_index(x.view_mut().reshape([2, 2]).rows(0))),
        |x| parallel_for("", Teams::new(2), by_team(x.view_mut().chunks(3))),
    ];
    let partial: [Write; 6] = [
        |x| deep_copy(x.view_mut().slice(0, 0..3), &[7; 3]),
        |x| parallel_for("", 3, in_every_branch(x)),
        |x| parallel_for("", 4, in_some_branches(x)),
        |x| parallel_for("", 4, add_one(x)),
        |x| parallel_for("", 2, until_a_break(x.view_mut().chunks(2), 7)),
        |x| parallel_for("", Teams::new(1), by_team(x.view_mut().chunks(3))),
    ];
    let scene = Scene::new();
    let after = |write: Write| {
        let mut x = scene.shift("bad", 1);
        write(&mut x).unwrap();
        x.to_vec().ok()
    };
    assert_eq!(whole.map(after), [(); 6].map(|()| Some(vec![7; 4])));
    assert_eq!(partial.map(after), [const { None }; 6]);
}

#[kernel]
fn from_the_left([i, j]: [usize; 2], to: &mut u32, grid: ViewRef<u32, 2>, by: usize) {
    *to = grid[[i, j + by]];
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn only_the_part_that_a_kernel_wrote_is_bad() {
    let backend = Backend::Gpu(private(Features::all()));
    let grid = View::from_fn_on(backend, "grid", [4, 5], |_| 1).unwrap();
    let mut out = View::new_on(backend, "out", [4, 5]).unwrap();
    let inside = MdRange::new([1, 1], [3, 4]);
    parallel_for("bad", inside, from_the_left(&mut out, &grid, 6)).unwrap();
    let says = ["was out of range for axis 1 of view \"grid\", whose extent is 5"];
    assert_says(out.to_vec(), "bad", &says);
    assert_eq!(out.view().slice(0, 3..4).to_vec().unwrap(), [0; 5]);
    parallel_for("good", inside, from_the_left(&mut out, &grid, 1)).unwrap();
    assert_eq!(out.to_vec().unwrap().iter().sum::<u32>(), 6);
}

#[kernel]
fn look_up(_: usize, to: &mut u32, list: ViewRef<u32, 1>, #[result] at: u32) {
    *to = list[at as usize];
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn the_view_is_named_in_a_kernel_that_receives_a_total_and_if_it_is_empty() {
    let scene = Scene::new();
    let (mut out, none) = (
        scene.zeros(),
        view::<u32>(Backend::Gpu(scene.gpu), "none", &[]),
    );
    parallel_reduce(
        "sum",
        4,
        Sum,
        element(&scene.table).then(look_up(&mut out, &none)),
    )
    .unwrap();
    let says = ["index 10 was out of range for axis 0 of view \"none\", whose extent is 0"];
    assert_says(out.to_vec(), "sum", &says);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_fence_reports_a_fault_once_unless_it_has_been_dealt_with() {
    let scene = Scene::new();
    let bad = [
        scene.shift("first", 1),
        scene.shift("second", 1),
        scene.shift("third", 1),
    ];
    assert_says(bad[0].to_vec(), "first", &[]);
    assert_says(scene.gpu.fence(), "first", &["2 later dispatches"]);
    scene.gpu.fence().unwrap();
    assert_says(bad[2].to_vec(), "third", &[]);

    assert_says(
        scene.shift("heard and dropped", 1).to_vec(),
        "heard and dropped",
        &[],
    );
    scene.gpu.fence().unwrap();

    // A fence on another thread does not take it from the thread that launched it.
    parallel_for("no output", 4, check(&scene.table)).unwrap();
    let elsewhere = thread::scope(|scope| scope.spawn(|| scene.gpu.fence()).join().unwrap());
    assert_says(elsewhere, "no output", &["assertion failed"]);
    assert_says(scene.gpu.fence(), "no output", &["assertion failed"]);
    scene.gpu.fence().unwrap();
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_fault_that_nobody_heard_is_printed_once_at_the_end() {
    if let Some(ending) = role() {
        let scene = Scene::new();
        assert!(scene.shift("heard", 1).to_vec().is_err());
        (0..3).for_each(|_| parallel_for("unheard", 4, check(&scene.table)).unwrap());
        match &*ending {
            "finish" => granum::finish(),
            "exit" => std::process::exit(0),
            _ => return,
        }
        return eprintln!("finished");
    }
    for ending in ["finish", "exit", "return"] {
        let (code, stderr) = child(ending, &[], tempfile::tempdir().unwrap().path());
        let lines = Vec::from_iter(stderr.lines().filter(|line| line.starts_with("granum: ")));
        let is_said = |line: &str| {
            line.contains("\"unheard\": on the GPU, an assertion failed")
                && line.contains("2 later")
        };
        assert!(
            code == Some(0) && lines.len() == 1 && is_said(lines[0]),
            "{ending}: {stderr}"
        );
        assert_eq!(
            stderr.ends_with("finished\n"),
            ending == "finish",
            "{stderr}"
        );
    }
}
