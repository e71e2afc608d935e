//! What an upgrade changes, for a pool's administrators: on a terminal, and as Markdown.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::equivalence::with_turn;
use super::finding::write_rows;
use super::markdown::{prose, whole_block};
use crate::pool::upgrade::{Change, Harm, Place, Report};
use crate::text::{clipped, counted, printable};

/// An attribute of every partitionable slot that comes from no knob.
const BUILT_IN: &str = "WithinResourceLimits";
/// Places and owners that an item names. `--json` has them all.
const MOST_PLACES: usize = 5;
const MOST_OWNERS: usize = 8;
const LONGEST_HEADING: usize = 100;

pub fn date(seconds: i64) -> String {
    let time = jiff::Timestamp::from_second(seconds);
    time.map_or(seconds.to_string(), |time| time.strftime("%Y-%m-%d %H:%M UTC").to_string())
}

/// The user's text as code in a sentence.
fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'"))
}

fn first_few(all: Vec<String>, most: usize) -> String {
    let more = all.len().saturating_sub(most);
    all[..all.len() - more].join(", ")
        + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

fn subject(Report { is_edit, from, to, .. }: &Report) -> String {
    format!("{} from {from} to {to}", if *is_edit { "edit" } else { "upgrade" })
}

fn verdict(report: &Report) -> Vec<String> {
    let Report { to, changes, matches_before, matches_after, matches_lost, matches_gained, .. } =
        report;
    let (unparsable, changes): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change.harm == Harm::Unparsable);
    let (effective, subject) =
        (changes.iter().filter(|change| change.has_effect()).count(), subject(report));
    let mut lines = vec![match (effective, changes.len() - effective) {
        _ if !report.has_compared() => {
            format!("Nothing could be checked for the {subject}.")
        }
        (0, 0) => format!("The {subject} changes nothing that was checked."),
        (0, others) => format!(
            "The {subject} changes how {} read, with no effect found.",
            counted(others, "expression") + if others == 1 { " is" } else { " are" }
        ),
        (_, 0) => format!("The {subject} changes {}.", counted(effective, "expression")),
        (_, others) => format!(
            "The {subject} changes {}, and the reading of {others} more with no effect found.",
            counted(effective, "expression")
        ),
    }];
    let stopping = changes.iter().filter(|change| change.harm == Harm::Stops).count();
    let (broken, open) = (unparsable.len(), report.open_questions());
    lines.extend((stopping > 0 && !report.is_edit).then(|| {
        format!(
            "{to} cannot parse {}, which may stop a daemon or a tool.",
            counted(stopping, "expression")
        )
    }));
    if broken > 0 {
        lines.insert(0, format!("{} cannot be parsed today.", counted(broken, "expression")));
    }
    lines.extend((open > 0).then(|| {
        format!("{} could not be checked, and may hold a change.", counted(open, "part"))
    }));
    lines.extend((report.pairs > 0).then(|| {
        format!(
            "Matches among {} of a slot and a job: {matches_before} before and {matches_after} after, with {matches_lost} lost, {matches_gained} gained and {} ranked otherwise.",
            counted(report.pairs, "pair"),
            report.ranks_changed
        )
    }));
    lines
}

fn scope(report: &Report) -> String {
    let mut parts = Vec::new();
    parts.extend((report.ads > 0).then(|| counted(report.ads, "ad")));
    parts.extend((report.knobs + report.passed_over > 0).then(|| {
        format!(
            "{} in the configuration, passing over {}",
            counted(report.knobs, "expression"),
            counted(report.passed_over, "other value")
        )
    }));
    let clock = match report.clock.source {
        "ads" => "the ads' own time",
        "given" => "the time that was given",
        _ if report.ads > 0 => "the present, since the ads do not say when they were saved",
        _ => "the present",
    };
    let matches = match (report.pairs, report.cache_in_matches) {
        (0, _) => "",
        (_, true) => ", and matched with it on, as by the negotiator",
        (_, false) => ", and matched with it off, as the configuration says",
    };
    let cache = format!(" Ads were evaluated with the expression cache on and off{matches}.");
    let checked = if parts.is_empty() { "nothing".into() } else { parts.join(" and ") };
    format!(
        "Checked: {checked}. The clock was {clock}: {}.{}",
        date(report.clock.now),
        if report.ads > 0 && !report.is_edit { &cache } else { "" }
    )
}

