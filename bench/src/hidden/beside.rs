//! A second change beside an open bug, in a black box. The ledger knows the first change, and the
//! second looks much like it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use classad_diff::internals::{Outcome, Program, Spec};
use fastrand::Rng;

use super::cases::first_that_count;
use super::recording::Log;
use super::runs::{self, Ending, Run};
use super::truth::{Change, Truth, shown};
use super::{Setup, TOLERANCE};
use crate::command::{classad_diff, copy_folder};
use crate::mutants::library::Jump;

/// How far the second change may be from the first, in source lines.
pub const NEAR: u32 = 10;
/// Runs after the first, in which the ledger may get to know the first change.
const MORE_RUNS: usize = 3;
/// Second changes that are drawn for one first. More would only linger in code that never runs.
const MOST_SECONDS: usize = 6;

/// The ledger of the first change alone.
struct Settled {
    reports: usize,
    is_quiet: bool,
}

enum Fate {
    Caught,
    /// With the shortest program that changed.
    Missed(Run, Program),
}

/// Of all the candidates, whether they came to count or not.
#[derive(Default)]
struct Effort {
    runs: AtomicUsize,
    capped: AtomicUsize,
    undecided: AtomicUsize,
    /// Second changes after which each program that changed answers as in the stock library. They
    /// have undone some of the first, and left no new wrong answer to report.
    only_mending: AtomicUsize,
}

struct Case<'c> {
    setup: &'c Setup<'c>,
    effort: &'c Effort,
    folder: &'c Path,
    first: &'c Jump,
    random: Rng,
}

impl Case<'_> {
    fn build(&self, name: &str, jumps: &[&Jump]) -> Result<PathBuf> {
        let prefix = self.folder.join(name);
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        let jumps: Vec<_> = jumps.iter().copied().cloned().collect();
        self.setup.stock.mutate(&jumps, &prefix)?;
        Ok(prefix)
    }

    /// The change, unless the library does not load with it or it alters nothing in the sample.
    fn screen(
        &self,
        before: &Spec,
        after: &Spec,
        earlier: &mut Vec<Outcome>,
    ) -> Result<Option<Change>> {
        let Ok(mut change) = Change::start(before, after, TOLERANCE) else { return Ok(None) };
        Ok(match change.first_altered(&self.setup.sample, earlier, self.setup.size.cap)? {
            Truth::Changed(_) | Truth::Undecided => Some(change),
            Truth::Unchanged => None,
        })
    }

    /// The adapter's command and its library's path never change, as a user's would not. Logging
    /// slows a run, so only the one that is judged has it.
    fn fuzz(&mut self, ledger: &Path, log: Option<&Path>) -> Result<Run> {
        let (script, library) = (self.folder.join("adapter"), self.folder.join("served"));
        let start = log.map_or("exec".into(), |log| format!("tee -a '{}'/$$ |", log.display()));
        let (program, library) = (classad_diff()?, Spec::Prefix(library));
        fs::write(
            &script,
            format!("{start} '{}' serve --engine '{library}'\n", program.display()),
        )?;
        let right = format!("exec:. '{}'", script.display());
        let run = runs::by_command(&right, ledger, self.setup.size, self.random.u32(..).into())?;
        self.effort.runs.fetch_add(1, Relaxed);
        self.effort.capped.fetch_add(run.is_capped.into(), Relaxed);
        Ok(run)
    }

    /// Fuzzes the first change until a run passes. `None` if the first run records nothing.
    fn settle(&mut self) -> Result<Option<Settled>> {
        self.build("served", &[self.first])?;
        let ledger = self.folder.join("ledger-first");
        let reports = self.fuzz(&ledger, None)?.reported.len();
        if reports == 0 {
            return Ok(None);
        }
        let mut settled = Settled { reports, is_quiet: false };
        for _ in 0..MORE_RUNS {
            let run = self.fuzz(&ledger, None)?;
            settled.reports += run.reported.len();
            settled.is_quiet = run.ending == Ending::Passed;
            // A mutant that is slow even with its bugs known would use up the cap each time.
            if settled.is_quiet || run.is_capped {
                break;
            }
        }
        Ok(Some(settled))
    }

    /// `None` if the run has no program that the second change gives a new wrong answer.
    fn add(&mut self, second: &Jump, change: &mut Change) -> Result<Option<Fate>> {
        let served = self.build("served", &[self.first, second])?;
        let [ledger, log] = ["ledger", "requests"]
            .map(|name| self.folder.join(format!("{name}-{:#x}", second.offset)));
        copy_folder(&self.folder.join("ledger-first"), &ledger)?;
        fs::create_dir(&log)?;
        let run = self.fuzz(&ledger, Some(&log))?;
        if run.ending == Ending::Reported {
            for reproducer in run.reproducers(&ledger)? {
                if change.alters(&reproducer)? {
                    return Ok(Some(Fate::Caught));
                }
            }
        }
        let (programs, cap) = (Log::of_adapter(&log)?.programs(), self.setup.size.cap);
        let program = match change.shortest_altered(programs.clone(), cap)? {
            Truth::Changed(program) => program,
            Truth::Unchanged => return Ok(None),
            Truth::Undecided => {
                self.effort.undecided.fetch_add(1, Relaxed);
                return Ok(None);
            }
        };
        let mut from_stock = Change::start(&Spec::Reference, &Spec::Prefix(served), TOLERANCE)?;
        let wrong = change.shortest_altered_that(programs, cap, |each| from_stock.alters(each))?;
        Ok(match wrong {
            Truth::Changed(program) => Some(Fate::Missed(run, program)),
            Truth::Undecided => Some(Fate::Missed(run, program)),
            Truth::Unchanged => {
                self.effort.only_mending.fetch_add(1, Relaxed);
                None
            }
        })
    }

    fn measure(&mut self) -> Result<Option<(Jump, Settled, Fate)>> {
        let alone = Spec::Prefix(self.build("first", &[self.first])?);
        if self.screen(&Spec::Reference, &alone, &mut Vec::new())?.is_none() {
            return Ok(None);
        }
        let mut seconds: Vec<_> = (self.setup.stock.jumps.iter())
            .filter(|jump| {
                jump.offset != self.first.offset && jump.is_near(NEAR, &self.first.place)
            })
            .collect();
        self.random.shuffle(&mut seconds);
        let (mut earlier, mut settled) = (Vec::new(), None);
        for second in seconds.into_iter().take(MOST_SECONDS) {
            let both = Spec::Prefix(self.build("both", &[self.first, second])?);
            let Some(mut change) = self.screen(&alone, &both, &mut earlier)? else { continue };
            // Settling takes most of the time, so it waits for a second change that is worth it.
            if settled.is_none() {
                settled = self.settle()?;
            }
            if settled.is_none() {
                break;
            }
            if let Some(fate) = self.add(second, &mut change)? {
                return Ok(settled.map(|settled| (second.clone(), settled, fate)));
            }
        }
        Ok(None)
    }
}

