//! Functions over lists. They evaluate elements in the caller's ad, not where the list was written.

use super::{Call, undefined_first};
use crate::eval::{Eval, Evaluator, Stop, Val, operators};
use crate::operator::Binary;

/// Folds a list's numbers, skipping `undefined`. `Err` is the result for anything else.
fn fold_numbers<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    mut combine: impl FnMut(Val<'a>, Val<'a>) -> Val<'a>,
) -> Result<Result<Option<Val<'a>>, Val<'a>>, Stop> {
    let list = match call.argument(evaluator, 0)? {
        Val::List(list) => list,
        other => return Ok(Err(undefined_first(&[other]))),
    };
    let mut folded = None;
    let mut last = Val::Undefined;
    for element in list.elements() {
        match evaluator.element_after(element, &mut last)? {
            Val::Undefined => {}
            number @ (Val::Boolean(_) | Val::Integer(_) | Val::Real(_)) => {
                folded = Some(folded.map_or(number, |so_far| combine(so_far, number)));
            }
            _ => return Ok(Err(Val::Error)),
        }
    }
    Ok(Ok(folded))
}

pub(super) fn total<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>, average: bool) -> Eval<'a> {
    let mut count = 1.0;
    let sum = fold_numbers(evaluator, call, |sum, number| {
        count += 1.0;
        operators::binary(Binary::Add, sum, number)
    })?;
    Ok(match sum {
        Ok(Some(sum)) if average => operators::binary(Binary::Divide, sum, Val::Real(count)),
        // A lone element is returned as it is: `sum({true})` is true.
        Ok(Some(value)) | Err(value) => value,
        Ok(None) => Val::Integer(0),
    })
}

pub(super) fn extreme<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    beats: Binary,
) -> Eval<'a> {
    let best = fold_numbers(evaluator, call, |best, number| {
        let wins = operators::binary(beats, number, best).truth() == Some(true);
        let any_real = matches!(best, Val::Real(_)) || matches!(number, Val::Real(_));
        match if wins { number } else { best } {
            Val::Boolean(truth) if any_real => Val::Real(truth.into()),
            Val::Boolean(truth) => Val::Integer(truth.into()),
            Val::Integer(value) if any_real => Val::Real(value as f64),
            other => other,
        }
    })?;
    Ok(best.map_or_else(|other| other, |best| best.unwrap_or(Val::Undefined)))
}

pub(super) fn size<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    Ok(Val::Integer(match evaluator.eval(call.site, call.arguments[0])? {
        Val::String(bytes) => bytes.len(),
        Val::List(list) => list.len(),
        Val::Ad(ad) => ad.table.attributes.len(),
        other => return Ok(undefined_first(&[other])),
    } as i64))
}

/// Once an integer has been compared with a real, it stays a real for the later elements.
fn compare<'a>(
    evaluator: &mut Evaluator<'a>,
    test: Binary,
    element: Val<'a>,
    against: &mut Val<'a>,
) -> Eval<'a> {
    if let (Val::Real(_), Val::Integer(integer), false) =
        (element, *against, matches!(test, Binary::Is | Binary::Isnt))
    {
        *against = Val::Real(integer as f64);
    }
    evaluator.operate(test, element, *against)
}

pub(super) fn member<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>, test: Binary) -> Eval<'a> {
    let (mut sought, list) = match (test, call.values(evaluator)?) {
        (_, [_, Val::Undefined]) | (Binary::Equal, [Val::Undefined, _]) => {
            return Ok(Val::Undefined);
        }
        (Binary::Equal, [Val::Error, _]) => return Ok(Val::Error),
        (_, [sought, Val::List(list)]) if !sought.is_compound() => (sought, list),
        _ => return Ok(Val::Error),
    };
    let mut last = Val::Undefined;
    for element in list.elements() {
        let value = evaluator.element_after(element, &mut last)?;
        if compare(evaluator, test, value, &mut sought)?.truth() == Some(true) {
            return Ok(Val::Boolean(true));
        }
    }
    Ok(Val::Boolean(false))
}

/// `decisive` is the comparison's result that ends the search: true for any, false for all.
pub(super) fn compare_each<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    decisive: bool,
) -> Eval<'a> {
    use Binary::{Equal, Greater, GreaterOrEqual, Is, Isnt, Less, LessOrEqual, NotEqual};
    let symbol = match call.argument(evaluator, 0)? {
        Val::String(symbol) => symbol,
        other => return Ok(undefined_first(&[other])),
    };
    let tests = [Less, LessOrEqual, NotEqual, Equal, Greater, GreaterOrEqual, Is, Isnt];
    let Some(test) = tests.into_iter().find(|test| test.symbol().as_bytes() == symbol) else {
        return Ok(Val::Error);
    };
    let list = match call.argument(evaluator, 1)? {
        Val::List(list) => list,
        other => return Ok(undefined_first(&[other])),
    };
    let mut against = call.argument(evaluator, 2)?;
    let mut last = Val::Undefined;
    for element in list.elements() {
        let value = evaluator.element_after(element, &mut last)?;
        match compare(evaluator, test, value, &mut against)? {
            Val::Boolean(truth) if truth == decisive => return Ok(Val::Boolean(decisive)),
            Val::Boolean(_) => {}
            // An undefined comparison ends even `anyCompare` with false.
            Val::Undefined => return Ok(Val::Boolean(false)),
            _ => return Ok(Val::Error),
        }
    }
    Ok(Val::Boolean(!decisive))
}
