//! Reads and writes `expected.json`, in which every value has exactly one spelling.

use std::collections::HashSet;
use std::str::FromStr;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};

use super::hex_float;
use super::json::{self, Object};
use crate::model::canon::Value;

const KINDS: &str = "a value is \"undefined\", \"error\", or an object with one of the keys boolean, integer, real, \
                     string, bytes, reltime, abstime, list and ad";

pub enum Expected {
    Rejection,
    /// Always an ad.
    Values(Value),
}

impl Expected {
    /// If this adds to `faults`, the result must not be used.
    pub fn read(bytes: &[u8], faults: &mut Vec<String>) -> Option<Expected> {
        let file = json::object(bytes, &["values", "rejected"], faults)?;
        match (file.get("values"), file.get("rejected")) {
            (None, Some(Json::Bool(true))) => return Some(Expected::Rejection),
            (Some(Json::Object(values)), None) if !values.is_empty() => {
                return Some(Expected::Values(ad(values, "", faults)));
            }
            _ => faults.push(
                "must hold either `values`, with at least one attribute, or `\"rejected\": true`"
                    .into(),
            ),
        }
        None
    }

    pub fn to_json(&self) -> Json {
        match self {
            Expected::Rejection => json!({"rejected": true}),
            Expected::Values(values) => json!({"values": spelled(values)["ad"]}),
        }
    }
}

/// A name that is not UTF-8 has no spelling, and comes out as another name.
fn spelled(value: &Value) -> Json {
    match value {
        Value::Undefined => json!("undefined"),
        Value::Boolean(truth) => json!({"boolean": truth}),
        Value::Integer(integer) => json!({"integer": integer.to_string()}),
        Value::Real(real) => json!({"real": hex_float::spell(*real)}),
        Value::RelTime(seconds) => json!({"reltime": hex_float::spell(*seconds)}),
        Value::AbsTime { seconds, offset } => {
            json!({"abstime": {"seconds": seconds.to_string(), "offset": offset.to_string()}})
        }
        Value::String(bytes) => match str::from_utf8(bytes) {
            Ok(text) => json!({"string": text}),
            Err(_) => json!({"bytes": BASE64_STANDARD.encode(bytes)}),
        },
        Value::List(elements) => json!({"list": elements.iter().map(spelled).collect::<Json>()}),
        Value::Ad(attributes) => {
            let each = |(name, value): &(Vec<u8>, Value)| {
                (String::from_utf8_lossy(name).into(), spelled(value))
            };
            json!({"ad": attributes.iter().map(each).collect::<Object>()})
        }
        _ => json!("error"),
    }
}

fn ad(attributes: &Object, prefix: &str, faults: &mut Vec<String>) -> Value {
    let (mut read, mut names) = (Vec::new(), HashSet::new());
    for (name, json) in attributes {
        let path = format!("{prefix}{name}");
        if !names.insert(name.to_ascii_lowercase()) {
            faults.push(format!("{path}: two names differ only in case"));
        }
        read.push((name.clone().into_bytes(), value(json, &path, faults)));
    }
    read.sort_by(|a, b| a.0.cmp(&b.0));
    Value::Ad(read)
}

fn value(json: &Json, path: &str, faults: &mut Vec<String>) -> Value {
    let only_field =
        json.as_object().filter(|object| object.len() == 1).and_then(|object| object.iter().next());
    let read = match only_field.map(|(kind, content)| (kind.as_str(), content)) {
        None if json == "undefined" => Ok(Value::Undefined),
        None if json == "error" => Ok(Value::Error),
        None if json.is_null() => Err("no value yet; derive it from the source".into()),
        Some(("boolean", Json::Bool(truth))) => Ok(Value::Boolean(*truth)),
        Some(("integer", content)) => integer(content).map(Value::Integer),
        Some(("real", content)) => real(content).map(Value::Real),
        Some(("reltime", content)) => real(content).map(Value::RelTime),
        Some(("abstime", content)) => absolute_time(content),
        Some(("string", Json::String(text))) => Ok(Value::String(text.clone().into_bytes())),
        Some(("bytes", Json::String(base64))) => bytes(base64).map(Value::String),
        Some(("list", Json::Array(elements))) => {
            let each = |(index, element)| value(element, &format!("{path}[{index}]"), faults);
            Ok(Value::List(elements.iter().enumerate().map(each).collect()))
        }
        Some(("ad", Json::Object(attributes))) => Ok(ad(attributes, &format!("{path}."), faults)),
        _ => Err(KINDS.into()),
    };
    read.unwrap_or_else(|fault| {
        faults.push(format!("{path}: {fault}"));
        Value::Error
    })
}

/// Reads a number, and refuses it unless spelling it again gives the same text.
fn number<T: Copy>(
    json: &Json,
    noun: &str,
    read: fn(&str) -> Option<T>,
    spell: fn(T) -> String,
) -> Result<T, String> {
    let text = json.as_str().ok_or_else(|| format!("{json} must be a JSON string"))?;
    let number = read(text).ok_or_else(|| format!("{json} is not {noun}"))?;
    let spelling = spell(number);
    if spelling == text {
        Ok(number)
    } else {
        Err(format!("{json} is a second spelling; write \"{spelling}\""))
    }
}

fn integer<T: Copy + FromStr + ToString>(json: &Json) -> Result<T, String> {
    let noun = format!("a decimal integer of {} bits", 8 * size_of::<T>());
    number(json, &noun, |text| text.parse().ok(), |integer: T| integer.to_string())
}

fn real(json: &Json) -> Result<f64, String> {
    number(
        json,
        "a real such as \"0x1.8p+0\", \"nan\", \"inf\" or \"-inf\"",
        hex_float::read_leniently,
        hex_float::spell,
    )
}

fn absolute_time(json: &Json) -> Result<Value, String> {
    match (json.get("seconds"), json.get("offset"), json.as_object().map(Object::len)) {
        (Some(seconds), Some(offset), Some(2)) => {
            Ok(Value::AbsTime { seconds: integer(seconds)?, offset: integer(offset)? })
        }
        _ => Err("an abstime has the fields seconds and offset, and no others".into()),
    }
}

fn bytes(base64: &str) -> Result<Vec<u8>, String> {
    let bytes = BASE64_STANDARD.decode(base64).map_err(|_| "not standard, padded base64")?;
    if str::from_utf8(&bytes).is_ok() {
        Err("a second spelling; UTF-8 is written as a `string`".into())
    } else {
        Ok(bytes)
    }
}
