//! `use FEATURE : Name(arguments), Other`.

use super::calls::closing_bracket;

/// Cuts at the marks that stand outside brackets and quotes.
fn split_outside<'t>(text: &'t str, marks: &[char]) -> Vec<&'t str> {
    let (mut depth, mut is_quoted) = (0, false);
    let is_cut = |letter: char| {
        is_quoted ^= letter == '"';
        if !is_quoted {
            depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
        }
        depth == 0 && !is_quoted && marks.contains(&letter)
    };
    text.split(is_cut).collect()
}

/// Each template's name, and what stands between its brackets.
pub fn uses(mut rest: &str) -> Vec<(&str, &str)> {
    let mut all = Vec::new();
    loop {
        rest = rest.trim_start_matches([',', ' ', '\t']);
        if rest.is_empty() {
            return all;
        }
        let (name, after) =
            rest.split_at(rest.find([',', ' ', '\t', '(']).unwrap_or(rest.len()).max(1));
        let after = after.trim_start();
        let end = closing_bracket(after);
        all.push((name, end.map_or("", |end| after[1..end].trim())));
        rest = &after[end.map_or(0, |end| end + 1)..];
    }
}

/// A template's text with its arguments in place of `$(1)`, `$(2+)`, `$(3?)`, `$(0#)` and `$(1:default)`.
pub fn filled_in(template: &str, all: &str) -> String {
    let given = if all.is_empty() { Vec::new() } else { split_outside(all, &[',']) };
    let (mut out, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        out += before;
        let inner = closing_bracket(after).map_or("", |end| &after[1..end]);
        let (which, default) = inner.split_once(':').unwrap_or((inner, ""));
        let digits = which.trim_end_matches(['?', '+', '#']);
        let Ok(number) = digits.parse::<usize>() else {
            (out, rest) = (out + "$", after);
            continue;
        };
        let onwards = given.get(number.saturating_sub(1)..).unwrap_or_default();
        let own = if number == 0 { all } else { onwards.first().map_or("", |own| own.trim()) };
        let value = match &which[digits.len()..] {
            "?" => u8::from(!own.is_empty()).to_string(),
            "#" => onwards.len().to_string(),
            "+" => onwards.join(",").trim().into(),
            _ => own.into(),
        };
        out += &if value.is_empty() { filled_in(default, all) } else { value };
        rest = &after[inner.len() + 2..];
    }
    out + rest
}