fn place_in_words(place: &Place) -> String {
    let ad = place.ad.as_ref().map(|ad| format!(" of {}", code(ad))).unwrap_or_default();
    let users = first_few(place.used_by.iter().map(|name| code(name)).collect(), MOST_OWNERS);
    let users = if users.is_empty() { users } else { format!(", used by {users}") };
    let column = place.column.map(|column| format!(":{column}")).unwrap_or_default();
    format!(
        "{}{ad} at {}{users}",
        code(&place.name),
        code(&format!("{}:{}{column}", place.file, place.line))
    )
}

/// How hard a search has looked that found nothing.
fn search_in_words(tried: usize, is_exhaustive: bool) -> String {
    let all = if is_exhaustive { ", with every combination of the usual ones" } else { "" };
    format!("in {} of values{all}", counted(tried, "set"))
}

/// One item's parts. Each is a label, and sentences or else an expression.
fn parts(change: &Change) -> Vec<(&'static str, Vec<String>, bool)> {
    let mut places: Vec<_> = change.places.iter().take(MOST_PLACES).map(place_in_words).collect();
    places.extend(
        (change.places.len() > MOST_PLACES)
            .then(|| format!("and {} more", change.places.len() - MOST_PLACES)),
    );
    let mut owners = BTreeMap::<&String, usize>::new();
    change
        .places
        .iter()
        .flat_map(|place| &place.owner)
        .for_each(|owner| *owners.entry(owner).or_default() += 1);
    let mut owners = Vec::from_iter(owners);
    owners.sort_by_key(|(_, ads)| std::cmp::Reverse(*ads));
    let owners =
        owners.iter().map(|(owner, ads)| format!("{} ({})", code(owner), counted(*ads, "ad")));
    let witness = match &change.witness {
        Some(witness) => code(&witness.text),
        None if change.tried == 0 => {
            "none: it depends on chance, or takes more than this one expression".into()
        }
        None => format!("none found {}", search_in_words(change.tried, change.exhaustive)),
    };
    let examples = match change.edited {
        Some(_) => change.witnesses.iter().map(|own| code(&with_turn(own))).collect(),
        None => vec![witness],
    };
    let touches = change.touches;
    let mut effects = vec![counted(touches.ads, "ad")];
    effects.extend(
        (touches.ads_changed > 0)
            .then(|| format!("its value changes today in {}", touches.ads_changed)),
    );
    effects.extend((touches.matches_lost + touches.matches_gained > 0).then(|| {
        format!(
            "{} lost and {} gained",
            counted(touches.matches_lost, "match"),
            touches.matches_gained
        )
    }));
    effects.extend(
        (touches.ranks_changed > 0).then(|| counted(touches.ranks_changed, "rank") + " changed"),
    );
    let no_rewrite =
        "none found that keeps today's result in both releases; decide which result you want";
    let is_built_in = change.places.iter().all(|place| place.name == BUILT_IN);
    let note =
        "HTCondor writes this attribute itself, so each release brings its own. It needs no edit.";
    let mut parts = vec![
        (
            if change.edited.is_some() { "old" } else { "now" },
            vec![change.expression.clone()],
            true,
        ),
        ("new", Vec::from_iter(change.edited.clone()), true),
        ("where", places, false),
        ("owners", vec![first_few(owners.collect(), MOST_OWNERS)], false),
        ("what", vec![change.what.clone()], false),
        ("example", examples, false),
        (
            "rewrite",
            vec![change.rewrite.clone().unwrap_or(no_rewrite.into())],
            change.rewrite.is_some(),
        ),
        ("note", Vec::from_iter(is_built_in.then(|| note.into())), false),
        ("touches", vec![if touches.ads > 0 { effects.join("; ") } else { String::new() }], false),
    ];
    parts.retain(|(_, lines, _)| lines.iter().any(|line| !line.is_empty()));
    parts.retain(|(label, ..)| {
        change.harm != Harm::Unparsable || !["example", "rewrite"].contains(label)
    });
    parts.retain(|(label, ..)| change.edited.is_none() || *label != "rewrite");
    parts
}

