//! Conversions between kinds, for the functions of those names and for the others.

use super::Call;
use crate::eval::{Eval, Evaluator, Stop, Val};
use crate::number::{split_real, truncate, truncate_32};
use crate::print::{Printer, Style};
use crate::release::{Behaviour, Release};
use crate::time;
use crate::unit::Unit;

/// The number at the start of a string, and what its unit multiplies it by.
fn number_in(text: &[u8], release: Release) -> Option<(f64, f64)> {
    let (number, rest) = split_real(text)?;
    let letter = rest.first().filter(|_| release.has(Behaviour::UnitsInStrings));
    Some((number, letter.and_then(|letter| Unit::named(*letter)).map_or(1.0, Unit::factor)))
}

pub(super) fn to_real(value: Val<'_>, release: Release) -> Option<f64> {
    match value {
        Val::Boolean(truth) => Some(truth.into()),
        Val::Integer(value) => Some(value as f64),
        Val::Real(value) => Some(value),
        // A relative time is cut to 32 bits of whole seconds.
        Val::RelTime(seconds) => Some(truncate_32(seconds).into()),
        Val::AbsTime(instant) => Some(instant.seconds as f64),
        Val::String(text) => number_in(text, release).map(|(number, factor)| number * factor),
        _ => None,
    }
}

pub(super) fn to_integer(value: Val<'_>, release: Release) -> Option<i64> {
    match value {
        Val::Integer(value) => Some(value),
        Val::AbsTime(instant) => Some(instant.seconds),
        // The fraction is dropped before the unit counts: `int("1.5K")` is 1024.
        Val::String(text) => {
            number_in(text, release).map(|(number, factor)| truncate(number.trunc() * factor))
        }
        other => to_real(other, release).map(truncate),
    }
}

/// The text of a value; `None` for `undefined` and `error`.
pub(super) fn to_text<'a>(
    evaluator: &mut Evaluator<'a>,
    value: Val<'a>,
) -> Result<Option<&'a [u8]>, Stop> {
    let mut text = Vec::new();
    match value {
        Val::Undefined | Val::Error => return Ok(None),
        Val::String(bytes) => return evaluator.scan(bytes).map(|()| Some(bytes)),
        Val::Integer(value) => {
            return Ok(Some(evaluator.bytes(itoa::Buffer::new().format(value).as_bytes())?));
        }
        Val::AbsTime(instant) => time::write_absolute(&mut text, instant),
        Val::RelTime(seconds) => time::write_relative(&mut text, truncate_32(seconds).into()),
        other => Printer::new(&mut text, Style::Library).within(evaluator.matched).value(other),
    }
    Ok(Some(evaluator.bytes(&text)?))
}

pub(super) fn int<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let value = call.argument(evaluator, 0)?;
    Ok(to_integer(value, evaluator.release)
        .map_or_else(|| super::undefined_first(&[value]), Val::Integer))
}

pub(super) fn real<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let value = call.argument(evaluator, 0)?;
    Ok(to_real(value, evaluator.release)
        .map_or_else(|| super::undefined_first(&[value]), Val::Real))
}

pub(super) fn bool<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    Ok(match call.argument(evaluator, 0)? {
        Val::String(text) if text.eq_ignore_ascii_case(b"true") => Val::Boolean(true),
        Val::String(text) if text.eq_ignore_ascii_case(b"false") => Val::Boolean(false),
        Val::String(_) | Val::Undefined => Val::Undefined,
        Val::RelTime(seconds) => Val::Boolean(truncate_32(seconds) != 0),
        other => other.truth().map_or(Val::Error, Val::Boolean),
    })
}
