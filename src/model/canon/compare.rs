//! Every place at which two values differ.

use std::collections::BTreeMap;
use std::fmt;

use classad::Value;
use serde::{Serialize, Serializer};

use super::describe;
use crate::text::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tolerance {
    /// Reals and times may differ by 1e-12, relative or absolute.
    Rounding,
    /// Nothing may differ, and -0.0 is not 0.0.
    Exact,
}

impl Tolerance {
    pub fn exact_if(exact: bool) -> Tolerance {
        if exact { Tolerance::Exact } else { Tolerance::Rounding }
    }

    fn allows(self, left: f64, right: f64) -> bool {
        const EPSILON: f64 = 1e-12;
        let gap = (left - right).abs();
        let close = gap.is_finite() && gap <= EPSILON * left.abs().max(right.abs()).max(1.0);
        left.to_bits() == right.to_bits()
            || (left.is_nan() && right.is_nan())
            || (self == Tolerance::Rounding && close)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Name(Vec<u8>),
    Index(usize),
}

/// Displays as `a.b[2]`, and is `["a", "b", 2]` in JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Path(pub Vec<Step>);

/// A side is `None` where it has no such attribute or element.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub path: Path,
    pub left: Option<Value>,
    pub right: Option<Value>,
}

pub fn differences(left: &Value, right: &Value, tolerance: Tolerance) -> Vec<Difference> {
    let mut found = Vec::new();
    compare([Some(left), Some(right)], tolerance, &mut Path::default(), &mut found);
    found
}

fn compare(
    sides: [Option<&Value>; 2],
    tolerance: Tolerance,
    path: &mut Path,
    found: &mut Vec<Difference>,
) {
    let mut inside = |step, sides| {
        path.0.push(step);
        compare(sides, tolerance, path, found);
        path.0.pop();
    };
    let same = match sides {
        [Some(Value::List(left)), Some(Value::List(right))] => {
            let indices = 0..left.len().max(right.len());
            return indices
                .for_each(|index| inside(Step::Index(index), [left.get(index), right.get(index)]));
        }
        [Some(Value::Ad(left)), Some(Value::Ad(right))] => {
            let mut by_name = BTreeMap::<_, [Option<&Value>; 2]>::new();
            for (side, attributes) in [left, right].into_iter().enumerate() {
                attributes
                    .iter()
                    .for_each(|(name, value)| by_name.entry(name).or_default()[side] = Some(value));
            }
            return by_name
                .into_iter()
                .for_each(|(name, sides)| inside(Step::Name(name.clone()), sides));
        }
        [Some(Value::Real(left)), Some(Value::Real(right))]
        | [Some(Value::RelTime(left)), Some(Value::RelTime(right))] => {
            tolerance.allows(*left, *right)
        }
        [
            Some(&Value::AbsTime { seconds: left, offset: left_offset }),
            Some(&Value::AbsTime { seconds: right, offset: right_offset }),
        ] => left_offset == right_offset && tolerance.allows(left as f64, right as f64),
        [left, right] => left == right,
    };
    if !same {
        let [left, right] = sides.map(Option::<&Value>::cloned);
        found.push(Difference { path: path.clone(), left, right });
    }
}

impl Path {
    /// The part of a value that it leads to.
    pub fn find<'v>(&self, whole: &'v Value) -> Option<&'v Value> {
        self.0.iter().try_fold(whole, |value, step| match step {
            Step::Name(name) => super::attribute(value, name),
            Step::Index(index) => value.as_list()?.get(*index),
        })
    }
}

impl Difference {
    /// The two sides in words.
    pub fn words(&self) -> [String; 2] {
        [&self.left, &self.right].map(|side| side.as_ref().map_or("missing".into(), describe))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Name(name) => {
                write!(out, "{}{}", if position > 0 { "." } else { "" }, printable(name))
            }
            Step::Index(index) => write!(out, "[{index}]"),
        })
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Step::Name(name) => String::from_utf8_lossy(name).serialize(serializer),
            Step::Index(index) => index.serialize(serializer),
        }
    }
}
