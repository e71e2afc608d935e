//! Keeps the values of private attributes, and what is computed from them, out of a report.

use bstr::ByteSlice;

use crate::model::Program;
use crate::model::canon::{self, Value};
use crate::syntax::{names_a_secret, without_secrets};

pub const MASK: &str = "private";

/// A value in words, or only its kind if it may hold a secret.
pub fn describe(value: &Value, is_private: bool) -> String {
    match value {
        Value::Undefined | Value::Error => canon::describe(value),
        _ if is_private => format!("{}({MASK})", canon::kind(value)),
        _ => canon::describe(value),
    }
}

/// A parse error has the line at fault on its second line. That is dropped if it names a private
/// attribute, or if it is not also a harmless line of the ad without its secrets.
pub fn masked_error(error: &str, ad: Option<&Program>) -> String {
    let mut lines = error.lines();
    let (Some(cause), Some(quote)) = (lines.next(), lines.next()) else { return error.into() };
    let is_harmless = |ad: &Program| {
        let harmless = |line: &[u8]| {
            line.replace("\t", " ").contains_str(quote.trim()) && !names_a_secret(line)
        };
        !names_a_secret(&ad.text) || without_secrets(ad.clone()).text.lines().any(harmless)
    };
    if ad.is_none_or(is_harmless) && !names_a_secret(quote.as_bytes()) {
        return error.into();
    }
    format!("{cause}\n  (the line may hold a private attribute; --show-private shows it)")
}
