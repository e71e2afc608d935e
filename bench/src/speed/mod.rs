//! How fast the engine and the fuzzer are, beside libclassad.

pub mod engine;
pub mod pool;
pub mod scaling;
pub mod throughput;

use std::time::Instant;

use anyhow::Result;
use classad_diff::internals::{Outcome, Program, Request, Settings, Spec, generate};

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// Generated programs, without those that would crash or hang an in-process libclassad.
fn harmless_programs(count: usize) -> Result<Vec<Program>> {
    let (mut random, settings) = (fastrand::Rng::with_seed(1), Settings::default());
    let programs: Vec<_> = (0..count).map(|_| generate(&mut random, &settings)).collect();
    let (deadline, memory) =
        (std::time::Duration::from_millis(20), classad_oracle::Memory::Poisoned);
    let requests: Vec<_> = programs
        .iter()
        .map(|program| Request { deadline, memory, ..Request::new(program) })
        .collect();
    let answers = Spec::Reference.start()?.ask(&requests)?;
    let harmless = programs
        .into_iter()
        .zip(answers)
        .filter(|(_, answer)| matches!(answer.outcome, Outcome::Value(_) | Outcome::Rejected));
    Ok(harmless.map(|(program, _)| program).collect())
}

fn request(text: &[u8]) -> classad_oracle::Request<'_> {
    classad_oracle::Request { now: Settings::default().now, ..classad_oracle::Request::new(text) }
}
