//! Says in a sentence or two how the releases read an expression.

use anyhow::Result;

use super::releases::{NEW, OLD, Reading, Releases};
use super::rewrite::{Edits, read_as_in, respelled};
use super::search::Version;
use super::words::words;
use crate::text::clipped;

/// The characters of an expression that a sentence quotes.
const LONGEST_QUOTE: usize = 120;
/// How far into a text its early end is sought.
const LONGEST_PREFIX: usize = 2000;

fn quoted(text: &str) -> String {
    format!("`{}`", clipped(text.into(), LONGEST_QUOTE))
}

/// The part of an edited text that has the edits, with a little on either side.
fn excerpt(text: &str, edits: &Edits) -> String {
    const MARGIN: usize = 3;
    let (whole, all) = (edits.applied_to(text), words(text));
    let (Some(start), Some(end), true) = (
        edits.0.iter().map(|edit| edit.range.start).min(),
        edits.0.iter().map(|edit| edit.range.end).max(),
        whole.len() > LONGEST_QUOTE,
    ) else {
        return quoted(&whole);
    };
    let first = all.partition_point(|word| word.range.start < start).saturating_sub(MARGIN);
    let last = (all.partition_point(|word| word.range.end <= end) + MARGIN).min(all.len()) - 1;
    let (before, after) = (all[first].range.start, text.len() - all[last].range.end);
    let dots = |left_out: usize| if left_out > 0 { "…" } else { "" };
    quoted(&format!("{}{}{}", dots(before), &whole[before..whole.len() - after], dots(after)))
}

/// If a release stops before the end of this line of an ad, the part that it reads.
pub fn early_end<'t>(
    releases: &mut Releases,
    side: usize,
    text: &'t str,
) -> Result<Option<&'t str>> {
    let reading = releases.reading(side, text)?;
    if !matches!(reading, Reading::Tree(_)) || releases.takes_whole(side, text)? {
        return Ok(None);
    }
    let prefixes: Vec<_> =
        text.char_indices().take(LONGEST_PREFIX).map(|(end, _)| &text[..end]).collect();
    let readings = releases.readings(side, &prefixes)?;
    Ok(readings.iter().position(|own| *own == reading).map(|at| prefixes[at]))
}

pub fn in_words(
    releases: &mut Releases,
    versions: [Version<'_>; 2],
    edits: Option<&Edits>,
) -> Result<String> {
    let (text, [old, new]) = (versions[OLD].text, releases.names.clone());
    let mut sentences = Vec::new();
    let mut constants = respelled(releases, OLD, text)?;
    constants.0.retain(|edit| !edit.range.is_empty());
    if let Some(first) = constants.0.first().filter(|_| !versions[OLD].is_rejected) {
        let (written, value) = (quoted(&text[first.range.clone()]), quoted(&first.with));
        sentences.push(format!("{old} reads {written} as {value}, and {new} does not."));
    }
    for (side, name) in [(OLD, &old), (NEW, &new)] {
        if versions[side].is_rejected {
            let after = early_end(releases, side, text)?
                .map_or(String::new(), |part| format!(" after {}", quoted(part)));
            sentences.push(format!("To {name} the expression is a syntax error{after}."));
        } else if let Some(part) = early_end(releases, side, text)? {
            sentences
                .push(format!("{name} reads {}, and drops the rest of the line.", quoted(part)));
        }
    }
    if let Some(edits) = edits.filter(|edits| edits.0.len() > constants.0.len()) {
        let later = match sentences.is_empty() {
            true => read_as_in(releases, NEW, text)?,
            false => None,
        };
        let later =
            later.map_or("otherwise".into(), |later| format!("as {}", excerpt(text, &later)));
        sentences.push(format!("{old} groups it as {}, and {new} {later}.", excerpt(text, edits)));
    }
    sentences.extend(sentences.is_empty().then(|| format!("{old} and {new} read it differently.")));
    Ok(sentences.join(" "))
}
