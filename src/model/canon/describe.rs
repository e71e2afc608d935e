//! Values in words.

use classad::Value;

use crate::text::printable;

pub fn kind(value: &Value) -> &'static str {
    match value {
        Value::Undefined => "undefined",
        Value::Boolean(_) => "bool",
        Value::Integer(_) => "int",
        Value::Real(_) => "real",
        Value::RelTime(_) => "reltime",
        Value::AbsTime { .. } => "abstime",
        Value::String(_) => "string",
        Value::List(_) => "list",
        Value::Ad(_) => "ad",
        _ => "error",
    }
}

/// Names the kind, since integer 1 is not real 1.0: `int(1)`, `real(1.0)`.
pub fn describe(value: &Value) -> String {
    let inner = match value {
        Value::Boolean(_) | Value::Integer(_) | Value::String(_) => value.to_string(),
        Value::Real(real) | Value::RelTime(real) => format!("{real:?}"),
        Value::AbsTime { seconds, offset } => format!("{seconds}, {offset}"),
        Value::List(elements) => {
            return format!("{{{}}}", elements.iter().map(describe).collect::<Vec<_>>().join(", "));
        }
        Value::Ad(attributes) => {
            let each = |(name, value): &(Vec<u8>, Value)| {
                format!("{} = {}", printable(name), describe(value))
            };
            return format!("[{}]", attributes.iter().map(each).collect::<Vec<_>>().join("; "));
        }
        _ => return kind(value).into(),
    };
    format!("{}({inner})", kind(value))
}
