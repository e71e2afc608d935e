//! How reals, strings and names are spelled.

use crate::number::{leading_real, write_general, write_scientific};

/// The significant digits that libclassad prints. It takes 17 to tell every two reals apart.
const DIGITS: usize = 16;

/// Writes `1.500000000000000E+00`, with a 17th digit if `exact` needs one.
pub(super) fn write_real(out: &mut Vec<u8>, real: f64, exact: bool) {
    write_with(out, real, exact, |out, digits| write_scientific(out, real, digits - 1));
}

/// Writes `1.5`, as the long form and JSON do.
pub(super) fn write_short_real(out: &mut Vec<u8>, real: f64) {
    write_with(out, real, true, |out, digits| {
        let start = out.len();
        write_general(out, real, digits, b'E');
        if !out[start..].iter().any(|byte| matches!(byte, b'.' | b'E')) {
            out.extend_from_slice(b".0");
        }
    });
}

fn write_with(out: &mut Vec<u8>, real: f64, exact: bool, write: impl Fn(&mut Vec<u8>, usize)) {
    let special: &[u8] = match real {
        0.0 if real.is_sign_negative() => b"-0.0",
        0.0 => b"0.0",
        f64::INFINITY => b"real(\"INF\")",
        f64::NEG_INFINITY => b"real(\"-INF\")",
        _ if real.is_nan() => b"real(\"NaN\")",
        _ => {
            let start = out.len();
            write(out, DIGITS);
            if exact && leading_real(&out[start..]) != Some(real) {
                out.truncate(start);
                write(out, DIGITS + 1);
            }
            return;
        }
    };
    out.extend_from_slice(special);
}

/// Writes what stands between the quotes in the new syntax.
pub(super) fn write_escaped(out: &mut Vec<u8>, bytes: &[u8], quote: Option<u8>) {
    for &byte in bytes {
        match byte {
            _ if byte == b'\\' || Some(byte) == quote => out.extend_from_slice(&[b'\\', byte]),
            b' '..=b'~' => out.push(byte),
            0x07..=0x0D => out.extend_from_slice(&[b'\\', b"abtnvfr"[usize::from(byte - 0x07)]]),
            _ => out.extend_from_slice(&[
                b'\\',
                b'0' + (byte >> 6),
                b'0' + (byte >> 3 & 7),
                b'0' + (byte & 7),
            ]),
        }
    }
}

pub(super) fn needs_quotes(name: &[u8]) -> bool {
    const RESERVED: [&str; 6] = ["true", "false", "undefined", "error", "is", "isnt"];
    name.first().is_none_or(u8::is_ascii_digit)
        || !name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        || RESERVED.iter().any(|word| name.eq_ignore_ascii_case(word.as_bytes()))
}
