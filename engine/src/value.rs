//! Results, as a caller sees them.

use crate::limits::Limit;

/// A value, evaluated to its last element.
///
/// A list's elements are evaluated where the list was written. A nested ad is evaluated
/// alone, cut off from the ad around it. An evaluation that libclassad would abort, such as
/// a circular reference, is [`Value::Error`], and so is anything inside over 64 ads and lists.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `undefined`
    Undefined,
    /// `error`
    Error,
    /// `true` or `false`
    Boolean(bool),
    /// A 64-bit integer.
    Integer(i64),
    /// A double-precision real.
    Real(f64),
    /// A relative time in seconds.
    RelTime(f64),
    /// An absolute time.
    AbsTime {
        /// Since the epoch.
        seconds: i64,
        /// The zone's offset, in seconds east of Greenwich.
        offset: i32,
    },
    /// A string, which need not be UTF-8.
    String(Vec<u8>),
    /// A list.
    List(Vec<Value>),
    /// An ad's names and values, sorted bytewise by name.
    Ad(Vec<(Vec<u8>, Value)>),
}

impl Value {
    /// A boolean, or whether a number is not zero: how HTCondor reads a policy.
    pub fn as_bool(&self) -> Option<bool> {
        self.as_f64().map(|number| number != 0.0)
    }

    /// An integer, a real, or a boolean as 0 or 1.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Value::Boolean(truth) => Some(truth.into()),
            Value::Integer(value) => Some(value as f64),
            Value::Real(value) => Some(value),
            _ => None,
        }
    }

    /// An integer, or a boolean as 0 or 1. A real is not rounded to one.
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Value::Boolean(truth) => Some(truth.into()),
            Value::Integer(value) => Some(value),
            _ => None,
        }
    }

    /// A string that is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        std::str::from_utf8(self.as_bytes()?).ok()
    }

    /// Any string.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Value::String(bytes) = self { Some(bytes) } else { None }
    }

    /// A list's elements.
    pub fn as_list(&self) -> Option<&[Value]> {
        if let Value::List(elements) = self { Some(elements) } else { None }
    }

    /// An attribute of an ad. The name ignores ASCII case.
    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<&Value> {
        let Value::Ad(attributes) = self else { return None };
        let found = attributes.iter().find(|(own, _)| own.eq_ignore_ascii_case(name.as_ref()));
        found.map(|(_, value)| value)
    }

    /// Builds the value that `walk` reports.
    pub(crate) fn collect(
        walk: impl FnOnce(&mut dyn FnMut(Event<'_>)) -> Result<(), Limit>,
    ) -> Result<Value, Limit> {
        // The lists and ads still being filled, each with the size it will have.
        let (mut open, mut result) = (Vec::<(Value, usize)>::new(), Value::Error);
        walk(&mut |event| {
            let (mut value, mut missing) = match event {
                Event::Name(name) => {
                    if let Some((Value::Ad(attributes), _)) = open.last_mut() {
                        attributes.push((name.into(), Value::Undefined));
                    }
                    return;
                }
                Event::List(len) => (Value::List(Vec::new()), len),
                Event::Ad(len) => (Value::Ad(Vec::new()), len),
                Event::Undefined => (Value::Undefined, 0),
                Event::Error => (Value::Error, 0),
                Event::Boolean(value) => (Value::Boolean(value), 0),
                Event::Integer(value) => (Value::Integer(value), 0),
                Event::Real(value) => (Value::Real(value), 0),
                Event::RelTime(seconds) => (Value::RelTime(seconds), 0),
                Event::AbsTime { seconds, offset } => (Value::AbsTime { seconds, offset }, 0),
                Event::String(bytes) => (Value::String(bytes.into()), 0),
            };
            while missing == 0 {
                let Some((mut outer, left)) = open.pop() else { return result = value };
                outer.receive(value);
                (value, missing) = (outer, left - 1);
            }
            open.push((value, missing));
        })?;
        Ok(result)
    }

    fn receive(&mut self, part: Value) {
        match self {
            Value::List(elements) => elements.push(part),
            Value::Ad(attributes) => attributes.last_mut().expect("a name comes first").1 = part,
            _ => unreachable!("only lists and ads stay open"),
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::Boolean(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Value {
        Value::Integer(value)
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Value {
        Value::Real(value)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Value {
        Value::String(value.into())
    }
}

/// One piece of a [`Value`], for callers that have no need to build it. See [`Ad::walk`](crate::Ad::walk).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event<'a> {
    /// `undefined`
    Undefined,
    /// `error`
    Error,
    /// `true` or `false`
    Boolean(bool),
    /// A 64-bit integer.
    Integer(i64),
    /// A double-precision real.
    Real(f64),
    /// A relative time in seconds.
    RelTime(f64),
    /// An absolute time.
    AbsTime {
        /// Since the epoch.
        seconds: i64,
        /// The zone's offset, in seconds east of Greenwich.
        offset: i32,
    },
    /// A string.
    String(&'a [u8]),
    /// A list: this many values follow.
    List(usize),
    /// An ad: this many pairs of a [`Event::Name`] and a value follow, sorted bytewise.
    Ad(usize),
    /// The name of the attribute whose value follows.
    Name(&'a [u8]),
}
