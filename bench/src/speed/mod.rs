//! How fast the engine and the fuzzer are, beside libclassad.

pub mod engine;
mod plain;
pub mod pool;
pub mod scaling;
pub mod throughput;

use std::time::Instant;

use anyhow::{Context, Result};
use classad_diff::internals::{Answer, Outcome, Program, Request, Settings, Spec, generate};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// Generated programs, without those that would crash or hang the plain loop, that its files cannot
/// hold, or that are malformed and that only libclassad recovers from.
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
    let ours = Spec::RUST.start()?.ask(&requests)?;
    let is_harmless = |(theirs, ours): &(Answer, Answer)| match theirs.outcome {
        Outcome::Value(_) => ours.outcome != Outcome::Rejected,
        _ => theirs.outcome == Outcome::Rejected,
    };
    let harmless = programs
        .into_iter()
        .zip(answers.into_iter().zip(ours))
        .filter(|(_, both)| is_harmless(both));
    Ok(harmless.map(|(program, _)| program).filter(|program| !program.text.contains(&0)).collect())
}

/// Keeps this thread, and the processes that it starts, on one core until it is dropped.
struct OneCore(CpuSet);

impl OneCore {
    fn pin() -> Result<OneCore> {
        let (all, mut one) = (sched_getaffinity(None)?, CpuSet::new());
        one.set((0..CpuSet::MAX_CPU).find(|&core| all.is_set(core)).context("no core")?);
        sched_setaffinity(None, &one)?;
        Ok(OneCore(all))
    }
}

impl Drop for OneCore {
    fn drop(&mut self) {
        sched_setaffinity(None, &self.0).expect("these are the cores that it had");
    }
}
