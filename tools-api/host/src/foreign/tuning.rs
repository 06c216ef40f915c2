//! Asks a library for shapes and variables through the Kokkos tuning calls.
//!
//! Each request is a context, whose id is its depth. The library times contexts itself and expects
//! them to nest, so while one thread has any open, other threads repeat the last answer.

use std::collections::HashMap;
use std::ptr;

use super::callbacks::Callbacks;
use super::variables::{Declarations, Declared};
use crate::names;
use granum_contract::abi::tuning::{self as c, VariableValue};
use granum_contract::tuning::{Answer, Domain, Goal, Request, Value, size_class};
use granum_contract::{Label, Offer, Outcome, Shape, Thread};

/// What tells apart the tuning problems of one label: a variant and the sizes, as text.
type Problem = (Label, Label, Label);

/// The shapes of one problem, and the outputs that stand for their values.
struct Shapes {
    legal: Vec<Shape>,
    /// The place in a shape and the output of each value that has a choice.
    outputs: Vec<(usize, Declared)>,
    last: Shape,
}

/// What ends a context.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    /// The end of the dispatch with this `launch`.
    Kernel(u64),
    /// The report with this ticket.
    Block(u64),
}

struct Context {
    owner: Owner,
    thread: Thread,
    /// The input that is its goal.
    figure: Option<Declared>,
}

/// One library's tuning state.
#[derive(Default)]
pub(super) struct Tuning {
    declarations: Declarations,
    shapes: HashMap<Problem, Shapes>,
    /// The outputs for the application's variables, by their identities.
    variables: HashMap<u64, Declared>,
    last_values: HashMap<Problem, Vec<Value>>,
    open: Vec<Context>,
    tickets: u64,
}

impl Tuning {
    /// The library's shape for a kernel, which [`end_kernel`](Self::end_kernel) must follow.
    pub(super) fn choose(&mut self, offer: &Offer<'_>, tool: &Callbacks) -> Shape {
        let (kernel, tunable) = (offer.kernel, offer.tunable);
        let (identity, threads, device) = (tunable.identity, tunable.threads, kernel.device.name);
        let variant = format!("{identity:016x} {} {threads} {device}", kernel.kind);
        let problem = problem(kernel.label, &variant, &kernel.extents);
        let pattern = format!("parallel_{}", kernel.kind);
        let inputs = self.inputs(problem, &pattern, &[], tool);
        let is_free = self.is_free();
        let shapes = (self.shapes.entry(problem))
            .or_insert_with(|| Shapes::declare(offer, &mut self.declarations, tool));
        if !is_free || shapes.outputs.is_empty() {
            return Some(shapes.last)
                .filter(|last| offer.is_legal(last))
                .unwrap_or(offer.default);
        }

        let mut values: Vec<u32> = offer.default.values().to_vec();
        let default = |&(place, output): &(usize, Declared)| output.with(values[place].into());
        let mut outputs: Vec<_> = shapes.outputs.iter().map(default).collect();
        let context = Context::new(Owner::Kernel(kernel.launch), None);
        context.begin(&mut self.open, Goal::Time, &inputs, &mut outputs, tool);
        for (&(place, output), answer) in shapes.outputs.iter().zip(&outputs) {
            // A value out of range becomes one that no kernel can run with.
            let number = output.read(answer).number().unwrap_or(0.0);
            values[place] = u32::try_from(number as i64).unwrap_or(0);
        }
        shapes.last = shapes.nearest(Shape::new(offer.default.kind(), &values), offer);
        shapes.last
    }

    pub(super) fn end_kernel(&mut self, launch: u64, tool: &Callbacks) {
        self.end(Owner::Kernel(launch), f64::NAN, tool);
    }

