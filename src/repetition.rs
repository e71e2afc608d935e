//! Long runs of one short piece of text, as in `1+1+1+…` and `((((…))))`.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The least count that makes a run. People do write a few terms or brackets in a row.
pub const LONG: usize = 24;
/// No parser has a limit this high, so only the size of the stack ends a longer chain.
pub const NO_PARSER_LIMIT: usize = 10_000;
const LONGEST_UNIT: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub start: usize,
    /// The length of what is repeated.
    pub unit: usize,
    pub count: usize,
}

impl Run {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.unit * self.count
    }

    pub fn piece<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        &text[self.start..][..self.unit]
    }
}

/// A long chain or a deep nest, of anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Repetition {
    pub is_nest: bool,
    /// The reproducer's terms or levels.
    pub count: usize,
}

impl Repetition {
    /// The shortest run that may show the same.
    pub fn least(self) -> usize {
        // A reproducer of an overflow has a margin, and other terms fill a stack sooner.
        if self.count > NO_PARSER_LIMIT { self.count / 4 } else { self.count }
    }

    pub fn is_in(self, text: &[u8]) -> bool {
        text.len() >= self.least() && runs(text).iter().any(|run| run.count >= self.least())
    }

    pub fn word(self) -> &'static str {
        if self.is_nest { "nest" } else { "chain" }
    }
}

/// A quick test, which nearly every program fails. Any run covers one of the stretches that it tries.
fn may_have_run(text: &[u8]) -> bool {
    (1..=LONGEST_UNIT.min(text.len() / LONG)).any(|unit| {
        let length = unit * (LONG / 2 - 1);
        let mut stretches = text.windows(length + unit).step_by(length);
        stretches.any(|stretch| stretch[0] == stretch[unit] && stretch[..length] == stretch[unit..])
    })
}

/// From left to right. They do not overlap.
pub fn runs(text: &[u8]) -> Vec<Run> {
    if !may_have_run(text) {
        return Vec::new();
    }
    let (mut runs, mut start) = (Vec::new(), 0);
    while start + LONG <= text.len() {
        let rest = &text[start..];
        let run = (1..=LONGEST_UNIT.min(rest.len() / LONG)).find_map(|unit| {
            let repeated = rest.iter().zip(&rest[unit..]).take_while(|(a, b)| a == b).count();
            (repeated >= unit * (LONG - 1)).then(|| Run { start, unit, count: 1 + repeated / unit })
        });
        start = run.as_ref().map_or(start + 1, |run| run.range().end);
        runs.extend(run);
    }
    runs
}

/// The text with each of these runs replaced.
pub fn replaced(text: &[u8], runs: &[Run], mut with: impl FnMut(&Run) -> Vec<u8>) -> Vec<u8> {
    let (mut out, mut done) = (Vec::new(), 0);
    for run in runs {
        out.extend(&text[done..run.start]);
        out.extend(with(run));
        done = run.range().end;
    }
    [&out, &text[done..]].concat()
}

/// For people: `[a=«1+»×400 1]`.
pub fn abridged(text: &[u8]) -> Vec<u8> {
    replaced(text, &runs(text), |run| {
        ["«".as_bytes(), run.piece(text), format!("»×{} ", run.count).as_bytes()].concat()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chains_and_nests_are_found_and_short_ones_are_not() {
        let shown = |text: String| String::from_utf8(abridged(text.as_bytes())).unwrap();
        assert_eq!(shown(format!("[a={}1]", "1+".repeat(400))), "[a=«1+»×400 1]");
        assert_eq!(shown(format!("{}1{}", "f(".repeat(24), ")".repeat(24))), "«f(»×24 1«)»×24 ");
        for offset in 0..70 {
            let before: Vec<u8> = (0..offset).collect();
            assert_eq!(runs(&[before, b"uvw".repeat(LONG)].concat()).len(), 1, "{offset}");
        }
        assert_eq!(shown("1+".repeat(23)), "1+".repeat(23));
    }
}
