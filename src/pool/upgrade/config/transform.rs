//! The expressions inside a transform or a route: in its statements, or in the brackets of the older form.

use super::calls::masked;
use super::queue::Queue;
use super::text::Text;
use crate::model::TokenKind;
use crate::pool::upgrade::words::words;

/// The statements that have a name and then an expression.
const SETTING: [&str; 4] = ["SET", "DEFAULT", "EVALSET", "EVALMACRO"];
const OTHERS: [&str; 7] =
    ["REQUIREMENTS", "COPY", "RENAME", "DELETE", "NAME", "UNIVERSE", "TRANSFORM"];

fn first_word(text: &str) -> (&str, &str) {
    text.split_once([' ', '\t']).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn is_one_of(words: &[&str], word: &str) -> bool {
    words.iter().any(|own| word.eq_ignore_ascii_case(own))
}

pub fn is_statement(line: &str) -> bool {
    let (word, rest) = first_word(line);
    let goes_on_as_an_expression =
        rest.starts_with(|first| "=<>&|?*+-".contains(first)) || rest.starts_with("!=");
    (is_one_of(&SETTING, word) || is_one_of(&OTHERS, word)) && !goes_on_as_an_expression
}

/// As in `TRANSFORM size from sizes.txt`.
pub fn has_items(line: &str) -> bool {
    let (word, rest) = first_word(line);
    word.eq_ignore_ascii_case("TRANSFORM") && !Queue::of(rest).variables(None).is_empty()
}

/// What a statement sets, and its expression, if it has one.
pub fn expression_of(line: &Text) -> Option<(String, Text)> {
    let (word, rest) = first_word(&line.text);
    let (part, rest) = if word.eq_ignore_ascii_case("REQUIREMENTS") {
        (word.into(), rest)
    } else if is_one_of(&SETTING, word) {
        let (name, rest) = rest.split_at(masked(rest).find([' ', '\t', '=']).unwrap_or(rest.len()));
        let rest = rest.trim_start();
        (format!("{word} {name}"), rest.strip_prefix('=').unwrap_or(rest))
    } else {
        return None;
    };
    Some((part, line.from(line.text.len() - rest.len()).trimmed()))
}

/// The names and values of a row of ads. A macro may bring in whole attributes, so a piece of an ad
/// counts too, if it ends in a semicolon.
pub fn attributes_of(value: &Text) -> Option<Vec<(String, Text)>> {
    let masked = masked(&value.text);
    let (all, mut found) = (words(&masked), Vec::new());
    let is_macro = |at: usize| value.text[all[at].range.clone()].starts_with('$');
    if !all.iter().enumerate().find(|(at, _)| !is_macro(*at))?.1.is("[") && !all.last()?.is(";") {
        return None;
    }
    let mut at = 0;
    while let Some(word) = all.get(at) {
        let is_named = matches!(word.kind, TokenKind::Word | TokenKind::QuotedName)
            && all.get(at + 1).is_some_and(|next| next.is("="));
        if !is_named {
            (matches!(word.text, "[" | "]" | ";") || is_macro(at)).then_some(())?;
            at += 1;
            continue;
        }
        let mut depth = 0;
        let inside = all[at + 2..].iter().take_while(|word| {
            depth += word.nesting();
            depth > 0 || depth == 0 && !word.is(";")
        });
        let inside = &all[at + 2..][..inside.count()];
        let range = inside.first()?.range.start..inside.last()?.range.end;
        found.push((value.text[word.range.clone()].into(), value.slice(range)));
        at += 2 + inside.len();
    }
    Some(found).filter(|found| !found.is_empty())
}
