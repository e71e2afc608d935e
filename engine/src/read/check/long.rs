//! The long form takes anything before a line's first `=` as a name, and ignores whatever follows
//! a complete expression. So most damaged lines still parse.

use bstr::ByteSlice;

use super::{Found, Problem, has_typography};
use crate::name::{has_submit_prefix, is_usual};
use crate::number::{is_space, prefix_len};
use crate::parse::{self, Form};
use crate::settings::Settings;

/// The longest text that a warning quotes as a name.
const LONGEST_SHOWN: usize = 40;

pub(super) fn problems(text: &[u8], ad_parses: bool, settings: &Settings) -> Found {
    let (mut found, mut start) = (Found::new(), 0);
    for whole in text.lines_with_terminator() {
        let line = whole[prefix_len(whole, is_space)..].lines().next().unwrap_or_default();
        if is_mail_quoted(line) {
            found.push((start, Problem::MailQuoting));
        } else if let Some(equals) = line.find_byte(b'=').filter(|_| line[0] != b'#') {
            let (name, value) = (&line[..equals], &line[equals + 1..]);
            let name = name.trim_end_with(|character| character == ' ');
            found.extend(name_problem(name, ad_parses).map(|problem| (start, problem)));
            match parse::ignored_rest(value, Form::Long, settings) {
                Some(rest) if has_typography(rest) => {
                    found.extend([(start, Problem::IgnoredRest), (start, Problem::Typography)]);
                }
                Some(_) => found.push((start, Problem::IgnoredRest)),
                None => {}
            }
        }
        start += whole.len();
    }
    found
}

/// `> Cpus = 4` is, and the wrapped `>= 4` is not.
fn is_mail_quoted(line: &[u8]) -> bool {
    let quoted = &line[prefix_len(line, |byte| b"> ".contains(&byte))..];
    line.starts_with(b">")
        && quoted.first().is_none_or(|byte| byte.is_ascii_alphabetic() || b"[{<".contains(byte))
}

fn name_problem(name: &[u8], ad_parses: bool) -> Option<Problem> {
    if has_submit_prefix(name) {
        Some(Problem::SubmitPrefix)
    } else if name.is_empty() || is_usual(name) {
        None
    } else if name.iter().any(|byte| !matches!(byte, b' '..=b'~')) {
        Some(Problem::HiddenCharacter)
    } else {
        // The text is probably part of the value above it, so it is shown only if it can hold no
        // literal: it has no quote or digit, and no line before it ends inside a string.
        let is_harmless =
            |byte: &u8| byte.is_ascii_alphabetic() || b" _.&|()<>!+-*?".contains(byte);
        let shown = ad_parses && name.len() <= LONGEST_SHOWN && name.iter().all(is_harmless);
        Some(Problem::NoName(shown.then(|| name.to_str_lossy().into_owned())))
    }
}
