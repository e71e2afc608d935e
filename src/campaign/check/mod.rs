//! Compares two engines on the user's own ads, and groups what changes by its cause.

mod causes;
mod matches;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use causes::Finding;
pub use causes::{Cause, Change, Checked, Effect};

use super::Recorder;
use crate::compare::{Class, Pair, Results, Verdict};
use crate::engines::DEADLINE;
use crate::input::Item;
use crate::model::canon::{Path, Step, Tolerance};
use crate::model::{Form, Op, Outcome, Program};
use crate::syntax::{Kind, Mentions, Node, name_key};
use crate::text::printable;
use crate::triage::{Explained, Located, Triage};

/// Ads held and sent at once.
const BATCH_BYTES: usize = 1 << 20;
const BATCH_ADS: usize = 256;

/// The most programs whose findings are cached in `Checker::explained`.
const REMEMBERED: usize = 1 << 14;

pub struct Checker<'c> {
    hot: Pair,
    triage: Triage,
    tolerance: Tolerance,
    recorder: Option<&'c Recorder>,
    /// The ads to match against, grouped by their form.
    partners: Vec<(Vec<Program>, Vec<Item>)>,
    waiting: Vec<Item>,
    /// A cache of triage's results, since pools repeat the same few expressions thousands of times.
    explained: HashMap<Program, Vec<Finding>>,
    pub checked: Checked,
}

/// What an ad calls itself.
fn name_of(program: &Program) -> Option<String> {
    let settings = program.settings.native();
    let ad = classad::Ad::parse(program.ads().0, program.settings.form.native(), &settings).ok()?;
    let name = r#"Name ?: GlobalJobId ?: Node ?: strcat(ClusterId, ".", ProcId)"#.parse().ok()?;
    Some(printable(ad.evaluate_expr(&name, &settings).ok()?.as_str()?))
}

/// The program cut down to the attribute `name` and those that it uses. For `Op::Tree`, only `name`
/// is kept, since a parse tree does not depend on other attributes.
fn slice(tree: &Node, program: &Program, name: &[u8]) -> Program {
    let mut mentions = Mentions { names: [name.to_ascii_lowercase()].into(), anything: false };
    if program.settings.op != Op::Tree {
        mentions.follow(&tree.children.iter().flat_map(Node::keyed).collect::<Vec<_>>());
    }
    let used = |ad: &Node| {
        ad.children
            .iter()
            .filter(|attribute| mentions.covers(&name_key(&attribute.text)))
            .cloned()
            .collect::<Vec<_>>()
    };
    let ads: Vec<_> = tree.children.iter().map(|ad| Node::new(Kind::Ad, "", used(ad))).collect();
    Program::new(
        &program.settings.with(program.settings.op, Form::New),
        Node::new(Kind::Program, "", ads).print(),
    )
}

impl<'c> Checker<'c> {
    pub fn new(pair: Pair, tolerance: Tolerance, recorder: Option<&'c Recorder>) -> Result<Self> {
        let triage = match recorder {
            Some(recorder) => recorder.triage(pair.fresh()?),
            None => Triage::new(pair.fresh()?, tolerance),
        };
        let checked = Checked { engines: pair.labels(), ..Checked::default() };
        let (partners, waiting, explained) = Default::default();
        Ok(Checker {
            hot: pair,
            triage,
            tolerance,
            recorder,
            partners,
            waiting,
            explained,
            checked,
        })
    }

    pub fn add(&mut self, item: Item) -> Result<()> {
        self.hot.require(&item.program.settings)?;
        self.waiting.push(item);
        let bytes: usize = self.waiting.iter().map(|item| item.program.text.len()).sum();
        if bytes >= BATCH_BYTES || self.waiting.len() >= BATCH_ADS { self.flush() } else { Ok(()) }
    }

    /// Checks these ads alone, and matches every later ad against them.
    pub fn set_partners(&mut self, partners: Vec<Item>) -> Result<()> {
        for item in &partners {
            self.hot.require(&item.program.settings.with(Op::Match, item.program.settings.form))?;
        }
        self.compare_alone(&partners)?;
        for item in partners {
            if self
                .partners
                .last()
                .is_none_or(|(programs, _)| programs[0].settings != item.program.settings)
            {
                self.partners.push(Default::default());
            }
            let (programs, items) = self.partners.last_mut().expect("one was just added");
            programs.push(item.program.clone());
            items.push(item);
        }
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.flush()?;
        self.checked
            .causes
            .sort_by_key(|cause| (cause.changes.keys().next().copied(), usize::MAX - cause.ads));
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let items = std::mem::take(&mut self.waiting);
        self.compare_alone(&items)?;
        let partners = std::mem::take(&mut self.partners);
        for (programs, others) in &partners {
            self.compare_matches(&items, programs, others)?;
        }
        self.partners = partners;
        Ok(())
    }

