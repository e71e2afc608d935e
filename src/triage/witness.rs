//! Replays a finding in fresh engines, so that nothing asked earlier is to blame, and gathers
//! what a bug report needs.

use anyhow::Result;

use super::{Cause, Sought, Tester, Triage, evidence};
use crate::checks::{Agreement, Class, Comparison, Mode, Pair, Results};
use crate::engines::Answer;
use crate::model::Outcome;
use crate::model::canon::Tolerance;

/// Requests to see whether an answer varies.
const REPEATS: usize = 3;

/// A reduced program that differs, ready to record.
#[derive(Clone, Debug)]
pub struct Finding {
    pub cause: Cause,
    pub outcomes: [Outcome; 2],
    /// How a side crashed, and where.
    pub evidence: Vec<String>,
    /// For a print that reads back differently: the text that each side printed.
    pub printed: Option<[String; 2]>,
}

impl Finding {
    pub fn new(cause: Cause, outcomes: [Outcome; 2]) -> Finding {
        Finding { cause, outcomes, evidence: Vec::new(), printed: None }
    }
}

impl Triage {
    /// `None` if fresh engines, given the full deadline, do not show the difference.
    pub fn confirm(&mut self, mut cause: Cause, sought: Sought) -> Result<Option<Finding>> {
        let (mut fresh, program) = (self.pair.fresh()?, cause.program.clone());
        let mut ask = |pair: &mut Pair| {
            Tester::new(pair, &mut self.referee, sought, Mode::FULL, self.tolerance)
                .compare(&program)
        };
        let first = ask(&mut fresh)?;
        if first.agreement == Agreement::Skipped {
            return Ok(None);
        }
        let mut results = first.results.clone();
        for turn in (0..REPEATS).filter(|_| !first.results.has_crash()) {
            // Garbage that holds an address changes only from one process to another.
            let again = ask(if turn == 0 { &mut self.pair } else { &mut fresh })?;
            for (first, later) in results.answers.iter_mut().zip(&again.results.answers) {
                let both = [&first.outcome, &later.outcome];
                if first.crash.is_none() && !fresh.are_alike(&program, both, Tolerance::Exact) {
                    let [before, after] = both.map(Outcome::describe);
                    let said = format!("answered {before}, then {after}");
                    *first = Answer::crashed(Outcome::Unstable, said);
                }
            }
        }
        let found = Comparison::new(&fresh, &program, results, self.tolerance);
        let Some(symptom) = found.symptom else { return Ok(None) };
        if symptom.class.is_failure() {
            (cause.side, cause.stack) = (symptom.failed_side(), found.stack);
        }
        // A timeout that became a wrong value was only slow, and is another matter.
        let holds = symptom.class == Class::Unstable || symptom.is_like(&cause.symptom);
        Ok(holds.then(|| finding(&mut fresh, Cause { symptom, ..cause }, &found.results, true)))
    }

    /// What the engines say of a finding whose bug is already known to be real. `None` if it does not
    /// show again, as an answer from bad memory may not.
    pub fn witness(&mut self, cause: Cause, sought: Sought) -> Result<Option<Finding>> {
        let (found, _) = self.compare_in_full(&cause.program, sought)?;
        let cause = Cause { is_corrected: found.results.is_corrected, ..cause };
        Ok(found.differs().then(|| self.finding(cause, &found.results)))
    }

    pub fn finding(&mut self, cause: Cause, results: &Results) -> Finding {
        finding(&mut self.pair, cause, results, false)
    }
}

fn finding(pair: &mut Pair, cause: Cause, results: &Results, in_full: bool) -> Finding {
    let evidence = evidence(pair, &cause.program, results, in_full);
    Finding { cause, outcomes: results.outcomes(), evidence, printed: results.printed_texts() }
}
