//! A copy of a C declaration, whose own arrays may be freed as soon as it is made.

use std::sync::Arc;

use super::policies::Part;
use granum_contract::Label;
use granum_contract::abi::ShortText;
use granum_contract::abi::tuning::{ValueRange, ValueSet, VariableInfo, VariableValue};
use granum_contract::tuning::{Domain, Value, Variable};

pub(super) struct Declared {
    pub(super) name: Label,
    value_type: u32,
    /// Whether distances between its values mean something.
    is_quantity: bool,
    /// `None` if it is unbounded.
    pub(super) domain: Option<Domain>,
    /// What it stands for, if one of Kokkos's own tuners declared it.
    pub(super) part: Option<Part>,
    /// As an output, made at its first request. Programs pass the previous answer in later ones.
    variable: Option<Result<Arc<Variable>, String>>,
}

impl Declared {
    /// `None` for a type that the protocol lacks.
    ///
    /// # Safety
    /// The candidates that `info.quantity` names are initialised, with values of `info.value_type`.
    pub(super) unsafe fn new(name: &str, info: &VariableInfo) -> Option<Self> {
        if info.value_type > VariableInfo::STRING {
            return None;
        }
        // SAFETY: The caller guarantees that `quantity` names the initialised field of the union,
        // and that its values have the type `value_type`.
        let domain = unsafe {
            match info.quantity {
                VariableInfo::SET => Some(set(info, info.candidates.set)),
                VariableInfo::RANGE => range(info, &info.candidates.range),
                _ => None,
            }
        };
        Some(Self {
            name: Label::new(name),
            value_type: info.value_type,
            is_quantity: info.category >= VariableInfo::INTERVAL,
            part: domain.as_ref().and_then(|domain| Part::of(name, domain)),
            domain,
            variable: None,
        })
    }

    /// # Safety
    /// `value` has this declaration's type.
    pub(super) unsafe fn read(&self, value: &VariableValue) -> Value {
        // SAFETY: The caller guarantees that the union holds a value of `self.value_type`.
        unsafe { value.value.read(self.value_type) }
    }

    /// An input for a tuner. Quantities become reals, so near ones share a choice; others do not.
    ///
    /// # Safety
    /// `input` has this declaration's type.
    pub(super) unsafe fn situation(&self, input: &VariableValue) -> Value {
        // SAFETY: The caller guarantees that `input` holds a value of `self.value_type`.
        match (unsafe { self.read(input) }, self.is_quantity) {
            (Value::Integer(quantity), true) => Value::Real(quantity as f64),
            (Value::Real(name), false) => Value::from(name.to_string().as_str()),
            (value, _) => value,
        }
    }

    /// This output as a [`Variable`], or why it cannot be tuned.
    ///
    /// # Safety
    /// `output` has this declaration's type.
    pub(super) unsafe fn variable(
        &mut self,
        output: &VariableValue,
    ) -> Result<Arc<Variable>, String> {
        // SAFETY: The caller guarantees that `output` holds a value of `self.value_type`.
        let default = unsafe { self.read(output) };
        let make = || {
            let name = self.name;
            let domain = (self.domain.clone()).ok_or_else(|| {
                format!("the variable {name:?} cannot be tuned: it has no candidates")
            })?;
            let variable = Variable::new(name.as_str(), domain, default);
            variable.map(Arc::new).map_err(|error| error.to_string())
        };
        self.variable.get_or_insert_with(make).clone()
    }
}

unsafe fn set(info: &VariableInfo, set: ValueSet) -> Domain {
    let size = if set.values.is_null() { 0 } else { set.size };
    // SAFETY: `index < size`, and the runtime's array has `size` elements of the declared type.
    let element = |index| unsafe {
        match info.value_type {
            VariableInfo::INT64 => Value::Integer(*set.values.cast::<i64>().add(index)),
            VariableInfo::DOUBLE => Value::Real(*set.values.cast::<f64>().add(index)),
            _ => Value::from(&*(*set.values.cast::<ShortText>().add(index)).text()),
        }
    };
    let values = (0..size).map(element).collect();
    if info.category == VariableInfo::CATEGORICAL || info.value_type == VariableInfo::STRING {
        Domain::Alternatives(values)
    } else {
        Domain::Numbers(values)
    }
}

unsafe fn range(info: &VariableInfo, range: &ValueRange) -> Option<Domain> {
    // SAFETY: The runtime gives the bounds and the step the type `info.value_type`.
    let read = |value: &granum_contract::abi::tuning::Value| unsafe { value.read(info.value_type) };
    if info.value_type == VariableInfo::STRING {
        return None;
    }
    match [&range.lower, &range.upper, &range.step].map(read) {
        [
            Value::Integer(low),
            Value::Integer(high),
            Value::Integer(step),
        ] => {
            let step = step.max(1);
            Some(Domain::Integers {
                low: low.saturating_add(step * i64::from(range.open_lower)),
                high: high.saturating_sub(i64::from(range.open_upper)),
                step,
            })
        }
        [Value::Real(low), Value::Real(high), Value::Real(step)] => {
            let margin = if step > 0.0 { step } else { (high - low) / 1e3 };
            Some(Domain::Reals {
                low: low + margin * f64::from(range.open_lower),
                high: high - margin / 2.0 * f64::from(range.open_upper),
                step,
            })
        }
        _ => None,
    }
}
