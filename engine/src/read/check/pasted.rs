//! Lines that stand between ads but could be damage, so that skipping one needs a warning.

use bstr::ByteSlice;

use super::Problem;

/// How much of a line is enough to recognise it.
pub(in crate::read) const LOOKAHEAD: usize = 256;

/// What the line at the start of `text` is, if it is no part of an ad.
pub(in crate::read) fn recognise(text: &[u8]) -> Option<Problem> {
    let line = text[..text.len().min(LOOKAHEAD)].lines().next()?;
    if is_prompt(line) {
        Some(Problem::Prompt)
    } else {
        is_tagged_separator(line).then_some(Problem::TaggedSeparator)
    }
}

/// `[alice@ap ~]$ …`, `alice@ap:~$ …`, `bash-5.1$ …`, `$ …`, `% condor_q …` or `PS C:\> …`.
pub(super) fn is_prompt(line: &[u8]) -> bool {
    // A prompt ends before anything that could start a value.
    let is_sign = |byte: &u8| matches!(byte, b'$' | b'#' | b'%' | b'>');
    let mut plain = line.iter().take_while(|byte| !matches!(byte, b'=' | b'"' | b'\''));
    let Some(end) = plain.position(is_sign) else { return false };
    let (before, sign, command) = (&line[..end], line[end], &line[end + 1..]);
    let in_comment = ["//", "/*", "<!"].iter().any(|opening| before.contains_str(opening));
    let names_a_host = before.contains(&b'@') && !in_comment;
    let is_spaced = matches!(command.first(), None | Some(b' '));
    match sign {
        b'$' => is_spaced && (before.is_empty() || names_a_host || before.contains_str("sh-")),
        b'#' => is_spaced && (names_a_host || before.contains_str("sh-")),
        b'%' | b'>' if names_a_host => is_spaced,
        b'%' => before.is_empty() && command.starts_with(b" condor_"),
        b'>' => before.starts_with(b"PS ") || before.get(1..3) == Some(b":\\"),
        _ => false,
    }
}

/// A cron job may end an ad with `- slot1` or `- update:true`. But `- Used` may be the second half
/// of `Free = Total - Used`.
fn is_tagged_separator(line: &[u8]) -> bool {
    let is_tag = |byte: &u8| byte.is_ascii_alphanumeric() || b"_:. \t".contains(byte);
    line.strip_prefix(b"-").is_some_and(|tag| {
        tag.trim_ascii().first().is_some_and(u8::is_ascii_alphabetic) && tag.iter().all(is_tag)
    })
}
