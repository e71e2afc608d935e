//! What a stack says about the cause of a crash, a hang or a leak.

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
    /// `None` for an answer, and for an engine that shows no stacks.
    pub fn of(answer: &Answer) -> Option<Stack> {
        let Crash { functions: frames, report, .. } = answer.crash.as_deref()?;
        let kind = match (&answer.outcome, frames.len() >= DEEP) {
            (Outcome::Unstable, _) => StackKind::FreedMemory,
            (Outcome::Leaked, _) => StackKind::Leak,
            _ if report.is_some() => StackKind::Fault,
            (Outcome::Timeout, true) => StackKind::Recursion,
            (Outcome::Timeout, false) => StackKind::Loop,
            (_, true) => StackKind::Overflow,
            (_, false) => StackKind::Fault,
        };
        let mut functions = frames.clone();
        functions.dedup();
        match kind {
            StackKind::Overflow | StackKind::Recursion => functions = recurring(frames),
            StackKind::Loop => functions.truncate(BELOW_A_LOOP),
            StackKind::Fault | StackKind::FreedMemory | StackKind::Leak => functions.truncate(TOP),
        }
        (!functions.is_empty()).then_some(Stack { kind, functions, report: report.clone() })
    }

    /// Whether a failure with this stack has the cause of a reduced one with the stack `known`.
    pub fn shows(&self, known: &Stack) -> bool {
        use StackKind::{Loop, Overflow, Recursion};
        match (self.kind, known.kind) {
            // A larger program has more functions on the same cycle. And a stack may fill so
            // slowly that the deadline comes first.
            (Overflow | Recursion, Overflow) | (Recursion, Recursion) => {
                known.functions.iter().all(|function| self.functions.contains(function))
            }
            (Loop, Loop) => known.functions.first().is_some_and(|top| self.functions.contains(top)),
            _ => self == known,
        }
    }

    /// Whether two crashes are in one function, whoever called it.
    pub fn has_top_of(&self, other: &Stack) -> bool {
        let is_fault = |stack: &Stack| {
            matches!(stack.kind, StackKind::Fault | StackKind::FreedMemory)
                && stack.report.is_none()
        };
        is_fault(self) && is_fault(other) && self.functions.first() == other.functions.first()
    }

    /// Whether two recursions differ only in one function and its helper. A guard that is
    /// missing from what they share would explain both.
    pub fn is_sibling_of(&self, other: &Stack) -> bool {
        let shared = self.functions.iter().filter(|name| other.functions.contains(name)).count();
        let is_near = |stack: &Stack| (1..=2).contains(&(stack.functions.len() - shared));
        self.is_deep() && self.kind == other.kind && shared > 0 && is_near(self) && is_near(other)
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
