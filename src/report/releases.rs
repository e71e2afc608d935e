//! A ledger as Markdown tables, one for each pair of engines.

use std::io::{self, Write};

use crate::ledger::Entry;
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
