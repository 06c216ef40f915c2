//! Kernels that read near their index, in every version of their loop, and those that only seem to.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use granum::Atomic;
use granum::prelude::*;
use granum::tool::{Choice, Knob, Offer, Settings, Tool};

use crate::Outcome;

on_every_backend!(
    every_length_of_row_gives_what_a_plain_loop_does,
    an_index_that_is_not_near_is_still_found,
    an_index_past_the_edge_is_still_refused,
    no_index_is_counted_twice,
);

type Grid = View<u32, 2>;
const ROWS: usize = 20;

fn input([i, j]: [usize; 2]) -> u32 {
    (i * 1000 + j * j) as u32
}

/// Runs the default shape with one knob set, and notes whether the kernel could.
#[derive(Clone)]
struct Turn(Knob, u16, Arc<Mutex<Vec<bool>>>);

impl Tool for Turn {
    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.tunes = true;
        settings
    }

    fn choose(&self, offer: &Offer<'_>) -> Option<Choice> {
        let (shape, ticket) = (offer.default.with_knob(self.0, self.1), None);
        self.2.lock().unwrap().push(offer.is_legal(&shape));
        offer.is_legal(&shape).then_some(Choice { shape, ticket })
    }
}

/// Whether each dispatch of `work` could run with `knob` at `value`.
fn with_knob(knob: Knob, value: u16, work: impl FnOnce() -> Outcome) -> anyhow::Result<Vec<bool>> {
    let tool = Turn(knob, value, Arc::default());
    granum::with_tools(vec![Box::new(tool.clone())], work)??;
    Ok(std::mem::take(&mut tool.2.lock().unwrap()))
}

/// Checks that `grid` is `expected` in a box, and 0 around it.
#[track_caller]
fn check(grid: &Grid, [start, end]: [[usize; 2]; 2], expected: impl Fn([usize; 2]) -> u32) {
    let width = grid.extents()[1];
    for (place, found) in grid.to_vec().unwrap().into_iter().enumerate() {
        let at = [place / width, place % width];
        let is_inside = (0..2).all(|axis| (start[axis]..end[axis]).contains(&at[axis]));
        assert_eq!(
            found,
            if is_inside { expected(at) } else { 0 },
            "{at:?} of {width}"
        );
    }
}

#[derive(Clone, Copy, Value)]
enum Way {
    Up,
    Left,
    Here,
}

/// It has padding, and a size that does not divide a cache line.
#[derive(Clone, Copy, Debug, PartialEq, Value)]
struct Odd {
    flag: u8,
    words: [u32; 2],
}

#[kernel(helper)]
fn step([i, j]: [usize; 2], way: Way) -> [usize; 2] {
    match way {
        Way::Up => [i - 1, j],
        Way::Left => [i, j - 1],
        Way::Here => [i, j],
    }
}

#[kernel]
fn near(at: [usize; 2], out: &mut u32, odd: &mut Odd, u: ViewRef<u32, 2>, way: Way) {
    let [i, j] = at;
    *out = u[step(at, way)];
    *odd = Odd {
        flag: 7,
        words: [*out, u[[i, j + 2]]],
    };
    *out += u[[i + 1, j]];
}

fn every_length_of_row_gives_what_a_plain_loop_does(backend: Backend) -> Outcome {
    let widths = match backend {
        Backend::Gpu(_) => vec![20, 71],
        _ => Vec::from_iter((20..40).chain(66..78).chain([200, 263])),
    };
    let run = |width: usize| {
        let u = View::from_fn_on(backend, "u", [ROWS, width], input)?;
        let mut out = View::new_on(backend, "out", [ROWS, width])?;
        let mut odd = View::new_on(backend, "odd", [ROWS, width])?;
        let (way, [start, end]) = (
            [Way::Up, Way::Left, Way::Here][width % 3],
            [[1, 1 + width % 2], [ROWS - 1, width - 2]],
        );
        let inside = MdRange::new(start, end).on(backend);
        parallel_for("near", inside, near(&mut out, &mut odd, &u, way))?;
        check(&out, [start, end], |[i, j]| {
            input(step([i, j], way)) + input([i + 1, j])
        });
        let last = [ROWS - 2, width - 3];
        let words = [input(step(last, way)), input([ROWS - 2, width - 1])];
        let odd = odd.to_vec()?;
        assert_eq!(odd[last[0] * width + last[1]], Odd { flag: 7, words });
        assert_eq!(odd[last[0] * width + last[1] + 1], Odd::ZERO);
        anyhow::Ok(())
    };
    for (knob, value) in [
        (Knob::Streaming, 0),
        (Knob::Streaming, 1),
        (Knob::VectorBits, 512),
    ] {
        with_knob(knob, value, || {
            widths.iter().try_for_each(|&width| run(width))
        })?;
    }
    Ok(())
}

