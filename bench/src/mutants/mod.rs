//! Measures triage on bugs that nobody chose: mutants of the stock library.

pub mod engine;
pub mod known;
pub mod library;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use classad_diff::internals::{Bug, Check, Ledger, Mode, Pair, Program, Spec, Tolerance, Triage};
use library::{Change, Jump, Stock};

use crate::command::{classad_diff, copy_committed_ledger, summary_of_run};

/// How far from a changed jump a report may point, and still lead its reader there.
const NEAR: u32 = 25;

#[derive(clap::Args)]
pub struct Options {
    /// Decides the mutants, and the programs that are tried on them
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Mutants with one bug
    #[arg(long, default_value_t = 60)]
    singles: usize,
    /// Mutants with several bugs at once
    #[arg(long, default_value_t = 20)]
    sets: usize,
    /// The bugs of each of those
    #[arg(long, default_value_t = 5, value_name = "BUGS")]
    at_once: usize,
    /// Runs only the mutants with these numbers, to look into them again
    #[arg(long, value_delimiter = ',', value_name = "NUMBERS")]
    only: Vec<usize>,
    /// For each mutant [default: 10, or 15 as a black box]
    #[arg(long)]
    seconds: Option<u64>,
    /// Asks the mutants through `serve --engine`, which shows no stacks and no lines
    #[arg(long)]
    black_box: bool,
    /// Has the black box offer coverage, as an adapter may
    #[arg(long, requires = "black_box")]
    coverage: bool,
    /// Changes constants instead of jumps
    #[arg(long)]
    constants: bool,
    /// Keeps the mutants and their ledgers in this new folder
    #[arg(long, value_name = "DIR")]
    pub keep: Option<PathBuf>,
    /// Mutants of our own engine, for engine-mutants
    #[arg(long, default_value_t = 30)]
    pub engines: usize,
}

/// A bug that a run reported, and for each of its reproducers the changes that it shows.
struct Report {
    title: String,
    /// Where it says to look, as `file:line`.
    place: Option<String>,
    shown: Vec<BTreeSet<usize>>,
}

impl Report {
    /// The changes of which any one would explain every reproducer.
    fn explanations(&self) -> BTreeSet<usize> {
        let sets = self.shown.iter().filter(|set| !set.is_empty()).cloned();
        sets.reduce(|first, second| &first & &second).unwrap_or_default()
    }

    fn is_merged(&self) -> bool {
        self.explanations().is_empty() && !self.is_stray()
    }

    /// No single change shows any of it.
    fn is_stray(&self) -> bool {
        self.shown.iter().all(BTreeSet::is_empty)
    }
}

fn spec(prefix: &Path, black_box: bool) -> Result<String> {
    let library = format!("libclassad:{}", prefix.display());
    Ok(if black_box {
        format!("exec:exec '{}' serve --engine '{library}'", classad_diff()?.display())
    } else {
        library
    })
}

/// A bug and its reproducers.
type Reported = (Bug, Vec<Program>);

/// Fuzzes a mutant from the committed ledger. `None` if the mutant does not start.
fn fuzz(
    stock: &Stock,
    jumps: &[Jump],
    folder: &Path,
    options: &Options,
) -> Result<Option<Vec<Reported>>> {
    stock.mutate(jumps, &folder.join("mutant"))?;
    if Pair::start(&Spec::RUST, &Spec::Prefix(folder.join("mutant"))).is_err() {
        return Ok(None);
    }
    let ledger = copy_committed_ledger(folder)?;
    let seconds = options.seconds.unwrap_or(if options.black_box { 15 } else { 10 });
    let right = spec(&folder.join("mutant"), options.black_box)?
        + if options.coverage { " --coverage" } else { "" };
    let (time, seed) = (
        seconds.to_string(),
        fastrand::Rng::with_seed(options.seed ^ jumps[0].offset as u64).u32(..).to_string(),
    );
    let summary = summary_of_run(
        &ledger,
        &["--op", "all", "--time", &time, "--seed", &seed, "--right", &right],
    )?;
    let ledger = Ledger::open(ledger)?;
    let hit =
        summary["bugs"].as_array().into_iter().flatten().filter(|bug| bug["standing"] == "new");
    let new = hit.filter_map(|bug| ledger.get(bug["id"].as_str()?));
    new.map(|bug| {
        Ok((bug.clone(), bug.cases.iter().map(|case| case.program()).collect::<Result<_>>()?))
    })
    .collect::<Result<_>>()
    .map(Some)
}

