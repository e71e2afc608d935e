//! The Gregorian calendar over every year that 64 bits of seconds reach, and with fields
//! that overflow into their neighbours. jiff stops at the year 9999.

use jiff::civil::{Date, date};
use jiff::{SignedDuration, Timestamp, tz::Offset};

pub(crate) const MINUTE: i32 = 60;
pub(crate) const HOUR: i32 = 60 * MINUTE;
pub(crate) const DAY: i32 = 24 * HOUR;
/// The calendar, weekdays included, repeats every 400 years.
pub(super) const CYCLE_SECONDS: i64 = 146_097 * DAY as i64;
const EPOCH: Date = date(1970, 1, 1);

/// A date and time whose fields need not be in range.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Civil {
    pub year: i64,
    pub month: i32,
    pub day: i32,
    pub hour: i32,
    pub minute: i32,
    pub second: i32,
}

impl Civil {
    /// In UTC.
    pub fn at(seconds: i64) -> Civil {
        let within = Timestamp::from_second(seconds.rem_euclid(CYCLE_SECONDS));
        let time = Offset::UTC.to_datetime(within.expect("one cycle is in range"));
        Civil {
            year: i64::from(time.year()) + 400 * seconds.div_euclid(CYCLE_SECONDS),
            month: time.month().into(),
            day: time.day().into(),
            hour: time.hour().into(),
            minute: time.minute().into(),
            second: time.second().into(),
        }
    }

    /// Seconds since the epoch, reading the fields as UTC.
    pub fn seconds(&self) -> i64 {
        let months = (self.year - 1970) * 12 + i64::from(self.month) - 1;
        let (cycles, months) = (months.div_euclid(4800), months.rem_euclid(4800));
        let first = date(1970 + (months / 12) as i16, 1 + (months % 12) as i8, 1);
        let within: SignedDuration = first.duration_since(EPOCH);
        cycles
            .wrapping_mul(CYCLE_SECONDS)
            .wrapping_add(within.as_secs())
            .wrapping_add((i64::from(self.day) - 1) * i64::from(DAY))
            .wrapping_add(i64::from(self.hour) * i64::from(HOUR))
            .wrapping_add(i64::from(self.minute) * i64::from(MINUTE))
            .wrapping_add(self.second.into())
    }

    /// As `seconds`, with the year counted from 1900 and the month from 0, each in 32 bits.
    /// `None` if the result's year does not fit.
    pub(super) fn seconds_as_c(&self) -> Option<i64> {
        let (years, months) = ((self.year as i32).wrapping_sub(1900), self.month.wrapping_sub(1));
        let year = 1900 + i64::from(years) + i64::from(months.div_euclid(12));
        let seconds = Civil { year, month: 1 + months.rem_euclid(12), ..*self }.seconds();
        i32::try_from(Civil::at(seconds).year - 1900).is_ok().then_some(seconds)
    }

    /// Sunday is 0.
    pub fn weekday(&self) -> i64 {
        (self.seconds().div_euclid(DAY.into()) + 4).rem_euclid(7)
    }

    /// 1 January is 0.
    pub fn day_of_year(&self) -> i64 {
        let new_year = Civil { month: 1, day: 1, ..*self };
        self.seconds().wrapping_sub(new_year.seconds()) / i64::from(DAY)
    }

    /// The weekday and the day of the year as `formatTime` reckons them: in 32 bits and
    /// rounding towards zero, so that weekdays before the year 1 are negative.
    pub(super) fn formatted_day_numbers(&self) -> (i32, i32) {
        let year = self.year as i32;
        // The remainder keeps its sign, so every century before the year 1 is a leap year.
        let has_leap_day = year % 4 == 0 && !matches!(year % 400, 100 | 200 | 300);
        let day_number = |month: i32, day: i32| {
            let past = year.wrapping_sub(1);
            let february = if month <= 2 { 0 } else { 2 - i32::from(has_leap_day) };
            past.wrapping_mul(365)
                .wrapping_add(past / 4 - past / 100 + past / 400)
                .wrapping_add(month.wrapping_mul(367).wrapping_sub(362) / 12 - february)
                .wrapping_add(day)
        };
        let today = day_number(self.month, self.day);
        (today % 7, today.wrapping_sub(day_number(1, 1)))
    }
}

pub(super) fn is_leap(year: i32) -> bool {
    year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)
}

/// Days, hours, minutes and seconds, each with the sign of the whole.
pub(crate) fn split_duration(seconds: i64) -> [i64; 4] {
    let [day, hour, minute] = [DAY, HOUR, MINUTE].map(i64::from);
    [seconds / day, seconds % day / hour, seconds % hour / minute, seconds % minute]
}
