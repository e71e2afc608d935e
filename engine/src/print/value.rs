//! Results as text.

use std::fmt::{self, Write};

use bstr::ByteSlice;

use super::literal::{needs_quotes, write_escaped, write_real};
use crate::value::Value;

/// An expression of the new syntax that gives the value, in printable ASCII. Use
/// [`Value::as_str`] for a string without its quotes.
///
/// ```
/// let ad: classad::Ad = r#"[a = {1 + 1, 0.5, "x"}]"#.parse()?;
/// assert_eq!(ad.evaluate("a", &classad::Settings::new())?.to_string(), r#"{2, 0.5, "x"}"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = |index: usize, text| if index > 0 { text } else { "" };
        match self {
            Value::Undefined => out.write_str("undefined"),
            Value::Error => out.write_str("error"),
            Value::Boolean(truth) => write!(out, "{truth}"),
            Value::Integer(integer) => write!(out, "{integer}"),
            Value::Real(real) if real.is_finite() => write!(out, "{real:?}"),
            Value::Real(real) => {
                let mut text = Vec::new();
                write_real(&mut text, *real, true);
                write!(out, "{}", text.as_bstr())
            }
            Value::RelTime(seconds) => write!(out, "relTime({})", Value::Real(*seconds)),
            Value::AbsTime { seconds, offset } => write!(out, "absTime({seconds},{offset})"),
            Value::String(bytes) => write_quoted(out, bytes, b'"'),
            Value::List(elements) => {
                out.write_char('{')?;
                for (index, element) in elements.iter().enumerate() {
                    write!(out, "{}{element}", separator(index, ", "))?;
                }
                out.write_char('}')
            }
            Value::Ad(attributes) => {
                out.write_char('[')?;
                for (index, (name, value)) in attributes.iter().enumerate() {
                    out.write_str(separator(index, "; "))?;
                    match needs_quotes(name) {
                        true => write_quoted(out, name, b'\'')?,
                        false => write!(out, "{}", name.as_bstr())?,
                    }
                    write!(out, " = {value}")?;
                }
                out.write_char(']')
            }
        }
    }
}

/// Prints the same as `Display`, which tells every kind apart. A derived `Debug` would show a
/// string as a list of bytes.
impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}")
    }
}

fn write_quoted(out: &mut fmt::Formatter<'_>, bytes: &[u8], quote: u8) -> fmt::Result {
    let mut text = vec![quote];
    write_escaped(&mut text, bytes, Some(quote));
    text.push(quote);
    write!(out, "{}", text.as_bstr())
}
