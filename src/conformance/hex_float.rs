//! Reals as C's `%a` writes them: exact, and read alike by every language.

const FRACTION_BITS: u32 = 52;
const FRACTION_DIGITS: usize = 13;
const BIAS: i64 = 1023;

/// The one spelling of a real.
pub fn spell(real: f64) -> String {
    if !real.is_finite() {
        return real.to_string().to_lowercase();
    }
    let sign = if real.is_sign_negative() { "-" } else { "" };
    let bits = real.abs().to_bits();
    let (lead, exponent) = match (bits >> FRACTION_BITS) as i64 {
        _ if bits == 0 => (0, 0),
        0 => (0, 1 - BIAS),
        biased => (1, biased - BIAS),
    };
    let fraction = format!(".{:0FRACTION_DIGITS$x}", bits & ((1 << FRACTION_BITS) - 1));
    format!("{sign}0x{lead}{}p{exponent:+}", fraction.trim_end_matches('0').trim_end_matches('.'))
}

/// Also reads decimals and padded digits, so that a refusal can name the right spelling.
pub fn read_leniently(text: &str) -> Option<f64> {
    let text = text.to_lowercase();
    let (sign, magnitude) = text.strip_prefix('-').map_or((1.0, &*text), |rest| (-1.0, rest));
    let Some(hexadecimal) = magnitude.strip_prefix("0x") else { return text.parse().ok() };
    let (digits, exponent) = hexadecimal.split_once('p')?;
    let (lead, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let fraction = format!("{:0<FRACTION_DIGITS$}", fraction.trim_end_matches('0'));
    let fraction =
        u64::from_str_radix(&fraction, 16).ok().filter(|_| fraction.len() == FRACTION_DIGITS)?;
    let biased = match (lead, i64::from(exponent.parse::<i32>().ok()?) + BIAS) {
        ("0", _) if fraction == 0 => 0,
        ("0", 1) => 0,
        ("1", biased @ 1..=2046) => biased as u64,
        _ => return None,
    };
    Some(f64::from_bits(biased << FRACTION_BITS | fraction).copysign(sign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reals_are_spelled_as_c_spells_them() {
        for (real, spelling) in [
            (0.0, "0x0p+0"),
            (-0.0, "-0x0p+0"),
            (1.0, "0x1p+0"),
            (-1.5, "-0x1.8p+0"),
            (0.1, "0x1.999999999999ap-4"),
            (f64::MAX, "0x1.fffffffffffffp+1023"),
            (5e-324, "0x0.0000000000001p-1022"),
            (f64::INFINITY, "inf"),
            (f64::NEG_INFINITY, "-inf"),
            (-f64::NAN, "nan"),
        ] {
            assert_eq!(spell(real), spelling);
            assert_eq!(read_leniently(spelling).map(spell).as_deref(), Some(spelling));
        }
    }

    proptest::proptest! {
        #[test]
        fn every_real_reads_back_exactly(bits: u64, shift in 0..64_u32) {
            let real = f64::from_bits(bits >> shift);
            let back = read_leniently(&spell(real)).unwrap();
            assert!(back.to_bits() == real.to_bits() || (back.is_nan() && real.is_nan()));
        }
    }
}
