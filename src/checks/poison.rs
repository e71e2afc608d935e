//! Asks so that a use of freed or uninitialised memory shows as an unstable answer.

use std::time::Duration;

use anyhow::Result;

use super::{Check, Pair};
use crate::engines::{Answer, Memory, Request};
use crate::model::Outcome;
use crate::model::canon::Tolerance;

/// The cause of an answer that poisoning changes.
pub const UNINITIALISED: &str = "the answer depends on uninitialised memory";

/// Poisoning slows an ordinary evaluation by no more than this.
const ALLOWANCE: Duration = Duration::from_millis(100);

/// Asks one side with its new memory zeroed, and filled with a pattern.
pub fn ask(pair: &mut Pair, side: usize, request: &Request<'_>) -> Result<Answer> {
    let mut ask_with = |memory, more| {
        let request = Request { deadline: request.deadline + more, memory, ..*request };
        anyhow::Ok(pair.ask_side(Check::Answers, side, &[request])?.remove(0))
    };
    let zeroed = ask_with(Memory::Zeroed, Duration::ZERO)?;
    if zeroed.outcome == Outcome::Timeout {
        return Ok(zeroed);
    }
    let poisoned = ask_with(Memory::Poisoned, ALLOWANCE)?;
    // Then it is the poison that is slow.
    if poisoned.outcome == Outcome::Timeout {
        return Ok(zeroed);
    }
    if poisoned.crash.is_some() || request.program.settings.op.printed_form().is_some() {
        return Ok(poisoned);
    }
    let is_steady =
        pair.are_alike(request.program, [&zeroed.outcome, &poisoned.outcome], Tolerance::Exact);
    Ok(if is_steady { poisoned } else { Answer::crashed(Outcome::Unstable, UNINITIALISED) })
}
