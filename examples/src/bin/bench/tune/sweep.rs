//! Measures every shape on offer, with a tool that runs whichever it is told to.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use anyhow::{Context, Result};
use granum::tool::{Choice, Offer, Settings, Shape, Tool};
use granum_tools::format::tuning::Setting;

use super::workloads::Workload;
use crate::measure::{interleaved, median};

/// The sweep's stages: how many shapes are left, and how often each is run.
const STAGES: [(usize, usize); 3] = [(usize::MAX, 3), (16, 7), (4, 21)];
const FINAL_ROUNDS: usize = 61;

#[derive(Default)]
struct Orders {
    shape: Option<Shape>,
    /// The default, then the rest.
    offered: Vec<Shape>,
}

#[derive(Clone, Default)]
struct Obedient(Arc<Mutex<Orders>>);

impl Obedient {
    fn orders(&self) -> MutexGuard<'_, Orders> {
        self.0.lock().expect("nothing panics under the lock")
    }
}

impl Tool for Obedient {
    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.tunes = true;
        settings
    }

    fn choose(&self, offer: &Offer<'_>) -> Option<Choice> {
        let mut orders = self.orders();
        if orders.offered.is_empty() {
            orders.offered = [vec![offer.default], offer.legal()].concat();
        }
        let ticket = None;
        orders.shape.map(|shape| Choice { shape, ticket })
    }
}

/// The seconds of the default, of `choice` and of the best of a sweep, all measured after it.
pub(super) fn compare(workload: &mut dyn Workload, choice: &Setting) -> Result<[f64; 3]> {
    let tool = Obedient::default();
    let workload = std::cell::RefCell::new(workload);
    let time = |shape: Option<Shape>| {
        tool.orders().shape = shape;
        let start = Instant::now();
        workload.borrow_mut().dispatch()?;
        granum::fence()?;
        anyhow::Ok(start.elapsed().as_secs_f64())
    };
    granum::with_tools(vec![Box::new(tool.clone())], || {
        time(None)?;
        let mut shapes = tool.orders().offered.clone();
        let default = *shapes.first().context("the kernel offers no shapes")?;
        let is_choice = |shape: &Shape| shape.to_string() == choice.to_string();
        let choice = shapes
            .iter()
            .copied()
            .find(is_choice)
            .context("the choice was not offered")?;
        for (kept, rounds) in STAGES {
            shapes.truncate(kept);
            let mut samples = vec![Vec::new(); shapes.len()];
            for _ in 0..rounds {
                for (&shape, samples) in shapes.iter().zip(&mut samples) {
                    samples.push(time(Some(shape))?);
                }
            }
            let mut ranked: Vec<_> = samples.into_iter().map(median).zip(shapes).collect();
            ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
            shapes = ranked.into_iter().map(|(_, shape)| shape).collect();
        }
        let [mut a, mut b, mut c] =
            [default, choice, shapes[0]].map(|shape| move || time(Some(shape)));
        interleaved(FINAL_ROUNDS, [&mut a, &mut b, &mut c])
    })?
}
