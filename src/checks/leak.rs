//! Looks for memory that an engine loses each time that it runs a program.

use super::{Pair, Results};
use crate::engines::{Answer, Engine, Memory, Request};
use crate::model::{Outcome, Phase};

/// A request that looks for leaks runs the program this many times.
const RUNS: u32 = 4;

pub fn request<'r>(engine: &dyn Engine, request: &Request<'r>) -> Request<'r> {
    match engine.can_poison() {
        true => Request { memory: Memory::Tracked, deadline: request.deadline * RUNS, ..*request },
        false => *request,
    }
}

/// Whether the side that does not leak might, if it got as far as the other.
pub fn one_side_stops_early(pair: &Pair, results: &Results) -> bool {
    let was_parsed =
        |answer: &Answer| answer.crash.iter().any(|crash| crash.phase != Some(Phase::Parse));
    pair.engines.iter().all(|engine| engine.can_poison())
        && results.answers.iter().any(was_parsed)
        && !results.answers.iter().any(|answer| matches!(answer.outcome, Outcome::Value(_)))
}