/// Whether the same fuzzing executes a jump. A line is often compiled to several, and reaching the
/// line takes only one.
fn runs(stock: &Stock, jump: &Jump, folder: &Path, options: &Options) -> Result<bool> {
    let trap = Jump { change: Change::Trap, ..jump.clone() };
    Ok(fuzz(stock, &[trap], &folder.join("trap"), options)?.is_none_or(|bugs| !bugs.is_empty()))
}

/// Replays each reproducer on the stock library and on a mutant with each change alone.
fn attribute(
    stock: &Stock,
    jumps: &[Jump],
    folder: &Path,
    bugs: Vec<Reported>,
) -> Result<Vec<Report>> {
    let blank = |(bug, programs): &Reported| Report {
        title: format!("{} [{}]", bug.title(), bug.suspect().unwrap_or_default()),
        place: bug.place().map(Into::into),
        shown: vec![BTreeSet::new(); programs.len()],
    };
    let mut reports: Vec<_> = bugs.iter().map(blank).collect();
    for (index, jump) in jumps.iter().enumerate().filter(|_| !bugs.is_empty()) {
        let prefix = folder.join(format!("alone-{index}"));
        stock.mutate(std::slice::from_ref(jump), &prefix)?;
        let mut triages = Vec::new();
        for spec in [Spec::Reference, Spec::Prefix(prefix)] {
            triages.push(Triage::new(Pair::start(&Spec::RUST, &spec)?, Tolerance::Exact));
        }
        for (report, (_, programs)) in reports.iter_mut().zip(&bugs) {
            for (shown, program) in report.shown.iter_mut().zip(programs) {
                let mut outcomes = |triage: usize| {
                    let ask = |check: Check| {
                        let found =
                            triages[triage].compare(program, check.into(), Mode::CAREFUL)?;
                        anyhow::Ok(found.results.outcomes())
                    };
                    Check::ALL.into_iter().map(ask).collect::<Result<Vec<_>>>()
                };
                shown.extend((outcomes(0)? != outcomes(1)?).then_some(index));
            }
        }
    }
    Ok(reports)
}

/// The lines, as `file:line`, that a minute of fuzzing does not reach in the stock library.
fn unreached_lines(folder: &Path, seed: u64) -> Result<HashSet<String>> {
    let (corpus, seed) = (folder.join("corpus"), seed.to_string());
    let words =
        ["--op", "all", "--time", "1m", "--seed", &seed, "--corpus", &corpus.to_string_lossy()];
    summary_of_run(&copy_committed_ledger(folder)?, &words)?;
    let output = Command::new(classad_diff()?)
        .args(["coverage", "--functions", "--json"])
        .arg(&corpus)
        .output()?;
    let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let mut lines = HashSet::new();
    for function in report["functions"].as_array().context("the coverage has no functions")? {
        let (file, numbers) =
            (function["file"].as_str().unwrap_or_default(), function["unreached_lines"].as_array());
        lines.extend(numbers.into_iter().flatten().map(|number| format!("{file}:{number}")));
    }
    Ok(lines)
}

#[derive(Default)]
struct Score {
    changes: usize,
    /// For each single change on a line that fuzzing reaches, whether it was found.
    on_reached_lines: Vec<bool>,
    /// Those of them that were missed, and whose jump was never executed.
    never_run: usize,
    /// For each change that was found, the number of reports that show it.
    reports_each: Vec<usize>,
    reports: usize,
    merged: usize,
    strays: usize,
    /// For each report that has a place and that one change explains, whether the two are near.
    points_near: Vec<bool>,
}

impl Score {
    fn add(&mut self, jumps: &[Jump], reports: &[Report]) {
        let changes = jumps.len();
        let points_near = |report: &Report| {
            let (place, causes) = (report.place.as_ref()?, report.explanations());
            (!causes.is_empty()).then(|| causes.iter().any(|at| jumps[*at].is_near(NEAR, place)))
        };
        self.points_near.extend(reports.iter().filter_map(points_near));
        let shows = |report: &&Report, change: usize| match report.is_merged() {
            true => report.shown.iter().any(|set| set.contains(&change)),
            false => report.explanations().first() == Some(&change),
        };
        // Whatever is reported of a single mutant counts against it, even what it did not cause.
        let counts = (0..changes)
            .map(|change| reports.iter().filter(|report| shows(report, change)).count());
        let found = counts.filter(|count| *count > 0);
        self.reports_each
            .extend(found.map(|count| if changes == 1 { reports.len() } else { count }));
        self.changes += changes;
        self.reports += reports.len();
        self.merged += reports.iter().filter(|report| report.is_merged()).count();
        self.strays += reports.iter().filter(|report| report.is_stray()).count();
    }