    fn compare_alone(&mut self, items: &[Item]) -> Result<()> {
        let programs: Vec<_> = items.iter().map(|item| item.program.clone()).collect();
        for (item, results) in items.iter().zip(self.hot.observe(&programs, DEADLINE)?) {
            self.checked.ads += 1;
            self.checked.attributes += results
                .answers
                .iter()
                .find_map(|answer| attribute_count(&answer.outcome))
                .unwrap_or(0);
            self.checked.not_compared += self.hot.volatile(&item.program).count()
                + usize::from(results.has(&Outcome::Unsupported));
            if results.answers.iter().all(|answer| answer.outcome == Outcome::Rejected) {
                self.checked.errors.extend(item.complaint());
            }
            self.compare(item, &item.program, &results, Effect::Attribute)?;
        }
        let as_tree = |program: &Program| {
            Program::new(&program.settings.with(Op::Tree, program.settings.form), &*program.text)
        };
        let trees: Vec<_> = programs
            .iter()
            .filter(|program| program.settings.op == Op::Evaluate)
            .map(as_tree)
            .collect();
        if trees.len() == items.len() && trees.iter().all(|tree| self.hot.allows(&tree.settings)) {
            for ((item, tree), results) in
                items.iter().zip(&trees).zip(self.hot.observe(&trees, DEADLINE)?)
            {
                if results.outcomes().iter().all(|outcome| matches!(outcome, Outcome::Value(_))) {
                    self.compare(item, tree, &results, Effect::Tree)?;
                }
            }
        }
        Ok(())
    }

    fn compare(
        &mut self,
        item: &Item,
        program: &Program,
        results: &Results,
        effect: Effect,
    ) -> Result<()> {
        let Verdict::Differ(class) = self.hot.judge(program, results, self.tolerance) else {
            return Ok(());
        };
        let (name, file) = (name_of(&item.program), item.file.clone());
        let change = |path, [left, right]: [String; 2]| Change {
            effect,
            file: file.clone(),
            line: item.line,
            name: name.clone(),
            against: None,
            path,
            left,
            right,
        };
        let mut differences = self.hot.differences(program, results, self.tolerance);
        if class != Class::Value || differences.is_empty() {
            let findings = self.explain(program)?;
            return self.report(
                change(Path::default(), results.outcomes().map(|outcome| outcome.describe())),
                &findings,
            );
        }
        if effect == Effect::Tree {
            differences.iter_mut().for_each(|difference| difference.path.0.truncate(1));
            differences.dedup_by(|later, earlier| later.path == earlier.path);
        }
        let tree = Node::of(program);
        for difference in differences {
            let mut findings =
                match (&tree, difference.path.0.get(usize::from(program.settings.op == Op::Match)))
                {
                    (Some(tree), Some(Step::Name(name))) => {
                        self.explain(&slice(tree, program, name))?
                    }
                    _ => Vec::new(),
                };
            if findings.is_empty() {
                findings = self.explain(program)?;
            }
            let words = match findings.first() {
                Some(finding) if effect == Effect::Tree => causes::in_words(finding),
                _ => difference.words(),
            };
            self.report(change(difference.path, words), &findings)?;
        }
        Ok(())
    }

    /// The findings that change this program's answer.
    fn explain(&mut self, program: &Program) -> Result<Vec<Finding>> {
        if let Some(findings) = self.explained.get(program) {
            return Ok(findings.clone());
        }
        let mut all = self.triage.explain(program)?;
        if all.first().is_some_and(|first| first.changes_answer) {
            all.retain(|explained| explained.changes_answer);
        }
        let (mut places, mut findings) = (HashSet::new(), Vec::new());
        for Explained { located, reduced, cause, .. } in all {
            let signature = cause.signature();
            if let Some(recorder) = self.recorder
                && let Some(hit) = recorder.file(&mut self.triage, &reduced, cause)?
            {
                recorder.count(&hit);
            }
            if places.insert((signature.clone(), located.expression.clone())) {
                let Located { expression, outcomes, program, .. } = located;
                findings.push(Finding { signature, op: program.settings.op, expression, outcomes });
            }
        }
        if self.explained.len() >= REMEMBERED {
            self.explained.clear();
        }
        self.explained.insert(program.clone(), findings.clone());
        Ok(findings)
    }

    /// Counts a change under each of its causes. With no findings, triage could not reproduce it:
    /// it came from state that an earlier program left, and counts as not compared.
    fn report(&mut self, change: Change, findings: &[Finding]) -> Result<()> {
        let mut counted = HashSet::new();
        for finding in findings {
            let causes = &mut self.checked.causes;
            let position = causes
                .iter()
                .position(|cause| cause.signature == finding.signature)
                .unwrap_or(causes.len());
            if position == causes.len() {
                causes.push(Cause::new(finding));
            }
            causes[position].expressions.insert(printable(&finding.expression));
            if counted.insert(position) {
                causes[position].count(&change);
            }
        }
        if findings.is_empty() {
            self.checked.not_compared += 1
        } else {
            self.checked.differences.push(change)
        }
        Ok(())
    }
}

/// The number of attributes in an encoded ad, from its first bytes.
fn attribute_count(outcome: &Outcome) -> Option<usize> {
    let Outcome::Value(bytes) = outcome else { return None };
    let digits = bytes.strip_prefix(b"C")?.split(|&byte| byte == b',').next()?;
    std::str::from_utf8(digits).ok()?.parse().ok()
}
