//! Reduces text that cannot be handled as a tree.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;

use super::{Allowance, Keeps, chains, chunks};
use crate::model::{Form, Program, Settings, tokens};

/// Past this many tokens, only halves and quarters are tried until the text has shrunk.
const FEW: usize = 200;

fn split(text: &[u8], form: Form) -> Vec<&[u8]> {
    match form {
        // Tags, and the text between them.
        Form::Xml => text.chunk_by(|&before, &after| before != b'>' && after != b'<').collect(),
        Form::Long => {
            text.lines_with_terminator().flat_map(tokens).map(|token| token.text).collect()
        }
        _ => tokens(text).map(|token| token.text).collect(),
    }
}

fn nesting(token: &[u8]) -> i32 {
    match token {
        b"(" | b"[" | b"{" => 1,
        b")" | b"]" | b"}" | [b'<', b'/', .., b'>'] => -1,
        [b'<', b'a'..=b'z', .., b'/', b'>'] => 0,
        [b'<', b'a'..=b'z', .., b'>'] => 1,
        _ => 0,
    }
}

/// The end of the token at `start`, or of the brackets that it opens.
fn unit_end(tokens: &[&[u8]], start: usize) -> usize {
    let mut depth = 0;
    let closes = |token: &&[u8]| {
        depth += nesting(token);
        depth <= 0
    };
    tokens[start..].iter().position(closes).map_or(start + 1, |at| start + at + 1)
}

/// The end of the attribute, element or line that starts at `start`, with its separator.
fn item_end(tokens: &[&[u8]], mut end: usize) -> usize {
    while let Some(token) = tokens.get(end).filter(|token| nesting(token) >= 0) {
        end = unit_end(tokens, end);
        if matches!(*token, b";" | b"," | [.., b'\n']) {
            break;
        }
    }
    end
}

/// Texts in which something that starts at this token is gone or simpler.
fn simpler_at(tokens: &[&[u8]], start: usize, form: Form) -> impl Iterator<Item = Vec<u8>> {
    let with = move |range: Range<usize>, new: &[u8]| {
        [&tokens[..range.start], &[new], &tokens[range.end.min(tokens.len())..]].concat().concat()
    };
    let (unit, item) = (unit_end(tokens, start), item_end(tokens, start));
    let zero: &[u8] = if form == Form::Xml { b"<un/>" } else { b"0" };
    let mut texts = vec![
        with(start..item, b""),
        with(start..item_end(tokens, start + 1), b""),
        with(start..unit, b""),
    ];
    texts.extend([
        with(start..unit, zero),
        with(start..item, zero),
        with(start..start + 2, b""),
        with(start..start + 3, b""),
    ]);
    texts.extend(
        (unit > start + 1).then(|| with(start..unit, &tokens[start + 1..unit - 1].concat())),
    );
    let token = tokens[start];
    // Halving misses a pair of quotes or brackets that starts at an odd place.
    let pairs = (1..token.len().saturating_sub(1)).step_by(2).map(|at| at..at + 2);
    let cuts = chunks(token.len()).skip(1).chain(pairs);
    texts.into_iter().chain(
        cuts.map(move |cut| {
            with(start..start + 1, &[&token[..cut.start], &token[cut.end..]].concat())
        }),
    )
}

struct Search<'s> {
    settings: &'s Settings,
    keeps: Keeps<'s, Program>,
    tried: HashSet<Vec<u8>>,
    allowance: Allowance,
}

impl Search<'_> {
    fn first_kept(&mut self, texts: impl IntoIterator<Item = Vec<u8>>) -> Result<Option<Vec<u8>>> {
        for text in texts.into_iter().take_while(|text| self.allowance.take(text.len())) {
            if self.tried.insert(text.clone())
                && (self.keeps)(&Program::new(self.settings, &*text))?
            {
                return Ok(Some(text));
            }
        }
        Ok(None)
    }
}

pub fn text(start: &Program, keeps: Keeps<'_, Program>) -> Result<Program> {
    let (settings, form) = (&start.settings, start.settings.form);
    let mut search =
        Search { settings, keeps, tried: HashSet::new(), allowance: Allowance::default() };
    let mut best = start.text.clone();
    loop {
        let length_before = best.len();
        loop {
            let tokens = split(&best, form);
            let cuts = chunks(tokens.len())
                .take_while(|cut| tokens.len() > FEW && cut.len() * 16 > tokens.len());
            let items = cuts.map(|cut| item_end(&tokens, cut.start)..item_end(&tokens, cut.end));
            let texts = items
                .filter(|cut| !cut.is_empty())
                .map(|cut| [&tokens[..cut.start], &tokens[cut.end..]].concat().concat());
            let Some(kept) = search.first_kept(texts)? else { break };
            best = kept;
        }
        best = chains::shorter(Program::new(settings, best), &mut search.allowance, search.keeps)?
            .text;
        let mut index = 0;
        while let tokens = split(&best, form)
            && index < tokens.len()
            && !search.allowance.is_spent()
        {
            let shorter = simpler_at(&tokens, index, form).filter(|text| text.len() < best.len());
            match search.first_kept(shorter)? {
                Some(kept) => best = kept,
                None => index += 1,
            }
        }
        if best.len() == length_before {
            break;
        }
    }
    // What is left of the user's names and strings becomes anonymous where it can.
    for index in 0..best.len() {
        if search.allowance.is_spent() {
            break;
        }
        let mut plainer = best.clone();
        plainer[index] = if best[index].is_ascii_digit() { b'1' } else { b'a' };
        // Punctuation inside a JSON or XML string could pass for a feature of the text.
        let may_change =
            best[index].is_ascii_alphanumeric() || matches!(form, Form::Json | Form::Xml);
        if may_change && plainer != best {
            best = search.first_kept([plainer])?.unwrap_or(best);
        }
    }
    if form == Form::Json {
        best = search.first_kept(with_the_plainest_escape(&best))?.unwrap_or(best);
    }
    Ok(Program::new(settings, best))
}

/// The text with `é` for its first run of `\u` escapes. Cutting cannot get there from a surrogate pair,
/// whose halves are not valid alone.
fn with_the_plainest_escape(text: &[u8]) -> Option<Vec<u8>> {
    let (before, rest) = text.split_at(text.find("\\u")?);
    let escapes = rest.chunks_exact(6).take_while(|escape| escape.starts_with(b"\\u")).count();
    Some([before, b"\\u00e9", &rest[6 * escapes..]].concat())
}
