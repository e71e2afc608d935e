//! What a check made of one program, and how much care went into asking.

use std::time::Duration;

use anyhow::Result;

use super::budget::deadline_for;
use super::{Agreement, Check, Class, Pair, Results, Stack, Symptom};
use crate::engines::{DEADLINE, Memory, Request};
use crate::model::Program;
use crate::model::canon::Tolerance;

/// The deadline of triage's first look, where a program takes microseconds. A timeout becomes a
/// finding only after it has also outlasted the full deadline.
pub const SHORT_DEADLINE: Duration = Duration::from_millis(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub deadline: Duration,
    /// Poison shows every use of bad memory, and takes fifty times as long. Without it, memory
    /// is zeroed, so that an answer still does not depend on earlier programs.
    pub poison: bool,
}

impl Mode {
    /// For the many small programs of a reduction.
    pub const QUICK: Mode = Mode { deadline: Duration::from_millis(4), poison: false };
    pub const PLAIN: Mode = Mode { deadline: SHORT_DEADLINE, poison: false };
    pub const CAREFUL: Mode = Mode { deadline: SHORT_DEADLINE, poison: true };
    pub const FULL: Mode = Mode { deadline: DEADLINE, poison: true };
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub results: Results,
    pub agreement: Agreement,
    /// `None` unless they differ.
    pub symptom: Option<Symptom>,
    /// Of the side that failed.
    pub stack: Option<Stack>,
}

impl Pair {
    pub fn compare(
        &mut self,
        programs: &[&Program],
        check: Check,
        mode: Mode,
        tolerance: Tolerance,
    ) -> Result<Vec<Comparison>> {
        let request = |&program| Request {
            deadline: deadline_for(program, mode.deadline),
            memory: Memory::Zeroed,
            ..Request::new(program)
        };
        let all =
            self.ask(check, mode.poison, &programs.iter().map(request).collect::<Vec<_>>())?;
        let judged = |(program, results)| Comparison::new(self, program, results, tolerance);
        Ok(programs.iter().copied().zip(all).map(judged).collect())
    }
}

impl Comparison {
    pub fn new(pair: &Pair, program: &Program, results: Results, tolerance: Tolerance) -> Self {
        let agreement = pair.judge(program, &results, tolerance);
        let symptom =
            agreement.class().map(|class| Symptom::of(pair, program, &results, class, tolerance));
        let failed = symptom.as_ref().and_then(Symptom::failed_side);
        let stack = failed.and_then(|side| Stack::of(&results.answers[side]));
        Comparison { results, agreement, symptom, stack }
    }

    /// These answers, with whatever they differ in set aside.
    pub fn skipped(results: Results) -> Self {
        Comparison { results, agreement: Agreement::Skipped, symptom: None, stack: None }
    }

    pub fn class(&self) -> Option<Class> {
        self.agreement.class()
    }

    pub fn differs(&self) -> bool {
        self.symptom.is_some()
    }

    pub fn agrees(&self) -> bool {
        self.agreement == Agreement::Agree
    }

    /// Two engines that both give up agree, but nothing has been compared.
    pub fn agrees_on_an_answer(&self) -> bool {
        self.agrees() && self.results.has_answer()
    }

    /// Whether both differ, in a way that one bug would explain.
    pub fn is_like(&self, other: &Comparison) -> bool {
        let same_place = match (&self.stack, &other.stack) {
            (Some(ours), Some(theirs)) => ours.may_reduce_to(theirs),
            _ => self.class() == other.class(),
        };
        let symptoms = self.symptom.as_ref().zip(other.symptom.as_ref());
        same_place && symptoms.is_some_and(|(ours, theirs)| ours.is_like(theirs))
    }
}
