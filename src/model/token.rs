//! Tokens of any text at all. Every byte belongs to exactly one.

use bstr::ByteSlice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Space,
    Comment,
    Number,
    String,
    Word,
    QuotedName,
    Symbol,
    /// A byte that starts no token, or a quote or comment that is never closed.
    Stray,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub kind: TokenKind,
    pub text: &'t [u8],
}

/// The length of the symbol that a text starts with.
fn symbol(text: &[u8]) -> Option<usize> {
    match text {
        [b'>', b'>', b'>', ..] | [b'=', b'?' | b'!', b'=', ..] => Some(3),
        [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'?', b':', ..] => Some(2),
        [first @ (b'<' | b'>' | b'&' | b'|'), second, ..] if first == second => Some(2),
        [b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b':' | b'?' | b'.', ..]
        | [b'~' | b'!' | b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'&' | b'|', ..]
        | [b'<' | b'>' | b'=', ..] => Some(1),
        _ => None,
    }
}

fn run(text: &[u8], passes: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&byte| !passes(byte)).unwrap_or(text.len())
}

fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x0B
}

/// The length of a quoted text, with the neighbours that merge with it.
fn quoted(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match *text.get(at).filter(|&&byte| byte != 0)? {
            b'\\' => at += 2,
            byte if byte == text[0] => {
                let next = at + 1 + run(&text[at + 1..], is_space);
                if text.get(next) != Some(&text[0]) {
                    return Some(at + 1);
                }
                at = next + 1;
            }
            _ => at += 1,
        }
    }
}

/// A number takes in the letters that touch it, so that `2K` and `0x1F` are one token.
fn number(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        let continues = match byte {
            b'.' => {
                text[..at].find_byteset(".eE").is_none()
                    || text[..at].find_byteset("xX").is_some() && !text[..at].contains(&b'.')
            }
            b'+' | b'-' => {
                text[at - 1] | 0x20 == b'e' && !text[..at].iter().any(|byte| byte | 0x20 == b'x')
            }
            b'i' | b'I' => false,
            _ => byte.is_ascii_alphanumeric(),
        };
        if !continues {
            break;
        }
        at += 1;
    }
    at
}

pub fn tokens(mut rest: &[u8]) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        let or_stray = |kind, length: Option<usize>| {
            length.map_or((TokenKind::Stray, 1), |length| (kind, length))
        };
        let (kind, length) = match rest {
            [] => return None,
            [first, ..] if is_space(*first) => (TokenKind::Space, run(rest, is_space)),
            [b'/', b'/', ..] => (TokenKind::Comment, run(rest, |byte| byte != b'\n' && byte != 0)),
            [b'/', b'*', body @ ..] => {
                or_stray(TokenKind::Comment, body.find("*/").map(|end| end + 4))
            }
            [b'"', ..] => or_stray(TokenKind::String, quoted(rest)),
            [b'\'', ..] => or_stray(TokenKind::QuotedName, quoted(rest)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number(rest)),
            // libclassad reads two dots as one.
            [b'.', b'.', b'0'..=b'9', ..] => (TokenKind::Number, 1 + number(&rest[1..])),
            [b'.', b'.', ..] => (TokenKind::Symbol, 2),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
                (TokenKind::Word, run(rest, |byte| byte.is_ascii_alphanumeric() || byte == b'_'))
            }
            _ => or_stray(TokenKind::Symbol, symbol(rest)),
        };
        Some(Token { kind, text: rest.split_off(..length)? })
    })
}

/// Where the first ad's brackets close, or the whole length.
pub fn first_ad_length(text: &[u8]) -> usize {
    let (mut depth, mut length) = (0, 0);
    for token in tokens(text) {
        length += token.text.len();
        depth += i32::from(token.text == b"[") - i32::from(token.text == b"]");
        if token.text == b"]" && depth <= 0 {
            break;
        }
    }
    length
}
