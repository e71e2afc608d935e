use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGINT, SIGTERM};
use strum::VariantArray;

use super::options::{Asking, Sides};
use super::{Exit, print_json};
use crate::campaign::{self, Limit, Plan, Recorder, corpus};
use crate::ledger::Ledger;
use crate::program::{Form, Op};
use crate::report::{Progress, write_summary};

/// Fuzz two engines against each other, and record what is new
///
/// `--op all` takes every operation in turn, and varies the dialect, the zone and the clock.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  classad-diff run --time 60s --op all")]
#[command(group = clap::ArgGroup::new("limit").required(true))]
pub struct Run {
    #[command(flatten)]
    sides: Sides,
    /// How long to run, such as 60s, 10m or 8h
    #[arg(long, group = "limit", value_parser = duration)]
    time: Option<Duration>,
    /// How many programs to try
    #[arg(long, group = "limit")]
    count: Option<u64>,
    /// With --count and --jobs, the same seed gives the same run [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// How many cores to use [default: all]
    #[arg(long)]
    jobs: Option<NonZero<u16>>,
    /// Where findings are looked up and recorded
    #[arg(long, value_name = "DIR", default_value = "findings")]
    ledger: PathBuf,
    /// Also start from the ads of this file, or the programs of this folder
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,
    /// Start from the programs of this folder, and add those that reach new lines
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    #[command(flatten)]
    asking: Asking,
}

/// A bare number is seconds.
pub(super) fn duration(text: &str) -> Result<Duration> {
    let parsed = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    parsed.map_err(|_| anyhow!("write a time such as 60s, 10m or 8h"))
}

/// A flag that Ctrl-C sets. A second Ctrl-C ends the process at once.
pub(super) fn interrupt_flag() -> Result<Arc<AtomicBool>> {
    let interrupt = Arc::default();
    signal_hook::flag::register_conditional_shutdown(
        SIGINT,
        Exit::Failure as i32,
        Arc::clone(&interrupt),
    )?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&interrupt))?;
    }
    Ok(interrupt)
}

pub(super) fn job_count(asked: Option<NonZero<u16>>) -> usize {
    asked.map(Into::into).or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get)
}

impl Run {
    pub fn run(self, json: bool) -> Result<Exit> {
        let (settings, pair) = (self.asking.for_fuzzing()?, self.sides.start()?);
        pair.require(&settings)?;
        let operations = match &*self.asking.op {
            "all" => campaign::all_operations(&settings, &pair),
            "print" => Form::VARIANTS
                .iter()
                .map(|&form| settings.with(Op::printing(form), Form::New))
                .filter(|s| pair.allows(s))
                .collect(),
            _ => vec![settings.clone()],
        };
        let mut programs = Vec::new();
        for path in self.from.iter().chain(self.corpus.iter().filter(|folder| folder.exists())) {
            programs.extend(corpus::read(path, &settings)?);
        }
        let plan = Plan {
            corpus: corpus::fitted(programs, &operations),
            operations,
            vary_settings: self.asking.op == "all",
            limit: self.time.map_or(Limit::Count(self.count.unwrap_or(0)), Limit::Time),
            seed: self.seed.unwrap_or_else(|| fastrand::u32(..).into()),
            jobs: job_count(self.jobs),
        };
        let recorder =
            Recorder::new(Ledger::create(self.ledger)?, pair.identities(), self.sides.tolerance());
        let summary =
            campaign::run(&plan, pair, &recorder, &Progress::default(), &*interrupt_flag()?)?;
        if let Some(folder) = &self.corpus {
            corpus::save(folder, &summary.corpus)?;
        }
        if json {
            print_json(&summary)?
        } else {
            write_summary(&mut io::stdout(), &summary)?
        }
        Ok(Exit::of(summary.new > 0))
    }
}
