use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::fuzzing::{Fuzzing, Recording, duration, interrupt_flag};
use super::options::Sides;
use super::{Exit, print_json, unless_closed};
use crate::campaign::nightly::{FailOn, Gain, NightlyRun, Schedule, nightly};
use crate::files::write_atomically;
use crate::ledger::Bug;
use crate::report::{Page, Progress};

/// Recheck the ledger, run the conformance corpus, fuzz every operation, and write a report
///
/// The exit status is 1 for a new bug or a regression, and 2 if a stage could not run. After a kill,
/// the next run with the same --out carries on, and reports the new bugs of both.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  classad-diff nightly --time 8h")]
pub struct Nightly {
    #[command(flatten)]
    sides: Sides,
    /// How long to run, such as 10m or 8h
    #[arg(long, value_parser = duration)]
    time: Duration,
    /// End the `run` stage after this many programs, if that comes first
    #[arg(long)]
    count: Option<u64>,
    #[command(flatten)]
    fuzzing: Fuzzing,
    #[command(flatten)]
    recording: Recording,
    /// Where the report, the logs and the working corpus go
    #[arg(long, value_name = "DIR", default_value = "nightly")]
    out: PathBuf,
    /// Give half the time to the libFuzzer targets; needs a checkout and cargo-fuzz
    #[arg(long)]
    libfuzzer: bool,
    /// What makes the exit status 1
    #[arg(long, value_name = "WHAT", value_enum, default_value_t)]
    fail_on: FailOn,
}

/// The status of nightly runs that have brought these bugs.
pub fn exit_of(runs: &[NightlyRun], gains: &[Gain], fail_on: FailOn) -> Exit {
    if runs.iter().any(NightlyRun::failed) {
        return Exit::Failure;
    }
    let has_failing_bug = gains.iter().any(|gain| fail_on.includes(gain.novelty));
    Exit::of(has_failing_bug || runs.iter().any(NightlyRun::has_regressed))
}

impl Nightly {
    pub fn run(self, json: bool) -> Result<Exit> {
        let schedule = Schedule {
            tolerance: self.sides.tolerance(),
            left: self.sides.left,
            right: self.sides.right,
            time: self.time,
            count: self.count,
            without: self.fuzzing.without(),
            builtin: !self.recording.no_builtin,
            seed: self.fuzzing.seed(),
            jobs: self.fuzzing.jobs(),
            ledger: self.recording.ledger,
            out: self.out,
            libfuzzer: self.libfuzzer,
            fail_on: self.fail_on,
        };
        let (out, mut headline, mut titles) = (&schedule.out, String::new(), Vec::new());
        let run = nightly(&schedule, &Progress::default(), &interrupt_flag()?, |run, ledger| {
            let page = Page::new(ledger, Some(&run.gains), std::slice::from_ref(run));
            headline.clone_from(&page.headline);
            let title = |gain: &Gain| ledger.get(&gain.bug).map(Bug::title).unwrap_or_default();
            titles.extend(run.gains.iter().map(title));
            write_atomically(&out.join("night.json"), &serde_json::to_vec_pretty(run)?)?;
            write_atomically(&out.join("summary.md"), page.markdown()?.as_bytes())?;
            write_atomically(&out.join("report.html"), page.html()?.as_bytes())
        })?;
        let write = || {
            let mut stdout = io::stdout();
            for (Gain { novelty, bug, .. }, title) in run.gains.iter().zip(&titles) {
                writeln!(stdout, "{novelty} {bug}: {title}")?;
            }
            Ok(writeln!(stdout, "{headline}: {}", out.join("report.html").display())?)
        };
        let exit = exit_of(std::slice::from_ref(&run), &run.gains, self.fail_on);
        unless_closed(if json { print_json(&run) } else { write() })?;
        Ok(exit)
    }
}
