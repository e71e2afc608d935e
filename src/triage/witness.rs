//! Replays a finding in fresh engines, so that nothing asked earlier is to blame, and gathers
//! what a bug report needs.

use anyhow::Result;

use super::{Cause, evidence};
use crate::compare::{Class, Comparison, Mode, Pair, Results, Tester};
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

/// `None` if fresh engines, given the full deadline, do not show the difference.
pub fn confirm(pair: &mut Pair, tolerance: Tolerance, mut cause: Cause) -> Result<Option<Finding>> {
    let (mut fresh, program) = (pair.fresh()?, cause.program.clone());
    let mut results =
        Tester::new(&mut fresh, Mode::FULL, tolerance).compare(&program)?.results.clone();
    let has_failed = results.has_crash();
    for turn in (0..REPEATS).filter(|_| !has_failed) {
        // Garbage that holds an address changes only from one process to another.
        let asked = if turn == 0 { &mut *pair } else { &mut fresh };
        let again = asked.observe_carefully(&program, Mode::FULL.deadline)?;
        for (first, later) in results.answers.iter_mut().zip(again.answers) {
            let both = [&first.outcome, &later.outcome];
            if first.crash.is_none() && !asked.are_alike(&program, both, Tolerance::Exact) {
                let said = format!("answered {}, then {}", both[0].describe(), both[1].describe());
                *first = Answer::crashed(Outcome::Unstable, said);
            }
        }
    }
    let found = Comparison::new(&fresh, &program, results, tolerance);
    let Some(symptom) = found.symptom else { return Ok(None) };
    if symptom.class.is_failure() {
        (cause.side, cause.stack) = (symptom.failed_side(), found.stack);
    }
    // A timeout that became a wrong value was only slow, and is another matter.
    let holds = symptom.class == Class::Unstable || symptom.is_like(&cause.symptom);
    Ok(holds.then(|| finding(&mut fresh, Cause { symptom, ..cause }, &found.results, true)))
}

/// What the engines say of a finding whose bug is already known to be real.
pub fn witness(pair: &mut Pair, cause: Cause) -> Result<Finding> {
    let results = pair.observe_carefully(&cause.program, Mode::CAREFUL.deadline)?;
    Ok(finding(pair, cause, &results, false))
}

fn finding(pair: &mut Pair, cause: Cause, results: &Results, in_full: bool) -> Finding {
    let evidence = evidence(pair, &cause.program, results, in_full);
    Finding { cause, outcomes: results.outcomes(), evidence, printed: results.printed_texts() }
}
