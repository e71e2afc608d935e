//! What a check found: each change, and the causes that they are grouped by.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::{LeftOut, Reason};
use crate::model::canon::{Path, Value};
use crate::text::{clipped, printable};
use crate::triage::Signature;

const EXAMPLES: usize = 5;

/// One reason why a program's answer changes.
#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub signature: Signature,
    /// The smallest expression that differs, and what each side makes of it.
    pub expression: String,
    pub words: [String; 2],
    /// Triage found no part of the program that differs by itself.
    pub is_whole: bool,
    pub note: Option<String>,
}

/// What changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Effect {
    /// Two ads match in one engine and not in the other.
    Match,
    /// One ad's verdict on another changes, but they match in neither engine.
    Verdict,
    Rank,
    Attribute,
    /// The expression is parsed into another tree, whatever its value today.
    Tree,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change {
    pub effect: Effect,
    pub file: String,
    pub line: u64,
    /// The ad's `Name`, or a job's id.
    pub name: Option<String>,
    /// For a match or a rank: the other ad, as `file:line`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<String>,
    pub path: Path,
    pub left: String,
    pub right: String,
}

#[derive(Debug, Serialize)]
pub struct Cause {
    pub signature: Signature,
    /// The smallest sub-expression that differs, and what each side makes of it.
    pub expression: String,
    pub left: String,
    pub right: String,
    /// What an engine does with the text, where the values do not show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Every sub-expression that differs for this cause, since the user has to edit each one.
    pub expressions: BTreeSet<String>,
    pub ads: usize,
    pub changes: BTreeMap<Effect, usize>,
    pub attributes: BTreeSet<String>,
    pub examples: Vec<Change>,
    #[serde(skip)]
    counted: HashSet<(String, u64, Option<String>)>,
}

#[derive(Debug, Default, Serialize)]
pub struct Checked {
    pub engines: [String; 2],
    /// Those for which there is a result, which an ad that both engines reject has not.
    pub ads: usize,
    pub attributes: usize,
    /// Raw programs that both engines reject.
    pub rejected: usize,
    /// The attributes, pairs and raw programs in which a difference would have shown.
    pub compared: usize,
    /// The sum of the counts in `left_out`.
    pub not_compared: usize,
    pub left_out: Vec<LeftOut>,
    #[serde(skip)]
    left_out_at: HashMap<(Option<String>, Reason), usize>,
    /// Those whose match was compared.
    pub pairs: usize,
    /// Those that match in the left engine, and in the right.
    pub matches_before: usize,
    pub matches_after: usize,
    /// Pairs that match only in the left engine, and only in the right.
    pub matches_lost: usize,
    pub matches_gained: usize,
    pub causes: Vec<Cause>,
    pub differences: Vec<Change>,
    /// Those of `differences` that have no cause, since triage could not reproduce them.
    pub not_reproduced: Vec<Change>,
    pub errors: Vec<String>,
    /// When the ads say that they were saved.
    #[serde(skip)]
    pub saved_at: Option<i64>,
}

impl Change {
    pub fn place(&self) -> String {
        let against = self.against.as_ref().map(|other| format!(" against {other}"));
        format!("{}:{}{}", self.file, self.line, against.unwrap_or_default())
    }
}

impl Checked {
    pub(super) fn new(engines: [String; 2]) -> Checked {
        Checked { engines, ..Checked::default() }
    }

    /// Counts a change under each of its causes.
    pub(super) fn count(&mut self, change: Change, findings: &[Finding]) {
        let mut counted = HashSet::new();
        for finding in findings {
            let known = self.causes.iter().position(|cause| cause.signature == finding.signature);
            let position = known.unwrap_or(self.causes.len());
            self.causes.extend(known.is_none().then(|| Cause::new(finding)));
            self.causes[position].expressions.insert(finding.expression.clone());
            if counted.insert(position) {
                self.causes[position].count(&change);
            }
        }
        self.not_reproduced.extend(findings.is_empty().then(|| change.clone()));
        self.differences.push(change);
    }

    /// Counts the attribute at `path` as not compared. An empty path is the whole ad.
    pub(super) fn leave(&mut self, path: &Path, reason: Reason, place: impl FnOnce() -> String) {
        let attribute = (!path.0.is_empty()).then(|| path.to_string());
        let position = *self.left_out_at.entry((attribute.clone(), reason)).or_insert_with(|| {
            self.left_out.push(LeftOut { attribute, reason, count: 0, examples: Vec::new() });
            self.left_out.len() - 1
        });
        let left = &mut self.left_out[position];
        left.count += 1;
        left.examples.extend((left.count <= EXAMPLES).then(place));
        self.not_compared += 1;
    }

    /// Counts a pair by whether it matches in each engine.
    pub(super) fn count_pairs(&mut self, count: usize, [left, right]: [bool; 2]) {
        self.pairs += count;
        self.compared += count;
        self.matches_before += count * usize::from(left);
        self.matches_after += count * usize::from(right);
        self.matches_lost += count * usize::from(left && !right);
        self.matches_gained += count * usize::from(right && !left);
    }
}

/// A parse tree as fully parenthesised text.
fn tree_text(tree: &Value) -> String {
    let Value::List(parts) = tree else { return tree.to_string() };
    let label = parts.first().and_then(Value::as_str).map(printable).unwrap_or_default();
    match (&*label, &parts.iter().skip(1).map(tree_text).collect::<Vec<_>>()[..]) {
        ("{}", items) => format!("{{{}}}", items.join(", ")),
        (call, arguments) if call.ends_with("()") => {
            format!("{}({})", &call[..call.len() - 2], arguments.join(", "))
        }
        ("[]", [base, index]) => format!("{base}[{index}]"),
        (_, [base]) if label.starts_with('.') => format!("{base}{label}"),
        (_, [operand]) => format!("({label}{operand})"),
        (_, [left, right]) => format!("({left} {label} {right})"),
        (_, [test, then, other]) => format!("({test} ? {then} : {other})"),
        _ => label,
    }
}

pub(super) fn tree_in_words(tree: &Value) -> String {
    clipped(tree_text(tree), 300)
}

impl Cause {
    fn new(finding: &Finding) -> Cause {
        let [left, right] = finding.words.clone();
        let (expressions, changes, attributes, examples, counted) = Default::default();
        let (signature, expression) = (finding.signature.clone(), finding.expression.clone());
        Cause {
            signature,
            expression,
            left,
            right,
            note: finding.note.clone(),
            expressions,
            ads: 0,
            changes,
            attributes,
            examples,
            counted,
        }
    }

    fn count(&mut self, change: &Change) {
        self.counted.insert((change.file.clone(), change.line, change.name.clone()));
        self.ads = self.counted.len();
        let seen_before = self.changes.entry(change.effect).or_default();
        *seen_before += 1;
        if *seen_before <= EXAMPLES {
            self.examples.push(change.clone());
            self.examples.sort_by_key(|example| example.effect);
        }
        let named =
            if change.against.is_some() { change.path.0.last() } else { change.path.0.first() };
        self.attributes.extend(named.map(|step| Path(vec![step.clone()]).to_string()));
    }
}
