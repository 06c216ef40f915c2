//! What is particular to the skeletons: folded grids, several levels, and devices that lack things.

use granum::limits;
use granum::prelude::*;

use crate::support::{add_one, assert_says, cramped, default, element, random, running_sums, view};

/// The map `x -> a * x + b`. Composing such maps does not commute.
type Line = (u32, u32);

struct Compose;

#[kernel]
impl Reducer<Line> for Compose {
    fn identity(&self) -> Line {
        (1, 0)
    }

    fn join(&self, first: Line, then: Line) -> Line {
        (
            first.0.wrapping_mul(then.0),
            first.1.wrapping_mul(then.0).wrapping_add(then.1),
        )
    }
}

fn random_lines(len: usize) -> Vec<Line> {
    random(len)
        .into_iter()
        .map(|value| (2 * value + 1, value))
        .collect()
}

fn composed(lines: &[Line]) -> Vec<Line> {
    let compose = |so_far: &mut Line, &line| {
        *so_far = Compose.join(*so_far, line);
        Some(*so_far)
    };
    lines.iter().scan((1, 0), compose).collect()
}

#[kernel]
fn count_visit<const R: usize>(index: [usize; R], visits: ViewRef<Atomic<u32>, R>) {
    visits[index].fetch_add(1);
}

