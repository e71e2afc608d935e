//! An expression as tokens. It is never parsed here, since the releases disagree on how.

use std::ops::Range;

use bstr::ByteSlice;

use crate::model::{Token, TokenKind, tokens};
use crate::syntax::{is_plain_name, is_scope_word};

#[derive(Clone, Debug)]
pub struct Word<'t> {
    pub kind: TokenKind,
    pub text: &'t str,
    pub range: Range<usize>,
}

/// Without spaces and comments. A character that starts no token is left out too.
pub fn words(text: &str) -> Vec<Word<'_>> {
    let mut end = 0;
    let placed = tokens(text.as_bytes()).filter_map(|token| {
        let range = end..end + token.text.len();
        end = range.end;
        Some(Word { kind: token.kind, text: text.get(range.clone())?, range })
    });
    placed.filter(|word| !matches!(word.kind, TokenKind::Space | TokenKind::Comment)).collect()
}

impl Word<'_> {
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_constant(&self) -> bool {
        matches!(self.kind, TokenKind::Number | TokenKind::String)
    }

    /// 1 for a bracket that opens, and -1 for one that closes.
    pub fn nesting(&self) -> i32 {
        i32::from(matches!(self.text, "(" | "[" | "{"))
            - i32::from(matches!(self.text, ")" | "]" | "}"))
    }

    pub fn is_operator(&self) -> bool {
        self.kind == TokenKind::Symbol && self.nesting() == 0 && self.text != "."
            || self.is("is")
            || self.is("isnt")
    }
}

/// The positions of the words that may name an attribute.
pub fn names(words: &[Word<'_>]) -> Vec<usize> {
    let is_name = |&at: &usize| {
        let name = words[at].text.as_bytes();
        // A word such as `Left` is a scope only if something is selected from it.
        let next = words.get(at + 1).map_or("", |next| next.text);
        is_plain_name(name) && next != "(" && !(next == "." && is_scope_word(name))
    };
    (0..words.len()).filter(is_name).collect()
}

/// In upper case, the names in a text that are sought in its own ad first.
pub fn own_names(text: &str) -> Vec<String> {
    let all = words(text);
    let is_own = |at: &usize| match all[..*at] {
        [.., ref scope, ref dot] if dot.is(".") => scope.is("my"),
        _ => true,
    };
    names(&all).into_iter().filter(is_own).map(|at| all[at].text.to_ascii_uppercase()).collect()
}

/// Whether an ad is written in a text that also refers to some name.
pub fn has_nested_ad(text: &str) -> bool {
    let all = words(text);
    let is_defined = |at: &usize| all.get(at + 1).is_some_and(|next| next.is("="));
    let (defined, used): (Vec<_>, Vec<_>) = names(&all).into_iter().partition(is_defined);
    !defined.is_empty() && !used.is_empty()
}

/// A block of configuration may have several lines, and comments at their ends. Each byte keeps its place.
pub fn on_one_line(text: &str) -> String {
    if !text.contains('\n') {
        return text.into();
    }
    let blank = |token: Token<'_>| match token.kind {
        TokenKind::Comment => vec![b' '; token.text.len()],
        _ => token.text.replace("\n", " ").replace("\r", " "),
    };
    String::from_utf8_lossy(&tokens(text.as_bytes()).flat_map(blank).collect::<Vec<_>>())
        .into_owned()
}

/// What two spellings of one expression share: daemons print it with other spaces than it was written.
pub fn key(text: &str) -> String {
    let part = |word: &Word<'_>| match word.kind {
        TokenKind::Word => word.text.to_ascii_lowercase(),
        _ => word.text.into(),
    };
    words(text).iter().map(part).collect::<Vec<_>>().join(" ")
}

/// Whether it is a number, a string or a keyword that every release reads alike.
pub fn is_plain_value(text: &str) -> bool {
    const MOST_DIGITS: usize = 18;
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_real = || {
        digits.contains('.')
            && !digits.contains(|letter: char| letter.is_alphabetic() && !"eE".contains(letter))
            && digits.parse::<f64>().is_ok()
    };
    match digits.as_bytes() {
        [b'"', inner @ .., b'"'] => !inner.contains(&b'"') && digits == text,
        [b'0'] => true,
        all @ [b'1'..=b'9', ..] if all.iter().all(u8::is_ascii_digit) => all.len() <= MOST_DIGITS,
        [b'0'..=b'9', ..] => is_real(),
        _ => ["true", "false", "undefined"].iter().any(|word| text.eq_ignore_ascii_case(word)),
    }
}
