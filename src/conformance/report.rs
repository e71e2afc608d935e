//! A run in words: for a terminal, and as a Markdown table of contradictions.

use std::collections::HashSet;
use std::fmt;

use super::load::Summary;
use super::run::{Direction, Mismatch};
use super::score::{Report, Row, Verdict};
use crate::text::{clipped, counted, printable};

/// In characters. `--json` has all of it.
const LONGEST_EXPRESSION: usize = 500;

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |entries, values| {
            format!("{} with {}", counted(entries, "entry"), counted(values, "value"))
        };
        let checked = if self.digest_checked {
            "checked against the published one"
        } else {
            "not checked: none is published"
        };
        writeln!(out, "corpus       {}", self.corpus)?;
        writeln!(out, "digest       {} ({checked})", self.digest)?;
        writeln!(out, "normative    {}", size(self.normative_entries, self.normative_values))?;
        writeln!(out, "provisional  {}", size(self.provisional_entries, self.provisional_values))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = if self.path.0.is_empty() { "" } else { " " };
        write!(
            out,
            "{}{space}{}: expected {}, got {}",
            self.direction, self.path, self.expected, self.actual
        )
    }
}

impl Row<'_> {
    /// `None` for an entry that passed and was meant to.
    pub fn headline(&self) -> Option<&'static str> {
        Some(match (self.verdict, self.about.is_normative(), self.listed) {
            (Verdict::Passed, _, false) => return None,
            (Verdict::Passed, _, true) => "UNEXPECTED PASS",
            (Verdict::Mismatch, false, _) => "provisional, differs",
            (Verdict::Mismatch, true, true) => "expected failure",
            (Verdict::Mismatch, true, false) => "MISMATCH",
            (Verdict::NotAsked, false, _) => "provisional, could not be asked",
            (Verdict::NotAsked, true, true) => "could not be asked, as expected",
            (Verdict::NotAsked, true, false) => "COULD NOT BE ASKED",
        })
    }

    /// Printable lines: the source, then every difference, with its expression the first time.
    pub fn details(&self) -> Vec<String> {
        let (mut lines, mut shown) =
            (vec![format!("source: {}", self.about.source)], HashSet::new());
        for difference in &self.differences {
            lines.push(difference.to_string());
            if shown.insert(&difference.expression) {
                let words: Vec<_> = difference.expression.lines().map(str::trim).collect();
                lines.push(format!(
                    "  expression: {}",
                    clipped(words.join(" "), LONGEST_EXPRESSION)
                ));
            }
        }
        lines.extend(self.not_asked_because.clone());
        lines.into_iter().map(printable).collect()
    }
}

pub fn text(report: &Report<'_>) -> String {
    let mut lines = Vec::new();
    // Normative entries decide the result, so they come last, where a terminal keeps them in view.
    let (normative, provisional): (Vec<_>, Vec<_>) =
        report.entries.iter().partition(|row| row.about.is_normative());
    for row in provisional.iter().chain(&normative) {
        let Some(headline) = row.headline() else { continue };
        lines.push(format!("{headline}: {}", row.name));
        lines.extend(row.details().iter().map(|line| format!("  {line}")));
    }
    lines.extend((!lines.is_empty()).then(String::new));
    lines.push(format!("{}engine       {}", report.summary, report.engine.label()));
    if let Some(place) = &report.expected_failures {
        lines.push(format!(
            "list         {place}: {} failing as expected, {} listed but passing",
            report.excused, report.unexpected_passes
        ));
    }
    let count = |verdict| provisional.iter().filter(|row| row.verdict == verdict).count();
    let [agree, differ, not_asked] =
        [Verdict::Passed, Verdict::Mismatch, Verdict::NotAsked].map(count);
    lines.push(format!(
        "not counted  {agree} provisional agree, {differ} differ, {not_asked} could not be asked"
    ));
    lines.push(format!(
        "result       {} passed, {} failed, {} could not be asked\n",
        report.passed, report.failed, report.not_asked
    ));
    lines.join("\n")
}

/// A table cell that shows its text and nothing else.
fn code(text: impl AsRef<[u8]>) -> String {
    format!("`{}`", printable(text).replace('`', "\\x60").replace('|', "\\|"))
}

/// Each value for which the engine does not give the answer that the entry has from the manual.
pub fn contradictions(report: &Report<'_>) -> String {
    let mut table = format!(
        "| Entry | Input | The manual | {} |\n|---|---|---|---|\n",
        code(report.engine.label())
    );
    for row in report.entries.iter().filter(|row| row.about.cites_the_manual()) {
        let input = code(row.entry.on_one_line());
        let is_repeat = |late: &Mismatch| {
            let same =
                |early: &Mismatch| early.direction == Direction::Read && early.path == late.path;
            late.direction != Direction::Read && row.differences.iter().any(same)
        };
        for difference in row.differences.iter().filter(|difference| !is_repeat(difference)) {
            let place = if row.entry.value_count() > 1 || difference.path.0.len() > 1 {
                format!(" at {}", code(difference.path.to_string()))
            } else {
                String::new()
            };
            let when = if difference.direction == Direction::Read { "" } else { ", once printed" };
            let (expected, actual) = (code(&difference.expected), code(&difference.actual));
            table += &format!("| {} | {input}{place} | {expected} | {actual}{when} |\n", row.name);
        }
    }
    table
}
