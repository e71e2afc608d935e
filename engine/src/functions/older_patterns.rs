//! Respells a pattern so that our PCRE2 reads it as the older one does that a release comes with.
//!
//! It covers what fuzzing has shown. An older PCRE2 also refuses a look-behind of varying length.

use crate::release::Behaviour::{self, PatternsBefore1034, PatternsBefore1045};
use crate::release::Release;

pub(super) const AGES: [Behaviour; 2] = [PatternsBefore1034, PatternsBefore1045];
/// No PCRE2 takes this, in a class or outside one.
const MALFORMED_ESCAPE: &str = "\\L";

/// Where a character stands in its pattern.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub is_escaped: bool,
    pub is_in_a_class: bool,
}

/// Whether what follows a `{` is a count with spaces or without a minimum, as in `{1, 2}` and `{,2}`.
fn is_newer_count(rest: &str) -> bool {
    let Some((count, _)) = rest.split_once('}') else { return false };
    count.chars().all(|letter| matches!(letter, '0'..='9' | ',' | ' ' | '\t'))
        && (count.contains([' ', '\t']) || count.starts_with(','))
}

/// What takes the place of the first character of `rest`, if it cannot stay.
pub(super) fn respelled(release: Release, rest: &str, place: Place) -> Option<&'static str> {
    let (age, respelled) = match (place.is_escaped, rest.as_bytes()) {
        (true, [b'x', next, ..]) if next.is_ascii_hexdigit() || *next == b'{' => return None,
        (true, [b'x', ..]) => (PatternsBefore1045, "x00"),
        (true, [b'k', ..]) if place.is_in_a_class => (PatternsBefore1045, &MALFORMED_ESCAPE[1..]),
        (false, [b'{', ..]) if is_newer_count(&rest[1..]) => (PatternsBefore1034, "\\{"),
        (false, [b'(', b'?', b'*' | b'a' | b'r', ..] | [b'(', b'?', b'<', b'*', ..])
            if !place.is_in_a_class =>
        {
            (PatternsBefore1034, MALFORMED_ESCAPE)
        }
        _ => return None,
    };
    release.has(age).then_some(respelled)
}
