//! The checkout's libFuzzer targets, as many at a time as there are jobs. They record their
//! findings in the ledger themselves, so a target that ends early has failed.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Result, ensure};

use super::child::Child;
use super::{Health, Outcome, Runner};
use crate::engines::Spec;
use crate::model::canon::Tolerance;
use crate::text::counted;

/// Shares `time` among the targets, and notes a stage for each.
pub fn fuzz_all(runner: &mut Runner<'_>, time: Duration) {
    let targets = match build(runner) {
        Ok(targets) => targets,
        Err(error) => return runner.note("libFuzzer", Err(error)),
    };
    let jobs = runner.schedule.jobs;
    let waves = targets.len().div_ceil(jobs);
    // To libFuzzer, zero seconds means for ever.
    let seconds = (time.as_secs() / waves as u64).max(1);
    // Some targets run a second time to fill the last wave, so that no core idles.
    let turns: Vec<_> = targets.iter().cycle().take(waves * jobs).enumerate().collect();
    let mut programs = BTreeMap::<&str, Vec<Result<usize>>>::new();
    for wave in turns.chunks(jobs).take_while(|_| !runner.is_interrupted()) {
        let names: Vec<_> = wave.iter().map(|(_, target)| target.as_str()).collect();
        runner.watcher.stage(&format!("libFuzzer: {} for {seconds} s", names.join(", ")));
        let results = in_parallel(wave, |&(turn, target)| fuzz(runner, target, turn, seconds));
        for (name, result) in names.into_iter().zip(results) {
            programs.entry(name).or_default().push(result);
        }
    }
    let fuzzed: Vec<&str> = programs.keys().copied().collect();
    let minimised = |wave: &[&str]| in_parallel(wave, |target| minimise(runner, target));
    let kept: Vec<_> = fuzzed.chunks(jobs).flat_map(minimised).collect();
    for ((target, turns), kept) in programs.into_iter().zip(kept) {
        runner.note(&format!("target {target}"), describe(turns.into_iter().sum(), kept));
    }
}

fn describe(programs: Result<usize>, kept: Result<usize>) -> Outcome {
    let programs = programs?;
    ensure!(programs > 0, "it tried no program");
    Ok((Health::Ok, format!("{}; corpus: {} kept", counted(programs, "program"), kept?)))
}

fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

fn cargo_fuzz<'s>(runner: &'s Runner<'_>, log: &str, words: &[&str]) -> Result<Child<'s>> {
    let (schedule, mut child) = (runner.schedule, runner.child(log, "cargo"));
    child.command.arg("fuzz").args(words);
    child.command.envs([
        ("CLASSAD_DIFF_KEEP_GOING", OsString::from("1")),
        ("CLASSAD_DIFF_LEDGER", path::absolute(&schedule.ledger)?.into()),
        ("CLASSAD_DIFF_LEFT", schedule.left.iter().map(Spec::to_string).collect::<String>().into()),
        ("CLASSAD_DIFF_RIGHT", schedule.right.to_string().into()),
        ("CLASSAD_DIFF_EXACT", u8::from(schedule.tolerance == Tolerance::Exact).to_string().into()),
        ("CLASSAD_DIFF_NO_BUILTIN", u8::from(!schedule.builtin).to_string().into()),
        ("CLASSAD_DIFF_WITHOUT", schedule.without.to_string().into()),
        // The backtrace of cargo-fuzz would push the cause out of the quoted end of the log.
        ("RUST_LIB_BACKTRACE", "0".into()),
        // With this, the targets need not build a worker.
        ("CLASSAD_DIFF_WORKER", env::current_exe()?.into()),
    ]);
    Ok(child)
}

fn build(runner: &Runner<'_>) -> Result<Vec<String>> {
    let listed = String::from_utf8(cargo_fuzz(runner, "list", &["list"])?.output(&[0])?)?;
    ensure!(!listed.trim().is_empty(), "`cargo fuzz list` names no target");
    runner.watcher.stage("libFuzzer: building the targets");
    cargo_fuzz(runner, "build", &["build", "-s", "none"])?.output(&[0])?;
    Ok(listed.split_whitespace().map(Into::into).collect())
}

fn folder(runner: &Runner<'_>, kind: &str, target: &str) -> Result<PathBuf> {
    let folder = path::absolute(runner.schedule.out.join(kind).join(target))?;
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

fn run<'s>(
    runner: &'s Runner<'_>,
    log: &str,
    target: &str,
    corpora: &[&Path],
) -> Result<Child<'s>> {
    let mut artifacts = OsString::from("-artifact_prefix=");
    artifacts.push(folder(runner, "artifacts", target)?.join(""));
    let mut child = cargo_fuzz(runner, log, &["run", "-s", "none", target])?;
    child.command.args(corpora).arg("--").arg(artifacts);
    Ok(child)
}

/// Returns the number of programs tried.
fn fuzz(runner: &Runner<'_>, target: &str, turn: usize, seconds: u64) -> Result<usize> {
    let seed = fastrand::Rng::with_seed(runner.schedule.seed.rotate_left(16) ^ turn as u64)
        .u32(1..1 << 31);
    let mut child = run(
        runner,
        &format!("{target}-{turn}"),
        target,
        &[&folder(runner, "corpus/targets", target)?],
    )?;
    child.command.args([format!("-max_total_time={seconds}"), format!("-seed={seed}")]);
    child.command.args(["-print_final_stats=1", "-print_funcs=0", "-verbosity=0"]);
    child.output(&[0])?;
    let log = child.end_of_log()?;
    let count = log.lines().find_map(|line| line.strip_prefix("stat::number_of_executed_units:"));
    Ok(count.and_then(|count| count.trim().parse().ok()).unwrap_or(0))
}

/// `cargo fuzz cmin` hides its failures, and swaps folders in a way that a kill can cut short.
/// This merges into an empty folder, and only then deletes what was left out of it.
fn minimise(runner: &Runner<'_>, target: &str) -> Result<usize> {
    let corpus = folder(runner, "corpus/targets", target)?;
    // A run that was killed may have left this folder behind.
    fs::remove_dir_all(folder(runner, "merging", target)?)?;
    let merged = folder(runner, "merging", target)?;
    let mut child = run(runner, &format!("{target}-merge"), target, &[&merged, &corpus])?;
    child.command.arg("-merge=1");
    child.output(&[0])?;
    let mut kept = HashSet::new();
    for file in fs::read_dir(&merged)?.collect::<Result<Vec<_>, _>>()? {
        fs::rename(file.path(), corpus.join(file.file_name()))?;
        kept.insert(file.file_name());
    }
    fs::remove_dir(merged)?;
    let files = fs::read_dir(&corpus)?.collect::<Result<Vec<_>, _>>()?;
    // libFuzzer skips inputs that crash during a merge, so a broken target would keep nothing.
    ensure!(
        !kept.is_empty() || files.is_empty(),
        "minimising kept nothing, so the corpus stays as it is"
    );
    for file in files.iter().filter(|file| !kept.contains(&file.file_name())) {
        fs::remove_file(file.path())?;
    }
    Ok(kept.len())
}
