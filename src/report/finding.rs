//! One bug or difference, on a terminal.

use std::io::{self, Write};

use crate::engines::Identity;
use crate::ledger::{Bug, Case, Novelty};
use crate::model::Settings;
use crate::text::{clipped, counted, printable, printable_lines};
use crate::triage::Explained;

/// Lines of `label  text`, with the texts in one column.
pub fn write_rows(out: &mut impl Write, rows: &[(&str, String)]) -> io::Result<()> {
    let width = rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
    for (label, text) in rows {
        for (index, line) in printable_lines(text).lines().enumerate() {
            writeln!(out, "  {:width$}  {line}", if index == 0 { label } else { "" })?;
        }
    }
    Ok(())
}

fn write_case(out: &mut impl Write, case: &Case, place: Option<&str>) -> io::Result<()> {
    let labels = case.engines.each_ref().map(Identity::label);
    let rows = [
        ("finding", format!("{} ({})", case.signature, case.variant)),
        ("program", printable_lines(&case.reproducer)),
        (&*labels[0], case.answers[0].clone()),
        (&*labels[1], case.answers[1].clone()),
        ("evidence", case.evidence.join("\n")),
        ("look at", place.unwrap_or_default().into()),
        ("replay", case.replay.clone()),
    ];
    write_rows(out, &rows)
}

pub fn write_discovery(out: &mut impl Write, novelty: Novelty, bug: &Bug) -> io::Result<()> {
    writeln!(out, "{novelty} {}: {}", bug.id, bug.title())?;
    write_case(out, bug.worst_case(), bug.place())
}

/// A difference as it stands in a program.
pub fn write_difference(
    out: &mut impl Write,
    found: &Explained,
    [left, right]: &[String; 2],
) -> io::Result<()> {
    writeln!(out, "difference: {} ({})", found.cause.signature(), found.cause.variant())?;
    let [ours, theirs] = found.located.outcomes.each_ref().map(|outcome| outcome.describe());
    let expression = clipped(printable(&found.located.expression), 300);
    write_rows(out, &[("expression", expression), (left, ours), (right, theirs)])
}

/// A bug as a report, ready to send. It leads with the finding `first`.
pub fn write_bug(out: &mut impl Write, bug: &Bug, first: &Case) -> io::Result<()> {
    let [left, right] = first
        .engines
        .each_ref()
        .map(|engine| printable(format!("{} {}", engine.name, engine.version)));
    writeln!(out, "bug {}: {}", bug.id, bug.title())?;
    writeln!(out, "\n{left} and {right} disagree on this ClassAd program.\n")?;
    write_case(out, first, bug.place())?;
    let Settings { op, form, dialect, now, tz } = &first.settings;
    let pattern = first.current_cause().map(|cause| cause.pattern_in_words());
    let rows = [
        ("settings", format!("op={op} form={form} dialect={dialect} now={now} tz={tz}")),
        ("pattern", pattern.unwrap_or_default()),
        ("at fault", bug.side().map(|side| bug.pair[side].clone()).unwrap_or_default()),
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
        writeln!(out, "  {name:64}  {}", printable(&case.reproducer))?;
    }
    Ok(())
}
