//! The `tune` tool, which learns the best shapes and variables from the program's own dispatches.
//!
//! From the outside in: [`Tune`] turns offers and requests into a `problem`; the `registry` finds
//! its `slot`, which holds a `tuner`; the tuner runs a `search` within a `budget`, and then watches
//! for `drift`. `docs/tuning.md` describes the method.

mod budget;
mod drift;
mod lease;
mod parameter;
mod problem;
mod registry;
mod round;
mod search;
mod shapes;
mod simulation;
mod slot;
mod store;
mod summary;
mod tuner;
mod variables;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use granum_tools_api::tuning::{Answer, Goal, Request, Value};
use granum_tools_api::{
    Choice, Device, Init, Knob, Offer, Outcome, Runtime, Settings, Shape, Tool, ToolError,
};

pub use simulation::Simulation;

use crate::Run;
use crate::format::tuning::{Judge, Key, TuningFile};
use crate::run::{Background, Turn};
use lease::Holder;
use parameter::Parameter;
use registry::{Declaration, Family, Registry};
use shapes::Shapes;
use store::Store;
use variables::Variables;

/// The time between saves, unless saving is so slow that it would take over a twentieth of that.
const SAVE_PERIOD: Duration = Duration::from_millis(500);

/// Chooses whatever a policy leaves automatic, and the application's own variables.
///
/// It writes the tuning file, and `trials*.json` in the run folder.
#[derive(Debug)]
pub struct Tune {
    registry: Arc<Registry>,
    saver: Option<Background>,
}

impl Tune {
    /// A tuner that `GRANUM_TUNING_FILE` and `GRANUM_TUNING_FROZEN` set up.
    pub fn new(run: Arc<Run>) -> Self {
        let file = TuningFile::path(run.parent());
        let is_frozen = run.switch("GRANUM_TUNING_FROZEN", false);
        Self::open(run, file, is_frozen)
    }

    /// A tuner that starts from the tuning file at `file`, and saves to it.
    pub fn with_file(run: Arc<Run>, file: impl Into<PathBuf>) -> Self {
        Self::open(run, file.into(), false)
    }

    /// A tuner that applies the tuning file at `file`, tries nothing and never writes to it.
    pub fn frozen(run: Arc<Run>, file: impl Into<PathBuf>) -> Self {
        Self::open(run, file.into(), true)
    }

    fn open(run: Arc<Run>, file: PathBuf, is_frozen: bool) -> Self {
        let store = Store::new(Arc::clone(&run), file, is_frozen);
        Self {
            registry: Arc::new(Registry::new(run, store)),
            saver: None,
        }
    }

    /// Asks the kernel's tuner, since this thread has no lease left.
    #[inline(never)]
    fn ask(&self, offer: &Offer<'_>, holder: Holder, rested: u32) -> Choice {
        let (kernel, problem) = (offer.kernel, Shapes(offer));
        let family = Family {
            label: kernel.label,
            identity: offer.tunable.identity,
            pattern: kernel.kind.as_str(),
            policy: offer.tunable.policy,
            inputs: Vec::new(),
            device: model(kernel.device),
            threads: offer.tunable.threads,
        };
        let slot = self
            .registry
            .find(&family, &kernel.extents)
            .unwrap_or_else(|| {
                let declaration = Declaration {
                    parameters: problem.parameters(),
                    default: shapes::point(offer.default),
                    judge: Judge::Time,
                };
                self.registry
                    .add(family, &kernel.extents, declaration, &problem)
            });
        // Kernels that wrongly share an identity may have shapes of different lengths.
        if slot.parameters.len() != offer.default.values().len() + Knob::ALL.len() {
            return untimed(offer.default);
        }
        let (point, ticket, rest) = self.registry.step(slot, &problem, &kernel.extents, rested);
        let shape = point.and_then(|point| problem.shape(&point));
        lease::grant(holder, shape, rest);
        let shape = or_default(shape, offer);
        Choice { shape, ticket }
    }
}

impl Tool for Tune {
    fn name(&self) -> &str {
        "tune"
    }

    fn init(&mut self, init: &Init) -> Result<(), ToolError> {
        self.registry.run.admit("tune")?;
        let registry = Arc::get_mut(&mut self.registry).ok_or("it has started already")?;
        registry.store.load();
        let (registry, runtime) = (Arc::clone(&self.registry), init.runtime);
        self.saver = Some(Background::start("granum-tune", move |turn| {
            save(&registry, runtime, turn)
        })?);
        Ok(())
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.times = false;
        settings.tunes = true;
        settings
    }