#[kernel]
fn columns([i, j]: [usize; 2], out: &mut u32, u: ViewRef<u32, 2>) {
    let mut sum = 0;
    for k in 0..3 {
        sum += u[[i + k - 1, j]];
    }
    *out = sum;
}

#[test]
fn a_column_major_stencil_streams_along_its_first_axis() -> Outcome {
    let u = View::from_fn_on(Backend::Cpu, "u", [ROWS, 150], input)?;
    let mut out = View::new_on(Backend::Cpu, "out", [ROWS, 150])?;
    with_knob(Knob::Streaming, 1, || {
        let inside = MdRange::new([1, 0], [149, ROWS]).column_major();
        let kernel = columns(out.view_mut().transposed(), u.view().transposed());
        Ok(parallel_for("columns", inside, kernel)?)
    })?;
    check(&out, [[0, 1], [ROWS, 149]], |[i, j]| {
        input([i, j - 1]) + input([i, j]) + input([i, j + 1])
    });
    Ok(())
}

#[kernel]
fn moved(mut at: [usize; 2], out: &mut u32, u: ViewRef<u32, 2>) {
    at[0] = 0;
    *out = u[at];
}

#[kernel(helper)]
fn early([i, j]: [usize; 2]) -> [usize; 2] {
    if j % 2 == 0 {
        return [0, 0];
    }
    [i, j]
}

#[kernel]
fn returned(at: [usize; 2], out: &mut u32, u: ViewRef<u32, 2>) {
    *out = u[early(at)];
}

#[kernel]
fn hidden([i, j]: [usize; 2], out: &mut u32, u: ViewRef<u32, 2>) {
    let (i, j) = if j > 3 { (j, i) } else { (i, j) };
    *out = u[[i, j]];
}

#[kernel]
fn passed([i, j]: [usize; 2], out: &mut u32, u: ViewRef<u32, 2>) {
    let at = |row: usize| u[[row, j]];
    *out = at(i) + [0, 5].map(at)[1];
}

#[kernel]
fn guarded([i, j]: [usize; 2], out: &mut u32, u: ViewRef<u32, 2>) {
    *out = if j > 0 { u[[i, j - 1]] } else { 1 };
}

fn an_index_that_is_not_near_is_still_found(backend: Backend) -> Outcome {
    let all = [ROWS; 2];
    let u = View::from_fn_on(backend, "u", all, input)?;
    let mut out = View::new_on(backend, "out", all)?;
    macro_rules! expect {
        ($kernel:ident, $expected:expr) => {
            parallel_for("", all.on(backend), $kernel(&mut out, &u))?;
            check(&out, [[0; 2], all], $expected);
        };
    }
    expect!(moved, |[_, j]| input([0, j]));
    expect!(returned, |at| input(early(at)));
    expect!(hidden, |[i, j]| input(if j > 3 { [j, i] } else { [i, j] }));
    expect!(passed, |[i, j]| input([i, j]) + input([5, j]));
    expect!(guarded, |[i, j]| j
        .checked_sub(1)
        .map_or(1, |j| input([i, j])));
    Ok(())
}

fn an_index_past_the_edge_is_still_refused(backend: Backend) -> Outcome {
    let u = View::from_fn_on(backend, "the input", [ROWS; 2], input)?;
    for end in [[ROWS, ROWS - 2], [ROWS - 1, ROWS - 1]] {
        let mut out = View::new_on(backend, "out", [ROWS; 2])?;
        let mut odd = View::new_on(backend, "odd", [ROWS; 2])?;
        let ran = catch_unwind(AssertUnwindSafe(|| {
            let kernel = near(&mut out, &mut odd, &u, Way::Here);
            parallel_for("near", MdRange::new([1, 1], end).on(backend), kernel)?;
            out.to_vec()
        }));
        let message = match ran {
            Ok(result) => result.unwrap_err().to_string(),
            Err(panic) => *panic.downcast::<String>().unwrap(),
        };
        assert!(
            message.contains("index 20") && message.contains("the input"),
            "{message}"
        );
    }
    Ok(())
}

