//! One finding, on a terminal.

use std::io::{self, Write};

use crate::campaign::News;
use crate::engines::Identity;
use crate::ledger::{Case, Entry, Status};
use crate::text::{clipped, counted, printable, printable_lines};
use crate::triage::Finding;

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

fn write_case(out: &mut impl Write, case: &Case) -> io::Result<()> {
    let labels = case.engines.each_ref().map(Identity::label);
    let rows = [
        ("program", printable_lines(&case.reproducer)),
        (&*labels[0], case.answers[0].clone()),
        (&*labels[1], case.answers[1].clone()),
        ("evidence", case.evidence.join("\n")),
        ("replay", case.replay.clone()),
    ];
    write_rows(out, &rows)
}

pub fn write_news(out: &mut impl Write, news: &News) -> io::Result<()> {
    write!(out, "{}: {} ({})", news.standing, news.signature, news.case.variant)?;
    if news.follows {
        return writeln!(out, "  {}", printable(&news.case.reproducer));
    }
    writeln!(out)?;
    write_case(out, &news.case)
}

/// A finding that has been located and not reduced.
pub fn write_finding(
    out: &mut impl Write,
    finding: &Finding,
    [left, right]: &[String; 2],
) -> io::Result<()> {
    writeln!(out, "difference: {} ({})", finding.key.signature, finding.key.variant)?;
    let [ours, theirs] = finding.outcomes.each_ref().map(|outcome| outcome.describe());
    write_rows(
        out,
        &[
            ("expression", clipped(printable(&finding.expression), 300)),
            (left, ours),
            (right, theirs),
        ],
    )
}

/// An entry as a bug report, ready to send.
pub fn write_entry(out: &mut impl Write, entry: &Entry) -> io::Result<()> {
    let (first, mark) = (entry.first_case(), &entry.mark);
    let [left, right] = first
        .engines
        .each_ref()
        .map(|engine| printable(format!("{} {}", engine.name, engine.version)));
    writeln!(out, "{}\n\n{left} and {right} disagree on this ClassAd program.\n", entry.signature)?;
    write_case(out, first)?;
    let settings = &first.settings;
    let rows = [
        (
            "settings",
            format!(
                "op={} form={} dialect={} now={} tz={}",
                settings.op, settings.form, settings.dialect, settings.now, settings.tz
            ),
        ),
        ("status", entry.status_in_words()),
        ("reason", mark.reason.clone().unwrap_or_default()),
        ("excuses", mark.excuses.iter().map(|variant| format!("{variant}\n")).collect()),
    ];
    writeln!(out)?;
    write_rows(out, &rows)?;
    writeln!(
        out,
        "\n{} (operand kinds -> the two outcomes):",
        counted(entry.cases.len(), "variant")
    )?;
    for case in &entry.cases {
        let unexcused = if mark.status == Status::Accepted && !entry.excuses(&case.variant) {
            "  (not excused)"
        } else {
            ""
        };
        writeln!(out, "  {:32}  {}{unexcused}", case.variant, printable(&case.reproducer))?;
    }
    Ok(())
}
