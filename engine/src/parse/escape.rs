//! Backslash escapes in strings and quoted names.

use crate::number::prefix_len;

pub(super) const HOLDS_NUL: &&str = &"a string cannot hold a zero byte";

/// Appends the text with the new syntax's escapes decoded. Fails on an escaped NUL.
pub(super) fn decode(mut text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    while let Some(at) = memchr::memchr(b'\\', text).filter(|at| at + 1 < text.len()) {
        out.extend_from_slice(&text[..at]);
        text = &text[at + 1..];
        let mut used = 1;
        out.push(match text[0] {
            b'a' => 0x07,
            b'b' => 0x08,
            b'f' => 0x0C,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'v' => 0x0B,
            first @ b'0'..=b'7' => {
                let longest = text.len().min(if first <= b'3' { 3 } else { 2 });
                used = prefix_len(&text[..longest], |byte| matches!(byte, b'0'..=b'7'));
                let value = text[..used].iter().fold(0, |value, digit| value * 8 + (digit - b'0'));
                (value != 0).then_some(value)?
            }
            other => other,
        });
        text = &text[used..];
    }
    out.extend_from_slice(text);
    Some(())
}

/// Appends a long-form string, in which a backslash escapes only the quote.
pub(super) fn decode_long(text: &[u8], quote: u8, out: &mut Vec<u8>) {
    let mut start = 0;
    for at in memchr::memchr_iter(quote, text) {
        out.extend_from_slice(&text[start..at - 1]);
        start = at;
    }
    out.extend_from_slice(&text[start..]);
}
