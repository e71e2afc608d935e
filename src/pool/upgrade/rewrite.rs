//! Edits an expression so that both releases read it as one of them does now. A constant that
//! they read differently gets its value, and then parentheses go in where the trees differ.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;

use super::inside::{Code, codes};
use super::releases::{Reading, Releases};
use super::words::{Word, words};
use crate::model::TokenKind;
use crate::model::canon::{self, Value};

/// Pairs of parentheses that are tried for one expression. Each takes a request of each release.
const MOST_TRIED: usize = 20_000;
/// Those that are tried at once, unless the rarest operator has more.
const ENOUGH_AT_ONCE: usize = 2000;
/// These read a number from a string.
const CONVERSIONS: [&str; 5] = ["int", "real", "floor", "ceiling", "round"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub with: String,
}

#[derive(Clone, Debug, Default)]
pub struct Edits(pub Vec<Edit>);

impl Edits {
    pub fn applied_to(&self, text: &str) -> String {
        let mut edits: Vec<_> = self.0.iter().collect();
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end, edit.with == "("));
        let (mut out, mut done) = (String::new(), 0);
        for Edit { range, with } in edits {
            out += &text[done..range.start];
            out += with;
            done = range.end;
        }
        out + &text[done..]
    }

    fn with_groups<'r>(&self, groups: impl IntoIterator<Item = &'r Range<usize>>) -> Edits {
        let bracket = |at: usize, with: &str| Edit { range: at..at, with: with.into() };
        let brackets = groups
            .into_iter()
            .flat_map(|group| [bracket(group.start, "("), bracket(group.end, ")")]);
        Edits(self.0.iter().cloned().chain(brackets).collect())
    }
}

