//! Everything that can be said of one expression by itself: how each release reads it, a witness,
//! and a rewrite.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::candidates::PoolValues;
use super::releases::{NEW, OLD, Reading, Releases};
use super::rewrite::{Edits, read_as_in, respelled};
use super::search::{Effort, Equivalence, Question, Search, Version};
use super::words::{shape, words};
use crate::text::clipped;

/// The characters of an expression that a sentence quotes.
const LONGEST_QUOTE: usize = 120;
/// How far into a text its early end is sought.
const LONGEST_PREFIX: usize = 2000;
/// Expressions that differ only in their constants share a search for a witness, but for the first few.
const SEARCHES_OF_A_SHAPE: usize = 3;

/// How a text reaches the parser.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    /// As a line of an ad, where whatever follows a whole expression is ignored.
    Ad,
    Configuration,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub what: String,
    pub search: Equivalence,
    pub rewrite: Option<Edits>,
}

#[derive(Clone, Debug)]
pub enum Examined {
    /// Neither release takes it.
    NoExpression,
    Same,
    /// It is too large for its tree to be compared.
    Unknown,
    Changed(Rc<Finding>),
}

pub struct Examiner {
    pub releases: Releases,
    values: PoolValues,
    known: HashMap<(String, Source), Examined>,
    searches: HashMap<String, usize>,
}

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

impl Examiner {
    pub fn new(releases: Releases, values: PoolValues) -> Examiner {
        Examiner { releases, values, known: HashMap::new(), searches: HashMap::new() }
    }

    /// The distinct expressions so far.
    pub fn count(&self) -> usize {
        let expressions =
            self.known.iter().filter(|(_, found)| !matches!(found, Examined::NoExpression));
        expressions.map(|((text, _), _)| text).collect::<HashSet<_>>().len()
    }

    pub fn examine(&mut self, text: &str, source: Source) -> Result<Examined> {
        let key = (text.to_owned(), source);
        if !self.known.contains_key(&key) {
            let examined = self.examine_anew(text, source)?;
            self.known.insert(key.clone(), examined);
        }
        Ok(self.known[&key].clone())
    }

    pub fn reading(&mut self, side: usize, text: &str, source: Source) -> Result<Reading> {
        match source == Source::Configuration && !self.releases.takes_whole(side, text)? {
            true => Ok(Reading::Rejected),
            false => self.releases.reading(side, text),
        }
    }

    fn examine_anew(&mut self, text: &str, source: Source) -> Result<Examined> {
        let readings = [self.reading(OLD, text, source)?, self.reading(NEW, text, source)?];
        let is_rejected = readings.each_ref().map(|reading| *reading == Reading::Rejected);
        if is_rejected == [true; 2] {
            return Ok(Examined::NoExpression);
        }
        if readings.contains(&Reading::Unknown) && is_rejected == [false; 2] {
            return Ok(Examined::Unknown);
        }
        let versions =
            [OLD, NEW].map(|side| Version { side, text, is_rejected: is_rejected[side] });
        let finding = match readings[OLD] == readings[NEW] {
            true => self.computed_otherwise(versions)?,
            false => Some(self.read_otherwise(versions)?),
        };
        Ok(finding.map_or(Examined::Same, |finding| Examined::Changed(Rc::new(finding))))
    }

    fn search(
        &mut self,
        versions: [Version<'_>; 2],
        question: Question,
        hint: &str,
        effort: Effort,
    ) -> Result<Equivalence> {
        if self.releases.depends_on_chance(hint) {
            return Ok(Equivalence::default());
        }
        Search::new(&mut self.releases, versions, question, &self.values, hint).run(effort)
    }

    fn computed_otherwise(&mut self, versions: [Version<'_>; 2]) -> Result<Option<Finding>> {
        let text = versions[OLD].text;
        let searches = self.searches.entry(shape(text)).or_default();
        *searches += 1;
        if *searches > SEARCHES_OF_A_SHAPE {
            return Ok(None);
        }
        let search = self.search(versions, Question::Value, text, Effort::Quick)?;
        // The others of this shape have it too, and each needs its own witness.
        self.searches.extend(search.witness.is_some().then(|| (shape(text), 0)));
        let what = "The releases read it alike, but compute another value.".into();
        Ok(search.witness.is_some().then_some(Finding { what, search, rewrite: None }))
    }

    fn read_otherwise(&mut self, versions: [Version<'_>; 2]) -> Result<Finding> {
        let text = versions[OLD].text;
        let edits = match versions[OLD].is_rejected {
            true => None,
            false => read_as_in(&mut self.releases, OLD, text)?,
        };
        let rewritten = edits.as_ref().map(|edits| edits.applied_to(text));
        let hint = rewritten.as_deref().unwrap_or(text);
        let search = self.search(versions, Question::Value, hint, Effort::Thorough)?;
        let what = self.in_words(versions, edits.as_ref())?;
        let mut is_kept = edits.is_some();
        // The trees are the same now, but a release may also compute otherwise.
        for side in [OLD, NEW] {
            let both = [versions[OLD], Version { side, text: hint, is_rejected: false }];
            is_kept = is_kept
                && self.releases.takes_whole(side, hint)?
                && self.search(both, Question::Value, hint, Effort::Brief)?.witness.is_none();
        }
        Ok(Finding { what, search, rewrite: edits.filter(|_| is_kept) })
    }

    fn in_words(&mut self, versions: [Version<'_>; 2], edits: Option<&Edits>) -> Result<String> {
        let (text, [old, new]) = (versions[OLD].text, self.releases.names.clone());
        let mut sentences = Vec::new();
        let constants = respelled(&mut self.releases, OLD, text)?;
        if let Some(first) = constants.0.first().filter(|_| !versions[OLD].is_rejected) {
            let (written, value) = (quoted(&text[first.range.clone()]), quoted(&first.with));
            sentences.push(format!("{old} reads {written} as {value}, and {new} does not."));
        }
        for (side, name) in [(OLD, &old), (NEW, &new)] {
            if versions[side].is_rejected {
                let after = early_end(&mut self.releases, side, text)?
                    .map_or(String::new(), |part| format!(" after {}", quoted(part)));
                sentences.push(format!("To {name} the expression is a syntax error{after}."));
            } else if let Some(part) = early_end(&mut self.releases, side, text)? {
                sentences.push(format!(
                    "{name} reads {}, and drops the rest of the line.",
                    quoted(part)
                ));
            }
        }
        if let Some(edits) = edits.filter(|edits| edits.0.len() > constants.0.len()) {
            let later = match sentences.is_empty() {
                true => read_as_in(&mut self.releases, NEW, text)?,
                false => None,
            };
            let later =
                later.map_or("otherwise".into(), |later| format!("as {}", excerpt(text, &later)));
            sentences
                .push(format!("{old} groups it as {}, and {new} {later}.", excerpt(text, edits)));
        }
        sentences
            .extend(sentences.is_empty().then(|| format!("{old} and {new} read it differently.")));
        Ok(sentences.join(" "))
    }

    /// For an expression that is read alike, and that a changed match depends on.
    pub fn negotiated_otherwise(&mut self, text: &str) -> Result<Option<Finding>> {
        let versions = [OLD, NEW].map(|side| Version { side, text, is_rejected: false });
        let search = self.search(versions, Question::Verdict, text, Effort::Brief)?;
        let [old, new] = &self.releases.names;
        let what = format!(
            "The negotiator simplifies it before it matches, and gets another result in {new} than in {old}."
        );
        Ok(search.witness.is_some().then_some(Finding { what, search, rewrite: None }))
    }
}
