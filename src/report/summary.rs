//! What a run found, and what to do next.

use std::io::{self, Write};
use std::path::Path;

use super::finding::ledger_command;
use crate::campaign::Summary;
use crate::campaign::coverage::FileCoverage;
use crate::ledger::Novelty;
use crate::text::{counted, printable};

/// Known bugs that are listed. `--json` has them all.
const MOST_KNOWN: usize = 10;

/// Such as `2 new bugs and 1 regression`.
pub(super) fn news_in_words([bugs, regressions]: [usize; 2]) -> String {
    match (bugs, regressions) {
        (_, 0) => counted(bugs, "new bug"),
        (0, _) => counted(regressions, "regression"),
        _ => format!("{} and {}", counted(bugs, "new bug"), counted(regressions, "regression")),
    }
}

pub fn write_summary(out: &mut impl Write, summary: &Summary, ledger: &Path) -> io::Result<()> {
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
    let news = news_in_words([new_bugs - summary.regressions, summary.regressions]);
    writeln!(out, "{news}; {known} known, of which {open} open")?;
    for bug in
        bugs.iter().filter(|bug| bug.tally.novelty != Novelty::Accepted).take(new_bugs + MOST_KNOWN)
    {
        let (novelty, hits) = (bug.tally.novelty, counted(bug.tally.hits as usize, "hit"));
        writeln!(out, "  {} {novelty:11} {} ({hits})", bug.id, printable(&bug.title))?;
    }
    if open > MOST_KNOWN {
        writeln!(out, "  and {} more that are open", open - MOST_KNOWN)?;
    }
    writeln!(out, "{}", summary.outlook())?;
    if let Some(first) = summary.undefined.first() {
        writeln!(
            out,
            "Known, and not recorded: {} where libclassad rests on undefined behaviour, such as\n  {first}",
            counted(summary.undefined.len(), "difference")
        )?;
    }
    for program in &summary.unfinished {
        writeln!(out, "The run ended before this difference was triaged:\n{program}")?;
    }
    if let Some(first) = bugs.first().filter(|_| *new_bugs > 0) {
        writeln!(
            out,
            "They are recorded, and the next run knows them. To see one: {} show {}",
            ledger_command(ledger),
            first.id
        )?;
    }
    summary.advice_on_missing().map_or(Ok(()), |advice| writeln!(out, "{advice}"))
}
