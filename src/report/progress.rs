//! A run's progress on standard error, and its summary.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

use super::finding::{write_difference, write_discovery};
use crate::campaign::coverage::FileCoverage;
use crate::campaign::{Sample, Summary, Watcher};
use crate::ledger::{Bug, Novelty};
use crate::text::{counted, printable, printable_lines};
use crate::triage::Explained;

/// Seconds between lines in a log, where each one stays.
const LOG_INTERVAL: f64 = 10.0;
const CLEAR_LINE: &str = "\r\x1b[K";

#[derive(Default)]
pub struct Progress {
    last_logged: Mutex<f64>,
}

fn is_live() -> bool {
    io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|terminal| terminal != "dumb")
}

impl Progress {
    /// Writes in place of the live line. Nobody is left to tell if that fails.
    fn write(&self, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) {
        let mut text = Vec::from(if is_live() { CLEAR_LINE } else { "" });
        let _ = write(&mut text).and_then(|()| io::stderr().write_all(&text));
    }
}

impl Watcher for Progress {
    fn discovery(&self, novelty: Novelty, bug: &Bug) {
        self.write(|out| write_discovery(out, novelty, bug));
    }

    fn difference(&self, found: &Explained, pair: &[String; 2]) {
        self.write(|out| write_difference(out, found, pair));
    }

    fn note(&self, text: &str) {
        self.write(|out| writeln!(out, "{}", printable_lines(text)));
    }

    fn progress(&self, &Sample { seconds, programs, lines, findings }: &Sample, new: usize) {
        let rate = programs as f64 / seconds;
        let line = format!(
            "{seconds:.0} s  {programs} programs  {rate:.0}/s  {lines} lines  {new} new  {} known",
            findings.saturating_sub(new)
        );
        let mut last_logged = self.last_logged.lock().unwrap_or_else(PoisonError::into_inner);
        if is_live() {
            self.write(|out| write!(out, "{line}"));
        } else if seconds >= *last_logged + LOG_INTERVAL {
            *last_logged = seconds;
            self.write(|out| writeln!(out, "{line}"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.write(|_| Ok(()));
    }
}

pub fn write_summary(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let Summary {
        engines: [left, right], seed, programs, seconds, new_bugs, bugs, skipped, ..
    } = summary;
    let (rate, ending) =
        (*programs as f64 / seconds, if summary.interrupted { ", interrupted" } else { "" });
    writeln!(out, "{left} against {right}, seed {seed}{ending}")?;
    writeln!(
        out,
        "{programs} programs in {seconds:.1} s ({rate:.0} a second); {skipped} not compared in full"
    )?;
    let core = FileCoverage::core(&summary.coverage);
    if core.lines > 0 {
        writeln!(out, "{:.1}% of libclassad's {} reached", core.percent(), core.file)?;
    }
    let open = bugs.iter().filter(|bug| bug.tally.novelty == Novelty::Open).count();
    let known = bugs.len().saturating_sub(*new_bugs);
    writeln!(out, "{}; {known} known, of which {open} open", counted(*new_bugs, "new bug"))?;
    for bug in bugs.iter().filter(|bug| bug.tally.novelty != Novelty::Accepted) {
        let (novelty, hits) = (bug.tally.novelty, counted(bug.tally.hits as usize, "hit"));
        writeln!(out, "  {} {novelty:11} {} ({hits})", bug.id, printable(&bug.title))?;
    }
    Ok(())
}
