//! Making times, taking them apart, and formatting them.

use super::convert::to_integer;
use super::{Call, undefined_first};
use crate::eval::{Eval, Evaluator, Scope, Stop, Val};
use crate::limits::MAX_REFERENCES;
use crate::name::{Key, Word};
use crate::number::{truncate_32, write_text};
use crate::release::Behaviour;
use crate::table::Table;
use crate::time::{self, Civil, DAY, Instant, split_duration};
use crate::tree::{Node, Tree};

fn local(evaluator: &mut Evaluator<'_>, seconds: i64) -> Instant {
    evaluator.last_local = Some(seconds);
    evaluator.settings.zone.local(seconds)
}

pub(super) fn now(evaluator: &mut Evaluator<'_>) -> Instant {
    local(evaluator, evaluator.settings.clock())
}

pub(super) fn day_time<'a>(evaluator: &mut Evaluator<'a>, _: &Call<'a>) -> Eval<'a> {
    let now = now(evaluator);
    Ok(Val::RelTime(now.seconds.wrapping_add(now.offset.into()).rem_euclid(DAY.into()) as f64))
}

/// A number or a relative time, cut to 32 bits.
fn seconds_32(value: Val<'_>) -> Option<i32> {
    match value {
        Val::Integer(seconds) => Some(seconds as i32),
        Val::Real(seconds) | Val::RelTime(seconds) => Some(truncate_32(seconds)),
        _ => None,
    }
}

pub(super) fn abs_time<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    if call.len() == 0 {
        return Ok(Val::AbsTime(now(evaluator)));
    }
    let [time, zone] = call.values(evaluator)?;
    let offset = seconds_32(zone);
    if call.len() == 2 && offset.is_none() {
        return Ok(Val::Error);
    }
    Ok(match (time, seconds_32(time).map(i64::from), offset) {
        // Only the parser converts a string to a time; a computed string is returned as it is.
        (Val::Undefined | Val::String(_) | Val::AbsTime(_), ..) => time,
        (_, None, _) => Val::Error,
        (Val::Integer(_), _, Some(-1)) => return Err(Stop::Abort),
        (_, Some(seconds), Some(offset)) => Val::AbsTime(Instant { seconds, offset }),
        (_, Some(seconds), None) => Val::AbsTime(local(evaluator, seconds)),
    })
}

pub(super) fn rel_time<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    // A second argument is evaluated and checked as for `absTime`, and then is an error.
    let [time, _] = call.values(evaluator)?;
    Ok(match time {
        _ if call.len() == 2 => Val::Error,
        Val::Integer(seconds) => Val::RelTime((seconds as i32).into()),
        Val::Real(seconds) | Val::RelTime(seconds) => Val::RelTime(seconds),
        Val::AbsTime(instant) => Val::RelTime(instant.seconds as f64),
        // Only the parser converts a string to a time; a computed string gives zero.
        Val::String(_) => Val::RelTime(0.0),
        other => undefined_first(&[other]),
    })
}

/// `of_duration` is a position among days, hours, minutes and seconds.
pub(super) fn field<'a>(
    evaluator: &mut Evaluator<'a>,
    call: &Call<'a>,
    of_instant: Option<fn(&Civil) -> i64>,
    of_duration: Option<usize>,
) -> Eval<'a> {
    Ok(match (call.argument(evaluator, 0)?, of_instant, of_duration) {
        // The local zone counts, not the value's own offset.
        (Val::AbsTime(instant), Some(field), _) => {
            Val::Integer(field(&local(evaluator, instant.seconds).civil()))
        }
        (Val::RelTime(seconds), _, Some(part)) => {
            Val::Integer(split_duration(truncate_32(seconds).into())[part])
        }
        _ => Val::Error,
    })
}

fn instant(evaluator: &mut Evaluator<'_>, value: Val<'_>) -> Option<Instant> {
    match value {
        Val::AbsTime(instant) => Some(instant),
        Val::Integer(seconds) if evaluator.has(Behaviour::TimesOf32Bits) => {
            Some(local(evaluator, (seconds as i32).into()))
        }
        Val::Integer(seconds) => Some(local(evaluator, seconds)),
        Val::Real(seconds) => Some(local(evaluator, truncate_32(seconds).into())),
        _ => None,
    }
}

