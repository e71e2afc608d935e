//! Fuzzing without libFuzzer, on as many cores as asked.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::coverage::{Coverage, FileCoverage};
use super::job::Job;
use super::{BugTally, Recorder, Tally};
use crate::compare::{Pair, Results};
use crate::ledger::{Bug, Novelty};
use crate::model::{Form, Op, Program, Settings};
use crate::triage::{Explained, Signature};

/// Programs in one exchange with a worker. More would save nothing measurable.
const BATCH: u64 = 256;
/// Points kept of a run's history. A long run drops every other one.
const MOST_SAMPLES: usize = 240;

/// A new bug is announced after this long, by when its other findings have mostly arrived.
const SETTLING: Duration = Duration::from_secs(5);

/// A run ends at whichever it reaches first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limit {
    pub time: Option<Duration>,
    pub count: Option<u64>,
}

pub struct Plan {
    /// Each batch draws one of these.
    pub operations: Vec<Settings>,
    /// Whether a batch may also draw another dialect, zone and clock.
    pub vary_settings: bool,
    pub limit: Limit,
    pub seed: u64,
    pub jobs: usize,
    /// Programs to try first, and to edit.
    pub corpus: Vec<Program>,
}

impl Plan {
    /// Evaluates generated programs, with the default settings and no corpus.
    #[cfg(any(test, feature = "internals"))]
    pub fn plain(limit: Limit, seed: u64, jobs: usize) -> Plan {
        let operations = vec![Settings::default()];
        Plan { operations, vary_settings: false, limit, seed, jobs, corpus: Vec::new() }
    }
}

/// Every operation that both engines offer. Evaluating counts twice.
pub fn all_operations(settings: &Settings, pair: &Pair) -> Vec<Settings> {
    let reading = Form::VARIANTS.iter().map(|&form| settings.with(Op::Evaluate, form));
    let others =
        Op::VARIANTS.iter().filter(|op| **op != Op::Tree).map(|&op| settings.with(op, Form::New));
    reading.chain(others).filter(|settings| pair.allows(settings)).collect()
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    pub programs: u64,
    pub lines: usize,
    /// Distinct bugs hit.
    pub findings: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub engines: [String; 2],
    pub seed: u64,
    pub programs: u64,
    pub seconds: f64,
    /// New bugs and regressions.
    #[serde(default)]
    pub new_bugs: usize,
    /// The signatures of those.
    pub new: usize,
    /// The signatures of known bugs that were hit.
    pub known: usize,
    /// Of the known ones, those that are open.
    pub open: usize,
    /// Programs that were compared in full, and those that were not.
    #[serde(default)]
    pub compared: u64,
    pub skipped: u64,
    pub interrupted: bool,
    #[serde(default)]
    pub bugs: Vec<BugTally>,
    pub findings: BTreeMap<Signature, Tally>,
    pub coverage: Vec<FileCoverage>,
    pub timeline: Vec<Sample>,
    /// The programs that reached new lines.
    #[serde(skip)]
    pub corpus: Vec<Program>,
}

/// Hears how a run is going.
pub trait Watcher: Sync {
    fn discovery(&self, _novelty: Novelty, _bug: &Bug) {}
    /// A difference in a program that is being replayed. `pair` has the engines' labels.
    fn difference(&self, _found: &Explained, _pair: &[String; 2]) {}
    fn progress(&self, _sample: &Sample, _new: usize) {}
    fn note(&self, _text: &str) {}
}

impl Watcher for () {}

pub struct Shared<'s> {
    pub recorder: &'s Recorder,
    watcher: &'s dyn Watcher,
    interrupt: &'s AtomicBool,
    failed: AtomicBool,
    end: Option<Instant>,
    programs: AtomicU64,
    skipped: AtomicU64,
    /// The side whose lines are reported.
    traced_side: usize,
    reached: Mutex<(Option<Coverage>, Vec<Program>)>,
}

impl Shared<'_> {
    pub fn is_over(&self) -> bool {
        self.interrupt.load(Relaxed)
            || self.failed.load(Relaxed)
            || self.end.is_some_and(|end| Instant::now() >= end)
    }

    fn announce(&self, age: Duration) {
        for (novelty, bug) in self.recorder.take_discoveries(age) {
            self.watcher.discovery(novelty, &bug);
        }
    }

    pub fn count(&self, programs: u64, skipped: u64) {
        self.programs.fetch_add(programs, Relaxed);
        self.skipped.fetch_add(skipped, Relaxed);
    }

    fn reached(&self) -> MutexGuard<'_, (Option<Coverage>, Vec<Program>)> {
        self.reached.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn reach(&self, program: &Program, results: &Results) {
        if let (Some(coverage), corpus) = &mut *self.reached()
            && coverage.add(&results.answers[self.traced_side].reached)
        {
            corpus.push(program.clone());
        }
    }

    fn sample(&self, start: Instant) -> Sample {
        let lines = self.reached().0.as_ref().map_or(0, Coverage::count);
        let (programs, findings) = (self.programs.load(Relaxed), self.recorder.counts().0);
        Sample { seconds: start.elapsed().as_secs_f64(), programs, lines, findings }
    }
}

