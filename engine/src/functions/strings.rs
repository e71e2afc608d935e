//! Joining, cutting and comparing strings.

use std::cmp::Ordering;

use bstr::ByteSlice;
use smallvec::SmallVec;

use super::convert::to_text;
use super::{Call, undefined_first};
use crate::eval::{Element, Eval, Evaluator, Stop, Val};
use crate::number::{digits_len, is_space, prefix_len};
use crate::release::Behaviour;

type Buffer = SmallVec<[u8; 128]>;

/// A call of `strcat` or `join` counts as one reference towards `MAX_REFERENCES`. If it aborts,
/// that reference is never released.
pub(super) fn as_reference<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    function: fn(&mut Evaluator<'a>, &Call<'a>) -> Eval<'a>,
) -> Eval<'a> {
    if call.len() == 0 {
        return Ok(Val::String(b""));
    }
    evaluator.references_left = evaluator.references_left.checked_sub(1).ok_or(Stop::Abort)?;
    function(evaluator, call).inspect(|_| evaluator.references_left += 1)
}

pub(super) fn strcat<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let mut joined = Buffer::new();
    for &argument in call.arguments {
        let value = evaluator.eval(call.site, argument)?;
        let Some(text) = to_text(evaluator, value)? else { return Ok(value) };
        evaluator.room_for(joined.len() + text.len())?;
        joined.extend_from_slice(text);
    }
    evaluator.string(&joined)
}

pub(super) fn join<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let (last, rest) = (call.len() - 1, &call.arguments[1..]);
    // With one or two arguments, the last is evaluated first to see if it is a list. If it is not,
    // it is evaluated again.
    let looked = if last <= 1 { first_look(evaluator, call, last) } else { Ok(Val::Undefined) };
    let separator = match (looked, last) {
        (Ok(Val::List(_)), 0) => Val::String(b""),
        (Err(stop), 0) | (Err(stop @ (Stop::Runaway | Stop::Limit(_))), _) => return Err(stop),
        _ => call.argument(evaluator, 0)?,
    };
    if separator.is_error() {
        return Ok(separator);
    }
    match looked? {
        Val::List(list) => join_items(evaluator, separator, list.elements()),
        _ => {
            join_items(evaluator, separator, rest.iter().map(|&id| Element::Written(call.site, id)))
        }
    }
}

/// Evaluates an argument to see if it is a list. An abort here does not end `join`, which evaluates
/// the argument again. It is passed on only if that would abort in the same way.
fn first_look<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>, index: usize) -> Eval<'a> {
    let before = evaluator.surroundings();
    let value = call.argument(evaluator, index);
    if evaluator.surroundings() == before { value } else { crate::eval::catching_abort(value) }
}

fn join_items<'a>(
    evaluator: &mut Evaluator<'a>,
    separator: Val<'a>,
    items: impl Iterator<Item = Element<'a>>,
) -> Eval<'a> {
    let (mut any_undefined, mut any_defined) = (separator.is_undefined(), false);
    let separator = to_text(evaluator, separator)?.unwrap_or_default();
    let mut joined = Buffer::new();
    for item in items {
        let value = evaluator.element(item)?;
        match to_text(evaluator, value)? {
            None if value.is_error() => return Ok(Val::Error),
            None => any_undefined = true,
            Some(text) => {
                any_defined = true;
                evaluator.room_for(joined.len() + separator.len() + text.len())?;
                // Leading empty items get no separator.
                if !joined.is_empty() {
                    joined.extend_from_slice(separator);
                }
                joined.extend_from_slice(text);
            }
        }
    }
    if any_undefined && !any_defined { Ok(Val::Undefined) } else { evaluator.string(&joined) }
}

pub(super) fn substr<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let values = call.all(evaluator, [Val::Error, Val::Error, Val::Integer(i32::MAX.into())])?;
    let [Val::String(text), Val::Integer(offset), Val::Integer(length)] = values else {
        return Ok(undefined_first(&values));
    };
    // Both numbers are cut to 32 bits, and count from the end when negative.
    let within = |number: i64, size: usize| match number as i32 {
        back @ ..0 => size.saturating_sub(back.unsigned_abs() as usize),
        forward => size.min(forward as usize),
    };
    let rest = &text[within(offset, text.len())..];
    Ok(Val::String(&rest[..within(length, rest.len())]))
}

