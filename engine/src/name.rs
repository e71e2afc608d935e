//! Names, which ignore ASCII case and are hashed once, while parsing.

use std::cmp::Ordering;

/// A name to look up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key<'a> {
    pub bytes: &'a [u8],
    pub hash: u32,
}

impl<'a> Key<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Key { bytes, hash: hash(bytes) }
    }
}

/// The scoping words, which stand for something when no attribute has their name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    Plain,
    Own,
    My,
    Parent,
    Root,
    CurrentTime,
    /// `TARGET` is an ordinary name that a match defines. It has a variant only for a fast path.
    Target,
}

impl Word {
    #[inline]
    pub fn of(name: &[u8]) -> Word {
        let is = |word: &[u8]| name.eq_ignore_ascii_case(word);
        match name.len() {
            2 if is(b"my") => Word::My,
            4 if is(b"self") => Word::Own,
            4 if is(b"root") => Word::Root,
            6 if is(b"parent") => Word::Parent,
            6 if is(b"target") => Word::Target,
            8 if is(b"toplevel") => Word::Root,
            11 if is(b"currenttime") => Word::CurrentTime,
            _ => Word::Plain,
        }
    }
}

/// Equal for names that differ only in case.
#[inline]
pub(crate) fn hash(name: &[u8]) -> u32 {
    const CASE_BITS: u64 = 0x2020_2020_2020_2020;
    let mix = |state: u64, word: u64| {
        let product = u128::from(state ^ (word | CASE_BITS)) * 0x9E37_79B9_7F4A_7C15;
        (product >> 64) as u64 ^ product as u64
    };
    let mut state = (name.len() as u64) << 56;
    let last = if let Some(last) = name.last_chunk() {
        for word in name[..name.len() - 1].as_chunks().0 {
            state = mix(state, u64::from_le_bytes(*word));
        }
        u64::from_le_bytes(*last)
    } else {
        name.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    };
    mix(state, last) as u32
}

#[inline]
pub(crate) fn same(left: &[u8], right: &[u8]) -> bool {
    if left.len() != right.len() {
        return false;
    }
    // Names are nearly always spelled alike, and most fit in two words.
    let alike = match left.len() {
        8..=16 => {
            left.first_chunk::<8>() == right.first_chunk()
                && left.last_chunk::<8>() == right.last_chunk()
        }
        4..8 => {
            left.first_chunk::<4>() == right.first_chunk()
                && left.last_chunk::<4>() == right.last_chunk()
        }
        _ => false,
    };
    alike || left.eq_ignore_ascii_case(right)
}

/// The order of C's `strcasecmp`.
pub(crate) fn caseless_order(left: &[u8], right: &[u8]) -> Ordering {
    let lower = u8::to_ascii_lowercase;
    left.iter().map(lower).cmp(right.iter().map(lower))
}

/// Whether the start of a long-form line looks like a name. Daemons publish names such as
/// `user:stat` and `Gpu-1.Memory`, so those do.
pub(crate) fn is_usual(name: &[u8]) -> bool {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    name.first().is_some_and(|first| is_word(first) && !first.is_ascii_digit())
        && name.last().is_some_and(is_word)
        && name.iter().all(|byte| is_word(byte) || b":.-@".contains(byte))
}

/// Whether it is `+Name` or `MY.Name`, as only a submit file writes an attribute.
pub(crate) fn has_submit_prefix(name: &[u8]) -> bool {
    name.get(..3).is_some_and(|prefix| prefix.eq_ignore_ascii_case(b"MY."))
        || name.strip_prefix(b"+").is_some_and(is_usual)
}
