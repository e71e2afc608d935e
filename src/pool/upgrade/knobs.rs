//! The expressions in configuration. A macro is put in as text, so one that is mended by itself may
//! still change the knob that uses it.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::config::{Configuration, Expanded, MOST_WAYS, Origin, Replaced, Statement};
use super::examine::{Examined, Examiner, Finding, Source};
use super::mending::{Mended, mend};
use super::words::words;
use super::{NotChecked, Report};
use crate::model::TokenKind;

/// The knobs that daemons surely read as expressions, and parts of the names of others.
const POLICIES: [&str; 8] =
    ["START", "SUSPEND", "CONTINUE", "PREEMPT", "KILL", "RANK", "WANT_HOLD", "WANT_SUSPEND"];
const PARTS_OF_POLICIES: [&str; 7] = [
    "REQUIREMENTS",
    "JOB_RANK",
    "SLOT_WEIGHT",
    "PERIODIC_HOLD",
    "PERIODIC_RE",
    "ON_EXIT_",
    "_EXPR",
];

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

/// Such as `job-4G.err`, which happens to be an expression too.
fn is_like_a_path(text: &str) -> bool {
    text.chars().all(|letter| letter.is_alphanumeric() || "-_./".contains(letter))
}

fn listed(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

struct Knobs<'k> {
    examiner: &'k mut Examiner,
    configuration: &'k Configuration,
    all: &'k [Statement],
    /// The definitions that have an item in the report, and the rewrites of those that have one.
    changed: HashSet<Origin>,
    rewritten: Replaced,
}

pub fn check(
    examiner: &mut Examiner,
    configuration: &Configuration,
    report: &mut Report,
) -> Result<()> {
    let mut all = configuration.statements();
    // A macro comes before whatever uses it.
    all.sort_by_key(|statement| statement.values.iter().map(|value| value.depth).max());
    let (changed, rewritten) = Default::default();
    let mut knobs = Knobs { examiner, configuration, all: &all, changed, rewritten };
    all.iter().try_for_each(|statement| knobs.check(statement, report))
}

impl Knobs<'_> {
    fn check(&mut self, statement: &Statement, report: &mut Report) -> Result<()> {
        let Statement { place, values, .. } = statement;
        let is_in_ad = statement.is_attribute || self.configuration.is_advertised(&place.name);
        let is_text = |value: &Expanded| value.text.is_empty() || is_size(&value.text) && !is_in_ad;
        let examine = |value: &Expanded| match is_text(value) {
            true => Ok(Examined::NoExpression),
            false => self.examiner.examine(&value.text, Source::Configuration),
        };
        let examined = values.iter().map(examine).collect::<Result<Vec<_>>>()?;
        let is_expression = examined.iter().any(|own| !matches!(own, Examined::NoExpression));
        *if is_expression { &mut report.knobs } else { &mut report.passed_over } += 1;

        let (mut left_out, mut first_change) = (BTreeSet::new(), None);
        let unknown: BTreeSet<_> = values.iter().flat_map(|value| &value.unknown).collect();
        if is_expression || is_policy(statement) {
            let names = listed(unknown.iter().map(|name| format!("`{name}`")));
            let rest = match is_expression {
                true => "It was checked with one attribute in the place of each.",
                false => "It was not checked.",
            };
            left_out.extend(
                (!unknown.is_empty())
                    .then(|| format!("It uses {names}, which could not be expanded. {rest}")),
            );
            left_out.extend((!statement.has_all_values).then(|| {
                format!("The definitions of its macros combine in more than the {MOST_WAYS} ways that were checked.")
            }));
        }
        for (value, examined) in values.iter().zip(&examined) {
            let why = match examined {
                Examined::NoExpression
                    if is_policy(statement) && !is_text(value) && unknown.is_empty() =>
                {
                    "Neither release reads it as an expression."
                }
                Examined::Unknown => "It is too large to compare.",
                Examined::Changed(_)
                    if is_like_a_path(&value.text) && !is_in_ad && !is_policy(statement) =>
                {
                    "It was taken for a name or a path. If it is an expression, it changes."
                }
                Examined::Changed(finding) => {
                    first_change.get_or_insert((value, finding));
                    continue;
                }
                _ => continue,
            };
            left_out.insert(why.into());
        }
        report.not_checked.extend(left_out.into_iter().map(|why| NotChecked::of(place, why)));
        let Some((value, finding)) = first_change else { return Ok(()) };
        let mended = mend(self.examiner, statement, &examined, &self.rewritten)?;
        // Otherwise the rewrites of its macros mend it too.
        if mended.as_ref().is_none_or(|mended| mended.text != statement.written) {
            self.report(statement, value, finding, mended, report);
        }
        Ok(())
    }

    fn report(
        &mut self,
        statement: &Statement,
        value: &Expanded,
        finding: &Finding,
        mended: Option<Mended>,
        report: &mut Report,
    ) {
        let Statement { place, origin, .. } = statement;
        let mut what = finding.what.clone();
        if statement.values.len() > 1 && !value.chosen.is_empty() {
            let each =
                |Origin { file, line, name }: &Origin| format!("`{name}` as in {file}:{line}");
            what += &format!(" That is with {}.", listed(value.chosen.iter().map(each)));
        }
        if let Some(used) = value.definitions.iter().find(|used| self.changed.contains(used)) {
            what +=
                &format!(" It takes in `{}` as text, so mending that is not enough.", used.name);
        }
        match (&mended, &finding.rewrite) {
            (Some(Mended { spelled_out: Some(name), .. }), _) => {
                what += &format!(" The rewrite has today's value of `{name}` in its place.");
            }
            (None, Some(edits)) => {
                what += " No rewrite of this line alone suits every value of its macros.";
                if value.unknown.is_empty() {
                    what += &format!(" This value would take `{}`.", edits.applied_to(&value.text));
                }
            }
            _ => {}
        }
        let change =
            report.change(&statement.written, &Finding { what, rewrite: None, ..finding.clone() });
        let rewrite = mended.map(|mended| mended.text);
        change.rewrite = change.rewrite.take().or(rewrite.clone());
        let uses_it = |other: &&Statement| {
            other.values.iter().any(|value| value.definitions.contains(origin))
                && other.place.name != place.name
        };
        let used_by = self.all.iter().filter(uses_it).map(|other| other.place.name.clone());
        change.places.push(super::Place { used_by: used_by.collect(), ..place.clone() });
        self.changed.insert(origin.clone());
        self.rewritten.extend(rewrite.map(|text| (origin.clone(), text)));
    }
}
