//! Values to bytes. The shim's `encode.h` must give the same bytes.

use std::io::Write;

use classad::{Event, Value};

pub fn encode(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    write_value(&mut out, value);
    out
}

pub fn write_value(out: &mut Vec<u8>, value: &Value) {
    let event = match *value {
        Value::Undefined => Event::Undefined,
        Value::Boolean(truth) => Event::Boolean(truth),
        Value::Integer(integer) => Event::Integer(integer),
        Value::Real(real) => Event::Real(real),
        Value::RelTime(seconds) => Event::RelTime(seconds),
        Value::AbsTime { seconds, offset } => Event::AbsTime { seconds, offset },
        Value::String(ref bytes) => Event::String(bytes),
        Value::List(ref elements) => {
            write_event(out, Event::List(elements.len()));
            return elements.iter().for_each(|element| write_value(out, element));
        }
        Value::Ad(ref attributes) => {
            write_event(out, Event::Ad(attributes.len()));
            return attributes.iter().for_each(|(name, value)| {
                write_event(out, Event::Name(name));
                write_value(out, value);
            });
        }
        _ => Event::Error,
    };
    write_event(out, event);
}

#[inline]
pub fn write_event(out: &mut Vec<u8>, event: Event<'_>) {
    match event {
        Event::Undefined => out.push(b'U'),
        Event::Boolean(truth) => out.extend_from_slice(&[b'B', b'0' + u8::from(truth)]),
        Event::Integer(value) => integer(out, b"I", value, b';'),
        Event::Real(value) => real(out, b'R', value, b';'),
        Event::RelTime(seconds) => real(out, b'G', seconds, b';'),
        Event::AbsTime { seconds, offset } => {
            real(out, b'A', seconds as f64, b',');
            integer(out, b"", offset.into(), b';');
        }
        Event::String(bytes) | Event::Name(bytes) => {
            let tag: &[u8] = if matches!(event, Event::String(_)) { b"S" } else { b"" };
            integer(out, tag, bytes.len() as i64, b',');
            out.extend_from_slice(bytes);
        }
        Event::List(count) => integer(out, b"L", count as i64, b','),
        Event::Ad(count) => integer(out, b"C", count as i64, b','),
        _ => out.push(b'E'),
    }
}

#[inline]
fn integer(out: &mut Vec<u8>, tag: &[u8], value: i64, end: u8) {
    out.extend_from_slice(tag);
    match value {
        0..10 => out.push(b'0' + value as u8),
        _ => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
    }
    out.push(end);
}

/// C's `%.17g`, with one spelling for NaN.
fn real(out: &mut Vec<u8>, tag: u8, value: f64, end: u8) {
    const DIGITS: i32 = 17;
    let whole = value as i64;
    if (whole as f64).to_bits() == value.to_bits()
        && whole.unsigned_abs() < 10_u64.pow(DIGITS as u32)
    {
        return integer(out, &[tag], whole, end);
    }
    out.push(tag);
    if value.is_sign_negative() && !value.is_nan() {
        out.push(b'-');
    }
    if value.is_finite() {
        let mut buffer = [0; 32];
        write!(&mut buffer[..], "{:.16e}", value.abs()).expect("17 digits and an exponent fit");
        let exponent =
            std::str::from_utf8(&buffer[19..]).map(|text| text.trim_end_matches('\0').parse());
        let Ok(Ok(exponent)) = exponent else { unreachable!("an exponent follows the digits") };
        buffer[1] = buffer[0];
        let digits = &buffer[1..18];
        let significant = digits.iter().rposition(|&digit| digit != b'0').map_or(1, |at| at + 1);
        let mut point_after = |count: usize| {
            out.extend_from_slice(&digits[..count]);
            if significant > count {
                out.push(b'.');
                out.extend_from_slice(&digits[count..significant]);
            }
        };
        match exponent {
            0..DIGITS => point_after(exponent as usize + 1),
            -4..0 => {
                out.extend_from_slice(&b"0.000"[..(1 - exponent) as usize]);
                out.extend_from_slice(&digits[..significant]);
            }
            _ => {
                point_after(1);
                write!(out, "e{exponent:+03}").expect("a vector accepts every write");
            }
        }
    } else {
        out.extend_from_slice(if value.is_nan() { b"nan" } else { b"inf" });
    }
    out.push(end);
}