/// Turns on line tracing wherever an engine has it. Returns the last side that does.
pub fn trace(pair: &mut Pair, watcher: &dyn Watcher) -> (usize, Option<Coverage>) {
    let mut traced = (0, None);
    for (side, engine) in pair.engines.iter_mut().enumerate() {
        match engine.trace_lines() {
            Ok(Some(table)) => traced = (side, Some(Coverage::new(table))),
            Ok(None) => {}
            Err(error) => watcher.note(&format!("{error:#}; fuzzing on without it")),
        }
    }
    traced
}

fn work(plan: &Plan, shared: &Shared<'_>, hot: Pair, number: usize) -> Result<()> {
    let mut job = Job::new(plan, shared, hot, number)?;
    let total = plan.limit.count.unwrap_or(u64::MAX);
    let firsts = (0..total).step_by(BATCH as usize).skip(number).step_by(plan.jobs);
    firsts
        .take_while(|_| !shared.is_over())
        .try_for_each(|first| job.batch(BATCH.min(total - first) as usize))
}

/// Setting `interrupt` ends the run early, with a summary and a whole ledger.
pub fn run(
    plan: &Plan,
    mut pair: Pair,
    recorder: &Recorder,
    watcher: &dyn Watcher,
    interrupt: &AtomicBool,
) -> Result<Summary> {
    let (engines, (traced_side, coverage)) = (pair.labels(), trace(&mut pair, watcher));
    let mut pairs = vec![pair];
    while pairs.len() < plan.jobs {
        let mut fresh = pairs[0].fresh()?;
        trace(&mut fresh, &());
        pairs.push(fresh);
    }
    let start = Instant::now();
    let end = plan.limit.time.and_then(|time| start.checked_add(time));
    let (failed, programs, skipped) = Default::default();
    let reached = Mutex::new((coverage, Vec::new()));
    let shared = Shared {
        recorder,
        watcher,
        interrupt,
        failed,
        end,
        programs,
        skipped,
        traced_side,
        reached,
    };
    let mut timeline = vec![shared.sample(start)];
    let worked = thread::scope(|scope| {
        let shared = &shared;
        let spawn = |(number, hot)| {
            scope.spawn(move || {
                work(plan, shared, hot, number).inspect_err(|_| shared.failed.store(true, Relaxed))
            })
        };
        let jobs: Vec<_> = pairs.into_iter().enumerate().map(spawn).collect();
        let (mut spacing, mut shown) = (0.25, 0.0);
        while !jobs.iter().all(|job| job.is_finished()) {
            thread::sleep(Duration::from_millis(20));
            if start.elapsed().as_secs_f64() < shown + 0.25 {
                continue;
            }
            let sample = shared.sample(start);
            shown = sample.seconds;
            shared.announce(SETTLING);
            watcher.progress(&sample, recorder.counts().1);
            if timeline.last().is_none_or(|last| sample.seconds >= last.seconds + spacing) {
                timeline.push(sample);
            }
            if timeline.len() > MOST_SAMPLES {
                (timeline, spacing) =
                    (timeline.iter().step_by(2).copied().collect(), spacing * 2.0);
            }
        }
        jobs.into_iter()
            .try_for_each(|job| job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    shared.announce(Duration::ZERO);
    worked?;
    let findings = recorder.signatures();
    let signatures =
        |which: fn(Novelty) -> bool| findings.values().filter(|tally| which(tally.novelty)).count();
    let last = shared.sample(start);
    timeline.push(last);
    let (lines, corpus) = std::mem::take(&mut *shared.reached());
    Ok(Summary {
        engines,
        seed: plan.seed,
        programs: last.programs,
        seconds: last.seconds,
        new_bugs: recorder.counts().1,
        new: signatures(Novelty::is_new),
        known: signatures(|novelty| !novelty.is_new()),
        open: signatures(|novelty| novelty == Novelty::Open),
        compared: last.programs - shared.skipped.load(Relaxed),
        skipped: shared.skipped.load(Relaxed),
        interrupted: interrupt.load(Relaxed),
        bugs: recorder.bugs(),
        findings,
        coverage: lines.as_ref().map_or_else(Vec::new, Coverage::by_file),
        timeline,
        corpus,
    })
}
