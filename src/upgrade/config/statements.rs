//! Finds the values that may be expressions: those of knobs, of the statements of transforms and
//! routes, and of the attributes of ads that a knob holds.

use bstr::ByteSlice;

use super::lines::{Entry, entries};
use super::macros::{Definition, Expanded, Macros, joined};
use crate::model::{Program, Settings, first_ad_length};
use crate::syntax::Outline;
use crate::upgrade::Place;
use crate::upgrade::pool::as_one_line;

/// The statements of a transform that have a name and then an expression.
const SETTING: [&str; 4] = ["SET", "DEFAULT", "EVALSET", "EVALMACRO"];
const OTHERS: [&str; 6] = ["REQUIREMENTS", "COPY", "RENAME", "DELETE", "NAME", "UNIVERSE"];

pub struct Statement {
    pub place: Place,
    pub value: Expanded,
    /// It goes into an ad as it is, and so is surely meant as an expression.
    pub is_attribute: bool,
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once([' ', '\t']).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn is_one_of(words: &[&str], word: &str) -> bool {
    words.iter().any(|own| word.eq_ignore_ascii_case(own))
}

fn place(definition: &Definition, line: u64, part: Option<&str>) -> Place {
    let name = part.map_or(definition.name.clone(), |part| format!("{}: {part}", definition.name));
    Place { file: definition.file.clone(), line, name, ..Place::default() }
}

/// `None` unless it has a statement of a transform or a route.
fn of_transform(macros: &Macros, definition: &Definition) -> Option<Vec<Statement>> {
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
    let (mut macros, mut found) = (macros.clone(), Vec::new());
    for (line, entry) in entries {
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
        found.push(Statement {
            place: place(definition, line, Some(&part)),
            value: macros.expand(&text, None),
            is_attribute,
        });
        if let Entry::Definition { name, value, is_block } = entry {
            macros.define(Definition { name, value, is_block, ..definition.clone() });
        }
    }
    Some(found)
}

/// `None` unless it is a row of ads, as the older routes and transforms are.
fn of_ads(definition: &Definition, value: &Expanded) -> Option<Vec<Statement>> {
    let (mut rest, mut found) = (value.text.as_bytes().trim_ascii_start(), Vec::new());
    while !rest.is_empty() {
        let ad = rest.split_off(..first_ad_length(rest))?;
        for written in Outline::of(&Program::new(&Settings::default(), ad))?.attributes {
            let (name, text) =
                (written.name.to_str_lossy(), as_one_line(&written.value().to_str_lossy()));
            let before =
                value.text.find(&*written.text.to_str_lossy()).map_or("", |at| &value.text[..at]);
            let line = definition.line
                + u64::from(definition.is_block)
                + before.matches('\n').count() as u64;
            let is_in_it = |name: &&String| text.contains(name.trim_matches(['$', '(', ')']));
            let unknown = value.unknown.iter().filter(is_in_it).cloned().collect();
            let value = Expanded { written: text.clone(), text, unknown, ..Expanded::default() };
            found.push(Statement {
                place: place(definition, line, Some(&name)),
                value,
                is_attribute: true,
            });
        }
        rest = rest.trim_ascii_start();
    }
    Some(found).filter(|found| !found.is_empty())
}

pub fn of(macros: &Macros) -> Vec<Statement> {
    let of_one = |position: usize| {
        let definition = &macros.definitions[position];
        let is_attribute = definition.name.starts_with('+')
            || definition.name.to_ascii_uppercase().starts_with("MY.");
        let ads = || {
            let lines = definition
                .value
                .lines()
                .map(|line| if line.trim_start().starts_with('#') { "" } else { line });
            of_ads(
                definition,
                &macros.expand(&lines.collect::<Vec<_>>().join("\n"), Some(position)),
            )
        };
        let alone = || {
            let value = macros.expand(&joined(&definition.value), Some(position));
            vec![Statement { place: place(definition, definition.line, None), value, is_attribute }]
        };
        let parts = if is_attribute { None } else { of_transform(macros, definition).or_else(ads) };
        parts.unwrap_or_else(alone)
    };
    macros.live().into_iter().flat_map(of_one).collect()
}
