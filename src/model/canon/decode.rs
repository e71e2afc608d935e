//! Bytes to values. The bytes may come from any engine, so nothing in them is trusted.

use std::str::FromStr;

use bstr::ByteSlice;
use classad::Value;

/// Values stop at 64 levels. Parse trees go deeper, and fuzzing does not compare them past this.
const MAX_DEPTH: u32 = 512;

/// `None` unless the bytes are exactly one value.
pub fn decode(bytes: &[u8]) -> Option<Value> {
    decode_to_depth(bytes, MAX_DEPTH)
}

pub fn decode_to_depth(mut bytes: &[u8], levels: u32) -> Option<Value> {
    value(&mut bytes, levels).filter(|_| bytes.is_empty())
}

fn number<T: FromStr>(rest: &mut &[u8], end: u8) -> Option<T> {
    let text;
    (text, *rest) = rest.split_once_str(&[end])?;
    text.to_str().ok()?.parse().ok()
}

fn counted_bytes(rest: &mut &[u8]) -> Option<Vec<u8>> {
    let length = number(rest, b',')?;
    rest.split_off(..length).map(Vec::from)
}

fn value(rest: &mut &[u8], levels: u32) -> Option<Value> {
    Some(match rest.split_off_first()? {
        b'U' => Value::Undefined,
        b'E' => Value::Error,
        b'B' => {
            Value::Boolean(*rest.split_off_first().filter(|digit| b"01".contains(digit))? == b'1')
        }
        b'I' => Value::Integer(number(rest, b';')?),
        b'R' => Value::Real(number(rest, b';')?),
        b'G' => Value::RelTime(number(rest, b';')?),
        b'A' => {
            let seconds = number::<f64>(rest, b',').filter(|seconds| seconds.fract() == 0.0)?;
            Value::AbsTime { seconds: seconds as i64, offset: number(rest, b';')? }
        }
        b'S' => Value::String(counted_bytes(rest)?),
        b'L' => {
            let count: usize = number(rest, b',')?;
            Value::List(
                (0..count).map(|_| value(rest, levels.checked_sub(1)?)).collect::<Option<_>>()?,
            )
        }
        b'C' => {
            let count: usize = number(rest, b',')?;
            let attribute = |_| Some((counted_bytes(rest)?, value(rest, levels.checked_sub(1)?)?));
            let attributes: Vec<_> = (0..count).map(attribute).collect::<Option<_>>()?;
            Value::Ad(attributes.is_sorted_by(|a, b| a.0 < b.0).then_some(attributes)?)
        }
        _ => return None,
    })
}
