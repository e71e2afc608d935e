//! Looks for signs that a file was wrapped, quoted, re-saved or pasted.
//!
//! libclassad reads much of such text without complaint, as something else than was meant. The
//! parsers keep that reading. The checks are a second pass, so a reader without them pays nothing.

pub(super) mod foreign;
mod long;
pub(super) mod pasted;
mod strings;
#[cfg(feature = "xml")]
mod xml;

use bstr::ByteSlice;

use super::Record;
use super::warning::{Problem, Warnings};
use crate::parse::{self, Form};
use crate::settings::Settings;

/// What word processors and web pages put in place of quotes, minus signs and spaces.
const TYPOGRAPHY: [&str; 9] = ["“", "”", "„", "‘", "’", "–", "—", "\u{A0}", "\u{200B}"];
/// This many ads in a row of one attribute each, all with different names, are taken to be one ad
/// with blank lines in it. `condor_q -long -attributes Owner` repeats its one name.
const DOUBLE_SPACED_ADS: usize = 3;

/// Problems, each with its offset in the ad's text.
type Found = Vec<(usize, Problem)>;

#[derive(Default)]
pub(super) struct Checker {
    pub warnings: Warnings,
    /// The name and line of each of the latest ads, while they have one attribute each.
    lone_attributes: Vec<(Vec<u8>, u64)>,
}

impl Checker {
    pub fn check(&mut self, record: &Record, settings: &Settings) {
        let (text, form) = (record.text(), record.form());
        let parsed = parse::ad(text, form, settings);
        let mut found = match (form, &parsed) {
            (Form::Long, _) => long::problems(text, parsed.is_ok(), settings),
            // The parse error says enough, and after it a quote may not start a string.
            (_, Err(_)) => Found::new(),
            #[cfg(feature = "xml")]
            (Form::Xml, _) => xml::problems(text, settings),
            _ => strings::problems(text, form),
        };
        let mut lone_name = None;
        match &parsed {
            Ok((tree, table)) => {
                if let Some(name) = table.repeated {
                    // A decoded name is no span of the text, so the ad's start stands for it.
                    let in_text = form != Form::Xml && (name.start as usize) < text.len();
                    let at = if in_text { name.start as usize } else { 0 };
                    found.push((at, Problem::RepeatedName));
                }
                if let (Form::Long, [only]) = (form, &table.attributes[..]) {
                    lone_name = Some(tree.bytes(only.name.span));
                }
            }
            Err(fault) if has_typography(line_at(text, fault.at as usize)) => {
                found.push((text.len().min(fault.at as usize), Problem::Typography));
            }
            Err(_) => {}
        }
        self.check_spacing(lone_name, record.line());
        self.report(found, record);
    }

    /// `ahead` is the text after a record, and starts on `line`.
    pub fn check_gap(&mut self, record: &Record, ahead: &[u8], line: u64) {
        let is_padded = |line: &[u8]| line.ends_with(b" ") || line.ends_with(b"\t");
        if record.form() == Form::Long
            && let Some((gap, next)) = ahead.lines().next().zip(ahead.lines().nth(1))
            && is_padded(gap)
            && gap.trim_ascii().is_empty()
            && !next.is_empty()
            // Text copied from a terminal has spaces after every line, the empty ones too.
            && !record.text().lines().all(is_padded)
        {
            self.warnings.add(Problem::LineOfSpaces, line);
        }
    }

    fn check_spacing(&mut self, lone_name: Option<&[u8]>, line: u64) {
        let latest = &mut self.lone_attributes;
        if lone_name.is_none_or(|name| latest.iter().any(|(earlier, _)| earlier == name)) {
            latest.clear();
        }
        latest.extend(lone_name.map(|name| (name.to_vec(), line)));
        if latest.len() == DOUBLE_SPACED_ADS {
            latest.drain(..).for_each(|(_, line)| self.warnings.add(Problem::DoubleSpacing, line));
        }
    }

    fn report(&mut self, mut found: Found, record: &Record) {
        found.sort_by_key(|&(at, _)| at);
        let (mut line, mut counted) = (record.line(), 0);
        for (at, problem) in found {
            line += memchr::memchr_iter(b'\n', &record.text()[counted..at]).count() as u64;
            counted = at;
            self.warnings.add(problem, line);
        }
    }
}

fn has_typography(text: &[u8]) -> bool {
    TYPOGRAPHY.iter().any(|character| text.contains_str(character))
}

fn line_at(text: &[u8], at: usize) -> &[u8] {
    let start = text[..at.min(text.len())].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
    text[start..].lines().next().unwrap_or_default()
}
