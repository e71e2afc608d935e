//! What the `ledger` commands print, as text and as JSON.

use std::collections::HashSet;
use std::io::{self, Write};

use serde_json::{Value, json};

use crate::ledger::{Case, Entry, History, Rechecked, Status};
use crate::text::{counted, printable, shell_word};
use crate::triage::{Phase, Variant};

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

pub fn write_list(out: &mut impl Write, entries: &[&Entry]) -> io::Result<()> {
    let mut last_pair = None;
    for entry in entries {
        if last_pair.replace(&entry.pair) != Some(&entry.pair) {
            writeln!(out, "{}", printable(entry.pair.join(" vs ")))?;
        }
        let status = match entry.mark.status {
            Status::Accepted if entry.needs_triage() => "partly".into(),
            status => status.to_string(),
        };
        let reproducer = printable(&entry.first_case().reproducer);
        writeln!(out, "  {status:9} {:44} {reproducer}", entry.signature)?;
    }
    let open = entries.iter().filter(|entry| entry.needs_triage()).count();
    writeln!(out, "{}, {open} open", counted(entries.len(), "entry"))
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
    let mut passed_over = HashSet::new();
    for (result, what) in
        results.iter().filter_map(|result| Some((result, printable(result.describe()?))))
    {
        if result.was_asked() {
            writeln!(out, "{} ({}): {what}", result.signature, result.variant)?;
        } else if passed_over.insert(&result.pair) {
            writeln!(out, "{}: {what}", printable(result.pair.join(" vs ")))?;
        }
    }
    histories.iter().try_for_each(|history| {
        writeln!(out, "{}: {}", history.signature, first_appearance(history))
    })
}

/// An accepted entry's line says how far that goes, since the next variant is news again.
pub fn write_marked(out: &mut impl Write, entry: &Entry) -> io::Result<()> {
    writeln!(out, "{} is {}", entry.signature, entry.status_in_words())?;
    let Some(first) = entry.mark.excuses.first() else { return Ok(()) };
    let excused = entry.cases.iter().filter(|case| entry.excuses(&case.variant)).count();
    writeln!(out, "This excuses {}; any other is news.", counted(excused, "variant"))?;
    let any = Variant { operands: vec!["*".into(); first.operands.len()], ..first.clone() };
    // In parsing and printing, a variant's operand is the cause itself.
    let is_of_kinds = !matches!(entry.signature.phase, Phase::Parse | Phase::Print);
    let replaces_all =
        entry.mark.excuses.iter().all(|pattern| *pattern != any && any.covers(pattern));
    if excused > 1 && is_of_kinds && replaces_all {
        writeln!(
            out,
            "If the operands do not matter, mark it with --variant {}.",
            shell_word(&any.to_string())
        )?;
    }
    Ok(())
}
