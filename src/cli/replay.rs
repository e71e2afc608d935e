use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::{Exit, complain, print_json, unless_closed};
use crate::campaign::replay::{Presence, Replayer, Sighting};
use crate::checks::Pair;
use crate::engines::Spec;
use crate::input::{Contents, Reading, Source};
use crate::ledger::{Bug, Case, Ledger};
use crate::model::Program;
use crate::report::{write_difference, write_sighting};
use crate::syntax::without_secrets;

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
    /// The first engine [default: rust, with the answers of the second one's release]
    #[arg(long, value_name = "ENGINE")]
    left: Option<Spec>,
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
    /// Show the values of private attributes, such as ClaimId
    #[arg(long)]
    show_private: bool,
}

/// One thing to ask the engines about.
enum Question<'l> {
    Finding(&'l Bug, &'l Case),
    Program(Program),
    /// The whole text of a file whose ads are asked about too. It need not be a program.
    Whole(Program),
}

struct Answered<'l> {
    bug: Option<&'l Bug>,
    program: Vec<u8>,
    seen: Sighting,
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
        let Contents { ads, whole, is_damaged } =
            Source::File(self.name.clone()).contents(&Reading::default())?;
        // A stored reproducer is asked about its own bug, and not about whatever else it shows.
        let mut stored = ledgers.iter().flat_map(Ledger::bugs).flat_map(findings);
        let is_given = |question: &Question<'_>| match (question, whole.as_ref().or(ads.last())) {
            (Question::Finding(_, case), Some(whole)) => {
                case.program().is_ok_and(|program| are_same(&program, whole))
            }
            _ => false,
        };
        if let Some(finding) = stored.find(is_given) {
            return Ok(vec![finding]);
        }
        let whole = whole.filter(|whole| ads.last().is_none_or(|last| !are_same(last, whole)));
        let whole = whole.map(if is_damaged { Question::Program } else { Question::Whole });
        Ok(ads.into_iter().map(Question::Program).chain(whole).collect())
    }

    fn ask<'l>(&self, questions: Vec<Question<'l>>) -> Result<Vec<Answered<'l>>> {
        let (mut replayer, mut all) =
            (Replayer::new(Pair::named(self.left.as_ref(), &self.right)?), Vec::new());
        for question in questions {
            match question {
                Question::Finding(bug, case) => {
                    let (program, seen) = (case.reproducer.clone(), replayer.finding(bug, case)?);
                    all.push(Answered { bug: Some(bug), program, seen });
                }
                Question::Program(program) => all.push(self.ask_about(&mut replayer, program)?),
                Question::Whole(program) => {
                    let answered = self.ask_about(&mut replayer, program)?;
                    all.extend((!answered.seen.is_no_program()).then_some(answered));
                }
            }
        }
        Ok(all)
    }

    /// The verdict is on the program as it is. All that is shown comes from one with stand-ins for
    /// its secrets.
    fn ask_about(&self, replayer: &mut Replayer, program: Program) -> Result<Answered<'static>> {
        let mut seen = replayer.program(&program)?;
        let shown =
            if self.show_private { program.clone() } else { without_secrets(program.clone()) };
        if shown != program {
            seen = Sighting {
                verdict: seen.verdict,
                reason: seen.reason,
                ..replayer.program(&shown)?
            };
        }
        Ok(Answered { bug: None, program: shown.to_bytes(), seen })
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
    let each = all.iter().map(|Answered { bug, program, seen }| {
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
    for Answered { bug, program, seen } in all {
        if let Some(bug) = bug.filter(|bug| named.replace(&bug.id) != Some(&bug.id)) {
            writeln!(out, "bug {}: {}", bug.id, bug.title())?;
        }
        write_sighting(&mut out, program, seen)?;
        seen.differences
            .iter()
            .try_for_each(|each| write_difference(&mut out, each, &seen.engines))?;
        writeln!(out)?;
    }
    Ok(writeln!(out, "{verdict}")?)
}
