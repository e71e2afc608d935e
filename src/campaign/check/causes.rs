//! What a check found: each change, and the causes that they are grouped by.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;

use crate::model::canon::{Path, Value};
use crate::model::{Op, Outcome};
use crate::text::{clipped, printable};
use crate::triage::Signature;

const EXAMPLES: usize = 5;

/// One reason why a program's answer changes.
#[derive(Clone, Debug)]
pub(super) struct Finding {
    pub signature: Signature,
    pub op: Op,
    /// The smallest expression that differs, and what each side makes of it.
    pub expression: Vec<u8>,
    pub outcomes: [Outcome; 2],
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
    pub ads: usize,
    pub attributes: usize,
    /// Attributes that depend on chance or on the machine, and ads that an engine cannot take.
    pub not_compared: usize,
    pub pairs: usize,
    /// Pairs that match only in the left engine, and only in the right.
    pub matches_lost: usize,
    pub matches_gained: usize,
    pub causes: Vec<Cause>,
    pub differences: Vec<Change>,
    pub errors: Vec<String>,
}

impl Checked {
    /// Counts a pair by whether it matches in each engine.
    pub(super) fn count_pair(&mut self, [left, right]: [bool; 2]) {
        self.matches_lost += usize::from(left && !right);
        self.matches_gained += usize::from(right && !left);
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

/// What each side makes of a finding's expression.
pub(super) fn in_words(finding: &Finding) -> [String; 2] {
    finding.outcomes.each_ref().map(|outcome| match outcome.value() {
        Some(tree) if finding.op == Op::Tree => clipped(tree_text(&tree), 300),
        _ => outcome.describe(),
    })
}

impl Cause {
    pub(super) fn new(finding: &Finding) -> Cause {
        let [left, right] = in_words(finding);
        let (expressions, changes, attributes, examples, counted) = Default::default();
        let (signature, expression) = (finding.signature.clone(), printable(&finding.expression));
        Cause {
            signature,
            expression,
            left,
            right,
            expressions,
            ads: 0,
            changes,
            attributes,
            examples,
            counted,
        }
    }

    pub(super) fn count(&mut self, change: &Change) {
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
