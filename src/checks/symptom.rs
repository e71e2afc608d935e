//! How a difference looks from outside.

use serde::{Deserialize, Serialize};

use super::{Class, Pair, Results};
use crate::model::Program;
use crate::model::canon::{self, Tolerance, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Symptom {
    pub class: Class,
    /// The kind of each side's value where they first differ, or else its outcome.
    pub outcomes: [String; 2],
}

impl Symptom {
    pub(super) fn of(
        pair: &Pair,
        program: &Program,
        results: &Results,
        class: Class,
        tolerance: Tolerance,
    ) -> Symptom {
        let kind = |value: &Option<Value>| value.as_ref().map_or("missing", canon::kind);
        let outcomes = match pair.differences(program, results, tolerance).first() {
            Some(first) => [kind(&first.left), kind(&first.right)],
            None => results.answers.each_ref().map(|answer| answer.outcome.word()),
        };
        Symptom { class, outcomes: outcomes.map(Into::into) }
    }

    /// The one side that crashed, hung, varied, leaked or contradicted itself.
    pub fn failed_side(&self) -> Option<usize> {
        let word = match self.class {
            Class::Unstable => "unstable",
            Class::Crash | Class::Panic => "crashed",
            Class::Timeout => "timeout",
            Class::Leak => "leaked",
            Class::SelfCheck => "inconsistent",
            Class::Value
            | Class::Acceptance
            | Class::Encoding
            | Class::Relation
            | Class::Missing => return None,
        };
        self.outcomes.iter().position(|outcome| outcome == word)
    }

    pub fn rejecting_side(&self) -> Option<usize> {
        self.outcomes.iter().position(|outcome| outcome == "rejected")
    }

    /// Whether one bug would explain both. The kind of a proper value follows the operands, so
    /// `error` against an integer is like `error` against a real. What the healthy side answers
    /// says nothing about why the other one failed.
    pub fn is_like(&self, other: &Symptom) -> bool {
        if self.class.is_failure() || other.class.is_failure() {
            let hang_or_crash = self.class.is_crash_or_hang() && other.class.is_crash_or_hang();
            return (self.class == other.class || hang_or_crash)
                && self.failed_side() == other.failed_side();
        }
        self.class == other.class && self.outline() == other.outline()
    }

    /// The same for two pairs, which may have their engines in either order.
    pub fn is_like_either_way(&self, other: &Symptom) -> bool {
        let [left, right] = other.outcomes.clone();
        self.is_like(other) || self.is_like(&Symptom { outcomes: [right, left], ..*other })
    }

    fn outline(&self) -> ([&str; 2], bool) {
        const IMPROPER: [&str; 5] = ["error", "undefined", "missing", "rejected", "too-large"];
        let sides = (self.outcomes.each_ref())
            .map(|outcome| if IMPROPER.contains(&&**outcome) { &**outcome } else { "value" });
        (sides, self.outcomes[0] == self.outcomes[1])
    }
}
