//! JSON as RFC 8259 has it.

use bstr::ByteSlice;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

use super::first_marked;
use crate::syntax::{TokenKind, tokens};
use crate::triage::signature::literal_form;

/// Two non-characters, which carry `\/` through decoding: that escape marks an expression.
const ESCAPED_SLASH: &str = "\u{fdd0}\u{fdd1}";

/// The first that a reduced text still has is the one that matters.
const FEATURES: [(&str, &[&str]); 6] = [
    ("comment", &["/*", "//"]),
    ("expression", &["\\/expr("]),
    ("unicode-escape", &["\\u"]),
    ("escape", &["\\"]),
    ("adjacent-strings", &["\"\"\"", "\" \""]),
    ("surplus-comma", &[",}", ",,", "{,"]),
];

/// A feature, and for a number its spelling.
pub fn feature(lower: &[u8]) -> (&'static str, Option<&'static str>) {
    let number =
        tokens(lower).find(|token| token.kind == TokenKind::Number && token.text.len() > 1);
    match (first_marked(lower, &FEATURES), number) {
        (Some(feature), _) => (feature, None),
        (None, Some(number)) => ("number", Some(literal_form(number.text).1)),
        (None, None) if tokens(lower).any(|token| token.text == b"[") => ("array", None),
        (None, None) => ("member", None),
    }
}

/// Scalars are written again one by one, since a map would lose repeated names.
pub fn plain(text: &[u8]) -> Option<Vec<u8>> {
    serde_json::from_slice::<IgnoredAny>(text).ok()?;
    let text = text.replace("\\\\", "\\u005c").replace("\\/", ESCAPED_SLASH);
    let (mut rest, mut plain) = (text.trim_ascii(), Vec::new());
    while let Some(&first) = rest.first() {
        let mut length = 1;
        if b"{}[],:".contains(&first) {
            plain.push(first);
        } else {
            let mut values = Deserializer::from_slice(rest).into_iter::<Value>();
            let value = values.next()?.ok()?;
            length = values.byte_offset();
            plain.extend(scalar(&value, &rest[..length].to_str_lossy()).bytes());
        }
        rest = rest[length..].trim_ascii_start();
    }
    Some(plain)
}

fn scalar(value: &Value, written: &str) -> String {
    match (value, written.parse::<i64>(), written.parse::<f64>()) {
        (Value::String(string), ..) => {
            let escaped = string.replace('\\', "\\\\").replace('"', "\\\"");
            format!("\"{}\"", escaped.replace(ESCAPED_SLASH, "\\/"))
        }
        (_, Ok(integer), _) => integer.to_string(),
        (.., Ok(real)) => format!("{real:?}"),
        _ => written.into(),
    }
}
