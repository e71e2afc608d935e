//! Fuzzing without libFuzzer, on as many cores as asked.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use strum::VariantArray;

use super::census::Census;
use super::coverage::Coverage;
use super::job::Job;
use super::step::{Event, Step};
use super::summary::{Sample, Summary, chance_of_more};
use super::{Recorder, Watcher, memory};
use crate::checks::{Pair, Results};
use crate::engines::stop;
use crate::generate::FeatureSet;
use crate::ledger::Novelty;
use crate::model::{Form, Op, Program, Settings};
use crate::text::{counted, pasteable};

/// Programs in one exchange with a worker. More would save nothing measurable.
const BATCH: u64 = 256;
/// Points kept of a run's history. A long run drops every other one.
const MOST_SAMPLES: usize = 240;

/// A new bug is announced after this long, by when its other findings have mostly arrived.
const SETTLING: Duration = Duration::from_secs(5);

/// What a request that is under way gets past the end of a run.
const GRACE: Duration = Duration::from_secs(1);
/// What a difference gets, since the run cannot pass until that is judged.
const GRACE_FOR_A_DIFFERENCE: Duration = Duration::from_secs(120);
/// What it gets after an interrupt, which is enough to find that it is known.
const GRACE_AFTER_AN_INTERRUPT: Duration = Duration::from_secs(3);

/// A run ends at whichever it reaches first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limit {
    pub time: Option<Duration>,
    pub count: Option<u64>,
}

#[derive(Clone)]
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
    /// Programs that passed before, beside those that the ledger remembers.
    pub passed: Vec<Program>,
    /// A program that reaches a new line is saved here at once, so that a kill loses none.
    pub keep_in: Option<PathBuf>,
    /// Features to leave out, beside those that an engine says that it lacks.
    pub without: FeatureSet,
}

impl Plan {
    /// Evaluates generated programs, with the default settings and no corpus.
    #[cfg(any(test, feature = "internals"))]
    pub fn plain(limit: Limit, seed: u64, jobs: usize) -> Plan {
        let operations = vec![Settings::default()];
        Plan {
            operations,
            vary_settings: false,
            limit,
            seed,
            jobs,
            corpus: Vec::new(),
            passed: Vec::new(),
            keep_in: None,
            without: FeatureSet::default(),
        }
    }
}

/// Every operation that both engines offer, each as many times as its share of a run is large.
pub fn all_operations(settings: &Settings, pair: &Pair) -> Vec<Settings> {
    let mut all = Vec::new();
    for &op in Op::VARIANTS {
        let plainest = settings.with(op, Form::New).plainest_form();
        let forms = if matches!(op, Op::Evaluate | Op::Stream) { op.forms() } else { &[plainest] };
        for &form in forms {
            all.extend(std::iter::repeat_n(settings.with(op, form), op.weight(form)));
        }
    }
    all.retain(|settings| pair.allows(settings));
    all
}

