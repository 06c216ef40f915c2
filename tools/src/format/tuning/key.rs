//! What is tuned, and the values that it is given.

use std::collections::BTreeMap;
use std::fmt;

use granum_tools_api::{Knob, Shape, ShapeKind};
use serde::{Deserialize, Serialize};

/// One tuning problem. A choice applies only where all of this is equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Key {
    /// The label of the kernel or of the application's context.
    pub label: String,
    /// A hash of the kernel's source, or of the declarations of the application's variables.
    pub identity: String,
    /// `for`, `reduce`, `scan` and so on, or `context` for the application's own variables.
    pub pattern: String,
    /// The kind of policy, such as `range`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub policy: String,
    /// Each extent, rounded to the nearest power of two.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub size: Vec<u64>,
    /// The inputs of the application's context, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub inputs: BTreeMap<String, String>,
    /// The back end and the processor.
    pub device: String,
    /// The threads that the kernel may use.
    pub threads: u32,
}

impl Key {
    /// The [`pattern`](Self::pattern) of the application's own variables.
    pub const CONTEXT: &str = "context";

    /// The sizes and the inputs, such as `512x512` or `1024 boundary=periodic`.
    pub fn scale(&self) -> String {
        let size: Vec<String> = self.size.iter().map(u64::to_string).collect();
        let inputs = (self.inputs.iter()).map(|(name, value)| format!("{name}={value}"));
        join([size.join("x")].into_iter().chain(inputs), " ")
    }

    /// The device and its threads.
    pub fn place(&self) -> String {
        match self.threads {
            0 | 1 => self.device.clone(),
            threads => format!("{}, {threads} threads", self.device),
        }
    }

    /// Everything but the label and the identity, in a line.
    pub fn context(&self) -> String {
        let (pattern, policy) = (self.pattern.clone(), self.policy.clone());
        join([pattern, policy, self.scale(), self.place()], ", ")
    }
}

fn join(parts: impl IntoIterator<Item = String>, between: &str) -> String {
    let parts: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.join(between)
}

/// The value of one parameter of a shape, or of one of the application's variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number or a string")]
pub enum Value {
    /// A whole number.
    Integer(i64),
    /// A real number.
    Real(f64),
    /// The name of an alternative.
    Text(String),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => value.fmt(f),
            Self::Real(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

/// A value for each parameter, by name.
///
/// It displays as its [`Shape`] if it is one, and otherwise as `cutoff=64 method=radix`.
///
/// ```
/// use granum_tools::format::tuning::Setting;
///
/// let shown = |json| serde_json::from_str::<Setting>(json).unwrap().to_string();
/// assert_eq!(shown(r#"{"tile_0": 8, "tile_1": 256}"#), "tile 8x256");
/// assert_eq!(shown(r#"{"items_per_thread": 4, "workgroup_x": 64}"#), "workgroup 64, 4 each");
/// assert_eq!(shown(r#"{"tile_1": 256, "method": "radix"}"#), "method=radix tile_1=256");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Setting(pub BTreeMap<String, Value>);

impl Setting {
    /// The shape with just these parameters, if there is one.
    fn shape(&self) -> Option<Shape> {
        use ShapeKind::{Chunk, Team, Tile, Workgroup};
        let value = |name| match self.0.get(name)? {
            &Value::Integer(value) => u32::try_from(value).ok(),
            _ => None,
        };
        let knob = |&knob: &Knob| Some((knob, u16::try_from(value(knob.as_str())?).ok()?));
        let knobs = Vec::from_iter(Knob::ALL.iter().filter_map(knob));
        let blank = vec![0; self.0.len() - knobs.len()];
        let shape = [Chunk, Tile, Team, Workgroup]
            .into_iter()
            .find_map(|kind| {
                let names = Shape::new(kind, &blank).names();
                let values: Vec<u32> = names.map(value).collect::<Option<_>>()?;
                (!values.is_empty() && values.len() == blank.len())
                    .then(|| Shape::new(kind, &values))
            })?;
        Some((knobs.into_iter()).fold(shape, |shape, (knob, value)| shape.with_knob(knob, value)))
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(shape) = self.shape() {
            return shape.fmt(f);
        }
        for (index, (name, value)) in self.0.iter().enumerate() {
            let space = if index == 0 { "" } else { " " };
            write!(f, "{space}{name}={value}")?;
        }
        Ok(())
    }
}
