//! The tuning calls, as offers and requests to the host's tuner.
//!
//! Kokkos's context ids are depths, which repeat; it ends some contexts twice and others never. So
//! a context is remembered only once it has a goal or a request, a begin forgets any older one with
//! its id, and the end of an unknown one is ignored.

mod declared;
mod policies;
pub mod tile_fault;

use std::collections::{BTreeMap, BTreeSet};
use std::slice;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Text, host};
use crate::abi::tuning::{self as c, VariableInfo, VariableValue};
use crate::abi::{names, text};
use crate::host::{Host, OpenContext};
use crate::tuning::{Goal, Request, Value, Variable};
use crate::{Device, Label};
use declared::Declared;
use policies::Policy;

struct State {
    variables: BTreeMap<usize, Declared>,
    /// The inputs that have been goals. They are results, and do not describe a situation.
    figures: BTreeSet<usize>,
    contexts: BTreeMap<usize, Context>,
}

#[derive(Default)]
struct Context {
    goal: Option<c::Goal>,
    /// One for each request.
    open: Vec<OpenContext>,
}

/// Contexts are taken out first and dropped afterwards, so that no hook runs under the lock.
fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> = Mutex::new(State {
        variables: BTreeMap::new(),
        figures: BTreeSet::new(),
        contexts: BTreeMap::new(),
    });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub unsafe fn declare_variable(name: Text, id: usize, info: *mut VariableInfo) {
    // SAFETY: the protocol's promise.
    let declared = unsafe {
        info.as_ref()
            .and_then(|info| Declared::new(&text(name), info))
    };
    state()
        .variables
        .extend(declared.map(|declared| (id, declared)));
}

pub fn begin_context(id: usize) {
    let _abandoned = state().contexts.remove(&id);
}

pub fn declare_goal(id: usize, goal: c::Goal) {
    let mut state = state();
    state.figures.insert(goal.id);
    state.contexts.entry(id).or_default().goal = Some(goal);
}

pub unsafe fn request_values(
    id: usize,
    input_count: usize,
    inputs: *const VariableValue,
    output_count: usize,
    outputs: *mut VariableValue,
) {
    if outputs.is_null() {
        return;
    }
    // SAFETY: the protocol's promise.
    let outputs = unsafe { slice::from_raw_parts_mut(outputs, output_count) };
    let inputs = match inputs.is_null() {
        true => &[],
        // SAFETY: the protocol's promise.
        false => unsafe { slice::from_raw_parts(inputs, input_count) },
    };
    let policy = policies::recognise(outputs, &state().variables);
    // Kokkos applies a tile even if no tool is left to choose one.
    if policy == Some(Policy::Tiles) {
        tile_fault::stop_unless_sound();
    }
    let Some(host) = host() else {
        return;
    };
    let open = match policy {
        Some(policy) => policies::choose(host, policy, outputs),
        // SAFETY: the protocol's promise, that each value has the type of its declaration.
        None => unsafe { choose(host, id, inputs, outputs) },
    };
    if let Some(open) = open {
        state().contexts.entry(id).or_default().open.push(open);
    }
}

pub unsafe fn end_context(id: usize, figure: VariableValue) {
    let mut state = state();
    let Some(context) = state.contexts.remove(&id) else {
        return;
    };
    let figure = context.goal.map(|goal| {
        // If the program never set the figure, the value is all zeros.
        let declared = state
            .variables
            .get(&goal.id)
            .filter(|_| figure.id == goal.id);
        // SAFETY: the protocol's promise, that the value has the type of its declaration.
        let figure = declared.and_then(|declared| unsafe { declared.read(&figure) }.number());
        figure.unwrap_or(f64::NAN)
    });
    drop(state);
    context.open.into_iter().for_each(|open| open.close(figure));
}

/// Asks for the application's own outputs. Those that cannot be tuned keep their values.
///
/// # Safety
/// Each value has the type of its declaration.
unsafe fn choose(
    host: &'static Host,
    id: usize,
    inputs: &[VariableValue],
    outputs: &mut [VariableValue],
) -> Option<OpenContext> {
    let mut state = state();
    let mut problems = Vec::new();
    let mut tunable = |output: &VariableValue| {
        // SAFETY: the caller's promise.
        let variable = unsafe { state.variables.get_mut(&output.id)?.variable(output) };
        variable.map_err(|problem| problems.push(problem)).ok()
    };
    let (outputs, variables): (Vec<_>, Vec<_>) = (outputs.iter_mut())
        .filter_map(|output| tunable(output).map(|variable| (output, variable)))
        .unzip();
    // The built-in inputs of the latest kernel stay active after it, by a fault in Kokkos.
    let situation = |input: &VariableValue| {
        let declared = state.variables.get(&input.id)?;
        let is_wanted = !state.figures.contains(&input.id)
            && !names::KERNEL_INPUTS.contains(&declared.name.as_str());
        // SAFETY: the caller's promise.
        is_wanted.then(|| (declared.name, unsafe { declared.situation(input) }))
    };
    let inputs: Vec<_> = inputs.iter().filter_map(situation).collect();
    let goal = match state.contexts.get(&id).and_then(|context| context.goal) {
        None => Goal::Time,
        Some(goal) if goal.direction == c::Goal::MAXIMISE => Goal::Highest,
        Some(_) => Goal::Lowest,
    };
    drop(state);
    problems.iter().for_each(|problem| host.warn(problem));
    if variables.is_empty() {
        return None;
    }

    let variables: Vec<&Variable> = variables.iter().map(AsRef::as_ref).collect();
    let names: Vec<&str> = variables.iter().map(|v| v.name().as_str()).collect();
    let request = Request {
        label: Label::new(&names.join(", ")),
        sizes: &[],
        inputs: &inputs,
        variables: &variables,
        goal,
        device: Device::CPU,
        threads: policies::threads(Device::CPU),
    };
    Some(answer(host, &request, outputs))
}

/// Writes the tuner's values, or else the defaults, into `outputs`.
fn answer<'a>(
    host: &'static Host,
    request: &Request<'_>,
    outputs: impl IntoIterator<Item = &'a mut VariableValue>,
) -> OpenContext {
    let mut values: Vec<Value> = request.variables.iter().map(|v| v.default()).collect();
    let open = host.open_context(request, &mut values);
    for (output, value) in outputs.into_iter().zip(values) {
        output.value = value.into();
    }
    open
}
