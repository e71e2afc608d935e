//! Whether the committed ledger suppresses a fault of our own engine, as cargo-mutants draws them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use classad_diff::internals::Ledger;
use serde_json::Value;

use crate::command::{checkout, classad_diff, copy_committed_ledger};

const MUTANTS: usize = 30;
const SECONDS: &str = "6";
/// A mutant may loop or allocate for ever inside the command itself.
const LIMITED: &str = "ulimit -d 4000000; exec timeout --signal=KILL 60 \"$@\"";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    /// A run against libclassad reports a new bug.
    Reported,
    /// The command itself crashes, hangs or fails, so no run passes.
    BreaksTheRun,
    /// It changes an answer, which a run reports once it is given the program.
    ReportedWhenShown,
    /// No program was found on which it answers otherwise than the engine as it is.
    ChangesNoAnswer,
    Suppressed,
}

/// A clone of the checkout, in which one mutant after another is built.
struct Workshop {
    folder: PathBuf,
}

fn succeeds(command: &mut Command) -> Result<bool> {
    Ok(command
        .env_remove("LD_LIBRARY_PATH")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()?
        .success())
}

/// The exit status of a `run`, or `None` if a signal ended it.
fn status_of_run(program: &Path, ledger: &Path, words: &[&str]) -> Result<Option<i32>> {
    let mut run = Command::new("sh");
    run.args(["-c", LIMITED, "sh"])
        .arg(program)
        .args(["run", "--exact", "--op", "all", "--seed", "1", "--ledger"]);
    Ok(run.arg(ledger).args(words).env_remove("LD_LIBRARY_PATH").output()?.status.code())
}

impl Workshop {
    fn mutants(&self) -> Result<Vec<Value>> {
        let mut list = Command::new("cargo");
        list.current_dir(&self.folder).args([
            "mutants",
            "--list",
            "--json",
            "--package",
            "classad",
        ]);
        let listed = list.env_remove("LD_LIBRARY_PATH").output()?.stdout;
        serde_json::from_slice(&listed).context("this needs `cargo install --locked cargo-mutants`")
    }

    /// `None` if the mutant does not compile.
    fn build(&self, mutant: &Value) -> Result<Option<PathBuf>> {
        let (file, diff) =
            mutant["file"].as_str().zip(mutant["diff"].as_str()).context("a mutant has no diff")?;
        let patch = self.folder.with_extension("patch");
        fs::write(&patch, diff)?;
        let run = |program: &str, words: &[&str]| {
            succeeds(Command::new(program).current_dir(&self.folder).args(words))
        };
        ensure!(
            run("git", &["checkout", "."])? && run("patch", &[file, &patch.to_string_lossy()])?,
            "cannot patch {file}"
        );
        let built = run("cargo", &["build", "--target-dir", "target"])?;
        Ok(built.then(|| self.folder.join("target/debug/classad-diff")))
    }
}

fn fate(mutant: &Path) -> Result<Fate> {
    let scratch = tempfile::tempdir()?;
    let ledger = copy_committed_ledger(scratch.path())?;
    match status_of_run(mutant, &ledger, &["--time", SECONDS])? {
        Some(0) => {}
        Some(1) => return Ok(Fate::Reported),
        _ => return Ok(Fate::BreaksTheRun),
    }
    let (own, programs) = (scratch.path().join("own"), scratch.path().join("programs"));
    let served = format!("exec:'{}' serve", mutant.display());
    status_of_run(&classad_diff()?, &own, &["--time", SECONDS, "--right", &served])?;
    fs::create_dir(&programs)?;
    for case in Ledger::open(own)?.bugs().flat_map(|bug| &bug.cases) {
        fs::write(programs.join(&case.file), &case.reproducer)?;
    }
    if programs.read_dir()?.next().is_none() {
        return Ok(Fate::ChangesNoAnswer);
    }
    let status = status_of_run(
        mutant,
        &ledger,
        &["--count", "2000", "--from", &programs.to_string_lossy()],
    )?;
    Ok(if status == Some(0) { Fate::Suppressed } else { Fate::ReportedWhenShown })
}

pub fn run(seed: u64) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let workshop = Workshop { folder: scratch.path().join("clone") };
    ensure!(
        succeeds(Command::new("git").arg("clone").args([&checkout(), &workshop.folder]))?,
        "cannot clone the checkout"
    );
    let (mut mutants, mut fates) = (workshop.mutants()?, BTreeMap::<Fate, usize>::new());
    println!("{} mutants of the engine, seed {seed}", mutants.len());
    fastrand::Rng::with_seed(seed).shuffle(&mut mutants);
    for mutant in &mutants {
        if fates.values().sum::<usize>() == MUTANTS {
            break;
        }
        if let Some(program) = workshop.build(mutant)? {
            let fate = fate(&program)?;
            println!("{fate:?}: {}", mutant["name"].as_str().unwrap_or("?"));
            *fates.entry(fate).or_default() += 1;
        }
    }
    println!("{fates:?}");
    Ok(())
}
