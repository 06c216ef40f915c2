//! A block of code that runs with tuned variables.

use granum_host::{Host, OpenContext};
use granum_tools_api::Label;
use granum_tools_api::tuning::{Goal, Request, Value};

use super::Variables;
use crate::backend::{Backend, pool};
use crate::dispatch::hooks;

/// The situation in which a block of code runs. Each situation gets its own choice of values.
///
/// Contexts nest, and may hold tuned kernels: an outer one is judged once those inside it have
/// had their trials. An inner context knows only its own sizes and inputs, so give it the outer
/// choice as an input if its best values depend on that.
///
/// ```
/// use granum::tuning::{Context, Variable};
///
/// # fn relax(omega: f64) -> (Vec<f64>, u32) { (vec![omega], 7) }
/// let omega = Variable::reals("omega", 1.0..=1.99, 1.5);
/// let solution = Context::new("relax").size(512).input("boundary", "periodic").lowest(
///     &omega,
///     |omega| {
///         let (solution, sweeps) = relax(omega);
///         (solution, f64::from(sweeps))
///     },
/// );
/// # assert_eq!(solution, [1.5]);
/// ```
#[derive(Debug)]
#[must_use = "a context does nothing until it runs a block"]
pub struct Context<'a> {
    label: &'a str,
    /// The host, if one of its tools is a tuner. Otherwise nothing is recorded.
    host: Option<&'static Host>,
    sizes: Vec<usize>,
    inputs: Vec<(Label, Value)>,
}

impl<'a> Context<'a> {
    /// A context that is known by `label`.
    pub fn new(label: &'a str) -> Self {
        Self {
            label,
            host: hooks::host().filter(|host| host.settings().tunes),
            sizes: Vec::new(),
            inputs: Vec::new(),
        }
    }

    /// Adds a size of the work. Sizes that round to one power of two share a choice, and their
    /// times are compared in proportion to the product of the sizes.
    pub fn size(mut self, size: usize) -> Self {
        self.sizes.extend(self.host.map(|_| size));
        self
    }

    /// Adds something else that the best values depend on. Each text and each integer gets its own
    /// choice; reals that round to one power of two share theirs.
    pub fn input(mut self, name: &str, value: impl Into<Value>) -> Self {
        let input = self.host.map(|_| (Label::new(name), value.into()));
        self.inputs.extend(input);
        self
    }

    /// Runs `block` once, with values that are tuned to make it fast.
    ///
    /// Its time includes the GPU work that it queues, so a run that is measured waits for that.
    #[track_caller]
    pub fn fastest<V: Variables, R>(self, variables: V, block: impl FnOnce(V::Values) -> R) -> R {
        self.run(Goal::Time, variables, |values| (block(values), f64::NAN))
    }

    /// Runs `block` once, with values that are tuned to minimise the figure that it returns beside
    /// its result. A figure that is not finite is not judged.
    #[track_caller]
    pub fn lowest<V: Variables, R>(
        self,
        variables: V,
        block: impl FnOnce(V::Values) -> (R, f64),
    ) -> R {
        self.run(Goal::Lowest, variables, block)
    }

    /// Like [`lowest`](Self::lowest), for a figure that should be high.
    #[track_caller]
    pub fn highest<V: Variables, R>(
        self,
        variables: V,
        block: impl FnOnce(V::Values) -> (R, f64),
    ) -> R {
        self.run(Goal::Highest, variables, block)
    }

    #[track_caller]
    fn run<V: Variables, R>(
        self,
        goal: Goal,
        variables: V,
        block: impl FnOnce(V::Values) -> (R, f64),
    ) -> R {
        let (mut declared, mut chosen, mut open) = (Vec::new(), Vec::new(), None);
        if let Some(host) = self.host {
            variables.list(&mut declared);
            chosen.extend(declared.iter().map(|variable| variable.default()));
            open = Some(self.open(host, goal, &declared, &mut chosen));
        }
        let (result, figure) = block(variables.values(&mut chosen.into_iter()));
        if let Some(open) = open {
            open.close((goal != Goal::Time).then_some(figure));
        }
        result
    }

    #[track_caller]
    fn open(
        &self,
        host: &'static Host,
        goal: Goal,
        variables: &[&granum_tools_api::tuning::Variable],
        values: &mut [Value],
    ) -> OpenContext {
        let label = match self.label {
            "" => Label::new(&std::panic::Location::caller().to_string()),
            label => Label::new(label),
        };
        // A tool must not open a device, and the block may have no kernels.
        let backend = Backend::named(false).unwrap_or(Backend::Cpu);
        let mut request = Request::new(label, variables, goal);
        (request.sizes, request.inputs) = (&self.sizes, &self.inputs);
        request.device = backend.device();
        request.threads = match backend {
            Backend::Serial => 1,
            _ => pool::expected_size(),
        };
        host.open_context(&request, values)
    }
}
