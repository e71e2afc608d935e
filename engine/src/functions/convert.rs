//! Conversions between kinds, for the functions of those names and for the others.

use super::Call;
use crate::eval::{Eval, Evaluator, Stop, Val};
use crate::number::{leading_real, truncate, truncate_32};
use crate::print::{Printer, Style};
use crate::time;

pub(super) fn to_real(value: Val<'_>) -> Option<f64> {
    match value {
        Val::Boolean(truth) => Some(truth.into()),
        Val::Integer(value) => Some(value as f64),
        Val::Real(value) => Some(value),
        // A relative time is cut to 32 bits of whole seconds.
        Val::RelTime(seconds) => Some(truncate_32(seconds).into()),
        Val::AbsTime(instant) => Some(instant.seconds as f64),
        Val::String(text) => leading_real(text),
        _ => None,
    }
}

pub(super) fn to_integer(value: Val<'_>) -> Option<i64> {
    match value {
        Val::Integer(value) => Some(value),
        Val::AbsTime(instant) => Some(instant.seconds),
        other => to_real(other).map(truncate),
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
    Ok(to_integer(value).map_or_else(|| super::undefined_first(&[value]), Val::Integer))
}

pub(super) fn real<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let value = call.argument(evaluator, 0)?;
    Ok(to_real(value).map_or_else(|| super::undefined_first(&[value]), Val::Real))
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
