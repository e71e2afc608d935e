//! A nightly run: recheck the ledger, run the conformance corpus, fuzz, and report new bugs.
//!
//! A stage that cannot run is noted and the run goes on. Findings and corpus reach the disk as they
//! are found, so the run may be killed at any point.

mod baseline;
mod child;
mod conformance;
mod libfuzzer;
mod working_corpus;

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use baseline::Baseline;
pub use baseline::{Gain, gains_since};
use child::Child;
use conformance::Conformed;
use serde::{Deserialize, Serialize};

use super::recheck::{WhenGone, recheck};
use super::{Limit, Plan, Recorder, Summary, Watcher, all_operations, corpus, memory};
use crate::checks::Pair;
use crate::engines::{Spec, stop};
use crate::generate::FeatureSet;
use crate::ledger::{Ledger, Novelty, Status};
use crate::model::Settings;
use crate::model::canon::Tolerance;
use crate::text::counted;

/// The settings of a nightly run.
pub struct Schedule {
    pub left: Option<Spec>,
    pub right: Spec,
    pub tolerance: Tolerance,
    pub time: Duration,
    /// The most programs of the `run` stage.
    pub count: Option<u64>,
    pub without: FeatureSet,
    /// Whether the known faults of libclassad count as known.
    pub builtin: bool,
    pub seed: u64,
    pub jobs: usize,
    pub ledger: PathBuf,
    /// Holds the corpora, the logs and the report.
    pub out: PathBuf,
    pub libfuzzer: bool,
    pub fail_on: FailOn,
}

/// What fails a nightly run. A regression always does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum FailOn {
    /// Any bug that the ledger lacked
    #[default]
    New,
    /// Only a program that passed before. Other new bugs are reported, and fail nothing
    Regression,
}

impl FailOn {
    pub fn includes(self, novelty: Novelty) -> bool {
        novelty == Novelty::Regression || self == FailOn::New && novelty == Novelty::New
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    Ok,
    /// It ran, and found something that deserves a look but is not a new bug.
    Attention,
    /// Something that passed on an earlier night does not now.
    Regressed,
    /// It could not run.
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    pub health: Health,
    pub detail: String,
}

/// What a nightly run did, as `night.json` holds it.
#[derive(Debug, Serialize, Deserialize)]
pub struct NightlyRun {
    pub started: String,
    pub seconds: f64,
    pub seed: u64,
    pub interrupted: bool,
    pub stages: Vec<Stage>,
    /// How many `gains` there are.
    #[serde(default)]
    pub new_bugs: usize,
    /// The programs that the `run` stage compared in full.
    #[serde(default)]
    pub compared: u64,
    /// In the ledger, as the run left it.
    #[serde(default)]
    pub open_bugs: Option<usize>,
    #[serde(rename = "news")]
    pub gains: Vec<Gain>,
    /// The part of the fuzzing that measures libclassad's coverage.
    pub run: Option<Summary>,
}

impl NightlyRun {
    pub fn date(&self) -> Option<jiff::civil::Date> {
        self.started.split(' ').next()?.parse().ok()
    }

    pub fn has_regressed(&self) -> bool {
        self.stages.iter().any(|stage| stage.health == Health::Regressed)
    }

    pub fn failed(&self) -> bool {
        // An interrupt may come before any fuzzing.
        let did_nothing = self.interrupted
            && self.run.as_ref().is_none_or(|run| run.programs == 0)
            && self.gains.is_empty();
        did_nothing || self.stages.iter().any(|stage| stage.health == Health::Failed)
    }
}

type Outcome = Result<(Health, String)>;

/// A nightly run in progress.
struct Runner<'s> {
    schedule: &'s Schedule,
    watcher: &'s dyn Watcher,
    interrupt: &'s Arc<AtomicBool>,
    stages: Vec<Stage>,
}

fn attention_if(needed: bool) -> Health {
    if needed { Health::Attention } else { Health::Ok }
}