fn describe(settled: &Settled, fate: &Fate) -> String {
    let quiet = if settled.is_quiet { "" } else { ", never quiet" };
    let first = format!("reports of the first: {}{quiet}", settled.reports);
    let (run, program) = match fate {
        Fate::Caught => return format!("caught ({first})"),
        Fate::Missed(run, program) => (run, program),
    };
    let how = match run.ending {
        Ending::Passed => "the run passed",
        Ending::Reported => "no reproducer shows it",
        Ending::Broke => "the run broke off",
    };
    let capped = if run.is_capped { ", capped" } else { "" };
    format!("MISSED, {how}{capped} ({first})\n    {}", shown(program))
}

pub fn run(setup: &Setup<'_>, firsts: &[Jump], wanted: usize) -> Result<()> {
    let effort = Effort::default();
    let pairs = first_that_count(firsts, wanted, |number, first| {
        let random = Rng::with_seed(setup.seed ^ (first.offset as u64) << 32);
        let measured = setup.in_folder(&format!("pair-{number}"), |folder| {
            Case { setup, effort: &effort, folder, first, random }.measure()
        })?;
        Ok(measured.map(|(second, settled, fate)| {
            println!("pair {number}: {first}, then {second}: {}", describe(&settled, &fate));
            (settled, fate)
        }))
    })?;
    let (all, Effort { runs, capped, undecided, only_mending }) = (pairs.len(), effort);
    let caught = pairs.iter().filter(|(_, fate)| matches!(fate, Fate::Caught)).count();
    let reports: usize = pairs.iter().map(|(settled, _)| settled.reports).sum();
    let restless = pairs.iter().filter(|(settled, _)| !settled.is_quiet).count();
    println!("Beside an open bug, as a black box");
    println!("  second changes caught  {caught} of {all}");
    println!("  hidden                 {}", all - caught);
    println!(
        "  reports for each first {:.2} ({reports} in all)",
        reports as f64 / all.max(1) as f64
    );
    println!("  never got quiet        {restless}");
    println!("  runs capped            {} of {}", capped.into_inner(), runs.into_inner());
    println!("  not counted: undecided {}", undecided.into_inner());
    println!("  not counted: only mend {}", only_mending.into_inner());
    Ok(())
}