    fn print(&self, heading: &str) {
        let (found, once) = (
            self.reports_each.len(),
            self.reports_each.iter().filter(|count| **count == 1).count(),
        );
        let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
        println!("{heading}");
        println!("  found                  {found} of {}", self.changes);
        if !self.on_reached_lines.is_empty() {
            let (all, found) = (
                self.on_reached_lines.len(),
                self.on_reached_lines.iter().filter(|found| **found).count(),
            );
            println!("  on lines reached       {found} of {all} ({:.0}%)", percent(found, all));
            println!("  missed, and never run  {} of those", self.never_run);
        }
        println!(
            "  bugs for each real one {:.2} ({} in all)",
            self.reports as f64 / found.max(1) as f64,
            self.reports
        );
        println!("  reported exactly once  {:.0}% ({once})", percent(once, found));
        println!(
            "  merged                 {:.1}% of the bugs ({})",
            percent(self.merged, self.reports),
            self.merged
        );
        println!("  of no one change       {}", self.strays);
        let (near, all) =
            (self.points_near.iter().filter(|is| **is).count(), self.points_near.len());
        println!(
            "  look within {NEAR} lines   {:.0}% ({near} of {all} with a line)",
            percent(near, all)
        );
    }
}

pub fn run(options: &Options) -> Result<()> {
    let change = if options.constants { Change::Constant } else { Change::Condition };
    let (stock, scratch) = (Stock::open_for(change)?, tempfile::tempdir()?);
    let jumps = stock.draw(options.seed);
    let (first_half, second_half) = jumps.split_at(jumps.len() / 2);
    let parts = [
        ("single", first_half.chunks(1).take(options.singles), "One bug each"),
        ("set", second_half.chunks(options.at_once).take(options.sets), "Several bugs at once"),
    ];
    let unreached = match options.singles > 0
        && options.only.is_empty()
        && !options.black_box
        && !options.constants
    {
        true => unreached_lines(scratch.path(), options.seed)?,
        false => HashSet::new(),
    };
    let is_wanted = |number: &usize| options.only.is_empty() || options.only.contains(number);
    println!("{} jumps, seed {}", jumps.len(), options.seed);
    for (name, mutants, heading) in parts.into_iter().filter(|(_, mutants, _)| mutants.len() > 0) {
        let mut score = Score::default();
        for (number, jumps) in mutants.enumerate().filter(|(number, _)| is_wanted(number)) {
            let folder =
                options.keep.as_deref().unwrap_or(scratch.path()).join(format!("{name}-{number}"));
            let bugs = fuzz(&stock, jumps, &folder, options)?;
            if bugs.is_none() {
                println!("The next does not start, and counts as not found.");
            }
            let reports = attribute(&stock, jumps, &folder, bugs.unwrap_or_default())?;
            let places: Vec<_> = jumps.iter().map(Jump::to_string).collect();
            let is_reached = jumps.iter().any(|jump| !unreached.contains(&jump.place));
            println!(
                "{name} {number}: {}{}",
                places.join(", "),
                if is_reached { "" } else { ", not reached" }
            );
            for report in &reports {
                let shown: BTreeSet<_> = report.shown.iter().flatten().collect();
                println!(
                    "    {}{shown:?} {}",
                    if report.is_merged() { "merged " } else { "" },
                    report.title
                );
            }
            score.add(jumps, &reports);
            let is_found = reports.iter().any(|report| !report.is_stray());
            if let ([jump], true) = (jumps, is_reached && !unreached.is_empty()) {
                score.on_reached_lines.push(is_found);
                if !is_found && !runs(&stock, jump, &folder, options)? {
                    println!("    the jump never runs");
                    score.never_run += 1;
                }
            }
            if options.keep.is_none() {
                std::fs::remove_dir_all(folder)?;
            }
        }
        score.print(heading);
    }
    Ok(())
}
