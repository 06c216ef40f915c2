//! The types of the tuning calls.
//!
//! C's enums are plain numbers here, since the other side may send one that is not listed.

use std::ffi::c_void;
use std::fmt;

use super::ShortText;
use crate::tuning;

/// One value, of the type that its variable was declared with: `granum_value`.
#[derive(Clone, Copy)]
#[repr(C)]
pub union Value {
    /// For [`VariableInfo::INT64`].
    pub integer: i64,
    /// For [`VariableInfo::DOUBLE`].
    pub real: f64,
    /// For [`VariableInfo::STRING`].
    pub text: ShortText,
}

impl Value {
    /// # Safety
    /// It holds a value of `value_type`.
    pub unsafe fn read(&self, value_type: u32) -> tuning::Value {
        // SAFETY: The caller guarantees that the field which `value_type` names is the one set.
        unsafe {
            match value_type {
                VariableInfo::INT64 => self.integer.into(),
                VariableInfo::DOUBLE => self.real.into(),
                _ => self.text.text().as_ref().into(),
            }
        }
    }
}

impl From<tuning::Value> for Value {
    fn from(value: tuning::Value) -> Self {
        // Starting from empty text leaves no byte uninitialised.
        let mut union = Self {
            text: ShortText::new(""),
        };
        match value {
            tuning::Value::Integer(integer) => union.integer = integer,
            tuning::Value::Real(real) => union.real = real,
            tuning::Value::Text(text) => union.text = ShortText::new(text.as_str()),
        }
        union
    }
}

/// A list of candidates: `granum_value_set`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ValueSet {
    /// How many there are.
    pub size: usize,
    /// Packed `i64`, `f64` or [`ShortText`]. It is valid only during the declaration.
    pub values: *mut c_void,
}

/// A range of candidates: `granum_value_range`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ValueRange {
    /// The lower bound.
    pub lower: Value,
    /// The upper bound.
    pub upper: Value,
    /// The distance between candidates.
    pub step: Value,
    /// Whether the lower bound is left out.
    pub open_lower: bool,
    /// Whether the upper bound is left out.
    pub open_upper: bool,
}

/// A variable's candidates, uninitialised if it is unbounded: `granum_candidates`.
#[derive(Clone, Copy)]
#[repr(C)]
pub union Candidates {
    /// For [`VariableInfo::SET`].
    pub set: ValueSet,
    /// For [`VariableInfo::RANGE`].
    pub range: ValueRange,
}

/// The declaration of a variable: `granum_variable_info`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct VariableInfo {
    /// [`Self::DOUBLE`], [`Self::INT64`] or [`Self::STRING`].
    pub value_type: u32,
    /// [`Self::CATEGORICAL`], [`Self::ORDINAL`], [`Self::INTERVAL`] or [`Self::RATIO`].
    pub category: u32,
    /// [`Self::SET`], [`Self::RANGE`] or [`Self::UNBOUNDED`].
    pub quantity: u32,
    /// The values that it may take.
    pub candidates: Candidates,
    /// The tool's own, uninitialised until the tool writes it. It comes back with each value.
    pub tool_data: *mut c_void,
}

impl VariableInfo {
    /// Values are `f64`.
    pub const DOUBLE: u32 = 0;
    /// Values are `i64`.
    pub const INT64: u32 = 1;
    /// Values are [`ShortText`].
    pub const STRING: u32 = 2;

    /// Values have no order.
    pub const CATEGORICAL: u32 = 0;
    /// Values have an order.
    pub const ORDINAL: u32 = 1;
    /// Differences between values mean something.
    pub const INTERVAL: u32 = 2;
    /// Ratios of values mean something.
    pub const RATIO: u32 = 3;

    /// The candidates are listed.
    pub const SET: u32 = 0;
    /// The candidates are a range.
    pub const RANGE: u32 = 1;
    /// An input that may take any value.
    pub const UNBOUNDED: u32 = 2;
}

/// A variable with its value: `granum_variable_value`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct VariableValue {
    /// The id that it was declared with.
    pub id: usize,
    /// The value.
    pub value: Value,
    /// Its declaration. This is null at the end of a context that has no goal.
    pub info: *mut VariableInfo,
}

/// The input by which a context is judged: `granum_goal`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Goal {
    /// The input's id.
    pub id: usize,
    /// [`Self::MINIMISE`] or [`Self::MAXIMISE`].
    pub direction: u32,
}

impl Goal {
    /// Less is better.
    pub const MINIMISE: u32 = 0;
    /// More is better.
    pub const MAXIMISE: u32 = 1;
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Value").finish_non_exhaustive()
    }
}

impl fmt::Debug for Candidates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Candidates").finish_non_exhaustive()
    }
}