#[kernel]
fn counted(at: [usize; 2], out: &mut u32, u: ViewRef<u32, 2>, count: ViewRef<Atomic<u32>, 1>) {
    *out = u[at];
    count[0].fetch_add(1);
}

#[kernel]
fn added(at: [usize; 2], out: &mut u32, u: ViewRef<u32, 2>) {
    *out += u[at];
}

#[kernel]
fn sometimes(at: [usize; 2], out: &mut u32, u: ViewRef<u32, 2>) {
    if at[1] % 3 == 0 {
        *out = u[at];
    }
}

#[kernel]
fn skipped(at: [usize; 2], out: &mut u32, u: ViewRef<u32, 2>) {
    if at[1] % 3 != 1 {
        return;
    }
    *out = u[at];
}

fn no_index_is_counted_twice(backend: Backend) -> Outcome {
    let all = [ROWS, 75];
    let u = View::from_fn_on(backend, "u", all, input)?;
    let mut out = View::new_on(backend, "out", all)?;
    let mut count = View::new_on(backend, "count", [1])?;
    let kernel = counted(&mut out, &u, count.view_mut().atomic());
    parallel_for("counted", all.on(backend), kernel)?;
    parallel_for("added", all.on(backend), added(&mut out, &u))?;
    assert_eq!(count.to_vec()?, [20 * 75]);
    check(&out, [[0; 2], all], |at| 2 * input(at));
    Ok(())
}

#[test]
#[cfg(target_arch = "x86_64")]
fn only_outputs_that_are_always_overwritten_can_be_streamed() -> Outcome {
    let all = [ROWS, 75];
    let u = View::from_fn_on(Backend::Cpu, "u", all, input)?;
    let mut out = View::new_on(Backend::Cpu, "out", all)?;
    let could = with_knob(Knob::Streaming, 1, || {
        parallel_for("", MdRange::new([1, 0], [2, 75]), columns(&mut out, &u))?;
        parallel_for("", MdRange::new([1, 0], [9, 75]), columns(&mut out, &u))?;
        parallel_for("", all, added(&mut out, &u))?;
        parallel_for("", all, sometimes(&mut out, &u))?;
        Ok(parallel_for("", all, skipped(&mut out, &u))?)
    })?;
    // The first is too short for that.
    let is_wide = is_x86_feature_detected!("avx2");
    assert_eq!(could, [false, is_wide, false, false, false]);
    Ok(())
}

#[test]
fn a_scan_that_streams_gives_every_prefix() -> Outcome {
    // The output has 48 MiB, and neither starts nor ends at a cache line.
    let n = (3 << 19) + 9;
    let from = View::from_fn_on(Backend::Cpu, "from", [n], |[i]| [1, 2, 3, i as u64])?;
    let mut to = View::<[u64; 4], 1>::new_on(Backend::Cpu, "to", [n])?;
    let scan = Scan::inclusive(&mut to, &from);
    parallel_scan("scan", (1..n - 1).on(Backend::Cpu), [Sum; 4], scan)?;
    let prefix = |i: u64| [i, 2 * i, 3 * i, i * (i + 1) / 2];
    assert!((0..n - 1).all(|i| to[i] == prefix(i as u64)) && to[n - 1] == [0; 4]);
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
struct Team {
    rating: u32,
    tag: u32,
}

impl std::ops::Deref for Team {
    type Target = u32;

    fn deref(&self) -> &u32 {
        &self.rating
    }
}

impl std::ops::DerefMut for Team {
    fn deref_mut(&mut self) -> &mut u32 {
        &mut self.rating
    }
}

#[kernel(helper)]
fn set(to: &mut u32, value: u32) {
    *to = value;
}

#[kernel]
fn rate(_i: usize, team: &mut Team, home: Team, away: Team) {
    let sum = || home.rating + away.rating;
    set(team, home.rating - away.rating + sum());
}

#[test]
fn a_field_that_is_reached_by_coercion_is_not_the_whole_element() -> Outcome {
    let team = |rating, tag| Team { rating, tag };
    let mut teams = View::from_fn_on(Backend::Cpu, "teams", [5000], |[i]| team(0, i as u32))?;
    with_knob(Knob::Streaming, 1, || {
        Ok(parallel_for(
            "rate",
            5000,
            rate(&mut teams, team(5, 0), team(2, 0)),
        )?)
    })?;
    assert!((0..5000).all(|i| teams[i] == team(10, i as u32)));
    Ok(())
}