    /// The library's values for a block, which [`report`](Self::report) must follow.
    pub(super) fn choose_values(
        &mut self,
        request: &Request<'_>,
        tool: &Callbacks,
    ) -> Option<Answer> {
        let variables = request.variables;
        let identity = (variables.iter()).fold(0_u64, |all, v| all.rotate_left(1) ^ v.identity());
        let variant = format!(
            "{identity:016x} {} {}",
            request.threads, request.device.name
        );
        let problem = problem(request.label, &variant, request.sizes);
        if !self.is_free() {
            let values = self.last_values.get(&problem)?.clone();
            let ticket = None;
            return Some(Answer { values, ticket });
        }

        let inputs = self.inputs(problem, "context", request.inputs, tool);
        let declared: Vec<Declared> = (variables.iter())
            .map(|variable| {
                let (name, domain) = (variable.name(), variable.domain());
                let declare = || self.declarations.output(name, domain, tool);
                *self
                    .variables
                    .entry(variable.identity())
                    .or_insert_with(declare)
            })
            .collect();
        let pairs = || declared.iter().zip(variables);
        let mut outputs: Vec<_> = pairs().map(|(d, v)| d.with(v.default())).collect();
        let figure = (request.goal != Goal::Time)
            .then(|| (self.declarations).input("granum.figure".into(), Value::Real(0.0), tool));
        self.tickets += 1;
        let context = Context::new(Owner::Block(self.tickets), figure);
        context.begin(&mut self.open, request.goal, &inputs, &mut outputs, tool);

        let values: Vec<Value> = (pairs().zip(&outputs))
            .map(|((declared, variable), answer)| whole(declared.read(answer), variable.domain()))
            .collect();
        self.last_values.insert(problem, values.clone());
        let ticket = Some(self.tickets);
        Some(Answer { values, ticket })
    }

    pub(super) fn report(&mut self, ticket: u64, outcome: Outcome, tool: &Callbacks) {
        let figure = match outcome {
            Outcome::Judged { figure, .. } => figure,
            _ => f64::NAN,
        };
        self.end(Owner::Block(ticket), figure, tool);
    }

    /// Ends whatever is open, before the library is finalised.
    pub(super) fn finish(&mut self, tool: &Callbacks) {
        if let Some(outermost) = self.open.first() {
            self.end(outermost.owner, f64::NAN, tool);
        }
    }

    fn is_free(&self) -> bool {
        (self.open.last()).is_none_or(|context| context.thread == Thread::current())
    }

    /// Kokkos's two built-in inputs, ours for what it leaves out, and the application's.
    fn inputs(
        &mut self,
        (label, variant, size): Problem,
        pattern: &str,
        own: &[(Label, Value)],
        tool: &Callbacks,
    ) -> Vec<VariableValue> {
        let [name, kind] = names::KERNEL_INPUTS;
        let texts = [
            (name, label),
            (kind, pattern.into()),
            ("granum.size", size),
            ("granum.variant", variant),
        ];
        let built_in = texts.map(|(name, text)| (Label::new(name), Value::Text(text)));
        let input = |&(name, value)| self.declarations.input(name, value, tool).with(value);
        built_in.iter().chain(own).map(input).collect()
    }

    /// Ends the context of `owner` if it has one, and first any that are still open inside it.
    fn end(&mut self, owner: Owner, figure: f64, tool: &Callbacks) {
        let Some(depth) = self.open.iter().rposition(|context| context.owner == owner) else {
            return;
        };
        for (inside, context) in self.open.drain(depth..).enumerate().rev() {
            let figure = if inside == 0 { figure } else { f64::NAN };
            let nothing = VariableValue {
                id: 0,
                value: Value::Integer(0).into(),
                info: ptr::null_mut(),
            };
            let value = context
                .figure
                .map_or(nothing, |input| input.with(figure.into()));
            if let Some(end) = tool.end_context {
                // SAFETY: `value.info` is null or a leaked declaration, which is never freed.
                unsafe { end(depth + inside + 1, value) };
            }
        }
    }
}

impl Context {
    fn new(owner: Owner, figure: Option<Declared>) -> Self {
        let thread = Thread::current();
        Self {
            owner,
            thread,
            figure,
        }
    }

