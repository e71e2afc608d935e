//! Values in words, and as ClassAd text.

use classad::{Expr, Value};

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

/// A string as a literal of the new syntax, which is printable ASCII.
pub fn quoted(bytes: &[u8]) -> String {
    let pieces = bytes.split(|&byte| byte == 0).map(|piece| Expr::string(piece).to_string());
    let inner: Vec<_> = pieces.map(|piece| piece[1..piece.len() - 1].to_owned()).collect();
    format!("\"{}\"", inner.join("\\000"))
}

/// Names the kind, since integer 1 is not real 1.0: `int(1)`, `real(1.0)`.
pub fn describe(value: &Value) -> String {
    let inner = match value {
        Value::Boolean(truth) => truth.to_string(),
        Value::Integer(integer) => integer.to_string(),
        Value::Real(real) | Value::RelTime(real) => format!("{real:?}"),
        Value::AbsTime { seconds, offset } => format!("{seconds}, {offset}"),
        Value::String(bytes) => quoted(bytes),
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

/// An expression that evaluates to the value, where the value has such a spelling.
pub fn literal(value: &Value) -> String {
    match value {
        Value::Boolean(truth) => truth.to_string(),
        Value::Integer(integer) => integer.to_string(),
        Value::Real(real) if real.is_finite() => format!("{real:?}"),
        Value::Real(real) => Expr::from(*real).to_string(),
        Value::RelTime(seconds) => format!("relTime({})", literal(&Value::Real(*seconds))),
        Value::AbsTime { seconds, offset } => format!("absTime({seconds},{offset})"),
        Value::String(bytes) => quoted(bytes),
        Value::List(elements) => {
            format!("{{{}}}", elements.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Value::Ad(attributes) => {
            let each = |(name, value): &(Vec<u8>, Value)| {
                format!("{} = {}", name_literal(name), literal(value))
            };
            format!("[{}]", attributes.iter().map(each).collect::<Vec<_>>().join("; "))
        }
        _ => kind(value).into(),
    }
}

fn name_literal(name: &[u8]) -> String {
    let text = quoted(name);
    let inner = &text[1..text.len() - 1];
    if crate::syntax::is_plain_name(name) {
        inner.into()
    } else {
        format!("'{}'", inner.replace('\'', "\\'"))
    }
}
