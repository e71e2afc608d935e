//! The expressions in configuration. A macro is put in as text, so one that is mended by itself may
//! still change the knob that uses it.

use std::collections::HashMap;

use anyhow::Result;

use super::config::{Configuration, Expanded, Statement};
use super::examine::{Examined, Examiner, Finding, Source};
use super::releases::{NEW, OLD};
use super::rewrite::{Edit, Edits};
use super::words::words;
use super::{NotChecked, Report};
use crate::model::TokenKind;

/// The knobs that daemons surely read as expressions, and parts of the names of others.
const POLICIES: [&str; 8] =
    ["START", "SUSPEND", "CONTINUE", "PREEMPT", "KILL", "RANK", "WANT_HOLD", "WANT_SUSPEND"];
const PARTS_OF_POLICIES: [&str; 5] =
    ["REQUIREMENTS", "PERIODIC_HOLD", "PERIODIC_RE", "ON_EXIT_", "_EXPR"];

fn is_policy(statement: &Statement) -> bool {
    let name = statement.place.name.to_ascii_uppercase();
    statement.is_attribute
        || POLICIES.contains(&&*name)
        || PARTS_OF_POLICIES.iter().any(|part| name.contains(part))
            && !name.ends_with("_NAMES")
            && !name.ends_with("_EXPRS")
}

/// A size such as `10G` is read by the knob's own code, and not as an expression.
fn is_size(text: &str) -> bool {
    matches!(&words(text)[..], [number] if number.kind == TokenKind::Number && number.text.ends_with(char::is_alphabetic))
}

struct Knobs<'k> {
    examiner: &'k mut Examiner,
    configuration: &'k Configuration,
    /// For each macro that changes, by name in capitals, its expanded text as it should be.
    mended: HashMap<String, Option<String>>,
}

pub fn check(
    examiner: &mut Examiner,
    configuration: &Configuration,
    report: &mut Report,
) -> Result<()> {
    let mut statements = configuration.statements();
    // A macro comes before whatever uses it.
    statements.sort_by_key(|statement| statement.value.depth);
    let mut knobs = Knobs { examiner, configuration, mended: HashMap::new() };
    statements.iter().try_for_each(|statement| knobs.check(statement, &statements, report))
}

impl Knobs<'_> {
    fn check(
        &mut self,
        statement: &Statement,
        all: &[Statement],
        report: &mut Report,
    ) -> Result<()> {
        let Statement { place, value, .. } = statement;
        let leave = |why: &str| NotChecked::of(place, why);
        let is_text = value.text.is_empty()
            || is_size(&value.text)
                && !statement.is_attribute
                && !self.configuration.is_advertised(&place.name);
        let examined = if is_text {
            Examined::NoExpression
        } else {
            self.examiner.examine(&value.text, Source::Configuration)?
        };
        let is_expression = !matches!(examined, Examined::NoExpression);
        *if is_expression { &mut report.knobs } else { &mut report.passed_over } += 1;
        if !value.unknown.is_empty() && (is_expression || is_policy(statement)) {
            let names =
                value.unknown.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
            let rest = if is_expression {
                "It was checked with one attribute in the place of each."
            } else {
                "It was not checked."
            };
            report
                .not_checked
                .push(leave(&format!("It uses {names}, which could not be expanded. {rest}")));
        }
        match examined {
            Examined::NoExpression
                if is_policy(statement) && !is_text && value.unknown.is_empty() =>
            {
                report.not_checked.push(leave("Neither release reads it as an expression."));
            }
            Examined::Unknown => report.not_checked.push(leave("It is too large to compare.")),
            Examined::Changed(finding) if !self.is_mended_by_its_macros(statement, &finding)? => {
                let key = place.name.to_ascii_uppercase();
                let rewrite = finding.rewrite.as_ref().map(|edits| self.as_written(value, edits));
                let mended = finding.rewrite.as_ref().map(|edits| edits.applied_to(&value.text));
                let changed = value.macros.iter().find(|used| self.mended.contains_key(&used.name));
                let more = changed.map(|used| {
                    format!(" It takes in `{}` as text, so mending that is not enough.", used.name)
                });
                let own = Finding {
                    what: finding.what.clone() + &more.unwrap_or_default(),
                    rewrite: None,
                    ..(*finding).clone()
                };
                let change = report.change(&value.written, &own);
                change.rewrite = change.rewrite.take().or(rewrite);
                let users = all.iter().filter(|other| {
                    other.value.all_macros.contains(&key) && other.place.name != place.name
                });
                let used_by = users.map(|other| other.place.name.clone()).collect();
                change.places.push(super::Place { used_by, ..place.clone() });
                self.mended.insert(key, mended);
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether both releases read it as the old one does now, once its macros are rewritten.
    fn is_mended_by_its_macros(
        &mut self,
        statement: &Statement,
        finding: &Finding,
    ) -> Result<bool> {
        let Statement { value, place, .. } = statement;
        let changed =
            value.macros.iter().filter_map(|used| Some((used, self.mended.get(&used.name)?)));
        let edits: Option<Vec<_>> = changed
            .map(|(used, with)| Some(Edit { range: used.range.clone(), with: with.clone()? }))
            .collect();
        let (Some(edits), Some(own)) = (edits.filter(|edits| !edits.is_empty()), &finding.rewrite)
        else {
            return Ok(false);
        };
        let (text, goal) = (Edits(edits).applied_to(&value.text), own.applied_to(&value.text));
        let goal = self.examiner.reading(OLD, &goal, Source::Configuration)?;
        for side in [OLD, NEW] {
            if self.examiner.reading(side, &text, Source::Configuration)? != goal {
                return Ok(false);
            }
        }
        self.mended.insert(place.name.to_ascii_uppercase(), Some(text));
        Ok(true)
    }

    /// The rewrite with the macros put back that need no change, and that no edit falls into.
    fn as_written(&self, value: &Expanded, edits: &Edits) -> String {
        let is_untouched = |range: &std::ops::Range<usize>| {
            edits
                .0
                .iter()
                .all(|edit| edit.range.end <= range.start || edit.range.start >= range.end)
        };
        let kept = value
            .macros
            .iter()
            .filter(|used| !self.mended.contains_key(&used.name) && is_untouched(&used.range));
        let folds = kept.map(|used| Edit { range: used.range.clone(), with: used.written.clone() });
        Edits(edits.0.iter().cloned().chain(folds).collect()).applied_to(&value.text)
    }
}
