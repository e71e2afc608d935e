use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::{Exit, complain, print_json, unless_closed};
use crate::campaign::presence::{Presence, Replayer, Sighting};
use crate::compare::Pair;
use crate::engines::Spec;
use crate::input::{Reading, Source};
use crate::ledger::{Bug, Case, Ledger};
use crate::model::Program;
use crate::report::{write_difference, write_sighting};
use crate::triage::Explained;

/// Say whether a bug is in these engines: still there (1), fixed (0), or cannot tell (2)
///
/// Memory is poisoned, so that a use of freed memory cannot pass by luck. Nothing is written.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  classad-diff replay crash/evaluate/subscript --right libclassad@24.0"
)]
pub struct Replay {
    /// A bug's id or signature; or a file with a reproducer, where - is standard input
    #[arg(value_name = "ID|FILE")]
    name: PathBuf,
    /// The first engine
    #[arg(long, value_name = "ENGINE", default_value = "rust")]
    left: Spec,
    /// The second engine
    #[arg(long, value_name = "ENGINE", default_value = "libclassad")]
    right: Spec,
    /// Where the bug is looked up, before the known faults that are built in
    #[arg(long, value_name = "DIR", default_value = "findings")]
    ledger: PathBuf,
    /// For `git bisect run`: exit 125 where it cannot tell, or an engine does not start
    #[arg(long)]
    bisect: bool,
    /// Swap 0 and 1, to bisect for the commit that fixed it
    #[arg(long, requires = "bisect")]
    find_fix: bool,
}

/// One thing to ask the engines about.
enum Question<'l> {
    Finding(&'l Bug, &'l Case),
    Program(Program),
}

struct Answered<'l> {
    bug: Option<&'l Bug>,
    program: Vec<u8>,
    seen: Sighting,
    differences: Vec<Explained>,
}

fn findings(bug: &Bug) -> impl Iterator<Item = Question<'_>> {
    bug.cases.iter().map(move |case| Question::Finding(bug, case))
}

/// An editor or a shell adds a last line end.
fn are_same(first: &Program, second: &Program) -> bool {
    first.settings == second.settings && first.text.trim_ascii() == second.text.trim_ascii()
}

impl Replay {
    fn questions<'l>(&self, ledgers: &'l [Ledger; 2]) -> Result<Vec<Question<'l>>> {
        if self.name != Path::new("-") && !self.name.exists() {
            let name = self.name.to_string_lossy();
            let bugs = (ledgers[0].find_by_part(&name, None))
                .or_else(|error| ledgers[1].find(&name, None).map_err(|_| error))
                .context("there is no such file, and no one such bug")?;
            return Ok(bugs.into_iter().flat_map(findings).collect());
        }
        let mut programs = Source::File(self.name.clone()).programs(&Reading::default())?;
        programs.dedup_by(|later, earlier| are_same(later, earlier));
        // A stored reproducer is asked about its own bug, and not about whatever else it shows.
        let mut stored = ledgers.iter().flat_map(Ledger::bugs).flat_map(findings);
        let is_given = |question: &Question<'_>| match (question, programs.last()) {
            (Question::Finding(_, case), Some(whole)) => {
                case.program().is_ok_and(|program| are_same(&program, whole))
            }
            _ => false,
        };
        Ok(match stored.find(is_given) {
            Some(finding) => vec![finding],
            None => programs.into_iter().map(Question::Program).collect(),
        })
    }

    fn ask<'l>(&self, questions: Vec<Question<'l>>) -> Result<Vec<Answered<'l>>> {
        let mut replayer = Replayer::new(Pair::start(&self.left, &self.right)?);
        let answer = |question| {
            Ok(match question {
                Question::Finding(bug, case) => {
                    let (program, seen) = (case.reproducer.clone(), replayer.finding(bug, case)?);
                    Answered { bug: Some(bug), program, seen, differences: Vec::new() }
                }
                Question::Program(program) => {
                    let (seen, differences) = replayer.program(&program)?;
                    Answered { bug: None, program: program.to_bytes(), seen, differences }
                }
            })
        };
        questions.into_iter().map(answer).collect()
    }

    pub fn run(self, json: bool) -> Result<Exit> {
        let ledgers = [Ledger::open(&self.ledger)?, Ledger::of_builtin()];
        let all = match self.ask(self.questions(&ledgers)?) {
            Err(error) if self.bisect => {
                complain(&format!("{error:#}"));
                return Ok(Exit::Skip);
            }
            all => all?,
        };
        let verdict =
            all.iter().map(|each| each.seen.verdict).max().unwrap_or(Presence::CannotTell);
        unless_closed(if json { print_all(&all, verdict) } else { write_all(&all, verdict) })?;
        Ok(match verdict {
            Presence::CannotTell if self.bisect => Exit::Skip,
            Presence::CannotTell => Exit::Failure,
            _ => Exit::of((verdict == Presence::StillThere) != self.find_fix),
        })
    }
}

fn print_all(all: &[Answered<'_>], verdict: Presence) -> Result<()> {
    let each = all.iter().map(|Answered { bug, program, seen, .. }| {
        json!({
            "bug": bug.map(|bug| &bug.id), "reproducer": String::from_utf8_lossy(program),
            "verdict": seen.verdict, "reason": seen.reason,
            "engines": seen.engines, "answers": seen.answers,
        })
    });
    print_json(&json!({"verdict": verdict, "results": each.collect::<Vec<_>>()}))
}

fn write_all(all: &[Answered<'_>], verdict: Presence) -> Result<()> {
    let (mut out, mut named) = (io::stdout(), None);
    for Answered { bug, program, seen, differences } in all {
        if let Some(bug) = bug.filter(|bug| named.replace(&bug.id) != Some(&bug.id)) {
            writeln!(out, "bug {}: {}", bug.id, bug.title())?;
        }
        write_sighting(&mut out, program, seen)?;
        differences.iter().try_for_each(|each| write_difference(&mut out, each, &seen.engines))?;
        writeln!(out)?;
    }
    Ok(writeln!(out, "{verdict}")?)
}
