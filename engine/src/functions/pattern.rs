//! Compiled regular expressions, cached between calls. Their work counts towards the step limit.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Write;
use std::rc::Rc;
use std::time::Instant;

use pcre2::bytes::{CaptureLocations, Regex, RegexBuilder};

use super::older_patterns as older;
use crate::eval::{Evaluator, Stop};
use crate::release::Release;

/// A pool's policies use a few dozen patterns. A full cache is emptied.
const CACHED_PATTERNS: usize = 4096;
const LONGEST_CACHED_PATTERN: usize = 4096;
/// PCRE2 does not report its work, so a slow call's elapsed time is converted to steps.
const NANOSECONDS_PER_STEP: u128 = 10;
/// A quicker call counts only `STEPS_PER_CALL`, which keeps ordinary evaluations repeatable.
const SLOW_NANOSECONDS: u128 = 200_000;
const STEPS_PER_CALL: u64 = 20;
const OPTIONS: [u8; 4] = *b"imsx";

thread_local! {
    /// Keyed by a byte of options followed by the pattern. `None` is a bad pattern.
    static CACHE: RefCell<HashMap<Vec<u8>, Option<Pattern>>> = RefCell::default();
}

#[derive(Clone)]
pub(super) struct Pattern(Rc<Regex>);

fn metered<T>(evaluator: &mut Evaluator<'_>, work: impl FnOnce() -> T) -> Result<T, Stop> {
    let start = Instant::now();
    let result = work();
    let slow = start.elapsed().as_nanos().saturating_sub(SLOW_NANOSECONDS);
    evaluator.spend(STEPS_PER_CALL + (slow / NANOSECONDS_PER_STEP) as u64)?;
    Ok(result)
}

impl Pattern {
    /// `None` for a bad pattern. Of `options`, only lower-case `imsx` count.
    pub fn new(
        evaluator: &mut Evaluator<'_>,
        pattern: &[u8],
        options: &[u8],
    ) -> Result<Option<Self>, Stop> {
        let chosen = OPTIONS.map(|option| options.contains(&option));
        let mut key = smallvec::SmallVec::<[u8; 64]>::from_slice(&chosen.map(u8::from));
        let release = evaluator.release;
        key.extend(older::AGES.map(|age| u8::from(release.has(age))));
        key.extend_from_slice(pattern);
        if let Some(cached) = CACHE.with_borrow(|cache| cache.get(&key[..]).cloned()) {
            return Ok(cached);
        }
        let [caseless, multi_line, dot_all, extended] = chosen;
        let mut builder = RegexBuilder::new();
        builder.caseless(caseless).multi_line(multi_line).dotall(dot_all).extended(extended);
        let compiled = metered(evaluator, || builder.build(&as_text(pattern, extended, release)))?;
        let compiled = compiled.ok().map(|regex| Pattern(Rc::new(regex)));
        CACHE.with_borrow_mut(|cache| {
            if cache.len() >= CACHED_PATTERNS {
                cache.clear();
            }
            if pattern.len() <= LONGEST_CACHED_PATTERN {
                cache.insert(key.into_vec(), compiled.clone());
            }
        });
        Ok(compiled)
    }

    /// `None` when PCRE2 gives up.
    pub fn matches(
        &self,
        evaluator: &mut Evaluator<'_>,
        text: &[u8],
    ) -> Result<Option<bool>, Stop> {
        metered(evaluator, || self.0.is_match(text).ok())
    }

    pub fn matches_any<'t>(
        &self,
        evaluator: &mut Evaluator<'_>,
        texts: impl Iterator<Item = &'t [u8]>,
    ) -> Result<bool, Stop> {
        for text in texts {
            if self.matches(evaluator, text)? == Some(true) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn groups(&self) -> CaptureLocations {
        self.0.capture_locations()
    }

    /// Seeks a match from `start`, filling `groups`. `None` when PCRE2 gives up.
    pub fn find(
        &self,
        evaluator: &mut Evaluator<'_>,
        text: &[u8],
        start: usize,
        groups: &mut CaptureLocations,
    ) -> Result<Option<bool>, Stop> {
        metered(evaluator, || {
            self.0.captures_read_at(groups, text, start).ok().map(|m| m.is_some())
        })
    }
}

/// The `pcre2` crate takes only UTF-8, so other bytes become `\xHH`.
fn as_text(pattern: &[u8], extended: bool, release: Release) -> String {
    /// Written out, it is white space to the option `x`, which its escape is not.
    const NEXT_LINE: u8 = 0x85;
    let (mut text, mut escaped, mut quoted) = (String::new(), false, false);
    // Where the members of the open character class start.
    let mut class = None;
    for chunk in pattern.utf8_chunks() {
        for (at, character) in chunk.valid().char_indices() {
            let place = older::Place { is_escaped: escaped, is_in_a_class: class.is_some() };
            let respelled =
                older::respelled(release, &chunk.valid()[at..], place).filter(|_| !quoted);
            match character {
                'Q' if escaped => quoted = true,
                'E' if escaped => quoted = false,
                _ if escaped || quoted => {}
                '[' if class.is_none() => class = Some(text.len() + 1),
                ']' if class.is_some_and(|start| is_whole_class(&text[start..])) => class = None,
                _ => {}
            }
            escaped = character == '\\' && (quoted || !escaped);
            match respelled {
                Some(respelled) => text += respelled,
                None => text.push(character),
            }
        }
        for &byte in chunk.invalid() {
            let (before, after) = match (quoted, escaped) {
                (false, false) if byte == NEXT_LINE && extended && class.is_none() => {
                    text.push(' ');
                    continue;
                }
                (true, _) => ("\\E\\", "\\Q"),
                (_, true) => ("", ""),
                _ => ("\\", ""),
            };
            write!(text, "{before}x{byte:02x}{after}").expect("a string accepts every write");
            escaped = false;
        }
    }
    text
}

/// Whether a `]` after these members ends their class. It may be the first member, or end `[:alpha:]`.
fn is_whole_class(members: &str) -> bool {
    let ends_a_name = members.ends_with(':') && members.contains("[:");
    !matches!(members, "" | "^") && !ends_a_name
}
