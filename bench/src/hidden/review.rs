//! `review` on black boxes: the base is a mutant, and the head is that mutant with a second change.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use classad_diff::internals::{Program, Settings, Spec};
use fastrand::Rng;
use serde_json::Value;

use super::beside::NEAR;
use super::cases::first_that_count;
use super::recording::Log;
use super::truth::{Change, Truth, shown};
use super::{Setup, TOLERANCE};
use crate::command::classad_diff;
use crate::mutants::library::Jump;

const PROGRAMS: &str = "20000";
/// Second changes that are drawn for one first.
const MOST_SECONDS: usize = 4;
const KINDS: [&str; 3] = ["regressions", "fixes", "changes"];

struct Reviewed {
    status: Option<i32>,
    report: Value,
}

impl Reviewed {
    fn items(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.report[kind].as_array().into_iter().flatten()
    }

    fn count(&self) -> usize {
        KINDS.iter().flat_map(|kind| self.items(kind)).count()
    }

    fn describe(&self) -> String {
        let line = |kind: &str, item: &Value| {
            format!("\n        {kind}: {}  {}", item["title"], item["reproducer"])
        };
        let lines = KINDS.iter().flat_map(|kind| self.items(kind).map(|item| line(kind, item)));
        format!("exit {}{}", self.status.unwrap_or(-1), lines.collect::<String>())
    }
}

struct Trial {
    forwards: Reviewed,
    /// The items whose reproducer the second change does not alter.
    of_the_first: usize,
    backwards: Reviewed,
    /// Each regression of `backwards` is a real one: a fault of the first change, which the second hid.
    uncovers_the_first: bool,
}

/// Whether a change alters an item's reproducer. That cannot be told of a failed self-check, nor of a
/// text with bytes that JSON has replaced, and then it is taken to.
fn alters(change: &mut Change, item: &Value) -> Result<bool> {
    let text = item["reproducer"].as_str().context("an item has no reproducer")?;
    Ok(text.contains(char::REPLACEMENT_CHARACTER)
        || item["class"] == "self-check"
        || change.alters(&Program::from_bytes(text.as_bytes(), &Settings::default())?)?)
}

fn review(base: &str, head: &str, setup: &Setup<'_>, seed: u32) -> Result<Reviewed> {
    let mut command = Command::new(classad_diff()?);
    command.args(["review", "--json", "--jobs", "1", "--count", PROGRAMS]);
    command.args(["--base", base, "--head", head, "--seed", &seed.to_string()]);
    command.args(["--time", &setup.size.cap.as_secs().to_string()]);
    let output = command.env_remove("LD_LIBRARY_PATH").output()?;
    let report = serde_json::from_slice(&output.stdout)
        .with_context(|| format!("`review` failed: {}", String::from_utf8_lossy(&output.stderr)))?;
    Ok(Reviewed { status: output.status.code(), report })
}

/// `None` unless the second change alters a program that the review ran.
fn trial(
    setup: &Setup<'_>,
    folder: &Path,
    change: &mut Change,
    seed: u32,
) -> Result<Option<Trial>> {
    let (program, log) = (classad_diff()?, tempfile::tempdir()?);
    let serve = |name: &str| {
        format!("'{}' serve --engine '{}'", program.display(), Spec::Prefix(folder.join(name)))
    };
    let [first, both] = ["first", "both"].map(|name| format!("exec:exec {}", serve(name)));
    let logged = format!("exec:tee -a '{}'/$$ | {}", log.path().display(), serve("both"));
    let forwards = review(&first, &logged, setup, seed)?;
    let mut of_the_first = 0;
    for item in KINDS.iter().flat_map(|kind| forwards.items(kind)) {
        of_the_first += usize::from(!alters(change, item)?);
    }
    if forwards.count() == 0 {
        let programs = Log::of_adapter(log.path())?.programs();
        let Truth::Changed(program) = change.shortest_altered(programs, setup.size.cap)? else {
            return Ok(None);
        };
        println!("    MISSED {}", shown(&program));
    }
    let backwards = review(&both, &first, setup, seed)?;
    let mut alone =
        Change::start(&Spec::Reference, &Spec::Prefix(folder.join("first")), TOLERANCE)?;
    let mut uncovers_the_first = backwards.status == Some(1);
    for item in backwards.items("regressions") {
        uncovers_the_first &= alters(&mut alone, item)?;
    }
    Ok(Some(Trial { forwards, of_the_first, backwards, uncovers_the_first }))
}

/// Every other second change is within a few lines of the first.
fn measure(setup: &Setup<'_>, folder: &Path, number: usize, first: &Jump) -> Result<Option<Trial>> {
    let build = |name: &str, jumps: &[Jump]| {
        let _ = fs::remove_dir_all(folder.join(name));
        setup.stock.mutate(jumps, &folder.join(name)).map(|()| Spec::Prefix(folder.join(name)))
    };
    let mut random = Rng::with_seed(setup.seed ^ (first.offset as u64) << 32);
    let is_eligible = |jump: &&Jump| {
        jump.offset != first.offset
            && (number.is_multiple_of(2) || jump.is_near(NEAR, &first.place))
    };
    let mut seconds: Vec<_> = setup.stock.jumps.iter().filter(is_eligible).collect();
    random.shuffle(&mut seconds);
    let (alone, mut earlier) = (build("first", std::slice::from_ref(first))?, Vec::new());
    for second in seconds.into_iter().take(MOST_SECONDS) {
        let both = build("both", &[first.clone(), second.clone()])?;
        let Ok(mut change) = Change::start(&alone, &both, TOLERANCE) else { continue };
        let (altered, start) =
            (change.first_altered(&setup.sample, &mut earlier, setup.size.cap)?, Instant::now());
        if !matches!(altered, Truth::Unchanged)
            && let Some(trial) = trial(setup, folder, &mut change, random.u32(..))?
        {
            println!(
                "pair {number}: {first}, then {second}, in {} s; of the first: {}\n    forwards: {}\n    backwards: {}",
                start.elapsed().as_secs(),
                trial.of_the_first,
                trial.forwards.describe(),
                trial.backwards.describe()
            );
            return Ok(Some(trial));
        }
    }
    Ok(None)
}

pub fn run(setup: &Setup<'_>, firsts: &[Jump], wanted: usize) -> Result<()> {
    let trials = first_that_count(firsts, wanted, |number, first| {
        setup.in_folder(&format!("review-{number}"), |folder| measure(setup, folder, number, first))
    })?;
    let count = |which: fn(&Trial) -> bool| trials.iter().filter(|trial| which(trial)).count();
    let (reported, items) = (
        count(|trial| trial.forwards.count() > 0),
        trials.iter().map(|trial| trial.forwards.count()).sum::<usize>(),
    );
    let of_the_first: usize = trials.iter().map(|trial| trial.of_the_first).sum();
    let lists_the_fix = count(|trial| {
        trial.backwards.status == Some(0) && trial.backwards.items("fixes").count() > 0
    });
    println!("A second change, reviewed as a black box");
    println!("  reported               {reported} of {}", trials.len());
    println!("  with exit status 1     {}", count(|trial| trial.forwards.status == Some(1)));
    println!("  items for each         {:.2}", items as f64 / reported.max(1) as f64);
    println!("  items of the first     {of_the_first}");
    println!("The other way round");
    println!("  exit status 0          {}", count(|trial| trial.backwards.status == Some(0)));
    println!("  and lists the fix      {lists_the_fix}");
    println!("  uncovers the first     {}", count(|trial| trial.uncovers_the_first));
    Ok(())
}
