//! A review, for a terminal, as JSON, and as a comment on a pull request.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::finding::write_rows;
use super::markdown::{block, code, prose};
use crate::campaign::review::{Item, Review, SIDES};
use crate::text::{counted, pasteable, printable, printable_lines};
use crate::verdict::Effect;

/// With the longest items, that is under the 65,536 characters that GitHub allows a comment.
const MOST_IN_A_COMMENT: usize = 10;

pub(super) fn headline(review: &Review) -> String {
    let count = |effect| review.with_effect(effect).count();
    let mut parts = vec![match count(Effect::Regression) {
        0 => "no regression".into(),
        count => counted(count, "regression"),
    }];
    parts.extend(match count(Effect::Fix) {
        0 => None,
        1 => Some("1 fix".into()),
        count => Some(format!("{count} fixes")),
    });
    parts.extend(
        (count(Effect::Change) > 0).then(|| counted(count(Effect::Change), "other change")),
    );
    let found = format!("{} in {}", parts.join(", "), counted(review.compared as usize, "program"));
    match &review.shortfall {
        _ if review.fails() && count(Effect::Regression) == 0 => {
            format!("The head changes the language that libclassad defines: {found}.")
        }
        _ if review.fails() => format!("The head has {found}."),
        Some(_) => format!("The review is not complete: it found {found}."),
        None if review.items.is_empty() => {
            format!(
                "The head answers as the base does, in {}.",
                counted(review.compared as usize, "program")
            )
        }
        None => format!("The head has {found}."),
    }
}

/// The base's, the head's and the reference's, each with its name.
pub(super) fn answers(item: &Item) -> [(&'static str, String); 3] {
    let case = item.case();
    let answer = |side: usize| match &case.printed {
        Some(texts) => format!("prints {} and reads back {}", texts[side], case.answers[side]),
        None => case.answers[side].clone(),
    };
    [(SIDES[0], answer(0)), (SIDES[1], answer(1)), ("reference", item.right_answer.clone())]
}

/// How a side failed. Its label is left out, since the other side's is often the same.
fn evidence(item: &Item) -> String {
    let (case, mut text) = (item.case(), item.case().evidence.join("\n"));
    for engine in &case.engines {
        text = text.replace(&format!("{}: ", engine.label()), "");
    }
    text
}

fn kind(item: &Item) -> String {
    match item.ruling.effect {
        Effect::Fix | Effect::Change if item.ruling.fails => {
            format!("{}, which changes the language", item.ruling.effect)
        }
        effect => effect.to_string(),
    }
}

fn engines(review: &Review) -> [(&'static str, String); 3] {
    let [base, head, reference] = review.engines.clone();
    [(SIDES[0], base), (SIDES[1], head), ("reference", reference)]
}

/// Says how many programs differed and did not when they were asked again, if any did.
pub(super) fn left_out(review: &Review) -> Option<String> {
    let count = review.unrepeated as usize;
    (count > 0).then(|| format!("{} that differed only once", counted(count, "program")))
}

pub fn write_review(out: &mut impl Write, review: &Review) -> io::Result<()> {
    writeln!(out, "{}", headline(review))?;
    let more =
        [("seed", review.seed.to_string()), ("left out", left_out(review).unwrap_or_default())];
    write_rows(out, &[&engines(review)[..], &more].concat())?;
    for item in &review.items {
        writeln!(out, "\n{}: {}", kind(item), item.bug.title())?;
        let program = [("program", pasteable(&item.case().reproducer))];
        let more = [
            ("evidence", evidence(item)),
            ("look at", item.bug.suspect().unwrap_or_default().into()),
            ("replay", item.case().replay.clone()),
        ];
        write_rows(out, &[&program[..], &answers(item), &more].concat())?;
    }
    Ok(())
}

pub fn review_json(review: &Review) -> Value {
    let item = |item: &Item| {
        json!({
            "title": item.bug.title(),
            "reproducer": String::from_utf8_lossy(&item.case().reproducer),
            "answers": answers(item).map(|(_, answer)| answer),
            "place": item.bug.place(),
            "class": item.bug.class(),
            "fails": item.ruling.fails,
            "evidence": item.case().evidence,
            "replay": item.case().replay,
        })
    };
    let all = |effect| review.with_effect(effect).map(item).collect::<Vec<_>>();
    json!({
        "engines": review.engines,
        "seed": review.seed,
        "programs": review.programs,
        "compared": review.compared,
        "unrepeated": review.unrepeated,
        "shortfall": review.shortfall,
        "regressions": all(Effect::Regression),
        "fixes": all(Effect::Fix),
        "changes": all(Effect::Change),
    })
}

fn item_markdown(item: &Item) -> String {
    let place = item.bug.suspect().map(|place| ("look at", place.to_owned()));
    let row = |(name, text): (&str, String)| format!("- {name}: {}\n", code(&printable(text)));
    let rows: String = answers(item).into_iter().chain(place).map(row).collect();
    let program = block(&pasteable(&item.case().reproducer));
    format!("\n### {}: {}\n\n{program}\n\n{rows}", kind(item), prose(&item.bug.title()))
}

pub fn review_markdown(review: &Review) -> String {
    let mut text = format!("**{}**\n", prose(&headline(review)));
    if let Some(shortfall) = &review.shortfall {
        text += &format!("\n{}\n", block(&printable_lines(shortfall)));
    }
    text.extend(review.items.iter().take(MOST_IN_A_COMMENT).map(item_markdown));
    if let more @ 1.. = review.items.len().saturating_sub(MOST_IN_A_COMMENT) {
        text += &format!("\nThe log has {more} more.\n");
    }
    text.extend(left_out(review).map(|programs| format!("\nLeft out: {programs}.\n")));
    let names = engines(review).map(|(name, label)| format!("{name} {}", code(&label)));
    text + &format!("\nclassad-diff review: {}; seed {}.\n", names.join(", "), review.seed)
}
