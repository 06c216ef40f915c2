//! Declares tuning variables to a library.
//!
//! Tools reach declarations and candidates through pointers at any later time, so those are leaked.

use std::collections::HashMap;
use std::ffi::c_void;
use std::{mem, ptr};

use super::callbacks::{Callbacks, Declare};
use granum_contract::Label;
use granum_contract::abi::ShortText;
use granum_contract::abi::tuning::{Candidates, ValueRange, ValueSet, VariableInfo, VariableValue};
use granum_contract::tuning::{Domain, Value};

/// A variable that a library knows.
#[derive(Clone, Copy)]
pub(super) struct Declared {
    id: usize,
    value_type: u32,
    info: *mut VariableInfo,
}

// SAFETY: `info` is leaked, and only the library reads or writes it, under the adapter's lock.
unsafe impl Send for Declared {}

impl Declared {
    pub(super) fn id(self) -> usize {
        self.id
    }

    /// This variable with a value of its type.
    pub(super) fn with(self, value: Value) -> VariableValue {
        VariableValue {
            id: self.id,
            value: value.into(),
            info: self.info,
        }
    }

    /// The value in what [`with`](Self::with) made, after the library may have changed it.
    pub(super) fn read(self, answer: &VariableValue) -> Value {
        // SAFETY: `with` filled the union, and the library writes only the declared type.
        unsafe { answer.value.read(self.value_type) }
    }
}

/// Hands out ids, which inputs and outputs share.
#[derive(Default)]
pub(super) struct Declarations {
    last_id: usize,
    inputs: HashMap<(Label, u32), Declared>,
}

impl Declarations {
    /// The input with this name and the type of `example`, which is declared at its first use.
    pub(super) fn input(&mut self, name: Label, example: Value, tool: &Callbacks) -> Declared {
        let value_type = value_type(example);
        if let Some(&known) = self.inputs.get(&(name, value_type)) {
            return known;
        }
        let category = match example {
            Value::Real(_) => VariableInfo::RATIO,
            _ => VariableInfo::CATEGORICAL,
        };
        // SAFETY: `Candidates` holds only numbers, pointers and flags, so zeros are valid.
        let candidates = (VariableInfo::UNBOUNDED, unsafe { mem::zeroed() });
        let input = self.declare(name, value_type, category, candidates, tool.declare_input);
        self.inputs.insert((name, value_type), input);
        input
    }

    /// A new output. Its `domain` is not empty, and its values have one type.
    pub(super) fn output(&mut self, name: Label, domain: &Domain, tool: &Callbacks) -> Declared {
        let interval = |all: [Value; 3]| (all[0], VariableInfo::INTERVAL, range(all));
        let (example, category, candidates) = match *domain {
            Domain::Integers { low, high, step } => interval([low, high, step].map(Value::from)),
            Domain::Reals { low, high, step } => {
                // Tools divide by the step.
                let hundredth = (high - low) / 100.0;
                interval([low, high, if step > 0.0 { step } else { hundredth }].map(Value::from))
            }
            Domain::Numbers(ref all) => (all[0], VariableInfo::ORDINAL, set(all)),
            Domain::Alternatives(ref all) => (all[0], VariableInfo::CATEGORICAL, set(all)),
        };
        let value_type = value_type(example);
        self.declare(name, value_type, category, candidates, tool.declare_output)
    }

    fn declare(
        &mut self,
        name: Label,
        value_type: u32,
        category: u32,
        (quantity, candidates): (u32, Candidates),
        callback: Option<Declare>,
    ) -> Declared {
        self.last_id += 1;
        let info = Box::into_raw(Box::new(VariableInfo {
            value_type,
            category,
            quantity,
            candidates,
            tool_data: ptr::null_mut(),
        }));
        if let Some(declare) = callback {
            // SAFETY: A label's C string and the leaked `info` are never freed.
            unsafe { declare(name.as_c_str().as_ptr(), self.last_id, info) };
        }
        let id = self.last_id;
        Declared {
            id,
            value_type,
            info,
        }
    }
}

fn value_type(value: Value) -> u32 {
    match value {
        Value::Integer(_) => VariableInfo::INT64,
        Value::Real(_) => VariableInfo::DOUBLE,
        Value::Text(_) => VariableInfo::STRING,
    }
}

fn range([lower, upper, step]: [Value; 3]) -> (u32, Candidates) {
    let range = ValueRange {
        lower: lower.into(),
        upper: upper.into(),
        step: step.into(),
        open_lower: false,
        open_upper: false,
    };
    (VariableInfo::RANGE, Candidates { range })
}

fn set(all: &[Value]) -> (u32, Candidates) {
    fn leak<T>(elements: impl Iterator<Item = T>) -> *mut c_void {
        elements.collect::<Vec<T>>().leak().as_mut_ptr().cast()
    }
    let numbers = all.iter().map(|value| value.number().unwrap_or(0.0));
    let values = match all[0] {
        Value::Integer(_) => leak(numbers.map(|number| number as i64)),
        Value::Real(_) => leak(numbers),
        Value::Text(_) => leak(all.iter().map(|value| ShortText::new(&value.to_string()))),
    };
    let set = ValueSet {
        size: all.len(),
        values,
    };
    (VariableInfo::SET, Candidates { set })
}
