//! How fast the engine and the fuzzer are, beside libclassad.

pub mod engine;
mod pool;
pub mod scaling;
pub mod throughput;

use std::time::Instant;

use anyhow::Result;
use classad_diff::internals::{Outcome, Program, Question, Settings, Spec, generate};

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// Generated programs, less those that would take an in-process libclassad down.
fn harmless_programs(count: usize) -> Result<Vec<Program>> {
    let (mut random, settings) = (fastrand::Rng::with_seed(1), Settings::default());
    let programs: Vec<_> = (0..count).map(|_| generate(&mut random, &settings)).collect();
    let (deadline, memory) =
        (std::time::Duration::from_millis(20), classad_oracle::Memory::Poisoned);
    let questions: Vec<_> =
        programs.iter().map(|program| Question { program, deadline, memory }).collect();
    let answers = Spec::Reference.start()?.ask(&questions)?;
    let harmless = programs
        .into_iter()
        .zip(answers)
        .filter(|(_, answer)| matches!(answer.outcome, Outcome::Value(_) | Outcome::Rejected));
    Ok(harmless.map(|(program, _)| program).collect())
}

fn question(text: &[u8]) -> classad_oracle::Question<'_> {
    classad_oracle::Question { now: Settings::default().now, ..classad_oracle::Question::new(text) }
}