    fn finish(&self) {
        self.saver.iter().for_each(Background::finish);
    }

    fn choose(&self, offer: &Offer<'_>) -> Option<Choice> {
        let holder = Holder::new(&*self.registry, offer);
        match lease::take(holder) {
            Ok(shape) => Some(untimed(or_default(shape, offer))),
            Err(_) if offer.kernel.extents.contains(&0) => Some(untimed(offer.default)),
            Err(rested) => Some(self.ask(offer, holder, rested)),
        }
    }

    fn choose_values(&self, request: &Request<'_>) -> Option<Answer> {
        let variables = request.variables;
        let is_repeat = |&i: &usize| {
            variables[..i]
                .iter()
                .any(|v| v.name() == variables[i].name())
        };
        if let Some(repeat) = (0..variables.len()).find(is_repeat) {
            self.registry.run.warn(format_args!(
                "{:?} is not tuned, because two of its variables are named {:?}; rename one",
                request.label,
                variables[repeat].name()
            ));
            return None;
        }
        let family = family(request);
        let slot = self
            .registry
            .find(&family, request.sizes)
            .unwrap_or_else(|| {
                let parameters: Vec<_> = variables.iter().map(|v| Parameter::of(v)).collect();
                let defaults = parameters.iter().zip(variables);
                let default = defaults.filter_map(|(p, v)| p.coordinate(&v.default().to_string()));
                let declaration = Declaration {
                    default: default.collect(),
                    parameters: parameters.clone(),
                    judge: match request.goal {
                        Goal::Time => Judge::Time,
                        Goal::Lowest => Judge::Lowest,
                        Goal::Highest => Judge::Highest,
                    },
                };
                let parameters = &parameters;
                let problem = Variables {
                    variables,
                    parameters,
                };
                self.registry
                    .add(family, request.sizes, declaration, &problem)
            });
        let parameters = &slot.parameters;
        let problem = Variables {
            variables,
            parameters,
        };
        let (point, ticket, _) = self
            .registry
            .step(Arc::clone(&slot), &problem, request.sizes, 0);
        let values = match point {
            Some(point) => (parameters.iter().zip(&*point))
                .map(|(p, &at)| p.value(at))
                .collect(),
            None => variables.iter().map(|v| v.default()).collect(),
        };
        Some(Answer { values, ticket })
    }

    fn report(&self, ticket: u64, outcome: Outcome) {
        self.registry.report(ticket, outcome);
    }
}

/// Saves whatever is new, and at the finish says what was chosen.
fn save(registry: &Registry, runtime: Runtime, turn: Turn) -> ControlFlow<(), Duration> {
    let start = Instant::now();
    if turn == Turn::Last {
        let (kernels, store) = (registry.save(), &registry.store);
        let file = store.has_saved().then(|| store.path());
        registry
            .run
            .summarise(|| summary::summary(&kernels, file, runtime));
    } else if registry.take_news() {
        registry.save();
    }
    ControlFlow::Continue(SAVE_PERIOD.max(20 * start.elapsed()))
}

#[inline]
fn or_default(shape: Option<Shape>, offer: &Offer<'_>) -> Shape {
    let legal = shape.filter(|shape| offer.is_legal(shape));
    legal.unwrap_or(offer.default)
}

fn untimed(shape: Shape) -> Choice {
    Choice {
        shape,
        ticket: None,
    }
}

fn model(device: Device) -> Device {
    Device { index: 0, ..device }
}

fn family(request: &Request<'_>) -> Family {
    let declarations = request.variables.iter().map(|variable| variable.identity());
    let identity = declarations.fold(request.goal as u64, |all, next| all.rotate_left(5) ^ next);
    let class = |value| match value {
        Value::Real(real) => (real.abs().log2().round().exp2().copysign(real) + 0.0).to_string(),
        exact => exact.to_string(),
    };
    let inputs = request.inputs.iter();
    let mut inputs: Vec<_> = inputs.map(|&(name, value)| (name, class(value))).collect();
    inputs.sort_by_key(|(name, _)| name.index());
    Family {
        label: request.label,
        identity,
        pattern: Key::CONTEXT,
        policy: "",
        inputs,
        device: model(request.device),
        threads: request.threads,
    }
}
