//! Strings in the new syntax and in JSON that were probably not meant as they are read.

use bstr::ByteSlice;

use super::{Found, Problem};
use crate::parse::Form;

/// `text` is an ad that parses.
pub(super) fn problems(text: &[u8], form: Form) -> Found {
    let mut found = Found::new();
    let after = |from: usize, end: &str| {
        text[from..].find(end).map_or(text.len(), |length| from + length + end.len())
    };
    let mut at = 0;
    while at < text.len() {
        at = match &text[at..] {
            [b'/', b'/', ..] => after(at, "\n"),
            [b'/', b'*', ..] => after(at + 2, "*/"),
            [quote @ (b'"' | b'\''), rest @ ..] => {
                let body = before_closing(rest, *quote);
                if body.contains(&b'\n') {
                    found.push((at, Problem::WrappedString));
                }
                if form == Form::Json && body.starts_with(b"/Expr(") && body.ends_with(b")/") {
                    found.push((at, Problem::UnescapedExpression));
                }
                at + body.len() + 2
            }
            _ => at + 1,
        };
    }
    found
}

fn before_closing(text: &[u8], quote: u8) -> &[u8] {
    let mut end = 0;
    while let Some(&byte) = text.get(end).filter(|&&byte| byte != quote) {
        end += 1 + usize::from(byte == b'\\');
    }
    &text[..end.min(text.len())]
}