#[kernel]
fn element_3d(_: [usize; 3], line: &Line) -> Line {
    *line
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_grid_that_must_be_folded_visits_each_index_once() {
    let backend = cramped();
    let mut counts = View::new_on(backend, "counts", [100_003]).unwrap();
    parallel_for("line", (7..100_000).on(backend), add_one(&mut counts)).unwrap();
    let expected: Vec<_> = (0..100_003)
        .map(|i| u32::from((7..100_000).contains(&i)))
        .collect();
    assert!(counts.to_vec().unwrap() == expected);

    for shape in [[2, 3, 4001], [4001, 3, 2], [3, 4001, 2], [17, 19, 23]] {
        let mut visits = View::new_on(backend, "visits", shape).unwrap();
        let range = MdRange::new([1, 0, 1], shape);
        parallel_for(
            "rows",
            range.on(backend),
            count_visit(visits.view_mut().atomic()),
        )
        .unwrap();
        let columns = range.column_major().tile([3, 0, 5]).on(backend);
        parallel_for("columns", columns, count_visit(visits.view_mut().atomic())).unwrap();
        let twice = View::from_fn_on(Backend::Serial, "", shape, |[i, _, k]| {
            2 * u32::from(i > 0 && k > 0)
        });
        assert!(
            visits.to_vec().unwrap() == twice.unwrap().to_vec().unwrap(),
            "{shape:?}"
        );
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn order_is_kept_through_every_level_with_and_without_subgroups() {
    // On the cramped device, the longest of these has two levels of partial totals.
    for (backend, len) in [default(), cramped()]
        .into_iter()
        .flat_map(|on| [0, 1, 127, 128, 129, 1025, 70_001].map(|len| (on, len)))
    {
        let lines = random_lines(len);
        let expected = composed(&lines);
        let total = expected.last().copied().unwrap_or((1, 0));
        let mut data = view(backend, "lines", &lines);
        assert_eq!(
            parallel_reduce("all", len.on(backend), Compose, element(&data)).unwrap(),
            total,
            "{len}"
        );
        let scan = Scan::inclusive_in_place(&mut data);
        assert_eq!(
            parallel_scan("each", len.on(backend), Compose, scan).unwrap(),
            total,
            "{len}"
        );
        assert!(data.to_vec().unwrap() == expected, "{len} on {backend:?}");
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_reducer_that_does_not_commute_sees_a_box_in_row_major_order() {
    for (backend, shape) in [
        (default(), [5, 7, 3]),
        (default(), [3, 2, 1000]),
        (cramped(), [9, 40, 5]),
    ] {
        let lines = random_lines(shape.iter().product());
        let data = view(backend, "lines", &lines);
        let total = parallel_reduce(
            "box",
            shape.on(backend),
            Compose,
            element_3d(data.view().reshape(shape)),
        );
        assert_eq!(Some(&total.unwrap()), composed(&lines).last(), "{shape:?}");
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_scan_by_key_restarts_across_tiles_and_levels() {
    let (values, start) = (random(70_001), 5);
    // Runs of every length from 1 up, and then one that spans many tiles.
    let keys: Vec<u32> = (0..70_001_u32).map(|i| i.min(30_000).isqrt()).collect();
    let mut expected = vec![0; start];
    let mut sum = 0;
    for i in start..keys.len() {
        sum = if i == start || keys[i] != keys[i - 1] {
            1000
        } else {
            sum
        };
        expected.push(sum);
        sum += values[i];
    }
    for backend in [default(), cramped()] {
        let (values, keys) = (
            view(backend, "values", &values),
            view(backend, "keys", &keys),
        );
        let mut sums = View::<u32, 1>::new_on(backend, "sums", keys.extents()).unwrap();
        let mut total = View::<u32, 0>::new_on(backend, "total", []).unwrap();
        let scan = Scan::exclusive(&mut sums, &values)
            .starting_at(1000)
            .by_key(&keys);
        parallel_scan(
            "runs",
            (start..keys.len()).on(backend),
            Sum,
            scan.then(store(&mut total)),
        )
        .unwrap();
        assert!(sums.to_vec().unwrap() == expected, "{backend:?}");
        assert_eq!(total.to_vec().unwrap(), [sum]);
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn float_sums_give_the_same_bits_on_every_run() {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<f32> = (0..300_000)
        .map(|_| (random.f32() - 0.5) * 10_f32.powi(random.i32(-3..4)))
        .collect();
    let exact: f64 = values.iter().copied().map(f64::from).sum();
    for backend in [default(), cramped()] {
        let (values, range) = (view(backend, "values", &values), values.len().on(backend));
        let mut sums = View::<f32, 1>::new_on(backend, "sums", values.extents()).unwrap();
        let mut run = || {
            let total = parallel_reduce("sum", range, Sum, element(&values)).unwrap();
            let last =
                parallel_scan("sums", range, Sum, Scan::inclusive(&mut sums, &values)).unwrap();
            let bits: Vec<u32> = sums
                .to_vec()
                .unwrap()
                .into_iter()
                .map(f32::to_bits)
                .collect();
            assert_eq!(bits.last(), Some(&last.to_bits()));
            assert!(
                [total, last]
                    .iter()
                    .all(|&sum| (f64::from(sum) - exact).abs() < 1.0)
            );
            (total.to_bits(), bits)
        };
        let first = run();
        assert!((0..3).all(|_| run() == first));
    }
}

#[kernel]
fn rotate(team: Team, out: RowMut<u32>, mut scratch: Scratch<u32>) -> u32 {
    let (rank, size) = (team.league_rank(), team.size());
    team.members().for_each(&mut scratch, |member, mine| {
        *mine = (rank * size + member) as u32
    });
    team.members()
        .for_each(out, |member, out| *out = scratch[(member + 1) % size]);
    team.members().reduce(Sum, (), |_, ()| {
        team.vector(10).reduce(Sum, (), |lane, ()| lane as u32)
    })
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn members_read_their_neighbours_scratch_at_any_vector_length() {
    for (backend, league, size, lanes) in [
        (default(), 3, 256, 8),
        (default(), 2, 5, 3),
        (cramped(), 1234, 32, 4),
    ] {
        let mut out = View::new_on(backend, "out", [league * size]).unwrap();
        let teams = Teams::new(league)
            .size(size)
            .vector_length(lanes)
            .on(backend);
        let kernel = rotate(out.view_mut().chunks(size), Scratch::per_member(1));
        assert_eq!(
            parallel_reduce("rotate", teams, Sum, kernel).unwrap() as usize,
            league * size * 45
        );
        let expected: Vec<_> = (0..league * size)
            .map(|m| (m / size * size + (m + 1) % size) as u32)
            .collect();
        assert!(out.to_vec().unwrap() == expected, "{size} x {lanes}");
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn scratch_lowers_the_largest_team_and_a_larger_one_is_refused() {
    let backend = cramped();
    let mut out = View::new_on(backend, "out", [32]).unwrap();
    let mut largest = |len| {
        let kernel = rotate(out.view_mut().chunks(32), Scratch::per_member(len));
        limits(Teams::new(1).on(backend), &kernel)
            .unwrap()
            .largest_team
    };
    let (roomy, tight) = (largest(1), largest(64));
    assert!(
        roomy == 32 && (1..=2048 / 256).contains(&tight),
        "{roomy} {tight}"
    );
    let mut run = |size, len| {
        let kernel = rotate(out.view_mut().chunks(size), Scratch::per_member(len));
        parallel_reduce("team", Teams::new(1).size(size).on(backend), Sum, kernel)
    };
    assert_eq!(run(tight, 64).unwrap() as usize, 45 * tight);
    assert_says(
        run(tight + 1, 64),
        "team",
        &["team size", &format!("1 to {tight}")],
    );
    assert_says(run(1, 1000), "team", &["bytes of scratch", "2048"]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn eight_threads_scan_different_sizes_on_one_device() {
    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || {
                let values = random(3000 + 9001 * thread);
                let (expected, data) = (running_sums(&values), view(default(), "values", &values));
                for _ in 0..5 {
                    let mut sums =
                        View::<u32, 1>::new_on(default(), "sums", data.extents()).unwrap();
                    let total = parallel_scan(
                        "scan",
                        data.len().on(default()),
                        Sum,
                        Scan::inclusive(&mut sums, &data),
                    );
                    assert_eq!(Some(&total.unwrap()), expected.last());
                    assert!(sums.to_vec().unwrap() == expected);
                }
            });
        }
    });
}