pub(super) fn change_case<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    change: fn(&mut [u8]),
) -> Eval<'a> {
    let value = call.argument(evaluator, 0)?;
    let Some(text) = to_text(evaluator, value)? else { return Ok(value) };
    let changed = evaluator.bytes(text)?;
    change(changed);
    Ok(Val::String(changed))
}

pub(super) fn compare<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    order: fn(&[u8], &[u8]) -> i64,
) -> Eval<'a> {
    let [left, right] = call.values(evaluator)?;
    Ok(match (to_text(evaluator, left)?, to_text(evaluator, right)?) {
        (Some(left), Some(right)) => Val::Integer(order(left, right)),
        _ => undefined_first(&[left, right]),
    })
}

/// Orders text with its runs of digits compared as numbers. `versioncmp` returns the result as it
/// is, so its magnitude matters: a difference of leading zeros, of lengths or of bytes.
pub(super) fn version_order(left: &[u8], right: &[u8]) -> i64 {
    let shared = left.iter().zip(right).take_while(|(left, right)| left == right).count();
    let byte = |text: &[u8]| text.get(shared).map_or(0, |&byte| i64::from(byte as i8));
    let run_start =
        left[..shared].iter().rposition(|byte| !byte.is_ascii_digit()).map_or(0, |at| at + 1);
    // A run's last zero is its value, not a leading zero.
    let shape = |text: &[u8]| {
        let digits = digits_len(&text[run_start..]);
        let leading = &text[run_start..run_start + digits.checked_sub(1)?];
        Some((prefix_len(leading, |digit| digit == b'0') as i64, digits as i64))
    };
    match (shape(left), shape(right)) {
        (Some((left, _)), Some((right, _))) if left != right => right - left,
        (Some((0, left)), Some((0, right))) if left != right => left - right,
        _ => byte(left) - byte(right),
    }
}

pub(super) fn version_test<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    spelling: &str,
    test: fn(Ordering) -> bool,
) -> Eval<'a> {
    // Unlike all other functions, these have case-sensitive names in most releases.
    let is_misspelled = call.site.tree.bytes(call.name) != spelling.as_bytes()
        && !evaluator.has(Behaviour::CaselessVersionTests);
    Ok(match compare(evaluator, call, version_order)? {
        Val::Integer(_) if is_misspelled => Val::Error,
        Val::Integer(order) => Val::Boolean(test(order.cmp(&0))),
        other => other,
    })
}

pub(super) fn version_in_range<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let [version, low, high] = call.values(evaluator)?;
    Ok(match [to_text(evaluator, version)?, to_text(evaluator, low)?, to_text(evaluator, high)?] {
        [Some(version), Some(low), Some(high)] => {
            Val::Boolean(version_order(low, version) <= 0 && version_order(version, high) <= 0)
        }
        _ => undefined_first(&[low, high]),
    })
}

pub(super) fn split<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let [Val::String(mut rest), Val::String(delimiters)] =
        call.all(evaluator, [Val::Error, Val::String(b", \t")])?
    else {
        return Ok(Val::Error);
    };
    let delimiters = super::string_lists::ByteSet::of(delimiters);
    // libclassad's "last delimiter" starts as -1, which equals the byte 0xFF.
    let (mut pieces, mut last_seen) = (SmallVec::<[Val<'a>; 8]>::new(), u8::MAX);
    while let Some(at) = rest.iter().position(|&byte| delimiters.has(byte)) {
        // An empty piece survives only if it ends in the last non-space delimiter seen.
        if at > 0 || last_seen == rest[at] {
            evaluator.room_for(size_of_val(&pieces[..]))?;
            pieces.push(Val::String(&rest[..at]));
        }
        if !is_space(rest[at]) {
            last_seen = rest[at];
        }
        rest = &rest[at + 1..];
    }
    if !rest.is_empty() {
        pieces.push(Val::String(rest));
    }
    evaluator.computed_list(&pieces)
}

pub(super) fn split_at_sign<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    name_comes_first: bool,
) -> Eval<'a> {
    let Val::String(name) = call.argument(evaluator, 0)? else { return Ok(Val::Error) };
    let without_sign: (&[u8], &[u8]) = if name_comes_first { (name, b"") } else { (b"", name) };
    let (before, after) = name.split_once_str("@").unwrap_or(without_sign);
    evaluator.computed_list(&[Val::String(before), Val::String(after)])
}
