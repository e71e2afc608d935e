//! Asks triage why an answer changes, and counts the change under each of its causes.

use std::collections::HashSet;

use anyhow::Result;

use super::causes::{Finding, tree_in_words};
use super::private::{self, MASK};
use super::visit::Visit;
use super::{Change, Checker, Effect, Reason};
use crate::checks::{Check, Class, Results};
use crate::input::Item;
use crate::model::canon::{self, Difference, Path, Step, Value};
use crate::model::{Form, Op, Outcome, Program};
use crate::pool::upgrade::{Releases, early_end};
use crate::repetition::abridged;
use crate::syntax::{Outline, Written, has_secrets, without_secrets};
use crate::text::{clipped, printable};
use crate::triage::{Explained, Located, Triage};

/// The longest expression that is kept for a report, in characters.
const LONGEST_EXPRESSION: usize = 10_000;

/// What a change is about.
pub struct Subject<'s> {
    /// The attribute with what it uses.
    pub program: &'s Program,
    /// What the engines were asked, in case it takes more than `program` to show the change.
    pub whole: &'s Program,
    pub attribute: Option<&'s Written>,
}

#[derive(Clone)]
pub enum Explanation {
    Causes(Vec<Finding>),
    /// It calls `random` or the like, through code that it puts together at run time.
    Chance,
    /// Triage does not see the difference when it asks again.
    NotReproduced,
}

/// The part of an answer that a path of names leads to.
fn part_of<'v>(answer: &'v Value, path: &Path) -> Option<&'v Value> {
    path.0.iter().try_fold(answer, |value, step| match (value, step) {
        (Value::Ad(attributes), Step::Name(name)) => {
            attributes.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, part)| part)
        }
        _ => None,
    })
}

/// An outcome in words: of the attribute at `path`, and never of a whole ad.
fn outcome_in_words(outcome: &Outcome, path: &Path, is_private: bool) -> String {
    let Some(answer) = outcome.value() else {
        return if is_private { outcome.word().into() } else { outcome.describe() };
    };
    match part_of(&answer, path).filter(|_| !path.0.is_empty()) {
        Some(part) => clipped(private::describe(part, is_private), 300),
        None if matches!(answer, Value::Ad(_)) => "an ad".into(),
        None => canon::kind(&answer).into(),
    }
}

