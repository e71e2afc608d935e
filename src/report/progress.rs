//! A run's progress on standard error, and its summary.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

use super::write_news;
use crate::campaign::coverage::FileCoverage;
use crate::campaign::{News, Sample, Summary, Watcher};
use crate::text::{counted, printable_lines};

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
    fn news(&self, news: &News) {
        self.write(|out| write_news(out, news));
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
        engines: [left, right], seed, programs, seconds, new, known, open, skipped, ..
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
    writeln!(out, "{new} new, {known} known; {} hit", counted(*open, "open entry"))?;
    for (signature, tally) in summary
        .findings
        .iter()
        .filter(|(_, tally)| tally.standing != crate::ledger::Standing::Accepted)
    {
        writeln!(
            out,
            "  {:12} {signature} ({})",
            tally.standing,
            counted(tally.hits as usize, "hit")
        )?;
    }
    Ok(())
}