pub(super) fn split_time<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let value = call.argument(evaluator, 0)?;
    if let Val::RelTime(duration) = value {
        let size = duration.abs();
        let [days, hours, minutes, whole] = split_duration(truncate_32(size).into());
        let (mut parts, mut seconds) =
            ([days, hours, minutes], whole as f64 + (size - size.floor()));
        // Only the first part above zero carries the sign.
        match parts.iter_mut().find(|part| **part > 0) {
            Some(part) if duration < 0.0 => *part = -*part,
            None if duration < 0.0 => seconds = -seconds,
            _ => {}
        }
        let [days, hours, minutes] = parts.map(Node::Integer);
        let fields = [
            ("Days", days),
            ("Hours", hours),
            ("Minutes", minutes),
            ("Seconds", Node::Real(seconds)),
        ];
        return typed_ad(evaluator, "RelativeTime", &fields);
    }
    let Some(instant) = instant(evaluator, value) else { return Ok(undefined_first(&[value])) };
    let Civil { year, month, day, hour, minute, second } = instant.civil();
    let fields = [
        // C adds 1900 in 32 bits.
        ("Year", (year as i32).into()),
        ("Month", month.into()),
        ("Day", day.into()),
        ("Hours", hour.into()),
        ("Minutes", minute.into()),
        ("Seconds", second.into()),
        ("Offset", instant.offset.into()),
    ];
    typed_ad(evaluator, "AbsoluteTime", &fields.map(|(name, value)| (name, Node::Integer(value))))
}

fn typed_ad<'a>(evaluator: &mut Evaluator<'a>, kind: &str, fields: &[(&str, Node)]) -> Eval<'a> {
    let mut tree = Tree {
        text: Vec::with_capacity(64),
        nodes: Vec::with_capacity(8),
        ..Tree::new(evaluator.release)
    };
    let mut table = Table::with_capacity(8);
    table.keeps_its_order = true;
    let kind = ("Type", Node::String(tree.add_text(kind.as_bytes())));
    for (name, node) in [&kind].into_iter().chain(fields) {
        let value = tree.add(*node);
        tree.add_attribute(&mut table, name.as_bytes(), value);
    }
    let (tree, table) = evaluator.keep(tree, table)?;
    evaluator.ad(Scope::new(tree, table, None))
}

/// Reads an ad like `splitTime`'s. A field that is no integer is zero, as C counts it.
fn civil_from<'a>(evaluator: &mut Evaluator<'a>, ad: &'a Scope<'a>) -> Result<Civil, Stop> {
    let ad = evaluator.copy_in_place(ad)?;
    let mut field = |name: &str, default: i32| {
        // The fields are sought in the ads around it too.
        let found = evaluator.find(ad, Key::new(name.as_bytes()), Word::Plain);
        let value = evaluator.restart_afresh(ad, MAX_REFERENCES + 1, |this| this.follow(found))?;
        Ok(if let Val::Integer(value) = value { value as i32 } else { default })
    };
    Ok(Civil {
        second: field("Seconds", 0)?,
        minute: field("Minutes", 0)?,
        hour: field("Hours", 0)?,
        day: field("Day", 0)?,
        month: field("Month", 1)?,
        year: field("Year", 1900)?.into(),
    })
}

pub(super) fn format_time<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    /// The most that one byte of a format can expand to.
    const GROWTH: usize = 1024;
    let clock = evaluator.settings.clock();
    let time = if call.len() == 0 { Val::Integer(clock) } else { call.argument(evaluator, 0)? };
    let civil = match (time, instant(evaluator, time)) {
        (Val::Ad(ad), _) => civil_from(evaluator, ad)?,
        (_, Some(instant)) => instant.civil(),
        _ => return Ok(Val::Error),
    };
    let format = if call.len() == 2 { call.argument(evaluator, 1)? } else { Val::String(b"%c") };
    let Val::String(format) = format else { return Ok(Val::Error) };
    evaluator.room_for(format.len() * GROWTH)?;
    evaluator.spend(format.len() as u64)?;
    let mut text = Vec::with_capacity(64);
    time::strftime(
        &mut text,
        format,
        civil,
        &evaluator.settings.zone,
        evaluator.last_local.get_or_insert(clock),
    );
    evaluator.string(&text)
}

pub(super) fn interval<'a>(evaluator: &mut Evaluator<'a>, call: &Call<'a>) -> Eval<'a> {
    let Some(total) = to_integer(call.argument(evaluator, 0)?, evaluator.release) else {
        return Ok(Val::Error);
    };
    let total = i64::from(total as i32);
    let mut text = Vec::from(if total < 0 { "-" } else { "" });
    match split_duration(total.abs()) {
        [0, 0, 0, s] => write_text(&mut text, format_args!("{s}")),
        [0, 0, m, s] => write_text(&mut text, format_args!("{m}:{s:02}")),
        [0, h, m, s] => write_text(&mut text, format_args!("{h}:{m:02}:{s:02}")),
        [d, h, m, s] => write_text(&mut text, format_args!("{d}+{h:02}:{m:02}:{s:02}")),
    }
    evaluator.string(&text)
}
