//! Definitions, and the expansion of `$(NAME)`.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// Deeper than this, macros refer to one another in a circle.
const DEEPEST: usize = 32;
/// Macros that double one another would otherwise fill the memory.
const MOST_EXPANSIONS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub value: String,
    pub is_block: bool,
    pub file: String,
    pub line: u64,
    /// It may not take effect, so the definition before it still counts.
    pub may_be_skipped: bool,
}

#[derive(Clone, Default)]
pub struct Macros {
    pub definitions: Vec<Definition>,
    /// By name in capitals.
    positions: HashMap<String, Vec<usize>>,
}

/// One macro of a value.
#[derive(Clone, Debug)]
pub struct Use {
    /// In capitals.
    pub name: String,
    pub written: String,
    /// Of what it became.
    pub range: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Expanded {
    pub written: String,
    pub text: String,
    pub macros: Vec<Use>,
    /// Those at any remove, in capitals.
    pub all_macros: BTreeSet<String>,
    /// The macros, as written, that have no value here. Each has become the name of an attribute.
    pub unknown: BTreeSet<String>,
    /// Of the longest chain of macros in it.
    pub depth: usize,
}

/// The first macro of a text: where it is, the function or `$` before its bracket, and what is inside.
fn first_macro(text: &str) -> Option<(Range<usize>, &str, &str)> {
    text.match_indices('$').find_map(|(start, _)| {
        let open = start
            + 1
            + text[start + 1..]
                .find(|letter: char| !letter.is_ascii_alphabetic() && !"$_".contains(letter))?;
        let mut depth = 0;
        let length = text[open..].strip_prefix('(').and(text[open..].find(|letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0
        }))?;
        Some((start..open + length + 1, &text[start + 1..open], &text[open + 1..open + length]))
    })
}

/// A value of several lines as one, without its comments.
pub fn joined(value: &str) -> String {
    let lines =
        value.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.trim_end_matches('\\').trim_end()).collect::<Vec<_>>().join(" ")
}

impl Macros {
    pub fn define(&mut self, definition: Definition) {
        self.positions
            .entry(definition.name.to_ascii_uppercase())
            .or_default()
            .push(self.definitions.len());
        self.definitions.push(definition);
    }

    /// The positions of the definitions that may count: each name's last, and those that it builds on
    /// or may leave standing.
    pub fn live(&self) -> Vec<usize> {
        let mut live = Vec::new();
        for (name, positions) in &self.positions {
            for &position in positions.iter().rev() {
                live.push(position);
                let Definition { value, may_be_skipped, .. } = &self.definitions[position];
                if !may_be_skipped && !value.to_ascii_uppercase().contains(&format!("$({name}")) {
                    break;
                }
            }
        }
        live.sort_unstable();
        live
    }

    /// `own` is the position of the definition that the text is of, in which its own name stands for
    /// the value before.
    pub fn expand(&self, text: &str, own: Option<usize>) -> Expanded {
        let mut expanded = Expanded { written: text.into(), ..Expanded::default() };
        self.expand_into(&mut expanded, text, own, 0, &mut { MOST_EXPANSIONS });
        expanded
    }

    fn lookup(&self, name: &str, own: Option<usize>) -> Option<usize> {
        let positions = self.positions.get(name)?;
        let before = own.filter(|own| positions.contains(own)).unwrap_or(usize::MAX);
        positions.iter().copied().rfind(|position| *position < before)
    }

    fn expand_into(
        &self,
        out: &mut Expanded,
        mut rest: &str,
        own: Option<usize>,
        depth: usize,
        left: &mut usize,
    ) {
        out.depth = out.depth.max(depth);
        while let Some((range, function, inner)) = first_macro(rest) {
            out.text += &rest[..range.start];
            let (written, start) = (&rest[range.clone()], out.text.len());
            let (name, default) = inner
                .split_once(':')
                .map_or((inner, None), |(name, default)| (name, Some(default)));
            let name = name.trim().to_ascii_uppercase();
            *left = left.saturating_sub(1);
            let is_plain = function.is_empty() && depth < DEEPEST && *left > 0;
            match (self.lookup(&name, own), default) {
                _ if is_plain && name == "DOLLAR" => out.text.push('$'),
                (Some(position), _) if is_plain => {
                    out.all_macros.insert(name.clone());
                    self.expand_into(
                        out,
                        &joined(&self.definitions[position].value),
                        Some(position),
                        depth + 1,
                        left,
                    );
                }
                (None, Some(default)) if is_plain => {
                    self.expand_into(out, default, own, depth + 1, left)
                }
                _ => {
                    out.unknown.insert(written.into());
                    out.text += if function.is_empty() { "" } else { "_" };
                    out.text.extend(
                        inner.chars().map(|letter| {
                            if letter.is_ascii_alphanumeric() { letter } else { '_' }
                        }),
                    );
                }
            }
            out.macros.extend((depth == 0).then(|| Use {
                name,
                written: written.into(),
                range: start..out.text.len(),
            }));
            rest = &rest[range.end..];
        }
        out.text += rest;
    }
}
