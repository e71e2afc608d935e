//! Rounding, powers and random numbers.

use super::Call;
use super::convert::to_real;
use crate::eval::{Eval, Evaluator, Stop, Val};
use crate::number::truncate;

pub(super) fn rounded<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    round: fn(f64) -> f64,
) -> Eval<'a> {
    Ok(match call.argument(evaluator, 0)? {
        Val::Integer(value) => Val::Integer(value),
        other => to_real(other, evaluator.release)
            .map_or(Val::Error, |real| Val::Integer(truncate(round(real)))),
    })
}

pub(super) fn pow<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let [base, exponent] = call.values(evaluator)?;
    let Some(power) = to_real(base, evaluator.release)
        .zip(to_real(exponent, evaluator.release))
        .map(|(b, e)| b.powf(e))
    else {
        return Ok(Val::Error);
    };
    Ok(match (base, exponent) {
        // Adding a half and truncating leaves negative results one too high: `pow(-2,3)` is -7.
        (Val::Integer(_), Val::Integer(0..)) => Val::Integer(truncate(power + 0.5)),
        _ => Val::Real(power),
    })
}

pub(super) fn quantize<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    /// `quantize` treats a step this small as zero.
    const SMALLEST_STEP: f64 = 1e-8;
    let [value, mut step] = call.values(evaluator)?;
    let Some(real) = to_real(value, evaluator.release) else { return Ok(Val::Error) };
    if let Val::List(list) = step {
        step = Val::Integer(0);
        for element in list.elements() {
            evaluator.element_after(element, &mut step)?;
            match to_real(step, evaluator.release) {
                None => return Ok(Val::Error),
                Some(bound) if bound >= real => return Ok(step),
                Some(_) => {}
            }
        }
    }
    Ok(match (value, step, to_real(step, evaluator.release)) {
        (.., None) => Val::Error,
        (.., Some(step)) if step.abs() <= SMALLEST_STEP => value,
        // This rounds up only for positive numbers: `quantize(-4,2)` is -2.
        (Val::Integer(value), Val::Integer(step), _) => Val::Integer(
            value.wrapping_add(step).wrapping_sub(1).wrapping_div(step).wrapping_mul(step),
        ),
        (.., Some(step)) => Val::Real((real / step).ceil() * step),
    })
}

pub(super) fn random<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let [bound] = call.all(evaluator, [Val::Real(1.0)])?;
    evaluator.has_drawn = true;
    let bits = evaluator.settings.random_bits();
    match bound {
        // An integer bound is cut to 32 bits.
        Val::Integer(bound) if bound as i32 > 0 => {
            Ok(Val::Integer((((bits >> 32) * u64::from(bound as u32)) >> 32) as i64))
        }
        Val::Integer(_) | Val::Real(..=0.0) => Err(Stop::Abort),
        Val::Real(bound) => Ok(Val::Real((bits >> 11) as f64 / (1_u64 << 53) as f64 * bound)),
        _ => Ok(Val::Error),
    }
}