pub struct Shared<'s> {
    pub recorder: &'s Recorder,
    watcher: &'s dyn Watcher,
    /// Makes the jobs give up whatever they are doing.
    stop: Arc<AtomicBool>,
    end: Option<Instant>,
    interrupted_at: OnceLock<Instant>,
    census: Mutex<Census>,
    /// The programs that differ, and that a job is judging or was stopped on.
    unfinished: Mutex<Vec<Program>>,
    /// The side whose lines are reported.
    traced_side: usize,
    reached: Mutex<Option<Coverage>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared<'_> {
    pub fn is_over(&self) -> bool {
        self.stop.load(Relaxed)
            || self.interrupted_at.get().is_some()
            || self.end.is_some_and(|end| Instant::now() >= end)
    }

    fn announce(&self, age: Duration) {
        for (novelty, bug) in self.recorder.take_discoveries(age) {
            self.watcher.discovery(novelty, &bug);
        }
    }

    pub fn count(&self, more: Census) {
        locked(&self.census).add(more);
    }

    /// Holds the run open while a program that differs is judged.
    pub fn judging<T>(&self, program: &Program, judge: impl FnOnce() -> Result<T>) -> Result<T> {
        locked(&self.unfinished).push(program.clone());
        let judged = judge()?;
        let mut unfinished = locked(&self.unfinished);
        if let Some(at) = unfinished.iter().position(|each| each == program) {
            unfinished.swap_remove(at);
        }
        Ok(judged)
    }

    fn is_overdue(&self) -> bool {
        let is_judging = !locked(&self.unfinished).is_empty();
        let graces = match is_judging {
            true => [GRACE_FOR_A_DIFFERENCE, GRACE_AFTER_AN_INTERRUPT],
            false => [GRACE, Duration::ZERO],
        };
        let mut ends = [self.end, self.interrupted_at.get().copied()].into_iter().zip(graces);
        ends.any(|(end, grace)| end.is_some_and(|end| end.elapsed() >= grace))
    }

    /// Whether these answers have reached a line that no job had.
    pub fn reach(&self, results: &Results) -> bool {
        let lines = &results.answers[self.traced_side].reached;
        locked(&self.reached).as_mut().is_some_and(|coverage| coverage.add(lines))
    }

    fn sample(&self, start: Instant) -> Sample {
        let lines = locked(&self.reached).as_ref().map_or(0, Coverage::count);
        let (programs, findings) = (locked(&self.census).programs, self.recorder.counts().0);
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

/// An adapter has named what it lacks itself, but a build's maker may not know.
pub fn tell_of_missing_functions(pair: &Pair, watcher: &dyn Watcher) {
    for engine in pair.engines.iter().filter(|engine| !engine.is_adapter()) {
        let (label, missing) = (engine.identity().label(), &engine.abilities().without);
        if !missing.is_empty() {
            let (count, names) = (counted(missing.len(), "function"), missing.join(", "));
            let hint = if label.contains("-bare") { "It has no libcondor_utils. " } else { "" };
            let names = names.replace("call:", "");
            watcher.note(&format!(
                "{label} lacks {count}, which are left out. {hint}They are {names}"
            ));
        }
    }
}

fn work(plan: &Plan, shared: &Shared<'_>, step: Step, number: usize) -> Result<()> {
    let mut job = Job::new(plan, shared, step, number);
    let total = plan.limit.count.unwrap_or(u64::MAX);
    let firsts = (0..total).step_by(BATCH as usize).skip(number).step_by(plan.jobs);
    firsts
        .take_while(|_| !shared.is_over())
        .try_for_each(|first| job.batch(BATCH.min(total - first) as usize))
}

/// The time until the run reaches one of its limits, at its pace so far.
fn time_left(limit: Limit, sample: &Sample) -> Option<Duration> {
    let by_time =
        limit.time.map(|time| time.saturating_sub(Duration::from_secs_f64(sample.seconds)));
    let by_count = limit.count.and_then(|count| {
        let left = count.saturating_sub(sample.programs) as f64;
        Duration::try_from_secs_f64(sample.seconds * left / sample.programs as f64).ok()
    });
    by_time.into_iter().chain(by_count).min()
}

/// Reports on the jobs until they are done, and stops them when it is time. Returns the timeline.
fn supervise(
    plan: &Plan,
    shared: &Shared<'_>,
    interrupt: &AtomicBool,
    start: Instant,
    is_done: impl Fn() -> bool,
) -> Vec<Sample> {
    let (mut timeline, mut spacing, mut shown) = (vec![shared.sample(start)], 0.25, 0.0);
    while !is_done() {
        thread::sleep(Duration::from_millis(20));
        if interrupt.load(Relaxed) {
            shared.interrupted_at.get_or_init(Instant::now);
        }
        if shared.is_overdue() {
            shared.stop.store(true, Relaxed);
        }
        if start.elapsed().as_secs_f64() < shown + 0.25 {
            continue;
        }
        let sample = shared.sample(start);
        shown = sample.seconds;
        shared.announce(SETTLING);
        shared.watcher.progress(
            &sample,
            shared.recorder.counts().1,
            time_left(plan.limit, &sample),
        );
        if timeline.last().is_none_or(|last| sample.seconds >= last.seconds + spacing) {
            timeline.push(sample);
        }
        if timeline.len() > MOST_SAMPLES {
            (timeline, spacing) = (timeline.iter().step_by(2).copied().collect(), spacing * 2.0);
        }
    }
    timeline.push(shared.sample(start));
    timeline
}

/// Setting `interrupt` ends the run early, with a summary and a whole ledger.
pub fn run(
    plan: &Plan,
    mut pair: Pair,
    recorder: &Recorder,
    watcher: &dyn Watcher,
    interrupt: &Arc<AtomicBool>,
) -> Result<Summary> {
    watcher.stage("starting the engines");
    let without = plan.without | pair.declared_missing();
    pair.leave_out(without);
    tell_of_missing_functions(&pair, watcher);
    let (engines, (traced_side, coverage)) = (pair.labels(), trace(&mut pair, watcher));
    // For the ledger's memory. What it learns there must not change the jobs' budgets.
    let (mut aside, mut steps) = (Step::new(pair.fresh()?, recorder)?, Vec::new());
    let refusal = unless_stopped(interrupt, || {
        steps.push(Step::new(pair, recorder)?);
        while steps.len() < plan.jobs {
            let mut fresh = steps[0].prefilter.pair.fresh()?;
            trace(&mut fresh, &());
            steps.push(Step::new(fresh, recorder)?);
        }
        watcher.stage("replaying what passed before");
        memory::replay(&mut aside, recorder, &plan.passed, watcher)
    })?;
    watcher.stage("fuzzing");
    let start = Instant::now();
    let end = plan.limit.time.and_then(|time| start.checked_add(time));
    let (stop, interrupted_at, census, unfinished) = Default::default();
    let reached = Mutex::new(coverage);
    let shared = Shared {
        recorder,
        watcher,
        stop,
        end,
        interrupted_at,
        census,
        unfinished,
        traced_side,
        reached,
    };
    let (timeline, worked) = thread::scope(|scope| {
        let shared = &shared;
        let spawn = |(number, step)| {
            scope.spawn(move || {
                let worked = unless_stopped(&shared.stop, || work(plan, shared, step, number));
                worked.inspect_err(|_| shared.stop.store(true, Relaxed)).map(drop)
            })
        };
        let jobs: Vec<_> = steps.into_iter().enumerate().map(spawn).collect();
        let timeline =
            supervise(plan, shared, interrupt, start, || jobs.iter().all(|job| job.is_finished()));
        let join = |job: thread::ScopedJoinHandle<'_, _>| {
            job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        (timeline, jobs.into_iter().try_for_each(join))
    });
    shared.announce(Duration::ZERO);
    // A scheduler's signal also ends an adapter, which is then no failure.
    let interrupted = interrupt.load(Relaxed);
    worked.or_else(|error| if interrupted { Ok(()) } else { Err(error) })?;
    if recorder.counts().1 > 0 {
        watcher.stage("remembering what passes");
        let tries = (locked(&shared.census).programs as usize)
            .clamp(memory::LEAST_TRIED, memory::MOST_TRIED);
        unless_stopped(interrupt, || memory::extend(&mut aside, recorder, tries, false))?;
    }
    let summary = summarise(&shared, engines, plan.seed, without, timeline, interrupted);
    Ok(Summary { shortfall: refusal.flatten().or(summary.shortfall), ..summary })
}

/// `None` if the work failed because the flag was set.
fn unless_stopped<T>(
    flag: &Arc<AtomicBool>,
    work: impl FnOnce() -> Result<T>,
) -> Result<Option<T>> {
    stop::heeding(flag, work)
        .map(Some)
        .or_else(|error| if flag.load(Relaxed) { Ok(None) } else { Err(error) })
}

fn summarise(
    shared: &Shared<'_>,
    engines: [String; 2],
    seed: u64,
    without: FeatureSet,
    timeline: Vec<Sample>,
    interrupted: bool,
) -> Summary {
    let (recorder, seconds) = (shared.recorder, timeline.last().map_or(0.0, |last| last.seconds));
    let findings = recorder.signatures();
    let signatures =
        |which: fn(Novelty) -> bool| findings.values().filter(|tally| which(tally.novelty)).count();
    let (mut census, unfinished) = (locked(&shared.census), locked(&shared.unfinished));
    let stuck = (!unfinished.is_empty())
        .then(|| "the run ended before a difference was triaged; give it more time".into());
    let (lines, bugs) = (locked(&shared.reached), recorder.bugs());
    let with = |novelty| {
        let own = bugs.iter().filter(|bug| bug.tally.novelty == novelty);
        own.map(|bug| bug.tally.hits).collect::<Vec<_>>()
    };
    let names = |features: FeatureSet| features.names().map(Into::into).collect();
    Summary {
        engines,
        seed,
        programs: census.programs,
        seconds,
        new_bugs: recorder.counts().1,
        regressions: with(Novelty::Regression).len(),
        chance_of_more: chance_of_more(&with(Novelty::New), seconds),
        new: signatures(Novelty::is_new),
        known: signatures(|novelty| !novelty.is_new()),
        open: signatures(|novelty| novelty == Novelty::Open),
        compared: census.compared(),
        skipped: census.programs - census.compared(),
        skipped_because: census
            .reasons
            .iter()
            .map(|(name, count)| ((*name).into(), *count))
            .collect(),
        unrepeated: census.with_event(Event::Unrepeated),
        unfinished: unfinished.iter().map(|program| pasteable(&program.to_bytes())).collect(),
        undefined: recorder.undefined(),
        shortfall: stuck.or_else(|| census.shortfall()),
        without: names(without),
        missing: names(recorder.survey.missing()),
        generated: census.shares(),
        interrupted,
        bugs,
        findings,
        coverage: lines.as_ref().map_or_else(Vec::new, Coverage::by_file),
        timeline,
    }
}
