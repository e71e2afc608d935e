//! The local time zone, answering as the C library does.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Instant;
use super::calendar::{CYCLE_SECONDS, HOUR};

/// How many transitions to search for a standard time. Most zones alternate between standard and
/// daylight time, but London passed a dozen without one from 1940 to 1945.
const NEARBY_TRANSITIONS: usize = 32;
/// A zone file whose names are numbers, such as `+11`, ends its table with a transition that
/// changes nothing, at the last second of 32 bits.
const END_OF_TABLE: i64 = i32::MAX as i64;
/// From the first year that starts past 32 bits of days, glibc no longer applies a zone's
/// rules, and every day is 1 January.
const AFTER_LAST_RULED_YEAR: i64 = (i32::MAX as i64 + 174) * 86_400;

#[derive(Clone, Debug)]
pub(crate) struct Zone(TimeZone);

impl Zone {
    pub const UTC: Zone = Zone(TimeZone::UTC);

    pub fn named(name: &str) -> Option<Zone> {
        TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok().map(Zone)
    }

    pub fn local(&self, seconds: i64) -> Instant {
        Instant { seconds, offset: self.0.to_offset(equivalent(seconds)).seconds() }
    }

    /// The instant at which standard time, never daylight time, reads `wall`. `None` if a
    /// change of standard time skipped it.
    pub(super) fn standard_instant(&self, wall: i64) -> Option<i64> {
        let offset_at = |seconds| i64::from(self.local(seconds).offset);
        let guess = wall.wrapping_sub(offset_at(wall));
        let guess = wall.wrapping_sub(offset_at(guess));
        let at = equivalent(guess);
        let now = self.0.to_offset_info(at);
        if now.dst().is_std() {
            let instant = wall.wrapping_sub(now.offset().seconds().into());
            return (offset_at(instant) == offset_at(guess) || self.is_daylight(instant))
                .then_some(instant);
        }
        // Where no standard time is near, glibc takes it to be an hour behind.
        if guess >= AFTER_LAST_RULED_YEAR {
            return Some(guess.wrapping_add(HOUR.into()));
        }
        // In daylight time, the nearest standard time gives the offset.
        let earlier = self.0.preceding(at).map(|change| change.timestamp().as_second() - 1);
        let later = self.0.following(at).map(|change| change.timestamp().as_second());
        let nearest = (earlier.take(NEARBY_TRANSITIONS).chain(later.take(NEARBY_TRANSITIONS)))
            .filter(|&seconds| self.0.to_offset_info(equivalent(seconds)).dst().is_std())
            .min_by_key(|seconds| seconds.abs_diff(at.as_second()));
        Some(wall.wrapping_sub(offset_at(nearest.unwrap_or(guess))))
    }

    pub(super) fn is_daylight(&self, seconds: i64) -> bool {
        self.0.to_offset_info(equivalent(seconds)).dst().is_dst()
    }

    /// The name of standard time at or next after this instant. glibc seeks it only in the zone
    /// file's table, and where that ends in daylight time, it gives that name instead.
    pub(super) fn standard_name(&self, seconds: i64) -> String {
        let at = equivalent(seconds);
        let now = self.0.to_offset_info(at);
        let next = || {
            let mut later = self.0.following(at).take(NEARBY_TRANSITIONS);
            later.find(|next| next.dst().is_std() || next.timestamp().as_second() == END_OF_TABLE)
        };
        match now.dst().is_dst().then(next).flatten() {
            Some(next) => next.abbreviation().into(),
            None => now.abbreviation().into(),
        }
    }
}

/// An instant within jiff's range that has the same offset.
fn equivalent(seconds: i64) -> Timestamp {
    let (earliest, repeating_from) = (-10 * CYCLE_SECONDS, 10 * CYCLE_SECONDS);
    let near = if seconds >= AFTER_LAST_RULED_YEAR {
        repeating_from
    } else if seconds > repeating_from {
        repeating_from + seconds % CYCLE_SECONDS
    } else {
        seconds.max(earliest)
    };
    Timestamp::from_second(near).expect("4,400 years are in range")
}
