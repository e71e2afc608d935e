//! One bug or difference, on a terminal.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use crate::campaign::replay::Sighting;
use crate::checks::Class;
use crate::engines::Identity;
use crate::ledger::{Bug, Case, Novelty};
use crate::model::Settings;
use crate::repetition::abridged;
use crate::text::{
    clipped, counted, pasteable, printable, printable_lines, printf_command, shell_word,
};
use crate::triage::Explained;

/// Lines of `label  text`, with the texts in one column.
pub fn write_rows(out: &mut impl Write, rows: &[(&str, String)]) -> io::Result<()> {
    let width = rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
    for (label, text) in rows {
        for (index, line) in printable_lines(text).lines().enumerate() {
            let label = printable_lines(if index == 0 { label } else { "" });
            writeln!(out, "  {label:width$}  {line}")?;
        }
    }
    Ok(())
}

/// `classad-diff ledger`, for the ledger in this folder.
pub fn ledger_command(root: &Path) -> String {
    match root == Path::new("findings") {
        true => "classad-diff ledger".into(),
        false => format!(
            "classad-diff ledger --ledger {}",
            shell_word(&printable(root.as_os_str().as_encoded_bytes()))
        ),
    }
}

/// Whose bug it is and why, or nothing.
pub fn blame_in_words(bug: &Bug) -> String {
    bug.blame()
        .map(|blame| printable(format!("{}: {}", bug.pair[blame.side], blame.why)))
        .unwrap_or_default()
}

/// The side of the one engine that a report has to name. Its makers need not know of ours, which only
/// stands for the right answer.
fn accused(bug: &Bug, case: &Case) -> Option<usize> {
    let ours = case.engines.iter().position(Identity::is_ours)?;
    let is_shared = case.signature.class == Class::Relation;
    (is_shared || bug.side() == Some(1 - ours) && !bug.is_oddity()).then_some(1 - ours)
}

fn write_case(out: &mut impl Write, bug: &Bug, case: &Case) -> io::Result<()> {
    let mut labels = case.labels();
    if let Some(side) = accused(bug, case).filter(|_| case.signature.class != Class::Relation) {
        labels[1 - side] = "expected".into();
    }
    let answer = |side: usize| match &case.printed {
        Some(texts) => format!("prints {}\nreads back {}", texts[side], case.answers[side]),
        None => case.answers[side].clone(),
    };
    let rows = [
        ("finding", format!("{} ({})", case.signature, case.variant)),
        ("program", pasteable(&case.reproducer)),
        (&*labels[0], answer(0)),
        (&*labels[1], answer(1)),
        ("before", if case.passed_before { "this program passed".into() } else { String::new() }),
        ("evidence", case.evidence.join("\n")),
        ("at fault", blame_in_words(bug)),
        ("look at", bug.suspect().unwrap_or_default().into()),
        ("replay", case.replay.clone()),
    ];
    write_rows(out, &rows)
}

pub fn write_discovery(out: &mut impl Write, novelty: Novelty, bug: &Bug) -> io::Result<()> {
    writeln!(out, "{novelty} {}: {}", bug.id, bug.title())?;
    // Missing features come by the dozen, and the title says all.
    if bug.class() == Class::Missing { Ok(()) } else { write_case(out, bug, bug.worst_case()) }
}

/// A difference as it stands in a program.
pub fn write_difference(
    out: &mut impl Write,
    found: &Explained,
    engines: &[String; 2],
) -> io::Result<()> {
    let [left, right] = &found.cause.symptom.class.labels(found.cause.op, engines);
    writeln!(out, "difference: {} ({})", found.cause.signature(), found.cause.variant())?;
    let [ours, theirs] = found.located.outcomes.each_ref().map(|outcome| outcome.describe());
    let expression = clipped(printable(abridged(&found.located.expression)), 300);
    write_rows(out, &[("expression", expression), (left, ours), (right, theirs)])
}

/// What some engines make of a reproducer now.
pub fn write_sighting(out: &mut impl Write, program: &[u8], seen: &Sighting) -> io::Result<()> {
    let Sighting { verdict, reason, engines, answers, .. } = seen;
    let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    let rows = [
        ("program", pasteable(program)),
        (&*engines[0], answers[0].clone()),
        (&*engines[1], answers[1].clone()),
        ("verdict", format!("{verdict}{reason}")),
    ];
    write_rows(out, &rows)
}

/// A bug as a report, ready to send. It leads with the finding `first`.
pub fn write_bug(out: &mut impl Write, bug: &Bug, first: &Case) -> io::Result<()> {
    let names = first
        .engines
        .each_ref()
        .map(|engine| printable(format!("{} {}", engine.name, engine.version)));
    writeln!(out, "bug {}: {}", bug.id, bug.title())?;
    let fault = match (accused(bug, first), first.signature.class == Class::Relation, &names) {
        (Some(side), true, _) => format!("{} contradicts itself", names[side]),
        (Some(side), false, _) => format!("{} goes wrong", names[side]),
        (None, true, [left, right]) => {
            format!("The engines {left} and {right} both contradict themselves")
        }
        (None, false, [left, right]) => format!("The engines {left} and {right} disagree"),
    };
    writeln!(out, "\n{fault} on this ClassAd program.\n")?;
    write_case(out, bug, first)?;
    let Settings { op, form, dialect, now, tz, cache } = &first.settings;
    let cache = if *cache { " cache=on" } else { "" };
    let pattern = first.current_cause().map(|cause| cause.pattern_in_words());
    let keys: BTreeSet<_> =
        bug.keys().iter().map(|key| printable(key.to_string()) + "\n").collect();
    let rows = [
        ("settings", format!("op={op} form={form} dialect={dialect} now={now} tz={tz}{cache}")),
        ("pattern", pattern.unwrap_or_default()),
        ("keys", keys.into_iter().collect()),
        ("status", bug.status_in_words()),
        ("reason", bug.mark.reason.clone().unwrap_or_default()),
        ("also accepts", bug.mark.variants.iter().map(|variant| format!("{variant}\n")).collect()),
    ];
    writeln!(out)?;
    write_rows(out, &rows)?;
    writeln!(out, "\n{}:", counted(bug.cases.len(), "finding"))?;
    let mut cases: Vec<_> = bug.cases.iter().collect();
    cases.sort_by_key(|case| (&case.signature, &case.variant));
    for case in cases {
        let name = format!("{} ({})", case.signature, case.variant);
        let is_one_line = !case.reproducer.contains(&b'\n');
        let program = if is_one_line {
            pasteable(&case.reproducer)
        } else {
            printf_command(&case.reproducer)
        };
        writeln!(out, "  {} {name:64}  {program}", case.id())?;
    }
    Ok(())
}
