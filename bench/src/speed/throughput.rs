//! The fuzzers' rates, against libclassad alone on the same generator's programs.

use std::ffi::OsStr;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use classad_oracle::Library;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::{harmless_programs, question, seconds};

const SECONDS: &str = "60";

/// `./dev bench` builds it beside this program.
fn classad_diff() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("classad-diff"))
}

/// A command that runs in the checkout with a copy of the committed ledger.
fn command(program: impl AsRef<OsStr>, scratch: &Path) -> Result<Command> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    Command::new("cp")
        .arg("-rT")
        .args([checkout.join("findings"), scratch.join("ledger")])
        .status()?;
    let mut command = Command::new(program);
    command.current_dir(checkout).env_remove("LD_LIBRARY_PATH");
    Ok(command)
}

fn rate_of_run(jobs: &str) -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    let mut run = command(classad_diff()?, scratch.path())?;
    run.args(["run", "--json", "--seed", "1", "--time", SECONDS, "--jobs", jobs, "--ledger"])
        .arg(scratch.path().join("ledger"));
    let summary: serde_json::Value =
        serde_json::from_slice(&run.stderr(Stdio::null()).output()?.stdout)?;
    summary["programs"]
        .as_f64()
        .zip(summary["seconds"].as_f64())
        .map(|(count, time)| count / time)
        .context("no summary")
}

fn rate_of_libfuzzer() -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    let mut fuzz = command("cargo", scratch.path())?;
    fuzz.env("CLASSAD_DIFF_LEDGER", scratch.path().join("ledger"))
        .env("CLASSAD_DIFF_KEEP_GOING", "1")
        // Building one would count against the target.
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
        || programs.iter().for_each(|program| _ = black_box(library.ask(&question(&program.text))));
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
