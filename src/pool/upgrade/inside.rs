//! The parts of an expression that are looked at by themselves: its clauses, what does not depend on
//! chance, and the code in its strings.

use super::words::{Word, words};
use crate::model::TokenKind;

/// The operands of `&&` and `||`, at any depth of parentheses. A `?` may bind more loosely than those,
/// so what has one is not cut.
pub fn clauses(text: &str) -> Vec<&str> {
    let (all, mut found) = (words(text), Vec::new());
    let mut waiting = vec![&all[..]];
    while let Some(words @ [first, ..]) = waiting.pop() {
        let mut depth = 0;
        let is_outside = |at: &usize| {
            depth += words[*at].nesting();
            depth == 0
        };
        let outside: Vec<_> = (0..words.len()).filter(is_outside).collect();
        let cuts: Vec<_> =
            outside.iter().filter(|at| matches!(words[**at].text, "&&" | "||")).collect();
        if first.is("(") && outside == [words.len() - 1] && words.len() > 2 {
            waiting.push(&words[1..words.len() - 1]);
        } else if cuts.is_empty() || outside.iter().any(|at| words[*at].text.starts_with('?')) {
            found.push(&text[first.range.start..words[words.len() - 1].range.end]);
        } else {
            let starts = [0].into_iter().chain(cuts.iter().map(|at| **at + 1));
            let ends = cuts.iter().map(|at| **at).chain([words.len()]);
            waiting.extend(
                starts
                    .zip(ends)
                    .map(|(start, end)| &words[start..end])
                    .filter(|own| !own.is_empty()),
            );
        }
    }
    found
}

/// The text with an attribute in the place of each call of a function that `is_chance` names, and then
/// the arguments of those calls, as lists.
pub fn without_chance(text: &str, is_chance: &dyn Fn(&str) -> bool) -> Vec<String> {
    let all = words(text);
    let is_call = |pair: &[Word<'_>]| {
        pair[0].kind == TokenKind::Word && pair[1].is("(") && is_chance(pair[0].text)
    };
    let call = all.windows(2).position(is_call).and_then(|name| {
        let mut depth = 0;
        let closes = |word: &&Word<'_>| {
            depth += word.nesting();
            depth == 0
        };
        Some((&all[name], &all[name + 1], all[name + 1..].iter().find(closes)?))
    });
    let Some((name, open, close)) = call else { return vec![text.into()] };
    let (before, after) = (&text[..name.range.start], &text[close.range.end..]);
    let arguments = &text[open.range.end..close.range.start];
    let parts = [format!("{before}result_of_{}{after}", name.text), format!("{{{arguments}}}")];
    parts.iter().flat_map(|part| without_chance(part, is_chance)).collect()
}

/// A string among the arguments of `eval`.
pub struct Code {
    pub text: String,
    /// In the expression: of each byte, and then of the end.
    pub offsets: Vec<usize>,
}

fn code_of(string: &Word<'_>) -> Code {
    let inner = string.text.get(1..string.text.len() - 1).unwrap_or_default();
    let (mut text, mut offsets, mut start) = (String::new(), Vec::new(), string.range.start + 1);
    for (number, part) in inner.split("\\\"").enumerate() {
        if number > 0 {
            text.push('"');
            offsets.push(start - 2);
        }
        text += part;
        offsets.extend(start..start + part.len());
        start += part.len() + 2;
    }
    offsets.push(string.range.end - 1);
    Code { text, offsets }
}

pub fn codes(text: &str) -> Vec<Code> {
    let (words, mut found) = (words(text), Vec::new());
    // How deep in the outermost call of `eval` a word is.
    let mut depth = 0;
    for (before, word) in words.iter().zip(words.iter().skip(1)) {
        if depth > 0 || before.is("eval") && word.is("(") {
            depth += word.nesting();
            found.extend((word.kind == TokenKind::String).then(|| code_of(word)));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clauses_are_cut_only_where_every_release_agrees() {
        let mut found = clauses("(a && (b || f(c && d))) && (e ?: g && h) && !(i || j)");
        found.sort_unstable();
        assert_eq!(found, ["!(i || j)", "a", "b", "e ?: g && h", "f(c && d)"]);
        assert_eq!(clauses("(a) + (b)"), ["(a) + (b)"]);
    }

    #[test]
    fn code_knows_where_it_stands() {
        let text = r#""x" + eval(strcat("a == \"b\" ?: 1")) + "y""#;
        let [code] = &codes(text)[..] else { panic!("one string is code") };
        assert_eq!(code.text, r#"a == "b" ?: 1"#);
        assert_eq!(&text[code.offsets[5]..code.offsets[8]], r#"\"b\""#);
    }
}
