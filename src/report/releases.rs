//! A ledger as Markdown tables, one for each pair of engines.

use std::io::{self, Write};

use bstr::ByteSlice;

use super::markdown::prose;
use crate::ledger::{Bug, Entry};
use crate::repetition::abridged;
use crate::text::{clipped, printable};

/// Text in a table's cell, as code.
fn code(text: impl AsRef<[u8]>) -> String {
    super::markdown::code(&clipped(printable(text), 120).replace('|', "\\|"))
}

pub fn write_table(out: &mut impl Write, entries: &[Entry<'_>]) -> io::Result<()> {
    for entries in entries.chunk_by(|first, second| first.pair == second.pair) {
        let [left, right] = entries[0].pair.each_ref().map(code);
        writeln!(
            out,
            "## {left} against {right}\n\n| Signature | Program | {left} | {right} |\n|---|---|---|---|"
        )?;
        for entry in entries {
            let case = entry.first_case();
            let cells = [
                code(entry.signature.to_string()),
                code(&case.reproducer),
                code(&case.answers[0]),
                code(&case.answers[1]),
            ];
            writeln!(out, "| {} |", cells.join(" | "))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// A row for each bug, in the words of its reason where it has one.
pub fn write_bug_table(out: &mut impl Write, bugs: &[&Bug]) -> io::Result<()> {
    for bugs in bugs.chunk_by(|first, second| first.lineage() == second.lineage()) {
        let [left, right] = bugs[0].pair.each_ref().map(code);
        writeln!(out, "## {left} against {right}\n")?;
        writeln!(out, "| Id | What | Program | {left} | {right} |\n|---|---|---|---|---|")?;
        for bug in bugs {
            let (case, words) = (bug.first_case(), bug.mark.reason.clone().unwrap_or(bug.title()));
            let answers = case.printed.as_ref().unwrap_or(&case.answers);
            let program = abridged(&case.reproducer).replace("\n", " ");
            let cells = [
                bug.id.clone(),
                prose(&words).replace('|', "\\|"),
                code(program),
                code(&answers[0]),
                code(&answers[1]),
            ];
            writeln!(out, "| {} |", cells.join(" | "))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
