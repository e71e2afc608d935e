//! How an engine failed and where, as the lines of a bug report.

use crate::checks::{Pair, Results, UNINITIALISED};
use crate::engines::{Crash, Memory, Request};
use crate::model::{Outcome, Program};

/// Frames of a crash: enough for a recursion to show.
const FRAMES: usize = 8;
/// Frames at which its block was allocated, and at which it was freed.
const FRAMES_OF_HISTORY: usize = 4;
const HISTORY: [&str; 2] = ["the block was allocated in", "and freed in"];

/// With `in_full`, it also spends the seconds that tracing an uninitialised value takes.
pub fn evidence(
    pair: &mut Pair,
    program: &Program,
    results: &Results,
    in_full: bool,
) -> Vec<String> {
    let mut lines = Vec::new();
    for (side, answer) in results.answers.iter().enumerate() {
        let Some(crash) = &answer.crash else { continue };
        let history = match answer.outcome {
            Outcome::Unstable if crash.phase.is_some() && crash.history[0].is_empty() => {
                recorded(pair, side, program).map(|again| again.history).unwrap_or_default()
            }
            _ => crash.history.clone(),
        };
        let engine = &pair.engines[side];
        let indented = |frame| format!("  {frame}");
        lines.push(format!("{}: {}", engine.identity().label(), crash.cause));
        let frames = engine.describe_stack(&crash.stack).into_iter().chain(crash.frames.clone());
        let most = if answer.outcome == Outcome::Leaked { FRAMES_OF_HISTORY } else { FRAMES };
        lines.extend(frames.take(most).map(indented));
        for (heading, stack) in HISTORY.iter().zip(history).filter(|(_, stack)| !stack.is_empty()) {
            lines.push((*heading).into());
            let frames = engine.describe_stack(&stack).into_iter();
            lines.extend(frames.take(FRAMES_OF_HISTORY).map(indented));
        }
        // The finding stands without this, which needs valgrind.
        if in_full && crash.cause == UNINITIALISED {
            lines.extend(engine.origin_of_uninitialised(program).unwrap_or_default());
        }
    }
    lines
}

/// The same use of freed memory once more, with the history of its block.
fn recorded(pair: &mut Pair, side: usize, program: &Program) -> Option<Box<Crash>> {
    let request = Request { memory: Memory::Recorded, ..Request::new(program) };
    pair.engines[side].ask(&[request]).ok()?.remove(0).crash
}

/// Whether the evidence of a fault of memory has only the place where it showed.
pub fn lacks_history(evidence: &[String]) -> bool {
    evidence.iter().filter(|line| !line.starts_with(' ')).count() == 1
}
