//! What `run`, `review` and `nightly` share.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Exit;
use super::options::Asking;
use crate::campaign::{self, Limit, Plan, corpus};
use crate::checks::Pair;
use crate::generate::FeatureSet;
use crate::model::Program;

#[derive(clap::Args)]
pub struct Fuzzing {
    /// With --jobs, it decides the programs. Give each shard its own [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// How many cores to use [default: all]
    #[arg(long)]
    jobs: Option<NonZero<u16>>,
    /// Generate nothing that uses these, such as call:debug,kind:time,operator:>>>,syntax:comment
    #[arg(long, value_name = "FEATURE,…")]
    without: Vec<FeatureSet>,
}

#[derive(clap::Args)]
pub struct Recording {
    /// Where findings are looked up and recorded
    #[arg(long, value_name = "DIR", default_value = "findings")]
    pub ledger: PathBuf,
    /// Ignore the known faults of libclassad that are built into this program
    #[arg(long)]
    pub no_builtin: bool,
}

impl Fuzzing {
    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or_else(|| fastrand::u32(..).into())
    }

    pub fn without(&self) -> FeatureSet {
        self.without.iter().copied().collect()
    }

    pub fn jobs(&self) -> usize {
        let cores = std::thread::available_parallelism().ok();
        self.jobs.map(Into::into).or(cores).map_or(1, NonZero::get)
    }

    /// Fuzzes what `asking` names, from these programs.
    pub fn plan(
        &self,
        asking: &Asking,
        pair: &Pair,
        limit: Limit,
        programs: Vec<Program>,
    ) -> Result<Plan> {
        let settings = asking.for_fuzzing()?;
        let operations: Vec<_> = match &*asking.op {
            "all" => campaign::all_operations(&settings, pair),
            word => settings.family(word).into_iter().filter(|each| pair.allows(each)).collect(),
        };
        if operations.is_empty() {
            pair.require(&settings)?;
        }
        Ok(Plan {
            corpus: corpus::fitted(programs, &operations),
            passed: Vec::new(),
            keep_in: None,
            operations,
            vary_settings: asking.op == "all",
            limit,
            seed: self.seed(),
            jobs: self.jobs(),
            without: self.without(),
        })
    }
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration> {
    let parsed = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    parsed.map_err(|_| anyhow!("write a time such as 60s, 10m or 8h"))
}

/// A flag that Ctrl-C sets. A second Ctrl-C ends the process at once.
pub fn interrupt_flag() -> Result<Arc<AtomicBool>> {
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
