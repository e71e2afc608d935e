//! What tells one crash, hang, leak or failed self-check from another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engines::{Answer, Crash};
use crate::model::Outcome;

/// A stack with this many frames of the library is a recursion that ran away.
const DEEP: usize = 60;
/// The innermost functions that tell one crash from another.
const TOP: usize = 2;
/// How far below its loop a single sample of a hang may catch the program.
const BELOW_A_LOOP: usize = 4;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum StackKind {
    /// The functions are those that recur, by name.
    Overflow,
    /// The same, for a recursion that was still running at the deadline.
    Recursion,
    /// The first function is the one that all samples share.
    Loop,
    /// The functions are the innermost ones.
    Fault,
    FreedMemory,
    /// The functions are the innermost ones at the allocation.
    Leak,
    /// In place of functions, the names of the self-checks that failed.
    SelfCheck,
    /// In place of functions, what an engine that shows no stacks said as it failed.
    Message,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Stack {
    pub kind: StackKind,
    pub functions: Vec<String>,
    /// What a sanitizer calls the fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
}

impl Stack {
    /// `None` for an answer, and for an engine that fails without a word.
    pub fn of(answer: &Answer) -> Option<Stack> {
        use StackKind::{Fault, FreedMemory, Leak, Loop, Message, Overflow, Recursion, SelfCheck};
        let Crash { functions: frames, report, message, .. } = answer.crash.as_deref()?;
        let innermost = |count| {
            let mut functions = frames.clone();
            functions.dedup();
            functions.truncate(count);
            functions
        };
        let (kind, functions) = match (&answer.outcome, frames.len() >= DEEP) {
            (Outcome::Inconsistent(names), _) => (SelfCheck, names.clone()),
            _ if frames.is_empty() => (Message, vec![without_particulars(message.as_ref()?)]),
            (Outcome::Unstable, _) => (FreedMemory, innermost(TOP)),
            (Outcome::Leaked, _) => (Leak, innermost(TOP)),
            _ if report.is_some() => (Fault, innermost(TOP)),
            (Outcome::Timeout, true) => (Recursion, recurring(frames)),
            (Outcome::Timeout, false) => (Loop, innermost(BELOW_A_LOOP)),
            (_, true) => (Overflow, recurring(frames)),
            (_, false) => (Fault, innermost(TOP)),
        };
        (!functions.is_empty()).then_some(Stack { kind, functions, report: report.clone() })
    }

    /// Whether a failure with this stack is the one that a reduced program has with the stack `known`.
    pub fn shows(&self, known: &Stack) -> bool {
        use StackKind::{Loop, Overflow, Recursion, SelfCheck};
        let has_all = || known.functions.iter().all(|function| self.functions.contains(function));
        match (self.kind, known.kind) {
            // A larger program has more functions on the same cycle. And a stack may fill so
            // slowly that the deadline comes first.
            (Overflow | Recursion, Overflow) | (Recursion, Recursion) => has_all(),
            (Loop, Loop) => known.functions.first().is_some_and(|top| self.functions.contains(top)),
            (SelfCheck, SelfCheck) => self.functions.first() == known.functions.first(),
            _ => self == known,
        }
    }

    /// Whether a step of reduction may lead from one to the other. It takes functions off a cycle, and
    /// the few samples of a short deadline do not tell where a loop is.
    pub(super) fn may_reduce_to(&self, other: &Stack) -> bool {
        match self.kind {
            StackKind::Overflow | StackKind::Recursion => other.is_deep(),
            StackKind::Loop => other.kind == self.kind,
            _ => self.shows(other),
        }
    }

    pub fn is_deep(&self) -> bool {
        matches!(self.kind, StackKind::Overflow | StackKind::Recursion)
    }
}

/// The innermost frames are whatever needed the last of the stack, and are left out.
fn recurring(frames: &[String]) -> Vec<String> {
    let mut counts = BTreeMap::<&String, usize>::new();
    frames[frames.len() / 6..].iter().for_each(|frame| *counts.entry(frame).or_default() += 1);
    counts.into_iter().filter(|(_, count)| *count > 1).map(|(name, _)| name.clone()).collect()
}

/// A message without its numbers and its quotations, which come from the program.
fn without_particulars(message: &str) -> String {
    let unquoted: String = message.split(['"', '`']).step_by(2).collect();
    let is_particular = |word: &&str| {
        word.contains(|letter: char| letter.is_ascii_digit()) || word.starts_with('\'')
    };
    unquoted.split_whitespace().filter(|word| !is_particular(word)).collect::<Vec<_>>().join(" ")
}

impl std::fmt::Display for Stack {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kind = self.report.clone().unwrap_or(self.kind.to_string());
        write!(out, "{kind}: {}", self.functions.join(", "))
    }
}
