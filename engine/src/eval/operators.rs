//! What each operator makes of its operands.

use std::cmp::Ordering;
use std::mem::discriminant;

use super::Val;
use crate::name::caseless_order;
use crate::number::truncate_32;
use crate::operator::{Binary, Unary};
use crate::time::Instant;

pub(crate) fn unary(operator: Unary, operand: Val<'_>) -> Val<'_> {
    match (operator, operand) {
        (_, Val::Undefined) => Val::Undefined,
        (Unary::Not, _) => operand.truth().map_or(Val::Error, |truth| Val::Boolean(!truth)),
        (Unary::Plus, Val::Integer(_) | Val::Real(_) | Val::RelTime(_)) => operand,
        (Unary::Minus, Val::Integer(value)) => Val::Integer(value.wrapping_neg()),
        (Unary::Minus, Val::Real(value)) => Val::Real(-value),
        (Unary::Minus, Val::RelTime(value)) => Val::RelTime(-value),
        (Unary::Complement, Val::Integer(value)) => Val::Integer(!value),
        _ => Val::Error,
    }
}

/// Whether this is `false &&` or `true ||`, whose right operand is not evaluated.
#[inline(always)]
pub(crate) fn is_decided(operator: Binary, left: Val<'_>) -> bool {
    matches!((operator, left.truth()), (Binary::And, Some(false)) | (Binary::Or, Some(true)))
}

#[inline]
pub(crate) fn binary<'a>(operator: Binary, left: Val<'a>, right: Val<'a>) -> Val<'a> {
    use Binary::*;
    match (operator, left, right) {
        (And, ..) => logical(false, left, right),
        (Or, ..) => logical(true, left, right),
        (Is | Isnt, ..) => {
            identical(left, right).map_or(Val::Error, |same| Val::Boolean(same == (operator == Is)))
        }
        (_, Val::Error, _) | (_, _, Val::Error) => Val::Error,
        (_, Val::Undefined, _) | (_, _, Val::Undefined) => Val::Undefined,
        (Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual, ..) => {
            compare(operator, as_number(left), as_number(right))
        }
        (Add | Subtract | Multiply | Divide | Remainder, ..) => arithmetic(operator, left, right),
        (_, Val::Integer(left), Val::Integer(right)) => {
            Val::Integer(bitwise(operator, left, right))
        }
        _ => Val::Error,
    }
}

/// `decisive` is the value that settles the result: false for `&&`, true for `||`.
#[inline]
fn logical<'a>(decisive: bool, left: Val<'a>, right: Val<'a>) -> Val<'a> {
    match (left.truth(), right.truth()) {
        (Some(truth), _) if truth == decisive => Val::Boolean(decisive),
        (None, _) if !left.is_undefined() => Val::Error,
        (_, None) if !right.is_undefined() => Val::Error,
        (_, Some(truth)) if truth == decisive => Val::Boolean(decisive),
        (Some(_), Some(_)) => Val::Boolean(!decisive),
        _ => Val::Undefined,
    }
}

/// `None` for two lists or two ads, which cannot be compared.
#[inline]
fn identical(left: Val<'_>, right: Val<'_>) -> Option<bool> {
    Some(match (left, right) {
        (Val::Boolean(left), Val::Boolean(right)) => left == right,
        (Val::Integer(left), Val::Integer(right)) => left == right,
        (Val::Real(left), Val::Real(right)) | (Val::RelTime(left), Val::RelTime(right)) => {
            left == right
        }
        (Val::AbsTime(left), Val::AbsTime(right)) => left == right,
        (Val::String(left), Val::String(right)) => left == right,
        // A computed list and a written one count as different types.
        (Val::List(left), Val::List(right)) if left.is_shared() != right.is_shared() => false,
        (Val::Ad(left), Val::Ad(right)) if left.copied != right.copied => false,
        (Val::List(_), Val::List(_)) | (Val::Ad(_), Val::Ad(_)) => return None,
        _ => discriminant(&left) == discriminant(&right),
    })
}

#[inline]
fn as_number(value: Val<'_>) -> Val<'_> {
    if let Val::Boolean(truth) = value { Val::Integer(truth.into()) } else { value }
}

#[inline]
fn compare<'a>(operator: Binary, left: Val<'a>, right: Val<'a>) -> Val<'a> {
    let order = match (left, right) {
        (Val::String(left), Val::String(right))
            if matches!(operator, Binary::Equal | Binary::NotEqual) =>
        {
            left.eq_ignore_ascii_case(right).then_some(Ordering::Equal)
        }
        (Val::Integer(left), Val::Integer(right)) => Some(left.cmp(&right)),
        (Val::String(left), Val::String(right)) => Some(caseless_order(left, right)),
        (Val::Integer(left), Val::Real(right)) => (left as f64).partial_cmp(&right),
        (Val::Real(left), Val::Integer(right)) => left.partial_cmp(&(right as f64)),
        (Val::Real(left), Val::Real(right)) | (Val::RelTime(left), Val::RelTime(right)) => {
            left.partial_cmp(&right)
        }
        (Val::AbsTime(left), Val::AbsTime(right)) => Some({ left.seconds }.cmp(&{ right.seconds })),
        _ => return Val::Error,
    };
    Val::Boolean(match operator {
        Binary::Equal => order.is_some_and(Ordering::is_eq),
        Binary::Less => order.is_some_and(Ordering::is_lt),
        Binary::LessOrEqual => order.is_some_and(Ordering::is_le),
        Binary::Greater => order.is_some_and(Ordering::is_gt),
        Binary::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        _ => order.is_none_or(Ordering::is_ne),
    })
}

fn arithmetic<'a>(operator: Binary, left: Val<'a>, right: Val<'a>) -> Val<'a> {
    match (as_number(left), as_number(right)) {
        (Val::Integer(left), Val::Integer(right)) => on_integers(operator, left, right),
        (Val::Integer(left), Val::Real(right)) => on_reals(operator, left as f64, right),
        (Val::Real(left), Val::Integer(right)) => on_reals(operator, left, right as f64),
        (Val::Real(left), Val::Real(right)) => on_reals(operator, left, right),
        _ => on_times(operator, left, right),
    }
}

fn on_integers<'a>(operator: Binary, left: i64, right: i64) -> Val<'a> {
    Val::Integer(match operator {
        Binary::Add => left.wrapping_add(right),
        Binary::Subtract => left.wrapping_sub(right),
        Binary::Multiply => left.wrapping_mul(right),
        _ if right == 0 => return Val::Error,
        // The minimum divided by -1 is the maximum.
        Binary::Divide => left.saturating_div(right),
        _ => left.wrapping_rem(right),
    })
}

fn on_reals<'a>(operator: Binary, left: f64, right: f64) -> Val<'a> {
    let result = match operator {
        Binary::Add => left + right,
        Binary::Subtract => left - right,
        Binary::Multiply => left * right,
        Binary::Divide => left / right,
        _ => return Val::Error,
    };
    // Positive infinity is an error; negative infinity and NaN pass.
    if result == f64::INFINITY { Val::Error } else { Val::Real(result) }
}

fn on_times<'a>(operator: Binary, left: Val<'a>, right: Val<'a>) -> Val<'a> {
    use Binary::{Add, Divide, Multiply, Subtract};
    use Val::{AbsTime, Integer, Real, RelTime};
    // A duration is cut to 32 bits of whole seconds before it moves an instant.
    let moved = |instant: Instant, by: f64, direction: i64| {
        let seconds = instant.seconds.wrapping_add(direction * i64::from(truncate_32(by)));
        AbsTime(Instant { seconds, offset: instant.offset })
    };
    match (operator, left, right) {
        (Add, AbsTime(instant), RelTime(by)) | (Add, RelTime(by), AbsTime(instant)) => {
            moved(instant, by, 1)
        }
        (Subtract, AbsTime(instant), RelTime(by)) => moved(instant, by, -1),
        (Subtract, AbsTime(left), AbsTime(right)) => {
            RelTime(left.seconds.wrapping_sub(right.seconds) as f64)
        }
        (Add, RelTime(left), RelTime(right)) => RelTime(left + right),
        (Subtract, RelTime(left), RelTime(right)) => RelTime(left - right),
        (Multiply, RelTime(time), Real(by)) | (Multiply, Real(by), RelTime(time)) => {
            RelTime(time * by)
        }
        (Multiply, RelTime(time), Integer(by)) | (Multiply, Integer(by), RelTime(time)) => {
            RelTime(time * by as f64)
        }
        (Divide, RelTime(time), Real(by)) => RelTime(time / by),
        (Divide, RelTime(time), Integer(by)) => RelTime(time / by as f64),
        _ => Val::Error,
    }
}

fn bitwise(operator: Binary, left: i64, right: i64) -> i64 {
    match operator {
        Binary::BitAnd => left & right,
        Binary::BitOr => left | right,
        Binary::BitXor => left ^ right,
        Binary::ShiftLeft => left.wrapping_shl(right as u32),
        _ if left >= 0 => left.wrapping_shr(right as u32),
        // On a negative number, `>>` saturates at -1 and ignores a negative count…
        Binary::ShiftRight => left >> right.clamp(0, 63),
        // …and `>>>` shifts once before it looks at the count, so that `>>> 0` gives 0.
        _ => ((left as u64 >> 1).wrapping_shr(right.wrapping_sub(1) as u32)) as i64,
    }
}