impl Runner<'_> {
    fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    fn note(&mut self, name: &str, outcome: Outcome) {
        let (health, detail) = match outcome {
            Ok(done) => done,
            Err(error) if self.is_interrupted() => (Health::Attention, format!("{error:#}")),
            Err(error) => (Health::Failed, format!("{error:#}")),
        };
        self.watcher.note(&format!("{name}: {detail}"));
        self.stages.push(Stage { name: name.into(), health, detail });
    }

    fn stage(&mut self, name: &str, work: impl FnOnce(&Self) -> Outcome) {
        if !self.is_interrupted() {
            self.watcher.stage(name);
            let outcome = stop::heeding(self.interrupt, || work(self));
            self.note(name, outcome);
        }
    }

    fn pair(&self) -> Result<Pair> {
        Pair::named(self.schedule.left.as_ref(), &self.schedule.right)
    }

    fn child(&self, log: &str, program: impl Into<PathBuf>) -> Child<'_> {
        Child::new(program.into(), self.schedule.out.join("logs").join(log), self.interrupt)
    }

    fn recheck(&self) -> Outcome {
        let ledger = &mut Ledger::open(&self.schedule.ledger)?;
        let results =
            recheck(ledger, Some(self.pair()?), false, WhenGone::Report, self.watcher)?.results;
        let mut detail = format!("{} replayed", counted(results.len(), "reproducer"));
        for result in &results {
            if let Some(what) = result.describe() {
                detail +=
                    &format!("\n{} {} ({}): {what}", result.bug, result.signature, result.variant);
            }
        }
        if results.iter().any(|result| result.is_gone()) {
            detail += "\n`classad-diff ledger recheck --update` marks what is gone as fixed";
        }
        Ok((attention_if(results.iter().any(|result| result.needs_attention())), detail))
    }

    fn fuzz(&self, time: Duration, conformed: Option<&Conformed>) -> Result<(Summary, String)> {
        let Schedule { seed, jobs, tolerance, ledger, out, .. } = self.schedule;
        let (folder, pair, defaults) = (out.join("corpus/run"), self.pair()?, Settings::default());
        pair.require(&defaults)?;
        fs::create_dir_all(&folder)?;
        let (operations, carried) =
            (all_operations(&defaults, &pair), corpus::load(&folder, &defaults)?);
        let inherited = carried.len();
        let failing = conformed.iter().flat_map(|conformed| conformed.failing.clone());
        let plan = Plan {
            corpus: corpus::fitted(failing.chain(carried).collect(), &operations),
            passed: conformed.map(|conformed| conformed.regressed.clone()).unwrap_or_default(),
            keep_in: Some(folder.clone()),
            operations,
            vary_settings: true,
            limit: Limit { time: Some(time), count: self.schedule.count },
            without: self.schedule.without,
            seed: *seed,
            jobs: *jobs,
        };
        let recorder = Recorder::new(
            Ledger::open(ledger)?.with_builtin(self.schedule.builtin),
            &pair,
            *tolerance,
        )?;
        let summary = super::run(&plan, pair, &recorder, self.watcher, self.interrupt)?;
        // With no bugs there would be nothing that passed before, and so nothing that could fail.
        if self.schedule.fail_on == FailOn::Regression && !self.is_interrupted() {
            memory::start(&mut self.pair()?, &recorder, self.schedule.without)?;
        }
        let mut detail = format!(
            "{} in {:.0} s, {} not compared in full; corpus: {inherited} carried over",
            counted(summary.programs as usize, "program"),
            summary.seconds,
            summary.skipped
        );
        if !self.is_interrupted() {
            self.watcher.stage("minimising the corpus");
            detail += &format!(", {} kept", working_corpus::minimise(self.pair()?, &folder)?);
        }
        detail += &format!("\n{}", summary.outlook());
        Ok((summary, detail))
    }
}

/// Locks the output folder. Two runs in one folder would report each other's new bugs.
fn occupy(schedule: &Schedule) -> Result<File> {
    let out = &schedule.out;
    let folder = fs::create_dir_all(out.join("logs")).and_then(|()| File::open(out));
    let folder = folder.with_context(|| format!("cannot create {}", out.display()))?;
    if let Err(fs::TryLockError::WouldBlock) = folder.try_lock() {
        bail!("another nightly run is using {}; give this one its own --out", out.display());
    }
    Ok(folder)
}

/// Runs every stage, and passes the result to `report`. Until a call of `report` succeeds, the bugs
/// found stay new for the next run.
pub fn nightly(
    schedule: &Schedule,
    watcher: &dyn Watcher,
    interrupt: &Arc<AtomicBool>,
    report: impl FnOnce(&NightlyRun, &Ledger) -> Result<()>,
) -> Result<NightlyRun> {
    let _lock = occupy(schedule)?;
    let baseline = Baseline::take(&schedule.ledger, &schedule.out)?;
    let (started, start) =
        (jiff::Timestamp::now().strftime("%F %R UTC").to_string(), Instant::now());
    let mut runner = Runner { schedule, watcher, interrupt, stages: Vec::new() };
    runner.stage("recheck", Runner::recheck);
    let mut conformed = None;
    runner.stage("conformance", |runner| {
        let (result, health, detail) = conformance::run(runner)?;
        conformed = Some(result);
        Ok((health, detail))
    });
    if schedule.libfuzzer && !runner.is_interrupted() {
        libfuzzer::fuzz_all(&mut runner, schedule.time / 2);
    }
    let mut run = None;
    runner.stage("run", |runner| {
        // However long the other stages took, this one gets at least a quarter of the time.
        let time = schedule.time.saturating_sub(start.elapsed()).max(schedule.time / 4);
        let (summary, detail) = runner.fuzz(time, conformed.as_ref())?;
        let fails = summary.bugs.iter().any(|bug| schedule.fail_on.includes(bug.tally.novelty));
        let shortfall = summary.shortfall.clone().filter(|_| !fails);
        let advice = summary.advice_on_missing();
        run = Some(summary);
        ensure!(shortfall.is_none(), "{detail}\n{}", shortfall.unwrap_or_default());
        Ok((
            attention_if(advice.is_some()),
            detail + &advice.map(|text| format!("\n{text}")).unwrap_or_default(),
        ))
    });
    let ledger = Ledger::open(&schedule.ledger)?;
    let gains = gains_since(&baseline.ledger()?, &ledger);
    let nightly_run = NightlyRun {
        started,
        seconds: start.elapsed().as_secs_f64(),
        seed: schedule.seed,
        interrupted: runner.is_interrupted(),
        stages: runner.stages,
        new_bugs: gains.len(),
        compared: run.as_ref().map_or(0, |run| run.compared),
        open_bugs: Some(ledger.bugs().filter(|bug| bug.mark.status == Status::Open).count()),
        gains,
        run,
    };
    report(&nightly_run, &ledger)?;
    conformed.iter().try_for_each(Conformed::keep)?;
    baseline.discard()?;
    Ok(nightly_run)
}
