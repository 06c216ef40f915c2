//! The shapes that a tuner is offered, and what becomes of its answers.

use std::sync::{Arc, Mutex};

use granum::prelude::*;
use granum::tool::{Choice, Offer, Outcome, Settings, Shape, Tool};

use crate::support::{cramped, default, random, running_sums, view};

/// Answers each offer with the next of the shapes that `plan` makes from the first.
#[derive(Clone)]
pub(crate) struct Scripted {
    plan: fn(&Offer<'_>) -> Vec<Shape>,
    left: Arc<Mutex<Option<Vec<Shape>>>>,
    outcomes: Arc<Mutex<Vec<Outcome>>>,
}

impl Scripted {
    /// Calls `dispatch` until the plan is used up, and returns how each choice turned out.
    pub(crate) fn run(
        plan: fn(&Offer<'_>) -> Vec<Shape>,
        mut dispatch: impl FnMut(),
    ) -> Vec<Outcome> {
        let tool = Self {
            plan,
            left: Arc::default(),
            outcomes: Arc::default(),
        };
        let work = || {
            dispatch();
            while tool
                .left
                .lock()
                .unwrap()
                .as_ref()
                .is_some_and(|left| !left.is_empty())
            {
                dispatch();
            }
        };
        granum::with_tools(vec![Box::new(tool.clone())], work).unwrap();
        tool.outcomes.lock().unwrap().clone()
    }
}

impl Tool for Scripted {
    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.tunes = true;
        settings
    }

    fn choose(&self, offer: &Offer<'_>) -> Option<Choice> {
        let shape = self
            .left
            .lock()
            .unwrap()
            .get_or_insert_with(|| (self.plan)(offer))
            .pop()?;
        Some(Choice {
            shape,
            ticket: Some(0),
        })
    }

    fn report(&self, _ticket: u64, outcome: Outcome) {
        self.outcomes.lock().unwrap().push(outcome);
    }
}

/// The first, the middle and the last of the shapes on offer.
pub(crate) fn three(offer: &Offer<'_>) -> Vec<Shape> {
    let legal = offer.legal();
    assert!(legal.contains(&offer.default) && legal.iter().all(|shape| offer.is_legal(shape)));
    assert!((3..500).contains(&legal.len()), "{} shapes", legal.len());
    [0, legal.len() / 2, legal.len() - 1]
        .map(|place| legal[place])
        .into()
}

#[track_caller]
pub(crate) fn assert_timed(outcomes: &[Outcome]) {
    assert!(
        matches!(
            outcomes,
            [
                Outcome::Timed { .. },
                Outcome::Timed { .. },
                Outcome::Timed { .. }
            ]
        ),
        "{outcomes:?}"
    );
}

#[kernel]
fn place([i, j, k]: [usize; 3], calls: &mut u32) -> u32 {
    *calls += 1;
    (i + j + k) as u32
}

#[kernel]
fn row_sum(team: Team) -> u32 {
    team.threads(100).reduce(Sum, (), |_, ()| {
        team.vector(10).reduce(Sum, (), |lane, ()| lane as u32)
    })
}

const SIDES: [usize; 3] = [11, 37, 67];
const SUM_OF_PLACES: u32 = 11 * 37 * 67 * (10 + 36 + 66) / 2;

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn every_pattern_runs_once_and_is_timed_with_the_shapes_on_offer() {
    let mut calls = View::new_on(default(), "calls", SIDES).unwrap();
    for tile in [[0, 0, 0], [3, 0, 0]] {
        let range = MdRange::new([0; 3], SIDES).tile(tile).on(default());
        assert_timed(&Scripted::run(three, || {
            assert_eq!(
                parallel_reduce("box", range, Sum, place(&mut calls)).unwrap(),
                SUM_OF_PLACES
            );
        }));
    }
    assert!(calls.to_vec().unwrap().iter().all(|&calls| calls == 6));

    let values = random(50_000);
    assert_timed(&Scripted::run(three, || {
        let mut data = view(default(), "data", &values);
        parallel_scan(
            "scan",
            values.len().on(default()),
            Sum,
            Scan::inclusive_in_place(&mut data),
        )
        .unwrap();
        assert!(data.to_vec().unwrap() == running_sums(&values));
    }));
    assert_timed(&Scripted::run(three, || {
        assert_eq!(
            parallel_reduce("teams", Teams::new(3).on(default()), Sum, row_sum()).unwrap(),
            3 * 4500
        );
    }));
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_shape_past_the_limits_or_against_the_users_settings_never_runs() {
    let mut calls = View::new_on(cramped(), "calls", SIDES).unwrap();
    let mut run = |range: MdRange<3>| {
        assert_eq!(
            parallel_reduce("box", range.on(cramped()), Sum, place(&mut calls)).unwrap(),
            SUM_OF_PLACES
        );
    };
    let whole = MdRange::new([0; 3], SIDES);
    let wrong = |_: &Offer<'_>| {
        [[8, 8, 1], [3, 1, 1], [0, 1, 1], [1 << 31; 3]]
            .map(|sizes| Shape::workgroup(&sizes, 1))
            .into()
    };
    assert_eq!(Scripted::run(wrong, || run(whole)), [Outcome::Illegal; 4]);
    assert_eq!(
        Scripted::run(
            |_| vec![Shape::tile(&[2, 4, 4])],
            || run(whole.tile([3, 0, 0]))
        ),
        [Outcome::Illegal]
    );
    assert_eq!(
        Scripted::run(
            |_| panic!("nothing is automatic"),
            || run(whole.tile([3, 4, 4]))
        ),
        []
    );
}
