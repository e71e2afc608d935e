//! What two engines made of one program.

use super::Check;
use crate::engines::Answer;
use crate::model::{Outcome, Program};
use crate::text::{clipped, printable};

/// Both answers to one program.
#[derive(Clone, Debug)]
pub struct Results {
    pub check: Check,
    pub answers: [Answer; 2],
    /// For a print that reads back differently: what each side printed.
    pub printed: Option<Box<[Program; 2]>>,
    /// The answers are not the two sides', but what both give before and after a relation's change.
    pub are_related: bool,
    /// libclassad is at fault on this program, so its side has the confirmed answer instead.
    pub is_corrected: bool,
}

impl Results {
    /// For a program that was not asked about.
    pub fn nothing() -> Results {
        Results::of(Check::Answers, [Outcome::Unsupported, Outcome::Unsupported].map(Into::into))
    }

    pub(super) fn of(check: Check, answers: [Answer; 2]) -> Results {
        Results { check, answers, printed: None, are_related: false, is_corrected: false }
    }

    pub fn outcomes(&self) -> [Outcome; 2] {
        self.answers.each_ref().map(|answer| answer.outcome.clone())
    }

    /// The two outcomes, as a ledger stores them.
    pub fn described(&self) -> [String; 2] {
        self.answers.each_ref().map(|answer| answer.outcome.describe())
    }

    /// What each side printed, one line each.
    pub fn printed_texts(&self) -> Option<[String; 2]> {
        Some(
            self.printed.as_ref()?.each_ref().map(|program| clipped(printable(&program.text), 600)),
        )
    }

    /// The bytes of the two values.
    pub fn size(&self) -> usize {
        let size = |answer: &Answer| {
            if let Outcome::Value(bytes) = &answer.outcome { bytes.len() } else { 0 }
        };
        self.answers.iter().map(size).sum()
    }

    pub fn has_crash(&self) -> bool {
        self.answers.iter().any(|answer| answer.crash.is_some())
    }

    pub fn may_leak(&self) -> bool {
        !self.has_crash() && self.answers.iter().any(|answer| answer.may_leak)
    }

    pub fn has_failed_self_check(&self) -> bool {
        self.answers.iter().any(|answer| !answer.failed_checks.is_empty())
    }

    /// Whether a side got as far as a value or a rejection. Two that give up do not differ, but
    /// nothing has been compared.
    pub fn has_answer(&self) -> bool {
        self.answers.iter().any(|answer| answer.outcome.is_answer())
    }

    pub fn has(&self, outcome: &Outcome) -> bool {
        self.answers.iter().any(|answer| answer.outcome == *outcome)
    }
}
