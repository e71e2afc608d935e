//! Finds the values that may be expressions: those of knobs, of the statements of transforms and
//! routes, and of the attributes of ads that a knob holds.

use std::rc::Rc;

use bstr::ByteSlice;

use super::lines::{Entry, entries};
use super::macros::{Definition, Expanded, Macros, Origin, Replaced, joined, masked};
use crate::model::{Program, Settings, first_ad_length};
use crate::pool::upgrade::Place;
use crate::pool::upgrade::pool::as_one_line;
use crate::syntax::Outline;

/// The statements of a transform that have a name and then an expression.
const SETTING: [&str; 4] = ["SET", "DEFAULT", "EVALSET", "EVALMACRO"];
const OTHERS: [&str; 6] = ["REQUIREMENTS", "COPY", "RENAME", "DELETE", "NAME", "UNIVERSE"];

pub struct Statement {
    pub place: Place,
    pub origin: Origin,
    pub written: String,
    /// One for each text that its macros may give it, and at least one.
    pub values: Vec<Expanded>,
    pub has_all_values: bool,
    /// It goes into an ad as it is, and so is surely meant as an expression.
    pub is_attribute: bool,
    scope: Scope,
}

/// The macros that a text sees, and the position among them of the definition that it is in.
#[derive(Clone)]
struct Scope {
    macros: Rc<Macros>,
    own: Option<usize>,
}

impl Scope {
    /// `part` names the statement or attribute inside the definition, and has its line.
    fn statement(
        &self,
        definition: &Definition,
        part: Option<(&str, u64)>,
        written: String,
        is_attribute: bool,
    ) -> Statement {
        let (mut origin, mut name) = (definition.origin(), definition.name.clone());
        if let Some((part, line)) = part {
            (origin.name, origin.line) = (part.into(), line);
            name += &format!(": {part}");
        }
        let place =
            Place { file: origin.file.clone(), line: origin.line, name, ..Place::default() };
        let (values, has_all_values) = self.macros.expand_every_way(&written, self.own);
        Statement {
            place,
            origin,
            written,
            values,
            has_all_values,
            is_attribute,
            scope: self.clone(),
        }
    }
}

impl Statement {
    /// What another text would become in its place, with the definitions that gave `value`.
    pub fn expand_as(&self, value: &Expanded, text: &str, replaced: &Replaced) -> Expanded {
        self.scope.macros.expand_in(&value.way, text, self.scope.own, replaced)
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once([' ', '\t']).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn is_one_of(words: &[&str], word: &str) -> bool {
    words.iter().any(|own| word.eq_ignore_ascii_case(own))
}

/// `None` unless it has a statement of a transform or a route.
fn of_transform(macros: &Rc<Macros>, definition: &Definition) -> Option<Vec<Statement>> {
    let entries = entries(&definition.value, definition.line + u64::from(definition.is_block));
    let is_statement = |(_, entry): &(u64, Entry)| match entry {
        Entry::Other(line) => {
            let (word, rest) = first_word(line);
            rest.starts_with(|letter: char| letter.is_alphanumeric() || "_$(!\"/".contains(letter))
                && (is_one_of(&SETTING, word) || is_one_of(&OTHERS, word))
        }
        _ => false,
    };
    if !entries.iter().any(is_statement) {
        return None;
    }
    let (mut scope, mut found) = (Scope { macros: macros.clone(), own: None }, Vec::new());
    let mut conditions = 0;
    for (line, entry) in entries {
        conditions = entry.conditions_after(conditions);
        let (part, text, is_attribute) = match &entry {
            Entry::Definition { name, value, .. } => (name.clone(), joined(value), false),
            Entry::Other(text) => match first_word(text) {
                (word, rest) if word.eq_ignore_ascii_case("REQUIREMENTS") => {
                    (word.into(), rest.into(), true)
                }
                (word, rest) if is_one_of(&SETTING, word) => {
                    let (name, rest) =
                        rest.split_at(rest.find([' ', '\t', '=']).unwrap_or(rest.len()));
                    let rest = rest.trim_start();
                    (
                        format!("{word} {name}"),
                        rest.strip_prefix('=').unwrap_or(rest).trim_start().into(),
                        true,
                    )
                }
                _ => continue,
            },
            _ => continue,
        };
        found.push(scope.statement(definition, Some((&part, line)), text, is_attribute));
        if let Entry::Definition { name, value, is_block } = entry {
            let (file, may_be_skipped) = (definition.file.clone(), conditions > 0);
            let local = Definition { name, value, is_block, file, line, may_be_skipped };
            Rc::make_mut(&mut scope.macros).define(local);
        }
    }
    Some(found)
}

/// `None` unless it is a row of ads, as the older routes and transforms are.
fn of_ads(scope: &Scope, definition: &Definition, text: &str) -> Option<Vec<Statement>> {
    let masked = masked(text);
    let (mut rest, mut found, mut end) = (masked.as_bytes().trim_ascii_start(), Vec::new(), 0);
    while !rest.is_empty() {
        let ad = rest.split_off(..first_ad_length(rest))?;
        for written in Outline::of(&Program::new(&Settings::default(), ad))?.attributes {
            let start = end + masked.as_bytes()[end..].find(&*written.text)?;
            let value = start + written.text.rfind(written.value())?;
            end = value + written.value().len();
            let line = definition.line
                + u64::from(definition.is_block)
                + text[..start].matches('\n').count() as u64;
            let (name, value) = (written.name.to_str_lossy(), as_one_line(text.get(value..end)?));
            found.push(scope.statement(definition, Some((&name, line)), value, true));
        }
        rest = rest.trim_ascii_start();
    }
    Some(found).filter(|found| !found.is_empty())
}

/// The same where macros bring in whole attributes or ads.
fn of_expanded_ads(scope: &Scope, definition: &Definition, text: &str) -> Option<Vec<Statement>> {
    let mut found = Vec::new();
    let (values, has_all_values) = scope.macros.expand_every_way(text, scope.own);
    for value in values {
        for statement in of_ads(scope, definition, &value.with_unknown_as_written())? {
            let is_it = |other: &Statement| {
                (&other.origin, &other.written) == (&statement.origin, &statement.written)
            };
            if !found.iter().any(is_it) {
                found.push(Statement { has_all_values, ..statement });
            }
        }
    }
    Some(found)
}

pub fn of(macros: &Macros) -> Vec<Statement> {
    let macros = Rc::new(macros.clone());
    let of_one = |position: usize| {
        let definition = &macros.definitions[position];
        let scope = Scope { macros: macros.clone(), own: Some(position) };
        let is_attribute = definition.name.starts_with('+')
            || definition.name.to_ascii_uppercase().starts_with("MY.");
        let ads = || {
            let lines = definition
                .value
                .lines()
                .map(|line| if line.trim_start().starts_with('#') { "" } else { line });
            let text = lines.collect::<Vec<_>>().join("\n");
            of_ads(&scope, definition, &text).or_else(|| of_expanded_ads(&scope, definition, &text))
        };
        let parts =
            if is_attribute { None } else { of_transform(&macros, definition).or_else(ads) };
        parts.unwrap_or_else(|| {
            vec![scope.statement(definition, None, joined(&definition.value), is_attribute)]
        })
    };
    macros.live().into_iter().flat_map(of_one).collect()
}
