//! Reading and writing `absTime` and `relTime` text.

use std::borrow::Cow;

use super::{Civil, DAY, HOUR, Instant, MINUTE, Zone, split_duration};
use crate::number::{self, is_space, prefix_len, truncate_32, write_text};
use crate::release::{Behaviour, Release};

fn two_digits(pair: &[u8]) -> Option<i32> {
    match pair {
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
            Some(i32::from((tens - b'0') * 10 + (ones - b'0')))
        }
        _ => None,
    }
}

/// Turns a final `±hh:mm` into `±hhmm`, even where those are no digits.
fn without_offset_colon(text: &[u8]) -> Cow<'_, [u8]> {
    match text {
        [.., b'+' | b'-', _, _, _, _] => text.into(),
        [.., _, b'+' | b'-', _, _, b':', c, d] => {
            [&text[..text.len() - 3], &[*c, *d]].concat().into()
        }
        _ => text.into(),
    }
}

/// Splits off a final `Z` or `±hhmm`.
fn split_offset(text: &[u8]) -> Option<(&[u8], i32)> {
    // Space may follow the `Z`, and still only the last byte is cut off.
    if let Some(b'Z' | b'z') = text.iter().rfind(|&&byte| !is_space(byte)) {
        return Some((&text[..text.len() - 1], 0));
    }
    let [ref rest @ .., sign @ (b'+' | b'-'), a, b, c, d] = *text else { return None };
    let east = two_digits(&[a, b])? * HOUR + two_digits(&[c, d])? * MINUTE;
    (!rest.is_empty()).then_some((rest, if sign == b'-' { -east } else { east }))
}

pub(crate) fn parse_absolute(text: &[u8], zone: &Zone) -> Option<Instant> {
    let text = &*without_offset_colon(text);
    let (mut rest, offset) = split_offset(text).map_or((text, None), |(r, east)| (r, Some(east)));
    let skip_gap = |rest: &mut &[u8]| *rest = &rest[prefix_len(rest, |b| !b.is_ascii_digit())..];
    skip_gap(&mut rest);
    // A field has a fixed width, and is the number that it starts with: `1-01` is the year 1.
    let take = |rest: &mut &[u8], width| {
        let field = rest.split_off(..width)?;
        number::integer(&field[..number::digits_len(field)], false).map(|value| value as i32)
    };
    let year = take(&mut rest, 4)?;
    // A missing day is day 0, the last of the month before.
    let mut fields = [1, 0, 0, 0, 0];
    for field in &mut fields {
        skip_gap(&mut rest);
        if !rest.is_empty() {
            *field = take(&mut rest, 2)?;
        }
    }
    skip_gap(&mut rest);
    let [month, day, hour, minute, second] = fields;
    let wall = Civil { year: year.into(), month, day, hour, minute, second }.seconds();
    // C's `mktime` returns -1 for failure, so the second before the epoch is rejected.
    let standard =
        zone.standard_instant(wall).filter(|&seconds| seconds != -1 && rest.is_empty())?;
    // Daylight saving is taken to be one hour, even where it is not.
    let seconds = standard - i64::from(zone.is_daylight(standard)) * i64::from(HOUR);
    let local = zone.local(standard).offset;
    let offset = offset.unwrap_or(local);
    Some(Instant { seconds: seconds + i64::from(local - offset), offset })
}

/// The text is read from its end, where the seconds are.
struct Backwards<'a>(&'a [u8]);

impl<'a> Backwards<'a> {
    fn take_while(&mut self, passes: impl Fn(u8) -> bool) -> &'a [u8] {
        let kept = self.0.iter().rposition(|&byte| !passes(byte)).map_or(0, |at| at + 1);
        let taken;
        (self.0, taken) = self.0.split_at(kept);
        taken
    }

    fn digits(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte.is_ascii_digit())
    }

    /// Takes one of the marks, with the space around it.
    fn mark(&mut self, marks: &[u8]) -> bool {
        self.take_while(is_space);
        let found = self.0.last().is_some_and(|last| marks.contains(last));
        if found {
            self.0 = &self.0[..self.0.len() - 1];
            self.take_while(is_space);
        }
        found
    }
}

pub(crate) fn parse_relative(text: &[u8], release: Release) -> Option<f64> {
    let value = |digits: &[u8]| number::leading_real(digits).unwrap_or(0.0);
    let mut text = Backwards(text);
    let marked = text.mark(b"sS");
    let with_seconds = text.0;
    // `2.s` is a time, and `2.` is not.
    if (!text.digits().is_empty() || marked)
        && let Some(whole) = text.0.strip_suffix(b".")
    {
        text.0 = whole;
        text.digits();
    }
    let seconds = value(&with_seconds[text.0.len()..]);
    // The larger units are added in 32 bits, and wrap.
    let mut whole = 0_i32;
    for (marks, unit) in [(b"mM:", MINUTE), (b"hH:", HOUR), (b"dD+", DAY)] {
        if text.mark(marks) {
            let count = match release.has(Behaviour::SaturatingIntegers) {
                true => number::saturated(text.digits(), 10, false) as i32,
                false => truncate_32(value(text.digits())),
            };
            whole = whole.wrapping_add(count.wrapping_mul(unit));
        }
    }
    let sign = if text.mark(b"-") { -1.0 } else { 1.0 };
    text.0.is_empty().then_some(sign * (f64::from(whole) + seconds))
}

pub(crate) fn write_absolute(out: &mut Vec<u8>, instant: Instant) {
    let Civil { year, month, day, hour, minute, second } = instant.civil();
    // A zero offset prints as `-00:00`.
    let sign = if instant.offset > 0 { '+' } else { '-' };
    let east = i64::from(instant.offset).abs();
    write_text(out, format_args!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}"));
    write_text(out, format_args!("{sign}{:02}:{:02}", east / 3600, east / 60 % 60));
}

pub(crate) fn write_relative(out: &mut Vec<u8>, duration: f64) {
    if duration < 0.0 {
        out.push(b'-');
    }
    // C shows the sign of a NaN, and one that x86 computes is negative.
    let not_a_number: &[u8] =
        if duration.is_nan() && duration.is_sign_positive() { b"nan" } else { b"-nan" };
    let duration = duration.abs();
    let [days, hours, minutes, seconds] = split_duration(truncate_32(duration).into());
    match (days, hours, minutes) {
        (0, 0, 0) => {}
        (0, 0, _) => write_text(out, format_args!("{minutes:02}:")),
        (0, _, _) => write_text(out, format_args!("{hours:02}:{minutes:02}:")),
        _ => write_text(out, format_args!("{days}+{hours:02}:{minutes:02}:")),
    }
    let (start, seconds) = (out.len(), seconds as f64 + (duration - duration.floor()));
    if seconds.is_nan() {
        return out.extend_from_slice(not_a_number);
    }
    number::write_general(out, seconds, 6, b'e');
    // Only whole seconds end up padded: `01:02`, but `01:2.5`.
    if out.len() == start + 1 {
        out.insert(start, b'0');
    }
}