impl Checker<'_> {
    pub(super) fn is_private(&self, program: &Program) -> bool {
        !self.show_private && has_secrets(program)
    }

    fn shown(&self, program: &Program) -> Program {
        if self.show_private { program.clone() } else { without_secrets(program.clone()) }
    }

    /// What an ad calls itself.
    fn name_of(&self, program: &Program) -> Option<String> {
        let (program, settings) = (self.shown(program), program.settings.native());
        let form = program.settings.form.native();
        let ad = classad::Ad::parse(program.ads().0, form, &settings).ok()?;
        let name = r#"Name ?: GlobalJobId ?: Node ?: strcat(ClusterId, ".", ProcId)"#.parse().ok()?;
        Some(printable(ad.evaluate_expr(&name, &settings).ok()?.as_str()?))
    }

    pub(super) fn change(
        &mut self,
        item: &Item,
        effect: Effect,
        path: Path,
        [left, right]: [String; 2],
    ) -> Change {
        if self.last_named.0 != item.program {
            self.last_named = (item.program.clone(), self.name_of(&item.program));
        }
        let (file, line, name) = (item.file.clone(), item.line, self.last_named.1.clone());
        Change { effect, file, line, name, against: None, path, left, right }
    }

    pub(super) fn words(&self, subject: &Subject<'_>, difference: &Difference) -> [String; 2] {
        let is_private = self.is_private(subject.program);
        [&difference.left, &difference.right].map(|side| match side {
            None => "missing".into(),
            Some(value) if difference.path.0.is_empty() => canon::kind(value).into(),
            Some(value) => private::describe(value, is_private),
        })
    }

    /// What each side made of the attribute at `path`, where one of them failed.
    pub(super) fn failure_in_words(
        &self,
        subject: &Subject<'_>,
        path: &Path,
        results: &Results,
    ) -> [String; 2] {
        let is_private = self.is_private(subject.program);
        results.answers.each_ref().map(|side| outcome_in_words(&side.outcome, path, is_private))
    }

    pub(super) fn report_failure(
        &mut self,
        visit: &Visit<'_>,
        subject: &Subject<'_>,
        path: Path,
        results: &Results,
    ) -> Result<()> {
        let words = self.failure_in_words(subject, &path, results);
        let change = self.change(visit.item, visit.effect, path, words);
        self.report(change, subject, results.check).map(|_| ())
    }

    /// Says whether the change counts, which it does unless it came by chance.
    pub(super) fn report(
        &mut self,
        mut change: Change,
        subject: &Subject<'_>,
        check: Check,
    ) -> Result<bool> {
        let mut explanation = self.explain(subject.program, check)?;
        if matches!(explanation, Explanation::NotReproduced) && subject.whole != subject.program {
            explanation = self.explain(subject.whole, check)?;
        }
        let mut findings = match explanation {
            Explanation::Causes(findings) => findings,
            Explanation::NotReproduced => Vec::new(),
            Explanation::Chance => {
                self.checked.leave(&change.path, Reason::Chance, || change.place());
                return Ok(false);
            }
        };
        for finding in findings.iter_mut().filter(|finding| finding.is_whole) {
            finding.words = [change.left.clone(), change.right.clone()];
            if let Some(text) = self.as_written(subject) {
                finding.expression = text;
                let causes = &self.checked.causes;
                if causes.iter().all(|cause| cause.signature != finding.signature) {
                    finding.note = self.dropped_rest(subject)?;
                }
            }
        }
        if let Some(first) = findings.first().filter(|_| change.effect == Effect::Tree) {
            [change.left, change.right] = first.words.clone();
        }
        self.checked.count(change, &findings);
        Ok(true)
    }

    /// An engine may stop in the middle of a line of the long form.
    fn dropped_rest(&mut self, subject: &Subject<'_>) -> Result<Option<String>> {
        let settings = &subject.program.settings;
        let is_shown = self.hot.allows(&settings.with(Op::Tree, Form::Long))
            && settings.form == Form::Long
            && !self.is_private(subject.program);
        let Some(attribute) = subject.attribute.filter(|_| is_shown) else { return Ok(None) };
        let text = String::from_utf8_lossy(attribute.value());
        let mut releases = Releases::new(self.hot.fresh()?, settings.clone());
        for (side, label) in self.checked.engines.iter().enumerate() {
            if let Some(part) = early_end(&mut releases, side, &text)? {
                return Ok(Some(format!(
                    "{label} reads `{}`, and drops the rest of the line",
                    printable(part)
                )));
            }
        }
        Ok(None)
    }

    /// The subject's attribute, as the user wrote it.
    fn as_written(&self, subject: &Subject<'_>) -> Option<String> {
        let attribute = subject.attribute?;
        let text = if self.is_private(subject.program) {
            let ads = Outline::all(&self.shown(subject.program))?;
            let find =
                |ad: &Outline| Some(ad.attributes[ad.position(&attribute.name)?].text.clone());
            ads.iter().find_map(find)?
        } else {
            attribute.text.clone()
        };
        Some(clipped(printable(text.trim_ascii()), LONGEST_EXPRESSION))
    }

    /// Triage works on stand-ins for the secrets, so that no reproducer can hold a part of one.
    fn explain(&mut self, program: &Program, check: Check) -> Result<Explanation> {
        let shown = self.shown(program);
        match self.explain_once(&shown, check, false)? {
            Explanation::NotReproduced if shown != *program => {
                self.explain_once(program, check, true)
            }
            explanation => Ok(explanation),
        }
    }

    fn explain_once(
        &mut self,
        program: &Program,
        check: Check,
        is_secret: bool,
    ) -> Result<Explanation> {
        let key = (program.clone(), check);
        if let Some(explanation) = self.explained.get(&key) {
            return Ok(explanation.clone());
        }
        let mut all = self.triage.explain(program, check.into())?;
        if all.first().is_some_and(|first| first.changes_answer) {
            all.retain(|explained| explained.changes_answer);
        }
        let (mut places, mut findings) = (HashSet::new(), Vec::new());
        for explained in all {
            let finding = self.finding(program, &explained, is_secret);
            self.withheld |= is_secret;
            if !is_secret {
                (self.sink)(&explained.reduced.program, check)?;
            }
            if places.insert((finding.signature.clone(), finding.expression.clone())) {
                findings.push(finding);
            }
        }
        let explanation = match findings.is_empty() {
            false => Explanation::Causes(findings),
            true if is_chance(&mut self.triage, program, check)? => Explanation::Chance,
            true => Explanation::NotReproduced,
        };
        self.explained.insert(key, explanation.clone());
        Ok(explanation)
    }

    fn finding(&self, program: &Program, explained: &Explained, is_secret: bool) -> Finding {
        let Located { expression, outcomes, program: located, .. } = &explained.located;
        // Only `Requirements` and `Rank` are negotiated, so no probe shows a smaller part of those.
        let is_negotiated = located.settings.op == Op::Negotiate && *expression == located.text;
        let is_whole = *expression == program.text || is_negotiated;
        let class = explained.cause.symptom.class;
        let is_private = is_secret || self.is_private(located);
        let words = outcomes.each_ref().map(|outcome| match outcome.value() {
            Some(tree) if located.settings.op == Op::Tree && !is_secret => tree_in_words(&tree),
            Some(value) if is_private => private::describe(&value, true),
            // Locating does not wait for a stack to fill.
            None if *outcome == Outcome::Timeout && class == Class::Crash => {
                Outcome::Crashed.describe()
            }
            _ if is_private => outcome.word().into(),
            _ => outcome.describe(),
        });
        let expression = match is_whole {
            _ if is_secret => format!("({MASK})"),
            true => printable(abridged(&explained.reduced.program.text)),
            false => printable(expression),
        };
        let expression = clipped(expression, LONGEST_EXPRESSION);
        Finding { signature: explained.cause.signature(), expression, words, is_whole, note: None }
    }
}

/// Whether a program for which triage has no cause differs only by chance.
pub(super) fn is_chance(triage: &mut Triage, program: &Program, check: Check) -> Result<bool> {
    let (found, mode) = triage.compare_in_full(program, check.into())?;
    Ok(found.differs() && triage.reduce(program, &found, check.into(), mode)?.is_none())
}
