//! Numbers as C reads, writes and converts them on x86-64, since ClassAd answers show it.

use std::io::Write;

/// C's `(long long)`: out of range and NaN give the minimum.
pub(crate) fn truncate(real: f64) -> i64 {
    if real < i64::MAX as f64 { real as i64 } else { i64::MIN }
}

/// C's `(int)`: out of range and NaN give the minimum.
pub(crate) fn truncate_32(real: f64) -> i32 {
    if real < 2_147_483_648.0 { real as i32 } else { i32::MIN }
}

/// C's `isspace`, which unlike Rust's includes the vertical tab.
#[inline]
pub(crate) fn is_space(byte: u8) -> bool {
    byte == b' ' || (b'\t'..=b'\r').contains(&byte)
}

/// The length of the longest prefix whose bytes all pass.
#[inline]
pub(crate) fn prefix_len(text: &[u8], passes: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&byte| !passes(byte)).unwrap_or(text.len())
}

#[inline]
pub(crate) fn digits_len(text: &[u8]) -> usize {
    prefix_len(text, |byte| byte.is_ascii_digit())
}

/// The value of decimal digits, unless it is out of range.
#[inline]
pub(crate) fn integer(digits: &[u8], negative: bool) -> Option<i64> {
    let below_zero = digits.iter().try_fold(0_i64, |value, digit| {
        value.checked_mul(10)?.checked_sub(i64::from(digit - b'0'))
    })?;
    if negative { Some(below_zero) } else { below_zero.checked_neg() }
}

/// C's `strtoll`: the value of digits, or the nearest one that is in range.
#[cold]
pub(crate) fn saturated(digits: &[u8], radix: u32, negative: bool) -> i64 {
    let values = digits.iter().map_while(|&digit| char::from(digit).to_digit(radix));
    let sign = if negative { -1 } else { 1 };
    values.fold(0, |value: i64, digit| {
        value.saturating_mul(radix.into()).saturating_add(sign * i64::from(digit))
    })
}

/// Splits off leading space and a sign, and says whether it was a minus.
pub(crate) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match &text[prefix_len(text, is_space)..] {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        rest => (false, rest),
    }
}

/// C's `strtod`: the number at the start of the text, if there is one.
pub(crate) fn leading_real(text: &[u8]) -> Option<f64> {
    split_real(text).map(|(real, _)| real)
}

/// As `leading_real`, with the text that follows the number.
pub(crate) fn split_real(text: &[u8]) -> Option<(f64, &[u8])> {
    let (negative, text) = split_sign(text);
    let starts = |word: &[u8]| text.get(..word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word));
    let (magnitude, end) = if starts(b"inf") {
        (f64::INFINITY, if starts(b"infinity") { 8 } else { 3 })
    } else if starts(b"nan") {
        (f64::NAN, 3)
    } else if starts(b"0x") {
        let (magnitude, used) = hexadecimal(&text[2..]);
        (magnitude, 2 + used)
    } else {
        let mut end = digits_len(text);
        if text.get(end) == Some(&b'.') {
            end += 1 + digits_len(&text[end + 1..]);
        }
        end += exponent(&text[end..], b'e').map_or(0, |(len, _)| len);
        (std::str::from_utf8(&text[..end]).ok()?.parse().ok()?, end)
    };
    Some((if negative { -magnitude } else { magnitude }, &text[end..]))
}

/// The length and value of an exponent such as `e-5`.
fn exponent(text: &[u8], letter: u8) -> Option<(usize, i64)> {
    let rest = text.split_first().filter(|(first, _)| first.eq_ignore_ascii_case(&letter))?.1;
    let sign = usize::from(matches!(rest.first(), Some(b'+' | b'-')));
    let digits = &rest[sign..sign + digits_len(&rest[sign..])];
    let size = integer(digits, false).unwrap_or(i64::MAX).min(1 << 40);
    (!digits.is_empty())
        .then(|| (1 + sign + digits.len(), if rest[0] == b'-' { -size } else { size }))
}

/// The value of what follows `0x`, and its length.
fn hexadecimal(text: &[u8]) -> (f64, usize) {
    let (mut mantissa, mut scale, mut in_fraction, mut used) = (0_u64, 0_i64, false, 0);
    for &byte in text {
        match char::from(byte).to_digit(16) {
            Some(digit) if mantissa >> 60 == 0 => {
                mantissa = mantissa << 4 | u64::from(digit);
                scale -= 4 * i64::from(in_fraction);
            }
            Some(digit) => {
                // A sticky bit keeps the rounding right.
                mantissa |= u64::from(digit != 0);
                scale += 4 * i64::from(!in_fraction);
            }
            None if byte == b'.' && !in_fraction => in_fraction = true,
            None => break,
        }
        used += 1;
    }
    let (length, power) = exponent(&text[used..], b'p').unwrap_or_default();
    scale += power;
    // In two halves, since the whole power may be out of range when the result is not.
    let scale = scale.clamp(-2000, 2000) as i32;
    (mantissa as f64 * 2_f64.powi(scale / 2) * 2_f64.powi(scale - scale / 2), used + length)
}

pub(crate) fn write_integer(out: &mut Vec<u8>, value: i64) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends formatted text.
pub(crate) fn write_text(out: &mut Vec<u8>, text: std::fmt::Arguments<'_>) {
    out.write_fmt(text).expect("a vector accepts every write");
}

/// Appends the digits of `%.{decimals}e` for a finite real, and returns its exponent.
fn write_mantissa(out: &mut Vec<u8>, real: f64, decimals: usize) -> i64 {
    let start = out.len();
    write_text(out, format_args!("{real:.decimals$e}"));
    let letter = start + prefix_len(&out[start..], |byte| byte != b'e');
    let power = exponent(&out[letter..], b'e').map_or(0, |(_, power)| power);
    out.truncate(letter);
    power
}

fn write_exponent(out: &mut Vec<u8>, letter: u8, power: i64) {
    out.extend_from_slice(&[letter, if power < 0 { b'-' } else { b'+' }]);
    if power.abs() < 10 {
        out.push(b'0');
    }
    write_integer(out, power.abs());
}

/// C's `%.{decimals}E` for a finite real.
pub(crate) fn write_scientific(out: &mut Vec<u8>, real: f64, decimals: usize) {
    let power = write_mantissa(out, real, decimals);
    write_exponent(out, b'E', power);
}

/// C's `%.{digits}g` for a finite real, with the given exponent letter.
pub(crate) fn write_general(out: &mut Vec<u8>, real: f64, digits: usize, letter: u8) {
    let start = out.len();
    let power = write_mantissa(out, real, digits - 1);
    let fixed = (-4..digits as i64).contains(&power);
    if fixed {
        let decimals = (digits as i64 - 1 - power) as usize;
        out.truncate(start);
        write_text(out, format_args!("{real:.decimals$}"));
    }
    if out[start..].contains(&b'.') {
        while out.pop_if(|byte| *byte == b'0').is_some() {}
        out.pop_if(|byte| *byte == b'.');
    }
    if !fixed {
        write_exponent(out, letter, power);
    }
}
