//! Looks for an engine that contradicts itself. libclassad often has several calls for one job, and
//! the shim makes them all; each is an `expect` in oracle/shim.

use crate::engines::Answer;
use crate::model::Outcome;

/// Puts the names of the failed self-checks in the place of the answer.
pub fn answer(answer: Answer) -> Answer {
    match answer.failed_checks.join("; ") {
        names if names.is_empty() => answer,
        names => Answer::crashed(Outcome::Inconsistent(answer.failed_checks), names),
    }
}
