//! Definitions, and the expansion of `$(NAME)`.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// Deeper than this, macros refer to one another in a circle.
const DEEPEST: usize = 32;
/// Macros that double one another would otherwise fill the memory.
const MOST_EXPANSIONS: usize = 10_000;
/// The ways in which one value is expanded, where its macros have several definitions.
pub const MOST_WAYS: usize = 64;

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
    /// For each name, the subsystems that have a definition of their own. All are in capitals.
    subsystems: HashMap<String, BTreeSet<String>>,
}

/// What tells one definition from every other, in any file.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub file: String,
    pub line: u64,
    pub name: String,
}

impl Definition {
    pub fn origin(&self) -> Origin {
        Origin { file: self.file.clone(), line: self.line, name: self.name.clone() }
    }
}

/// Values that take the place of those in the files.
pub type Replaced = HashMap<Origin, String>;

/// Which definitions count, where the files alone do not say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Way {
    skipped: BTreeSet<usize>,
    /// Of the daemon that reads the value, for which `STARTD.NAME` comes before `NAME`.
    subsystem: Option<String>,
}

/// One macro of a value, or of a macro in it.
#[derive(Clone, Debug)]
pub struct Use {
    pub written: String,
    /// Of what it became.
    pub range: Range<usize>,
    pub is_unknown: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Expanded {
    pub text: String,
    /// Each comes after those inside it.
    pub macros: Vec<Use>,
    /// Of the macros at any remove.
    pub definitions: BTreeSet<Origin>,
    /// Those of them in whose place another may count.
    pub chosen: BTreeSet<Origin>,
    /// The macros, as written, that have no value here. Each has become the name of an attribute.
    pub unknown: BTreeSet<String>,
    /// Of the longest chain of macros in it.
    pub depth: usize,
    pub way: Way,
    /// The ways that differ from this one in one choice.
    other_ways: Vec<Way>,
}

impl Expanded {
    /// The text, in which the macros that have no value stand as they were written.
    pub fn with_unknown_as_written(&self) -> String {
        let mut text = self.text.clone();
        for used in self.macros.iter().rev().filter(|used| used.is_unknown) {
            text.replace_range(used.range.clone(), &used.written);
        }
        text
    }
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

/// The text with a name of the same length in the place of each macro.
pub fn masked(text: &str) -> String {
    let mut masked = text.to_owned();
    while let Some((range, ..)) = first_macro(&masked) {
        masked.replace_range(range.clone(), &"_".repeat(range.len()));
    }
    masked
}

/// A value of several lines as one, without its comments.
pub fn joined(value: &str) -> String {
    let lines =
        value.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.trim_end_matches('\\').trim_end()).collect::<Vec<_>>().join(" ")
}

impl Macros {
    pub fn define(&mut self, definition: Definition) {
        let name = definition.name.to_ascii_uppercase();
        if let Some((subsystem, plain)) = name.rsplit_once('.').filter(|(own, _)| *own != "MY") {
            self.subsystems.entry(plain.into()).or_default().insert(subsystem.into());
        }
        self.positions.entry(name).or_default().push(self.definitions.len());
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

    /// With the last definition of each macro.
    pub fn expand(&self, text: &str) -> Expanded {
        self.expand_in(&Way::default(), text, None, &Replaced::new())
    }

    /// `own` is the position of the definition that the text is of, in which its own name stands for
    /// the value before.
    pub fn expand_in(
        &self,
        way: &Way,
        text: &str,
        own: Option<usize>,
        replaced: &Replaced,
    ) -> Expanded {
        let out = Expanded { way: way.clone(), ..Expanded::default() };
        let mut expansion = Expansion { macros: self, replaced, left: MOST_EXPANSIONS, out };
        expansion.append(text, own, 0);
        expansion.out
    }

    /// The distinct texts that it may become, and whether those are all. The ways with the fewest
    /// choices come first.
    pub fn expand_every_way(&self, text: &str, own: Option<usize>) -> (Vec<Expanded>, bool) {
        let name = own.map_or(String::new(), |own| self.definitions[own].name.to_ascii_uppercase());
        let subsystem = name.rsplit_once('.').map(|(subsystem, _)| subsystem.into());
        let (mut ways, mut found) = (vec![Way { subsystem, ..Way::default() }], Vec::new());
        for next in 0..MOST_WAYS {
            let Some(way) = ways.get(next) else { break };
            let expanded = self.expand_in(way, text, own, &Replaced::new());
            for other in &expanded.other_ways {
                if ways.len() <= MOST_WAYS && !ways.contains(other) {
                    ways.push(other.clone());
                }
            }
            if found.iter().all(|other: &Expanded| other.text != expanded.text) {
                found.push(expanded);
            }
        }
        (found, ways.len() <= MOST_WAYS)
    }

    /// The definitions of a name that are not skipped, with the one that counts first.
    fn lookup(&self, name: &str, own: Option<usize>, way: &Way) -> impl Iterator<Item = usize> {
        let of_subsystem = way.subsystem.as_ref().map(|subsystem| format!("{subsystem}.{name}"));
        let lists =
            [of_subsystem.and_then(|name| self.positions.get(&name)), self.positions.get(name)];
        // `NAME = $(NAME) …` builds on the last `NAME`, whichever daemon reads it.
        let is_own = |list: &Vec<usize>| own.is_some_and(|own| list.contains(&own));
        let passed = usize::from(lists[1].is_some_and(is_own));
        let earlier = move |list: &'_ Vec<usize>| {
            let before = own.filter(|own| list.contains(own)).unwrap_or(usize::MAX);
            list.iter()
                .rev()
                .copied()
                .filter(move |position| *position < before)
                .collect::<Vec<_>>()
        };
        let all = lists.into_iter().skip(passed).flatten().flat_map(earlier);
        all.filter(|position| !way.skipped.contains(position))
    }
}

struct Expansion<'e> {
    macros: &'e Macros,
    replaced: &'e Replaced,
    left: usize,
    out: Expanded,
}