    /// Begins this context inside those that are `open`, and lets the library fill in `outputs`.
    fn begin(
        self,
        open: &mut Vec<Self>,
        goal: Goal,
        inputs: &[VariableValue],
        outputs: &mut [VariableValue],
        tool: &Callbacks,
    ) {
        let id = open.len() + 1;
        tool.begin_context.inspect(|begin| begin(id));
        if let (Some(declare), Some(figure)) = (tool.declare_goal, self.figure) {
            let direction = match goal {
                Goal::Highest => c::Goal::MAXIMISE,
                _ => c::Goal::MINIMISE,
            };
            declare(
                id,
                c::Goal {
                    id: figure.id(),
                    direction,
                },
            );
        }
        if let Some(request) = tool.request_values {
            // SAFETY: Each pointer has its own slice's length, and every `info` is leaked.
            unsafe {
                request(
                    id,
                    inputs.len(),
                    inputs.as_ptr(),
                    outputs.len(),
                    outputs.as_mut_ptr(),
                )
            };
        }
        open.push(self);
    }
}

impl Shapes {
    /// Declares an output, `LABEL_NAME`, for each value that differs among the legal shapes.
    fn declare(offer: &Offer<'_>, declarations: &mut Declarations, tool: &Callbacks) -> Self {
        let mut legal = offer.legal();
        legal.retain(|shape| offer.is_legal(shape) && !shape.has_knobs());
        legal.push(offer.default);
        let output = |(place, name)| {
            let mut values: Vec<u32> = legal.iter().map(|shape| shape.values()[place]).collect();
            values.sort_unstable();
            values.dedup();
            let name = Label::new(&format!("{}_{name}", offer.kernel.label));
            let domain = Domain::Numbers(values.iter().map(|&value| value.into()).collect());
            (values.len() > 1).then(|| (place, declarations.output(name, &domain, tool)))
        };
        Self {
            outputs: offer
                .default
                .names()
                .enumerate()
                .filter_map(output)
                .collect(),
            last: offer.default,
            legal,
        }
    }

    /// The protocol cannot say that outputs limit one another. So values that were each on offer,
    /// but cannot run together, become the nearest shape that can. Any other answer stays as it
    /// is, for the host to judge.
    fn nearest(&self, shape: Shape, offer: &Offer<'_>) -> Shape {
        let was_offered = |&(place, _): &(usize, Declared)| {
            (self.legal.iter()).any(|legal| legal.values()[place] == shape.values()[place])
        };
        if offer.is_legal(&shape) || !self.outputs.iter().all(was_offered) {
            return shape;
        }
        let distance = |other: &Shape| -> f64 {
            let ratio = |(&a, &b)| (f64::from(a) / f64::from(b)).ln().powi(2);
            shape.values().iter().zip(other.values()).map(ratio).sum()
        };
        let runnable = self
            .legal
            .iter()
            .copied()
            .filter(|legal| offer.is_legal(legal));
        let nearest = runnable.min_by(|a, b| distance(a).total_cmp(&distance(b)));
        nearest.unwrap_or(offer.default)
    }
}

fn problem(label: Label, variant: &str, sizes: &[usize]) -> Problem {
    let class = |&size: &usize| size_class(size as u64).to_string();
    let size = sizes.iter().map(class).collect::<Vec<_>>().join("x");
    (label, Label::new(variant), Label::new(&size))
}

/// The alternative that `answer` names, since a long name crosses the boundary cut short.
fn whole(answer: Value, domain: &Domain) -> Value {
    let (Value::Text(cut), Domain::Alternatives(all)) = (answer, domain) else {
        return answer;
    };
    let is_meant = |value: &Value| {
        granum_contract::abi::ShortText::new(&value.to_string()).text() == cut.as_str()
    };
    all.iter().copied().find(is_meant).unwrap_or(answer)
}
