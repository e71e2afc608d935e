//! What the `ledger` commands print, as text and as JSON.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};

use serde_json::{Value, json};

use crate::campaign::history::History;
use crate::campaign::recheck::Recheck;
use crate::engines::Frame;
use crate::ledger::{Bug, Case, Entry, Status};
use crate::text::{counted, printable, printable_lines};

fn text(case: &Case) -> String {
    String::from_utf8_lossy(&case.reproducer).into_owned()
}

pub fn entry_json(entry: &Entry<'_>) -> Value {
    let case = |(bug, case): &(&Bug, &Case)| {
        let is_accepted = bug.mark.status == Status::Accepted;
        json!({"variant": case.variant, "reproducer": text(case), "answers": case.answers, "excused": is_accepted, "bug": bug.id})
    };
    let (first, mark) = (entry.first_case(), &entry.leading_bug().mark);
    json!({
        "signature": entry.signature,
        "class": entry.signature.class,
        "status": mark.status,
        "reproducer": text(first),
        "pair": entry.pair,
        "reason": mark.reason,
        "answers": first.answers,
        "evidence": first.evidence,
        "replay": first.replay,
        "variants": entry.cases.iter().map(case).collect::<Vec<_>>(),
    })
}

pub fn bug_json(bug: &Bug) -> Value {
    let (first, worst) = (bug.first_case(), bug.worst_case());
    let mut cases: Vec<_> = bug.cases.iter().collect();
    cases.sort_by_key(|case| (case.reproducer.len(), &case.reproducer));
    json!({
        "id": bug.id,
        "title": bug.title(),
        "class": bug.class(),
        "status": bug.mark.status,
        "side": bug.side().map(|side| &bug.pair[side]),
        "why": bug.blame().map(|blame| blame.why),
        "place": bug.place(),
        "function": bug.suspect().and_then(|frame| Frame::of(frame).function),
        "everyday": bug.is_everyday(),
        "oddity": bug.is_oddity(),
        "pattern": worst.current_cause().map(|cause| cause.pattern_in_words()),
        "keys": BTreeSet::from_iter(bug.keys().iter().map(ToString::to_string)),
        "reproducer": text(first),
        "reproducers": cases.into_iter().map(text).collect::<Vec<_>>(),
        "signatures": bug.signatures(),
        "pair": bug.pair,
        "reason": bug.mark.reason,
        "duplicate_of": bug.mark.duplicate_of,
        "answers": first.answers,
        "printed": first.printed,
        "evidence": first.evidence,
        "replay": first.replay,
    })
}

pub fn write_bugs(out: &mut impl Write, bugs: &[&Bug]) -> io::Result<()> {
    for bugs in bugs.chunk_by(|first, second| first.lineage() == second.lineage()) {
        let has_one_version = bugs.iter().all(|bug| bug.pair == bugs[0].pair);
        let pair = if has_one_version { bugs[0].pair.clone() } else { bugs[0].lineage() };
        writeln!(out, "{}", printable_lines(pair.join(" vs ")))?;
        for bug in bugs {
            writeln!(out, "  {} {:9} {}", bug.id, bug.mark.status, bug.title())?;
        }
    }
    let open = bugs.iter().filter(|bug| bug.mark.status == Status::Open).count();
    writeln!(out, "{}, {open} open", counted(bugs.len(), "bug"))
}

pub fn write_list(out: &mut impl Write, entries: &[Entry<'_>]) -> io::Result<()> {
    for entries in entries.chunk_by(|first, second| first.pair == second.pair) {
        writeln!(out, "{}", printable_lines(entries[0].pair.join(" vs ")))?;
        for entry in entries {
            let status = match entry.leading_bug().mark.status {
                Status::Accepted if entry.needs_triage() => "partly".into(),
                status => status.to_string(),
            };
            let reproducer = printable(&entry.first_case().reproducer);
            writeln!(out, "  {status:9} {:44} {reproducer}", entry.signature)?;
        }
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
    recheck: &Recheck,
    histories: &[History],
) -> io::Result<()> {
    let mut passed_over = HashSet::new();
    for (result, what) in
        recheck.results.iter().filter_map(|result| Some((result, printable(result.describe()?))))
    {
        if result.was_asked() {
            writeln!(out, "{} {} ({}): {what}", result.bug, result.signature, result.variant)?;
        } else if passed_over.insert(&result.pair) {
            writeln!(out, "{}: {what}", printable(result.pair.join(" vs ")))?;
        }
    }
    let mut foreign: Vec<_> = recheck.bugs.iter().filter(|bug| bug.is_foreign).collect();
    foreign.sort_by_key(|bug| std::cmp::Reverse(bug.verdict));
    for bug in &foreign {
        writeln!(out, "{} {:11}  {}", bug.id, bug.verdict, printable(&bug.title))?;
    }
    if !foreign.is_empty() {
        let groups = foreign.chunk_by(|first, second| first.verdict == second.verdict);
        let counts: Vec<_> =
            groups.map(|all| format!("{} {}", all.len(), all[0].verdict)).collect();
        writeln!(out, "Of the bugs that were found in other engines: {}", counts.join(", "))?;
    }
    for (rest, part) in &recheck.split {
        writeln!(out, "{rest} is split: what no longer reproduces is now {part}")?;
    }
    match (&recheck.gone[..], &recheck.fixed[..]) {
        ([], _) => {}
        (gone, []) => {
            writeln!(out, "gone: {}; `recheck --update` marks that as fixed", gone.join(" "))?
        }
        (_, fixed) => writeln!(out, "marked as fixed: {}", fixed.join(" "))?,
    }
    histories.iter().try_for_each(|history| {
        writeln!(out, "{}: {}", history.signature, first_appearance(history))
    })
}
