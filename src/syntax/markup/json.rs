//! JSON as RFC 8259 has it.

use bstr::ByteSlice;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

use super::{Marked, marked};
use crate::model::{TokenKind, tokens};
use crate::syntax::construct::literal_form;

/// Two non-characters, which carry `\/` through decoding: that escape marks an expression.
const ESCAPED_SLASH: &str = "\u{fdd0}\u{fdd1}";

const FEATURES: [Marked; 2] = [("expression", &["\\/expr("]), ("escape", &["\\"])];

/// Each feature with its detail, the most telling first.
pub fn features(lower: &[u8]) -> Vec<(&'static str, &'static str)> {
    let mut features = Vec::new();
    for at in lower.find_iter("\\u") {
        let is_ascii = matches!(lower[at + 2..], [b'0', b'0', b'0'..=b'7', ..]);
        features.push(("unicode-escape", if is_ascii { "ascii" } else { "beyond-ascii" }));
    }
    features.extend(marked(lower, &FEATURES));
    let numbers = tokens(lower).filter(|token| token.kind == TokenKind::Number);
    let long_numbers = numbers.filter(|number| number.text.len() > 1);
    features.extend(long_numbers.map(|number| ("number", literal_form(number.text).1)));
    features.extend(tokens(lower).any(|token| token.text == b"[").then_some(("array", "")));
    features.push(("member", ""));
    features
}

/// Whether a plain text is an object with no empty name and no zero character.
pub fn is_ad(plain: &[u8]) -> bool {
    let has_empty_name = plain.contains_str("{\"\":") || plain.contains_str(",\"\":");
    plain.starts_with(b"{") && !has_empty_name && !plain.contains(&0)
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

/// The most objects and arrays that are open at once.
pub fn depth(text: &[u8]) -> usize {
    let open = tokens(text).scan(0_usize, |open, token| {
        match token.text {
            b"{" | b"[" => *open += 1,
            b"}" | b"]" => *open = open.saturating_sub(1),
            _ => {}
        }
        Some(*open)
    });
    open.max().unwrap_or(0)
}