/// The numbers, and the calls on one string, which a parser may turn into a constant.
fn constants(words: &[Word<'_>]) -> Vec<Range<usize>> {
    let at = |start: usize| match &words[start..] {
        [number, ..] if number.kind == TokenKind::Number => Some(number.range.clone()),
        [name, open, string, close, ..]
            if (name.kind, open.text, string.kind, close.text)
                == (TokenKind::Word, "(", TokenKind::String, ")") =>
        {
            Some(name.range.start..close.range.end)
        }
        _ => None,
    };
    (0..words.len()).filter_map(at).collect()
}

/// Spells out the constants that the releases read differently, with the values that `kept` gives them.
/// The code in the strings of `eval` is edited as any expression is.
pub fn respelled(releases: &mut Releases, kept: usize, text: &str) -> Result<Edits> {
    let is_conversion = |range: &Range<usize>| {
        CONVERSIONS.iter().any(|name| words(&text[range.clone()])[0].is(name))
    };
    let (conversions, others): (Vec<_>, Vec<_>) =
        constants(&words(text)).into_iter().partition(is_conversion);
    let mut edits = Vec::new();
    for (ranges, is_conversion) in [(others, false), (conversions, true)] {
        let texts: Vec<_> = ranges.iter().map(|range| &text[range.clone()]).collect();
        let mut ask = |side| {
            if is_conversion {
                releases.values(side, &texts)
            } else {
                releases.readings(side, &texts)
            }
        };
        for (range, (ours, theirs)) in ranges.iter().zip(ask(kept)?.into_iter().zip(ask(1 - kept)?))
        {
            let value =
                ours.tree().filter(|value| ours != theirs && !matches!(value, Value::List(_)));
            edits.extend(value.map(|value| Edit { range: range.clone(), with: value.to_string() }));
        }
    }
    for Code { text, offsets } in codes(text) {
        if releases.takes_whole(kept, &text)? {
            let inner = read_as_in(releases, kept, &text)?.unwrap_or_default().0.into_iter();
            edits.extend(inner.map(|Edit { range, with }| Edit {
                range: offsets[range.start]..offsets[range.end],
                with,
            }));
        }
    }
    edits.sort_by_key(|edit| edit.range.start);
    Ok(Edits(edits))
}

/// An operator, with the numbers of the first leaf under it and of the one after the last.
type Span = (Vec<u8>, usize, usize);

fn spans(tree: &Value, leaves: &mut usize, all: &mut HashSet<Span>) {
    let first = *leaves;
    match tree {
        Value::List(parts) if parts.len() > 1 => {
            parts[1..].iter().for_each(|part| spans(part, leaves, all));
            let label = parts[0].as_str().map_or_else(|| canon::encode(&parts[0]), Into::into);
            all.insert((label, first, *leaves));
        }
        Value::Ad(attributes) if !attributes.is_empty() => {
            attributes.iter().for_each(|(_, value)| spans(value, leaves, all));
        }
        _ => *leaves += 1,
    }
}

fn spans_of(reading: &Reading) -> HashSet<Span> {
    let mut all = HashSet::new();
    if let Some(tree) = reading.tree() {
        spans(&tree, &mut 0, &mut all);
    }
    all
}

/// Every stretch of whole operands that ends just before the operator at `at`, or starts just after it.
fn operands_of(words: &[Word<'_>], at: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let is_separator = |word: &Word<'_>| matches!(word.text, "," | ";" | "=");
    let mut depth = 0;
    for start in (0..at).rev() {
        depth -= words[start].nesting();
        if depth < 0 || depth == 0 && is_separator(&words[start]) {
            break;
        }
        let follows_break =
            start == 0 || words[start - 1].is_operator() || words[start - 1].nesting() > 0;
        found.extend(
            (depth == 0 && follows_break)
                .then(|| words[start].range.start..words[at - 1].range.end),
        );
    }
    depth = 0;
    for end in at + 1..words.len() {
        depth += words[end].nesting();
        if depth < 0 || depth == 0 && is_separator(&words[end]) {
            break;
        }
        let precedes_break =
            words.get(end + 1).is_none_or(|next| next.is_operator() || next.nesting() < 0);
        let is_whole = depth == 0 && precedes_break && !words[end].is_operator();
        found.extend(is_whole.then(|| words[at + 1].range.start..words[end].range.end));
    }
    found
}

/// Edits after which both releases read the text as `kept` does. `None` if parentheses do not do it.
pub fn read_as_in(releases: &mut Releases, kept: usize, text: &str) -> Result<Option<Edits>> {
    let (plain, other, words) = (respelled(releases, kept, text)?, 1 - kept, words(text));
    let goal = releases.reading(kept, &plain.applied_to(text))?;
    let (wanted, mut groups, mut tried) = (spans_of(&goal), Vec::new(), 0);
    loop {
        let now = releases.reading(other, &plain.with_groups(&groups).applied_to(text))?;
        if now == goal {
            break;
        }
        let present = spans_of(&now);
        let misplaced: HashSet<_> =
            wanted.symmetric_difference(&present).map(|(label, ..)| &label[..]).collect();
        let is_misplaced = |word: &Word<'_>| {
            let label = match word.text {
                "?" | ":" => "?:",
                "=?=" => "is",
                "=!=" => "isnt",
                text => text,
            };
            word.is_operator() && misplaced.contains(label.to_ascii_lowercase().as_bytes())
        };
        // In a long policy it is the rare operator that is grouped otherwise, and not the many `&&`.
        let mut operators: Vec<_> =
            (0..words.len()).filter(|&at| is_misplaced(&words[at])).collect();
        operators.sort_by_cached_key(|&at| {
            (words.iter().filter(|word| word.text == words[at].text).count(), words[at].text)
        });
        let mut candidates = Vec::new();
        for alike in operators.chunk_by(|one, other| words[*one].text == words[*other].text) {
            let more: Vec<_> =
                alike.iter().flat_map(|at| operands_of(&words, *at)).take(MOST_TRIED + 1).collect();
            if candidates.is_empty() || candidates.len() + more.len() <= ENOUGH_AT_ONCE {
                candidates.extend(more);
            }
        }
        candidates.sort_by_key(|range| (range.len(), range.start));
        candidates.dedup();
        tried += candidates.len();
        if tried > MOST_TRIED {
            return Ok(None);
        }
        let texts: Vec<_> = candidates
            .iter()
            .map(|more| plain.with_groups(groups.iter().chain([more])).applied_to(text))
            .collect();
        let (ours, theirs) = (releases.readings(kept, &texts)?, releases.readings(other, &texts)?);
        let score = |at: &usize| spans_of(&theirs[*at]).intersection(&wanted).count();
        let best = (0..texts.len()).rev().filter(|&at| ours[at] == goal).max_by_key(score);
        match best.filter(|best| score(best) > present.intersection(&wanted).count()) {
            Some(best) => groups.push(candidates.swap_remove(best)),
            None => return Ok(None),
        }
    }
    for at in (0..groups.len()).rev() {
        let fewer = [&groups[..at], &groups[at + 1..]].concat();
        if releases.reading(other, &plain.with_groups(&fewer).applied_to(text))? == goal {
            groups = fewer;
        }
    }
    Ok(Some(plain.with_groups(&groups)).filter(|_| matches!(goal, Reading::Tree(_))))
}
