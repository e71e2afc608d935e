//! The fuzzers' rates, against libclassad alone on the same generator's programs.

use std::hint::black_box;
use std::process::Command;

use anyhow::{Context, Result};
use classad_oracle::Library;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::{harmless_programs, request, seconds};
use crate::command::{checkout, classad_diff, copy_committed_ledger, summary_of_run};

const SECONDS: &str = "60";

fn rate_of_run(jobs: &str) -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    let words = ["--seed", "1", "--time", SECONDS, "--jobs", jobs];
    let summary = summary_of_run(&copy_committed_ledger(scratch.path())?, &words)?;
    summary["programs"]
        .as_f64()
        .zip(summary["seconds"].as_f64())
        .map(|(count, time)| count / time)
        .context("no summary")
}

fn rate_of_libfuzzer() -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    let mut fuzz = Command::new("cargo");
    fuzz.current_dir(checkout()).env_remove("LD_LIBRARY_PATH");
    fuzz.env("CLASSAD_DIFF_LEDGER", copy_committed_ledger(scratch.path())?)
        .env("CLASSAD_DIFF_KEEP_GOING", "1")
        // Otherwise the target would build a worker, and that time would lower its rate.
        .env("CLASSAD_DIFF_WORKER", classad_diff()?);
    fuzz.args(["fuzz", "run", "-s", "none", "diff"])
        .arg(tempfile::tempdir_in(scratch.path())?.keep());
    let log = fuzz
        .args(["--", "-seed=1", "-print_final_stats=1", &format!("-max_total_time={SECONDS}")])
        .output()?
        .stderr;
    let log = String::from_utf8_lossy(&log);
    log.lines()
        .find_map(|line| line.strip_prefix("stat::average_exec_per_sec:")?.trim().parse().ok())
        .with_context(|| log.to_string())
}

pub fn run(library: &mut Library) -> Result<()> {
    let (all, mut one) = (sched_getaffinity(None)?, CpuSet::new());
    one.set((0..CpuSet::MAX_CPU).find(|&core| all.is_set(core)).context("no core")?);
    sched_setaffinity(None, &one)?;
    let programs = harmless_programs(20_000)?;
    let mut pass =
        || programs.iter().for_each(|program| _ = black_box(library.ask(&request(&program.text))));
    let mut rate_alone = || 10.0 * programs.len() as f64 / seconds(|| (0..10).for_each(|_| pass()));
    // A machine's speed drifts, so each fuzzer is set against the library just before and after.
    let (before, pinned, between) = (rate_alone(), rate_of_run("1")?, rate_alone());
    let (libfuzzer, after) = (rate_of_libfuzzer()?, rate_alone());
    sched_setaffinity(None, &all)?;
    println!(
        "libclassad alone, one core: {before:.0}, {between:.0} and {after:.0} programs a second"
    );
    println!("run, one core: {:.0}% of that", 200.0 * pinned / (before + between));
    println!(
        "cargo fuzz run -s none diff, one core: {:.0}% of that",
        200.0 * libfuzzer / (between + after)
    );
    println!("run --jobs 2, two cores: {:.2}x one job on one core", rate_of_run("2")? / pinned);
    Ok(())
}
