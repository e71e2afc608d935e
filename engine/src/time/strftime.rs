//! glibc's `strftime` in the C locale, with its flags and widths. Date libraries refuse the
//! out-of-range fields and unknown directives that `formatTime` passes through.

use std::cell::{Cell, OnceCell};

use super::calendar::is_leap;
use super::{Civil, Zone};
use crate::number::{digits_len, integer};

/// libclassad's own buffer holds 1 KiB; past that it returns whatever was in memory.
const MAX_WIDTH: usize = 4096;

const DAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

struct Moment<'a> {
    civil: Civil,
    weekday: i32,
    day_of_year: i32,
    zone: &'a Zone,
    named_at: &'a Cell<i64>,
    /// Every `%Z` of one format repeats the first.
    zone_name: OnceCell<String>,
}

#[derive(Default)]
struct Flags {
    pad: u8,
    upper: bool,
    swap_case: bool,
    width: usize,
}

enum Field {
    /// A value, its usual digits, and whether it is usually padded with spaces.
    Number(i64, usize, bool),
    Name(&'static str),
    Text(String),
    Layout(&'static str),
}

/// `%Z` gives the name of the zone's standard time at the instant `named_at`. A `%s` changes that
/// instant to the one that it prints.
pub(crate) fn strftime(
    out: &mut Vec<u8>,
    format: &[u8],
    civil: Civil,
    zone: &Zone,
    named_at: &mut i64,
) {
    let (weekday, day_of_year) = civil.formatted_day_numbers();
    Moment {
        civil,
        weekday,
        day_of_year,
        zone,
        named_at: Cell::from_mut(named_at),
        zone_name: OnceCell::new(),
    }
    .write(out, format);
}

fn name(names: &[&'static str], index: i32, short: bool) -> Field {
    let name = usize::try_from(index).ok().and_then(|index| names.get(index));
    Field::Name(name.map_or("?", |name| if short { &name[..3] } else { name }))
}

impl Moment<'_> {
    fn write(&self, out: &mut Vec<u8>, mut format: &[u8]) {
        while let Some(at) = memchr::memchr(b'%', format) {
            out.extend_from_slice(&format[..at]);
            format = &format[at..];
            format = &format[self.directive(out, format)..];
        }
        out.extend_from_slice(format);
    }

    /// Writes the directive at the start of `format`, and returns its length.
    fn directive(&self, out: &mut Vec<u8>, format: &[u8]) -> usize {
        let (mut flags, mut at) = (Flags::default(), 1);
        loop {
            match format.get(at) {
                Some(&pad @ (b'_' | b'-' | b'0')) => flags.pad = pad,
                Some(b'^') => flags.upper = true,
                Some(b'#') => flags.swap_case = true,
                _ => break,
            }
            at += 1;
        }
        let digits = &format[at..at + digits_len(&format[at..])];
        flags.width = integer(digits, false).map_or(MAX_WIDTH, |w| MAX_WIDTH.min(w as usize));
        at += digits.len();
        let takes_modifier: Option<&[u8]> = match format.get(at) {
            Some(b'E') => Some(b"%cCnpPrRstTuxXyYzZ"),
            Some(b'O') => Some(b"%bBCdegGhHIjklmMnpPrRsStTuUVwWyzZ"),
            _ => None,
        };
        at += usize::from(takes_modifier.is_some());
        let letter = format.get(at).copied().unwrap_or(0);
        let length = format.len().min(at + 1);
        let field =
            self.field(letter).filter(|_| takes_modifier.is_none_or(|l| l.contains(&letter)));
        if letter == b'z' {
            flags.write_text(out, b"+", false);
        }
        match field {
            Some(Field::Number(value, digits, spaced)) => {
                flags.write_number(out, value, digits, spaced)
            }
            Some(Field::Name(name)) => {
                flags.upper |= flags.swap_case;
                flags.write_text(out, name.as_bytes(), false);
            }
            Some(Field::Text(text)) => {
                flags.write_text(out, text.as_bytes(), flags.swap_case || letter == b'P');
            }
            Some(Field::Layout(layout)) => {
                let mut text = Vec::new();
                self.write(&mut text, layout.as_bytes());
                flags.write_text(out, &text, false);
            }
            None => {
                flags.upper |= flags.swap_case && matches!(letter, b'b' | b'h');
                flags.write_text(out, &format[..length], false);
            }
        }
        length
    }

    fn field(&self, letter: u8) -> Option<Field> {
        let Civil { month, day, hour, minute, second, .. } = self.civil;
        let (year, weekday, day_of_year) = (self.civil.year as i32, self.weekday, self.day_of_year);
        let number = |value: i32, digits| Field::Number(value.into(), digits, false);
        let spaced = |value: i32| Field::Number(value.into(), 2, true);
        let week = |first: i32| number(day_of_year.wrapping_sub(first).wrapping_add(7) / 7, 2);
        let hour_12 = match hour {
            0 => 12,
            13.. => hour - 12,
            _ => hour,
        };
        Some(match letter {
            b'%' => Field::Text("%".into()),
            b'n' => Field::Text("\n".into()),
            b't' => Field::Text("\t".into()),
            b'a' | b'A' => name(&DAYS, weekday, letter == b'a'),
            b'b' | b'h' | b'B' => name(&MONTHS, month.wrapping_sub(1), letter != b'B'),
            b'c' => Field::Layout("%a %b %e %H:%M:%S %Y"),
            b'D' | b'x' => Field::Layout("%m/%d/%y"),
            b'F' => Field::Layout("%Y-%m-%d"),
            b'r' => Field::Layout("%I:%M:%S %p"),
            b'R' => Field::Layout("%H:%M"),
            b'T' | b'X' => Field::Layout("%H:%M:%S"),
            b'C' => number(year.div_euclid(100), 1),
            b'y' => number(year.wrapping_sub(1900).rem_euclid(100), 2),
            b'Y' => number(year, 1),
            b'm' => number(month, 2),
            b'd' => number(day, 2),
            b'e' => spaced(day),
            b'H' => number(hour, 2),
            b'k' => spaced(hour),
            b'I' => number(hour_12, 2),
            b'l' => spaced(hour_12),
            b'M' => number(minute, 2),
            b'S' => number(second, 2),
            b'j' => number(day_of_year.wrapping_add(1), 3),
            b'u' => number((weekday + 6) % 7 + 1, 1),
            b'w' => number(weekday, 1),
            b'U' => week(weekday),
            b'W' => week((weekday + 6) % 7),
            b'G' => number(self.iso_week().0, 1),
            b'g' => number(self.iso_week().0.rem_euclid(100), 2),
            b'V' => number(self.iso_week().1, 2),
            b'p' | b'P' => Field::Text(if hour > 11 { "PM" } else { "AM" }.into()),
            // libclassad passes no offset and no daylight flag, which affects `%s`, `%z` and `%Z`.
            b's' => {
                // glibc finds the offset first, and then adds the seconds that lie outside 0 to 59.
                let surplus =
                    i64::from(self.civil.second) - i64::from(self.civil.second.clamp(0, 59));
                let instant = self.civil.seconds_as_c().and_then(|wall| {
                    Some(
                        self.zone
                            .standard_instant(wall.wrapping_sub(surplus))?
                            .wrapping_add(surplus),
                    )
                });
                self.named_at.set(instant.unwrap_or(-1));
                Field::Text(self.named_at.get().to_string())
            }
            b'z' => number(0, 4),
            b'Z' => {
                let look_up = || self.zone.standard_name(self.named_at.get());
                Field::Text(self.zone_name.get_or_init(look_up).clone())
            }
            _ => return None,
        })
    }

    /// The ISO 8601 year and week.
    fn iso_week(&self) -> (i32, i32) {
        let year = self.civil.year as i32;
        let length = |year| 365 + i32::from(is_leap(year));
        // Days since the Monday of week 1. Adding 54 weeks keeps the remainder positive.
        let since_first_monday = |day: i32| {
            day.wrapping_sub(day.wrapping_sub(self.weekday).wrapping_add(4 + 54 * 7) % 7)
                .wrapping_add(3)
        };
        let days = since_first_monday(self.day_of_year);
        let into_next = since_first_monday(self.day_of_year.wrapping_sub(length(year)));
        let (year, days) = if days < 0 {
            let before = year.wrapping_sub(1);
            (before, since_first_monday(self.day_of_year.wrapping_add(length(before))))
        } else if into_next >= 0 {
            (year.wrapping_add(1), into_next)
        } else {
            (year, days)
        };
        (year, days / 7 + 1)
    }
}

impl Flags {
    fn write_text(&self, out: &mut Vec<u8>, text: &[u8], lower: bool) {
        let fill = if self.pad == b'0' { b'0' } else { b' ' };
        out.resize(out.len() + self.width.saturating_sub(text.len()), fill);
        out.extend(text.iter().map(|byte| match (lower, self.upper) {
            (true, _) => byte.to_ascii_lowercase(),
            (_, true) => byte.to_ascii_uppercase(),
            _ => *byte,
        }));
    }

    fn write_number(&self, out: &mut Vec<u8>, value: i64, digits: usize, spaced: bool) {
        let width = digits.max(self.width);
        let text = match (self.pad, spaced) {
            (b'-', _) => format!("{value:0$}", self.width),
            (b'_', _) | (0, true) => format!("{value:width$}"),
            _ => format!("{value:0width$}"),
        };
        out.extend_from_slice(text.as_bytes());
    }
}