fn heading(change: &Change) -> String {
    let mut names: Vec<_> = change
        .places
        .iter()
        .map(|place| code(&clipped(place.name.clone(), LONGEST_HEADING)))
        .collect();
    names.sort();
    names.dedup();
    first_few(names, MOST_PLACES)
}

const ADVICE: &str = "A rewrite means in both releases what the expression means today, so it can go in before the upgrade. \
    A slot's attribute comes from the knob of that name, and a job's from its submit file or a transform; `condor_qedit` changes a queued job. \
    `--patch FILE` writes the rewrites of your files as a diff.";

/// A line for each reason, with its places.
fn not_checked(report: &Report) -> Vec<String> {
    let mut reasons = Vec::<(&str, Vec<String>)>::new();
    for each in &report.not_checked {
        let position =
            reasons.iter().position(|(what, _)| *what == each.what).unwrap_or(reasons.len());
        reasons.extend((position == reasons.len()).then(|| (&*each.what, Vec::new())));
        let name = each.name.as_deref().map(|name| code(name) + " at ").unwrap_or_default();
        reasons[position].1.extend(each.place.as_deref().map(|place| name + &code(place)));
    }
    let line = |(what, places): (&str, Vec<String>)| match places.is_empty() {
        true => what.into(),
        false => format!("{}: {what}", first_few(places, MOST_PLACES)),
    };
    reasons.into_iter().map(line).collect()
}

pub fn write_upgrade(out: &mut impl Write, report: &Report) -> io::Result<()> {
    verdict(report).iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
    for (number, change) in (1..).zip(&report.changes) {
        writeln!(out, "\n{number}. {}", printable(heading(change).replace('`', "")))?;
        let row = |(label, lines, is_code): (&'static str, Vec<String>, bool)| {
            let text = lines.iter().map(printable).collect::<Vec<_>>().join("\n");
            (label, if is_code || label == "what" { text } else { text.replace('`', "") })
        };
        write_rows(out, &parts(change).into_iter().map(row).collect::<Vec<_>>())?;
    }
    if report.changes.iter().any(|change| change.rewrite.is_some()) {
        writeln!(out, "\n{ADVICE}")?;
    }
    writeln!(out, "\n{}", scope(report))?;
    let left = not_checked(report);
    if !left.is_empty() {
        writeln!(out, "\nNot checked:")?;
    }
    left.iter().try_for_each(|line| writeln!(out, "- {}", printable(line)))
}

pub fn upgrade_markdown(report: &Report) -> String {
    let mut blocks = vec![format!("# HTCondor {}", prose(&subject(report)))];
    blocks.extend(verdict(report).iter().map(|line| format!("**{}**", prose(line))));
    blocks.extend(
        report.changes.iter().any(|change| change.rewrite.is_some()).then(|| ADVICE.into()),
    );
    for (number, change) in (1..).zip(&report.changes) {
        blocks.push(format!("## {number}. {}", prose(&heading(change))));
        for (label, lines, is_code) in parts(change) {
            let label = format!("**{}{}:**", label[..1].to_uppercase(), &label[1..]);
            blocks.push(match is_code {
                true => format!("{label}\n\n{}", whole_block(&printable(&lines[0]))),
                false => format!("{label} {}", prose(&lines.join("; "))),
            });
        }
    }
    blocks.extend(["## What was checked".into(), prose(&scope(report))]);
    let left: Vec<_> =
        not_checked(report).iter().map(|line| format!("- {}", prose(line))).collect();
    blocks.extend(
        (!left.is_empty()).then(|| format!("## What was not checked\n\n{}", left.join("\n"))),
    );
    blocks.join("\n\n") + "\n"
}
