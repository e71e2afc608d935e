//! The fuzzers' rates, against the plain C++ loop on the same generator's programs.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use classad_diff::internals::Program;
use serde_json::json;

use super::plain::Plain;
use super::{OneCore, harmless_programs};
use crate::command::{checkout, classad_diff, copy_committed_ledger, summary_of_run};

/// Each fuzzer runs this often and this long, in turn with the loop, since a machine's speed drifts.
const TURNS: u64 = 3;
const SECONDS: &str = "20";

/// In programs that were compared in full, as is the next.
fn rate_of_run(left: &str, jobs: &str, seed: u64) -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    let words = ["--seed", &seed.to_string(), "--time", SECONDS, "--jobs", jobs, "--left", left];
    let summary = summary_of_run(&copy_committed_ledger(scratch.path())?, &words)?;
    summary["compared"]
        .as_f64()
        .zip(summary["seconds"].as_f64())
        .map(|(count, time)| count / time)
        .context("no summary")
}

/// How many requests a second it answers from a file.
fn rate_of_serve(programs: &[Program]) -> Result<f64> {
    let mut requests = tempfile::tempfile()?;
    writeln!(requests, "{}", json!({"protocol": 1}))?;
    for (id, program) in programs.iter().enumerate() {
        let mut request = serde_json::to_value(&program.settings)?;
        (request["id"], request["ad"]) = (id.into(), BASE64_STANDARD.encode(&program.text).into());
        requests.write_all(format!("{request}\n").as_bytes())?;
    }
    requests.rewind()?;
    let (mut serve, start) = (Command::new(classad_diff()?), Instant::now());
    let status = serve.arg("serve").stdin(requests).stdout(Stdio::null()).status()?;
    ensure!(status.success(), "`serve` failed");
    Ok(programs.len() as f64 / start.elapsed().as_secs_f64())
}

fn rate_of_libfuzzer(seed: u64) -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    let mut fuzz = Command::new("cargo");
    fuzz.current_dir(checkout());
    fuzz.env("CLASSAD_DIFF_LEDGER", copy_committed_ledger(scratch.path())?)
        .env("CLASSAD_DIFF_KEEP_GOING", "1");
    fuzz.args(["fuzz", "run", "-s", "none", "diff"])
        .arg(tempfile::tempdir_in(scratch.path())?.keep());
    let log = fuzz
        .args([
            "--",
            &format!("-seed={seed}"),
            "-print_final_stats=1",
            &format!("-max_total_time={SECONDS}"),
        ])
        .output()?
        .stderr;
    let log = String::from_utf8_lossy(&log);
    let statistic = |name: &str| {
        let value =
            log.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<f64>().ok());
        value.with_context(|| log.to_string())
    };
    let share =
        statistic("stat::compared_in_full:")? / statistic("stat::number_of_executed_units:")?;
    Ok(share * statistic("stat::average_exec_per_sec:")?)
}

pub fn run() -> Result<()> {
    const PASSES: usize = 8;
    let (programs, pinned) = (harmless_programs(20_000)?, OneCore::pin()?);
    let mut plain = Plain::start()?;
    plain.load("texts", &programs.iter().map(|program| &program.text).collect::<Vec<_>>())?;
    let mut rate_alone = || {
        let times = (0..PASSES).map(|_| Ok(plain.time("evaluate")?.0));
        anyhow::Ok((PASSES * programs.len()) as f64 / times.sum::<Result<f64>>()?)
    };
    let (mut before, mut one_job) = (rate_alone()?, 0.0);
    for seed in 1..=TURNS {
        one_job = rate_of_run("rust", "1", seed)?;
        let (between, libfuzzer, after) = (rate_alone()?, rate_of_libfuzzer(seed)?, rate_alone()?);
        println!(
            "one core, against the plain loop's {between:.0} programs a second: run {:.0}%, cargo fuzz run -s none diff {:.0}%",
            200.0 * one_job / (before + between),
            200.0 * libfuzzer / (between + after)
        );
        before = after;
    }
    let served = format!("exec:exec '{}' serve", classad_diff()?.display());
    let (alone, fuzzed) = (rate_of_serve(&programs)?, rate_of_run(&served, "1", TURNS)?);
    let allowed = 1.0 / (1.0 / alone + 2.0 / (before + rate_alone()?));
    println!(
        "one core, with serve as an adapter: {:.0}% of the {allowed:.0} programs a second that it and the plain loop allow",
        100.0 * fuzzed / allowed
    );
    drop(pinned);
    println!(
        "run --jobs 2, two cores: {:.2}x one job on one core",
        rate_of_run("rust", "2", TURNS)? / one_job
    );
    Ok(())
}
