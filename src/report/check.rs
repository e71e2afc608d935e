//! What `check` found, grouped by cause.

use std::collections::HashSet;
use std::io::{self, Write};

use super::finding::write_rows;
use crate::checks::Class;
use crate::pool::check::{Change, Checked, Effect, LeftOut};
use crate::text::{clipped, counted};

/// The most attributes or expressions that a cause names. `--json` has them all.
const MOST_NAMED: usize = 8;

/// The most attributes that are named as not compared for one reason.
const MOST_LEFT_OUT: usize = 50;

fn first_few<'t>(texts: impl Iterator<Item = &'t String>) -> Vec<String> {
    let mut few: Vec<_> =
        texts.take(MOST_NAMED + 1).map(|text| clipped(text.clone(), 300)).collect();
    few.iter_mut().skip(MOST_NAMED).for_each(|text| *text = "…".into());
    few
}

fn counted_changes(effect: Effect, count: usize) -> String {
    match effect {
        Effect::Tree => counted(count, "parse tree"),
        Effect::Verdict => counted(count, "one-sided verdict"),
        _ => counted(count, &effect.to_string()),
    }
}

/// The totals that a pool's administrator looks for first. Counts of zero are printed too.
fn write_totals(out: &mut impl Write, checked: &Checked) -> io::Result<()> {
    let total = |effect| {
        counted_changes(
            effect,
            checked.differences.iter().filter(|change| change.effect == effect).count(),
        )
    };
    if checked.pairs > 0 {
        let lost = counted_changes(Effect::Match, checked.matches_lost);
        write!(
            out,
            "{lost} lost and {} gained; {}, ",
            checked.matches_gained,
            total(Effect::Rank)
        )?;
    }
    writeln!(out, "{} and {} changed", total(Effect::Attribute), total(Effect::Tree))
}

fn example(change: &Change) -> String {
    let name = change.name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    let against =
        change.against.as_ref().map(|other| format!(" against {other}")).unwrap_or_default();
    let what = match (change.effect, change.path.0.is_empty()) {
        (Effect::Tree, _) => format!("{} is parsed differently", change.path),
        (_, true) => format!("{} -> {}", change.left, change.right),
        _ => format!(
            "{}: {} -> {}",
            change.path,
            clipped(change.left.clone(), 100),
            clipped(change.right.clone(), 100)
        ),
    };
    format!("{}:{}{name}{against}: {what}\n", change.file, change.line)
}

/// A block for each reason, which names the attributes.
fn write_left_out(out: &mut impl Write, left_out: &[LeftOut]) -> io::Result<()> {
    let mut sorted: Vec<_> = left_out.iter().collect();
    sorted.sort_by_key(|left| left.reason);
    for same in sorted.chunk_by(|first, second| first.reason == second.reason) {
        let count: usize = same.iter().map(|left| left.count).sum();
        writeln!(out, "not compared ({count}): {}", same[0].reason)?;
        let name =
            |left: &&LeftOut| clipped(left.attribute.clone().unwrap_or("(a whole ad)".into()), 100);
        let mut names: Vec<_> = same.iter().take(MOST_LEFT_OUT).map(name).collect();
        names.extend((same.len() > MOST_LEFT_OUT).then(|| "…".into()));
        let mut seen = HashSet::new();
        let places =
            same.iter().flat_map(|left| &left.examples).filter(|place| seen.insert(*place));
        write_rows(
            out,
            &[("attributes", names.join(", ")), ("examples", first_few(places).join("\n"))],
        )?;
        writeln!(out)?;
    }
    Ok(())
}

fn write_not_reproduced(out: &mut impl Write, changes: &[Change]) -> io::Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    writeln!(
        out,
        "not reproduced ({}): the engines differed, but not when they were asked again",
        changes.len()
    )?;
    write_rows(out, &[("examples", changes.iter().take(MOST_NAMED).map(example).collect())])?;
    writeln!(out)
}

/// What was found, and in how much.
fn verdict(checked: &Checked) -> String {
    let mut sizes = vec![counted(checked.ads, "ad"), counted(checked.attributes, "attribute")];
    sizes.extend((checked.pairs > 0).then(|| counted(checked.pairs, "pair")));
    if checked.rejected > 0 {
        sizes.truncate(if checked.ads > 0 { sizes.len() } else { 0 });
        sizes.push(format!("{} that both reject", counted(checked.rejected, "program")));
    }
    let found = match checked.differences.len() {
        0 if checked.compared == 0 => return "nothing was compared".into(),
        0 => "no difference".into(),
        count => format!(
            "{} from {}",
            counted(count, "difference"),
            counted(checked.causes.len(), "cause")
        ),
    };
    format!("{found} in {}", sizes.join(", "))
}

pub fn write_check(out: &mut impl Write, checked: &Checked) -> io::Result<()> {
    let [left, right] = &checked.engines;
    for cause in &checked.causes {
        let changes: Vec<_> =
            cause.changes.iter().map(|(&effect, &count)| counted_changes(effect, count)).collect();
        writeln!(
            out,
            "{} ({} in {})",
            cause.signature,
            changes.join(", "),
            counted(cause.ads, "ad")
        )?;
        let others = cause.expressions.iter().filter(|other| **other != cause.expression);
        let is_relation = cause.signature.class == Class::Relation;
        let (left, right) = if is_relation { ("before", "after") } else { (&**left, &**right) };
        let rows = [
            ("expression", clipped(cause.expression.clone(), 300)),
            (left, cause.left.clone()),
            (right, cause.right.clone()),
            ("note", cause.note.clone().unwrap_or_default()),
            ("likewise", first_few(others).join("\n")),
            ("attributes", first_few(cause.attributes.iter()).join(", ")),
            ("examples", cause.examples.iter().map(example).collect()),
        ];
        write_rows(out, &rows)?;
        writeln!(out)?;
    }
    write_not_reproduced(out, &checked.not_reproduced)?;
    write_left_out(out, &checked.left_out)?;
    if checked.pairs > 0 {
        let Checked { matches_before: before, matches_after: after, pairs, .. } = checked;
        writeln!(out, "{before} of {} match before, and {after} after", counted(*pairs, "pair"))?;
    }
    if !checked.differences.is_empty() {
        write_totals(out, checked)?;
    }
    write!(out, "{left} against {right}: {}", verdict(checked))?;
    if checked.not_compared > 0 {
        write!(out, "; {} not compared by value", checked.not_compared)?;
    }
    if !checked.errors.is_empty() {
        write!(out, "; {}", counted(checked.errors.len(), "error"))?;
    }
    writeln!(out)
}
