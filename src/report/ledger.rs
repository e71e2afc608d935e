//! What the `ledger` commands print, as text and as JSON.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::ledger::{Case, Entry, History, Ledger, Rechecked, Status};
use crate::text::{counted, printable};

pub fn entry_json(entry: &Entry) -> Value {
    let text = |case: &Case| String::from_utf8_lossy(&case.reproducer).into_owned();
    let case = |case: &Case| json!({"variant": case.variant, "reproducer": text(case), "answers": case.answers, "excused": entry.excuses(&case.variant)});
    let first = entry.first_case();
    json!({
        "signature": entry.signature,
        "class": entry.signature.class.to_string(),
        "status": entry.mark.status,
        "reproducer": text(first),
        "pair": entry.pair,
        "reason": entry.mark.reason,
        "answers": first.answers,
        "evidence": first.evidence,
        "replay": first.replay,
        "variants": entry.cases.iter().map(case).collect::<Vec<_>>(),
    })
}

pub fn write_list(out: &mut impl Write, ledger: &Ledger) -> io::Result<()> {
    let mut last_pair = None;
    for entry in ledger.entries() {
        if last_pair.replace(&entry.pair) != Some(&entry.pair) {
            writeln!(out, "{}", printable(entry.pair.join(" vs ")))?;
        }
        let status = if entry.needs_triage() { Status::Open } else { entry.mark.status };
        let reproducer = printable(&entry.first_case().reproducer);
        writeln!(out, "  {status:9} {:44} {reproducer}", entry.signature)?;
    }
    let open = ledger.entries().filter(|entry| entry.needs_triage()).count();
    writeln!(out, "{}, {open} open", counted(ledger.entries().count(), "entry"))
}

fn first_appearance(history: &History) -> String {
    match &history.first {
        Some(release) => format!("first appears in {release}"),
        None => "appears in no installed release".into(),
    }
}

pub fn write_history(out: &mut impl Write, history: &History) -> io::Result<()> {
    writeln!(out, "\nOf the installed releases, it {}:", first_appearance(history))?;
    history.answers.iter().try_for_each(|row| writeln!(out, "  {:8} {}", row.release, row.answer))
}

/// A line for each reproducer that is not simply as recorded, and for each history.
pub fn write_rechecked(
    out: &mut impl Write,
    results: &[Rechecked],
    histories: &[History],
) -> io::Result<()> {
    for result in results {
        if let Some(what) = result.describe() {
            writeln!(out, "{} ({}): {}", result.signature, result.variant, printable(what))?;
        }
    }
    histories.iter().try_for_each(|history| {
        writeln!(out, "{}: {}", history.signature, first_appearance(history))
    })
}
