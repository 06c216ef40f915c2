//! The `tune` tool on real dispatches, and the application's own variables.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::{fs, thread, time};

use granum::prelude::*;
use granum::tool::tuning::{self, Answer, Request};
use granum::tool::{Outcome, Settings, Tool};
use granum::tuning::{Context, Variable};
use granum_tools::Run;
use granum_tools::Tune;
use granum_tools::format::Profile;
use granum_tools::format::tuning::{Trials, TuningFile};

use crate::support::child;

fn tuned<R>(work: impl FnOnce() -> R) -> R {
    let folder = tempfile::tempdir().unwrap();
    let tuner = Tune::with_file(Run::new(folder.path()), folder.path().join("tuning.json"));
    granum::with_tools(vec![Box::new(tuner)], work).unwrap()
}

#[test]
fn a_cold_tuner_runs_each_dispatch_exactly_once() {
    let variables = [("GRANUM_TOOLS", "timer,tune"), ("GRANUM_RUN", "run")];
    let exited = child(&variables, || {
        let mut cells = View::<u32, 2>::new("cells", [150, 130]).unwrap();
        for _ in 0..200 {
            parallel_for("add", [150, 130], (&mut cells).each(|_, cell| *cell += 1));
        }
        assert_eq!(cells.to_vec().unwrap(), [200; 150 * 130]);
    });
    assert!(exited.lines().iter().any(|line| line.starts_with("tuned ")));
    let read = |name: &str| fs::read_to_string(exited.folder().join(name)).unwrap();
    let kernels = Profile::from_json(&read("run/profile.json"))
        .unwrap()
        .kernels();
    let add = kernels.iter().find(|kernel| kernel.label == "add").unwrap();
    assert_eq!(add.calls(), 200);
    let trials = Trials::from_json(&read("run/trials.json")).unwrap();
    let add = trials
        .kernels
        .iter()
        .find(|kernel| kernel.key.label == "add")
        .unwrap();
    assert!(add.trials.iter().any(|trial| trial.setting != add.default));
    let file = TuningFile::from_json(&read("granum-out/tuning.json")).unwrap();
    assert!(file.entries().any(|entry| entry.key == add.key));
}

#[test]
fn with_tuning_off_or_frozen_the_file_is_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mine.json");
    fs::write(&file, "{\"cut\": ").unwrap();
    for (tools, frozen, warnings) in [("timer", "", 0), ("tune", " ON ", 1)] {
        let variables = [
            ("GRANUM_TOOLS", tools),
            ("GRANUM_TUNING_FILE", file.to_str().unwrap()),
            ("GRANUM_TUNING_FROZEN", frozen),
            ("GRANUM_SUMMARY", "off"),
        ];
        let exited = child(&variables, || {
            (0..50).for_each(|_| parallel_for("idle", [99, 99], each_index(|_| ())));
        });
        assert_eq!(exited.lines().len(), warnings, "{}", exited.stderr);
        assert_eq!(fs::read_to_string(&file).unwrap(), "{\"cut\": ");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn with_no_tuner_variables_have_their_defaults() {
    let cutoff = Variable::integers("cutoff", 1..=99, 7_u8);
    let load = Variable::numbers("load", [0.25, 0.5], 0.5_f32);
    let order = Variable::alternatives("order", [("rows", 'r'), ("columns", 'c')]);
    let values = Context::new("block").fastest((&cutoff, (&load, &order)), |values| values);
    assert_eq!(values, (7, (0.5, 'r')));
}

#[test]
fn a_figure_tunes_several_variables_in_nested_contexts() {
    let depth = Variable::integers("depth", -5..=5, 0);
    let order = Variable::alternatives("order", [("rows", 2.0), ("columns", 1.0)]);
    let omega = Variable::reals("omega", 1.0..=2.0, 1.0);
    let inner = || Context::new("inner").highest(&omega, |w| (w, -(w - 1.75).abs()));
    let outer = |_| {
        Context::new("outer")
            .size(100)
            .lowest((&depth, &order), |(depth, order)| {
                (
                    (depth, order, inner()),
                    f64::from((depth + 3_i32).abs()) + order,
                )
            })
    };
    let runs: Vec<_> = tuned(|| (0..200).map(outer).collect());
    assert_eq!(runs[199], (-3, 1.0, 1.75));
}

#[test]
fn time_picks_the_quick_alternative() {
    let pause = Variable::alternatives("pause", [("long", 100), ("none", 0)]);
    let sleep = |millis| (thread::sleep(time::Duration::from_millis(millis)), millis).1;
    let run = |_| Context::new("sleep").fastest(&pause, sleep);
    let runs: Vec<_> = tuned(|| (0..60).map(run).collect());
    assert_eq!(runs[59], 0);
}

/// Answers every request with one value, and keeps the outcomes.
struct Stubborn(i64, Arc<Mutex<Vec<Outcome>>>);

impl Tool for Stubborn {
    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.tunes = true;
        settings
    }

    fn choose_values(&self, _: &Request<'_>) -> Option<Answer> {
        let (values, ticket) = (vec![tuning::Value::Integer(self.0)], Some(1));
        Some(Answer { values, ticket })
    }

    fn report(&self, _: u64, outcome: Outcome) {
        self.1.lock().unwrap().push(outcome);
    }
}

#[test]
fn a_tuner_hears_of_an_illegal_answer_and_of_a_panic() {
    let cutoff = Variable::integers("cutoff", 1..=9, 5);
    let outcomes = Arc::new(Mutex::default());
    let under = |answer, block: fn(i32) -> i32| {
        let run = || Context::new("block").fastest(&cutoff, block);
        let tool = Box::new(Stubborn(answer, Arc::clone(&outcomes)));
        granum::with_tools(vec![tool], || {
            panic::catch_unwind(AssertUnwindSafe(run)).ok()
        })
        .unwrap()
    };
    assert_eq!(under(10, |cutoff| cutoff), Some(5));
    assert_eq!(under(9, |_| panic!("in the block")), None);
    assert_eq!(
        *outcomes.lock().unwrap(),
        [Outcome::Illegal, Outcome::Untimed]
    );
}

#[test]
fn a_declaration_that_makes_no_sense_panics_with_its_name_and_cause() {
    let cases: [(fn(), &str); 6] = [
        (
            || drop(Variable::integers("v", 1..=9, 10)),
            "its default, 10, is not",
        ),
        (
            || drop(Variable::integers("v", 0..=u64::MAX, 0)),
            "within ±2^53",
        ),
        (|| drop(Variable::reals("v", 2.0..=1.0, 1.5)), "no values"),
        (|| drop(Variable::reals("v", 0.0..=f64::NAN, 0.0)), "finite"),
        (|| drop(Variable::<u8>::alternatives("v", [])), "no values"),
        (
            || drop(Variable::alternatives("v", [("a", 1), ("a", 2)])),
            "named a",
        ),
    ];
    for (declare, cause) in cases {
        let message = *panic::catch_unwind(declare)
            .unwrap_err()
            .downcast::<String>()
            .unwrap();
        assert!(
            message.contains("\"v\"") && message.contains(cause),
            "{message}"
        );
    }
}