impl Expansion<'_> {
    /// The definition that counts for a name. It notes the ways in which another would.
    fn choose(&mut self, name: &str, own: Option<usize>) -> Option<usize> {
        let Expanded { way, other_ways, chosen, .. } = &mut self.out;
        if way.subsystem.is_none() {
            let subsystems = self.macros.subsystems.get(name).into_iter().flatten().cloned();
            other_ways.extend(subsystems.map(|own| Way { subsystem: Some(own), ..way.clone() }));
        }
        let mut standing = self.macros.lookup(name, own, way);
        let position = standing.next()?;
        let definition = &self.macros.definitions[position];
        if definition.may_be_skipped && standing.next().is_some() {
            let skipped = way.skipped.iter().copied().chain([position]).collect();
            other_ways.push(Way { skipped, ..way.clone() });
        }
        if definition.may_be_skipped || !definition.name.eq_ignore_ascii_case(name) {
            chosen.insert(definition.origin());
        }
        Some(position)
    }

    fn append(&mut self, mut rest: &str, own: Option<usize>, depth: usize) {
        self.out.depth = self.out.depth.max(depth);
        while let Some((range, function, inner)) = first_macro(rest) {
            self.out.text += &rest[..range.start];
            let (written, start) = (&rest[range.clone()], self.out.text.len());
            let (name, default) = inner
                .split_once(':')
                .map_or((inner, None), |(name, default)| (name, Some(default)));
            let name = name.trim().to_ascii_uppercase();
            self.left = self.left.saturating_sub(1);
            let is_plain = function.is_empty() && depth < DEEPEST && self.left > 0;
            let mut is_unknown = false;
            match (is_plain.then(|| self.choose(&name, own)).flatten(), default) {
                _ if is_plain && name == "DOLLAR" => self.out.text.push('$'),
                (Some(position), _) => {
                    let definition = &self.macros.definitions[position];
                    let value =
                        self.replaced.get(&definition.origin()).unwrap_or(&definition.value);
                    self.out.definitions.insert(definition.origin());
                    self.append(&joined(value), Some(position), depth + 1);
                }
                (None, Some(default)) if is_plain => self.append(default, own, depth + 1),
                _ => {
                    is_unknown = true;
                    self.out.unknown.insert(written.into());
                    self.out.text += if function.is_empty() { "" } else { "_" };
                    self.out.text +=
                        &inner.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
                }
            }
            self.out.macros.push(Use {
                written: written.into(),
                range: start..self.out.text.len(),
                is_unknown,
            });
            rest = &rest[range.end..];
        }
        self.out.text += rest;
    }
}
