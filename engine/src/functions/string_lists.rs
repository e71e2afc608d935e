//! Lists that are written as one string, such as `"a, b, c"`.

use smallvec::SmallVec;

use super::pattern::Pattern;
use super::{Call, error_first};
use crate::eval::{Eval, Evaluator, Stop, Val};
use crate::name::caseless_order;
use crate::number::{is_space, leading_real, prefix_len, split_sign, truncate};
use crate::release::Behaviour;

const DELIMITERS: &[u8] = b", ";
const MEMBERSHIP_DELIMITERS: &[u8] = b", \t\r\n";

#[derive(Clone, Copy)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    pub fn of(bytes: &[u8]) -> ByteSet {
        let mut bits = [0; 4];
        for &byte in bytes {
            bits[usize::from(byte / 64)] |= 1 << (byte % 64);
        }
        ByteSet(bits)
    }

    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }
}

fn pieces<'t>(list: &'t [u8], delimiters: &[u8]) -> impl Iterator<Item = &'t [u8]> + use<'t> {
    let delimiters = ByteSet::of(delimiters);
    list.split(move |&byte| delimiters.has(byte)).filter(|piece| !piece.is_empty())
}

/// The pieces, trimmed, without the blank ones.
pub(super) fn items<'t>(
    list: &'t [u8],
    delimiters: &[u8],
) -> impl Iterator<Item = &'t [u8]> + use<'t> {
    pieces(list, delimiters).filter_map(|piece| {
        let last = piece.iter().rposition(|&byte| !is_space(byte))?;
        Some(&piece[prefix_len(piece, is_space)..=last])
    })
}

pub(super) fn size<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    Ok(match call.all(evaluator, [Val::String(DELIMITERS); 2])? {
        [Val::String(list), Val::String(delimiters)] => {
            Val::Integer(items(list, delimiters).count() as i64)
        }
        _ => Val::Error,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Summary {
    Sum,
    Average,
    Minimum,
    Maximum,
}

/// As C's `scanf`, which unlike `strtod` refuses a `0x` or an `infinity` that breaks off.
fn scanned_real(item: &[u8]) -> Option<f64> {
    let text = split_sign(item).1;
    let start = text[..text.len().min(8)].to_ascii_lowercase();
    let broken_off = match &start[..] {
        [b'0', b'x', rest @ ..] => {
            !rest.first().is_some_and(|b| b.is_ascii_hexdigit() || *b == b'.')
        }
        start => start.starts_with(b"infi") && start != b"infinity",
    };
    leading_real(item).filter(|_| !broken_off)
}

pub(super) fn summarize<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    summary: Summary,
) -> Eval<'a> {
    let [Val::String(list), Val::String(delimiters)] =
        call.all(evaluator, [Val::String(DELIMITERS); 2])?
    else {
        return Ok(Val::Error);
    };
    // The minimum and maximum start from C's `FLT_MAX` and `FLT_MIN`, and `FLT_MIN` is above zero.
    let mut result = match summary {
        Summary::Minimum => f32::MAX.into(),
        Summary::Maximum => f32::MIN_POSITIVE.into(),
        _ => 0.0,
    };
    let (mut count, mut all_integers) = (0.0, true);
    for item in items(list, delimiters) {
        evaluator.spend(1)?;
        let Some(number) = scanned_real(item) else { return Ok(Val::Error) };
        all_integers &= item.iter().all(|byte| matches!(byte, b'+' | b'-' | b'0'..=b'9'));
        count += 1.0;
        result = match summary {
            Summary::Sum | Summary::Average => result + number,
            Summary::Minimum if number < result => number,
            Summary::Maximum if number > result => number,
            _ => result,
        };
    }
    if summary == Summary::Average {
        result /= count;
    }
    Ok(match summary {
        Summary::Sum | Summary::Average if count == 0.0 => Val::Real(0.0),
        _ if count == 0.0 => Val::Undefined,
        _ if all_integers => Val::Integer(truncate(result)),
        _ => Val::Real(result),
    })
}

/// Evaluates two strings and the delimiters for `test`. An `undefined` string is taken as empty,
/// and `undefined` delimiters as the default ones.
fn membership<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    test: impl FnOnce(&[u8], &[u8], &[u8]) -> bool,
) -> Eval<'a> {
    let text = |value, default| match value {
        Val::String(text) => Some(text),
        Val::Undefined => Some(default),
        _ => None,
    };
    let [first, second, delimiters] = call.values(evaluator)?;
    Ok(match (text(first, &b""[..]), text(second, b""), text(delimiters, MEMBERSHIP_DELIMITERS)) {
        (.., Some(_)) if first.is_undefined() && second.is_undefined() => Val::Undefined,
        (Some(first), Some(second), Some(delimiters)) => {
            Val::Boolean(test(first, second, delimiters))
        }
        _ => Val::Error,
    })
}

pub(super) fn member<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    caseless: bool,
) -> Eval<'a> {
    membership(evaluator, call, |sought, list, delimiters| {
        items(list, delimiters)
            .any(|item| item == sought || (caseless && item.eq_ignore_ascii_case(sought)))
    })
}

/// Returns a test for membership in `items` that stays quick when there are many.
fn set_of<'t>(items: impl Iterator<Item = &'t [u8]>, caseless: bool) -> impl Fn(&[u8]) -> bool {
    let order = if caseless { caseless_order } else { <[u8]>::cmp };
    let mut sorted: SmallVec<[&[u8]; 16]> = items.collect();
    sorted.sort_unstable_by(|left, right| order(left, right));
    move |sought| sorted.binary_search_by(|item| order(item, sought)).is_ok()
}

pub(super) fn subset<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    caseless: bool,
) -> Eval<'a> {
    membership(evaluator, call, |part, whole, delimiters| {
        let mut wanted = items(part, delimiters).peekable();
        // An empty string is a subset, but a string of only delimiters is not.
        part.is_empty()
            || (wanted.peek().is_some() && wanted.all(set_of(items(whole, delimiters), caseless)))
    })
}

pub(super) fn intersect<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let values = match call.all(evaluator, [Val::String(b""); 3]) {
        Err(Stop::Abort | Stop::AbortInBase) => return Ok(Val::Error),
        values => values?,
    };
    let [Val::String(left), Val::String(right), Val::String(delimiters)] = values else {
        return Ok(error_first(&values));
    };
    let delimiters = if delimiters.is_empty() { DELIMITERS } else { delimiters };
    // These pieces are not trimmed.
    Ok(Val::Boolean(pieces(left, delimiters).any(set_of(pieces(right, delimiters), false))))
}

pub(super) fn regexp_member<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let defaults = [Val::Error, Val::Error, Val::String(DELIMITERS), Val::String(b"")];
    let [Val::String(pattern), Val::String(list), Val::String(delimiters), Val::String(options)] =
        call.all(evaluator, defaults)?
    else {
        return Ok(Val::Error);
    };
    let mut items = items(list, delimiters).peekable();
    match (Pattern::new(evaluator, pattern, &options.to_ascii_lowercase())?, items.peek()) {
        (None, None) if evaluator.has(Behaviour::EmptyListBeforePattern) => Ok(Val::Undefined),
        (None, _) => Ok(Val::Error),
        (Some(_), None) => Ok(Val::Undefined),
        (Some(pattern), Some(_)) => pattern.matches_any(evaluator, items).map(Val::Boolean),
    }
}
