//! Absolute and relative times: calendars, zones and text.

mod calendar;
mod strftime;
mod text;
mod zone;

use crate::number::truncate_32;
use crate::release::{Behaviour, Release};
pub(crate) use calendar::{Civil, DAY, HOUR, MINUTE, split_duration};
pub(crate) use strftime::strftime;
pub(crate) use text::{parse_absolute, parse_relative, write_absolute, write_relative};
pub(crate) use zone::Zone;

/// An absolute time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// Packing keeps nodes and values at 24 bytes.
#[repr(Rust, packed(4))]
pub(crate) struct Instant {
    /// Since the epoch.
    pub seconds: i64,
    /// East of Greenwich.
    pub offset: i32,
}

impl Instant {
    /// The calendar date and time at its own offset.
    pub fn civil(self) -> Civil {
        Civil::at(self.seconds.wrapping_add(self.offset.into()))
    }
}

/// What is left of a relative time in a literal that is made of it.
pub(crate) fn as_literal(seconds: f64, release: Release) -> f64 {
    if release.has(Behaviour::RelativeTimeLiterals) { seconds } else { truncate_32(seconds).into() }
}
