//! Cuts configuration, a submit file or a transform into entries, as HTCondor does.

use super::text::Text;

#[derive(Debug)]
pub enum Entry {
    Definition {
        name: String,
        value: Text,
        is_block: bool,
    },
    If(String),
    ElseIf(String),
    EndIf,
    /// With the lines of its items, if they follow it.
    Queue(String),
    Include(String),
    Command,
    /// `use ROLE : Execute`
    Template {
        category: String,
        names: String,
    },
    /// A message, or a `[section]`.
    Harmless,
    Unended,
    /// Such as a statement of a transform.
    Other(Text),
}

/// Joins continued lines, and drops comments and blank lines.
fn whole_lines(text: &Text) -> Vec<Text> {
    let (mut lines, mut all) = (text.lines().map(|line| line.trimmed()), Vec::new());
    while let Some(mut whole) =
        lines.find(|line| !line.text.is_empty() && !line.text.starts_with('#'))
    {
        while whole.text.ends_with('\\') {
            whole = whole.slice(0..whole.text.len() - 1);
            let Some(next) = lines.next() else { break };
            // Of a comment HTCondor keeps the last character, so that a backslash there goes on too.
            let last = next.text.char_indices().last().filter(|_| next.text.starts_with('#'));
            whole.push(&next.from(last.map_or(0, |(at, _)| at)));
            if next.text.is_empty() {
                break;
            }
        }
        all.push(whole);
    }
    all
}

pub fn is_name_character(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_./".contains(letter)
}

/// A macro may be part of a name.
fn is_name(name: &str) -> bool {
    let plain = super::calls::masked(name.strip_prefix('+').unwrap_or(name));
    !plain.is_empty() && plain.chars().all(is_name_character)
}

fn entry(line: &Text) -> Entry {
    let text = &line.text;
    let end = super::calls::masked(text).find([' ', '\t', ':', '=']).unwrap_or(text.len());
    let (word, rest) = (&text[..end], text[end..].trim_start());
    let definition = || Entry::Definition {
        name: word.into(),
        // Spaces stay at the end of a line that was continued by an empty one.
        value: line.from(text.len() - rest[1..].trim_ascii_start().len()),
        is_block: false,
    };
    match (&*word.to_ascii_lowercase(), rest.split_once(':')) {
        _ if is_name(word) && rest.starts_with('=') => definition(),
        ("if", _) => Entry::If(rest.into()),
        ("elif", _) => Entry::ElseIf(rest.into()),
        ("else", _) => Entry::ElseIf(rest.strip_prefix("if ").unwrap_or("true").into()),
        ("endif", _) => Entry::EndIf,
        ("queue", _) => Entry::Queue(rest.into()),
        ("error" | "warning", _) => Entry::Harmless,
        ("use", Some((category, names))) => {
            Entry::Template { category: category.trim().into(), names: names.trim().into() }
        }
        ("include" | "@include", Some((how, file))) => {
            match how.to_ascii_lowercase().contains("command") || file.ends_with('|') {
                true => Entry::Command,
                false => Entry::Include(file.trim().into()),
            }
        }
        // An old spelling of a definition.
        _ if is_name(word) && rest.starts_with(':') => definition(),
        _ if text.starts_with('[') && text.ends_with(']') && !text.contains('=') => Entry::Harmless,
        _ => Entry::Other(line.clone()),
    }
}

/// Each entry with its offset in the file. A dump has no continued lines, and its values may end in
/// backslashes.
pub fn entries(text: &Text, is_dump: bool) -> Vec<(usize, Entry)> {
    let is_kept = |line: &Text| !line.text.is_empty() && !line.text.starts_with('#');
    let lines = match is_dump {
        true => text.lines().map(|line| line.trimmed()).filter(is_kept).collect(),
        false => whole_lines(text),
    };
    let (mut rest, mut found) = (&lines[..], Vec::new());
    while let Some(line) = rest.split_off_first() {
        let mut until = |is_end: &dyn Fn(&Text) -> bool| {
            let all = std::mem::take(&mut rest);
            let (inside, after) = all.split_at(all.iter().position(is_end)?);
            rest = &after[1..];
            Some(joined(inside).unwrap_or_else(|| line.from(line.text.len())))
        };
        let block = line.text.split_once("@=").filter(|(name, _)| is_name(name.trim_end()));
        let own = match (block, entry(line)) {
            (Some((name, tag)), _) => {
                until(&|line| line.text.strip_prefix('@') == Some(tag.trim())).map(|value| {
                    Entry::Definition { name: name.trim_end().into(), value, is_block: true }
                })
            }
            (None, Entry::Queue(start)) if start.contains('(') && !start.contains(')') => {
                until(&|line| line.text.starts_with(')'))
                    .map(|items| Entry::Queue(format!("{start}\n{})", items.text)))
            }
            (None, own) => Some(own),
        };
        found.push((line.offset(0), own.unwrap_or(Entry::Unended)));
    }
    found
}

fn joined(lines: &[Text]) -> Option<Text> {
    lines.iter().cloned().reduce(|mut all, line| {
        all.push(&Text::made_at(all.offset(all.text.len()), "\n"));
        all.push(&line);
        all
    })
}
