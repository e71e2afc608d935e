//! Every function: its name, how many arguments it takes, and what it does.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use super::string_lists::{self, Summary};
use super::{Call, arguments, contexts, convert, lists, numbers, regex, strings, times, users};
use crate::eval::{Eval, Evaluator, Val};
use crate::operator::Binary;
use crate::time::Civil;

type Function = for<'a> fn(&mut Evaluator<'a>, &Call<'a>) -> Eval<'a>;

const ANY: RangeInclusive<usize> = 0..=usize::MAX;

macro_rules! is {
    ($kind:pat) => {
        |e, c| Ok(Val::Boolean(matches!(e.eval(c.site, c.arguments[0])?, $kind)))
    };
}

#[rustfmt::skip]
pub(super) static FUNCTIONS: [(&str, RangeInclusive<usize>, Function); 94] = [
    // The parser knows these two by their position.
    ("absTime", 0..=2, times::abs_time),
    ("relTime", 1..=2, times::rel_time),

    ("isUndefined", 1..=1, is!(Val::Undefined)),
    ("isError", 1..=1, is!(Val::Error)),
    ("isString", 1..=1, is!(Val::String(_))),
    ("isInteger", 1..=1, is!(Val::Integer(_))),
    ("isReal", 1..=1, is!(Val::Real(_))),
    ("isList", 1..=1, is!(Val::List(_))),
    ("isClassAd", 1..=1, is!(Val::Ad(_))),
    ("isBoolean", 1..=1, is!(Val::Boolean(_))),
    ("isAbsTime", 1..=1, is!(Val::AbsTime(_))),
    ("isRelTime", 1..=1, is!(Val::RelTime(_))),
    ("int", 1..=1, convert::int),
    ("real", 1..=1, convert::real),
    ("string", 1..=1, strings::strcat),
    ("bool", 1..=1, convert::bool),

    ("ifThenElse", 3..=3, contexts::if_then_else),
    ("eval", 1..=1, contexts::eval),
    ("unparse", 1..=1, contexts::unparse),
    ("unresolved", 1..=2, contexts::unresolved),
    ("debug", 1..=1, |e, c| c.argument(e, 0)),
    ("evalInEachContext", 2..=2, contexts::eval_in_each_context),
    ("countMatches", 2..=2, contexts::count_matches),

    ("floor", 1..=1, |e, c| numbers::rounded(e, c, f64::floor)),
    ("ceiling", 1..=1, |e, c| numbers::rounded(e, c, f64::ceil)),
    ("ceil", 1..=1, |e, c| numbers::rounded(e, c, f64::ceil)),
    ("round", 1..=1, |e, c| numbers::rounded(e, c, f64::round_ties_even)),
    ("pow", 2..=2, numbers::pow),
    ("quantize", 2..=2, numbers::quantize),
    ("random", 0..=1, numbers::random),

    ("sum", 1..=1, |e, c| lists::total(e, c, false)),
    ("avg", 1..=1, |e, c| lists::total(e, c, true)),
    ("min", 1..=1, |e, c| lists::extreme(e, c, Binary::Less)),
    ("max", 1..=1, |e, c| lists::extreme(e, c, Binary::Greater)),
    ("size", 1..=1, lists::size),
    ("member", 2..=2, |e, c| lists::member(e, c, Binary::Equal)),
    ("identicalMember", 2..=2, |e, c| lists::member(e, c, Binary::Is)),
    ("anyCompare", 3..=3, |e, c| lists::compare_each(e, c, true)),
    ("allCompare", 3..=3, |e, c| lists::compare_each(e, c, false)),

    ("strcat", ANY, |e, c| strings::as_reference(e, c, strings::strcat)),
    ("join", ANY, |e, c| strings::as_reference(e, c, strings::join)),
    ("substr", 2..=3, strings::substr),
    ("toUpper", 1..=1, |e, c| strings::change_case(e, c, <[u8]>::make_ascii_uppercase)),
    ("toLower", 1..=1, |e, c| strings::change_case(e, c, <[u8]>::make_ascii_lowercase)),
    ("strcmp", 2..=2, |e, c| strings::compare(e, c, |a, b| a.cmp(b) as i64)),
    ("stricmp", 2..=2, |e, c| strings::compare(e, c, |a, b| crate::name::caseless_order(a, b) as i64)),
    ("versioncmp", 2..=2, |e, c| strings::compare(e, c, strings::version_order)),
    ("versionLT", 2..=2, |e, c| strings::version_test(e, c, "versionLT", Ordering::is_lt)),
    ("versionLE", 2..=2, |e, c| strings::version_test(e, c, "versionLE", Ordering::is_le)),
    ("versionGT", 2..=2, |e, c| strings::version_test(e, c, "versionGT", Ordering::is_gt)),
    ("versionGE", 2..=2, |e, c| strings::version_test(e, c, "versionGE", Ordering::is_ge)),
    ("versionEQ", 2..=2, |e, c| strings::version_test(e, c, "versionEQ", Ordering::is_eq)),
    ("version_in_range", 3..=3, strings::version_in_range),
    ("split", 1..=2, strings::split),
    ("splitUserName", 1..=1, |e, c| strings::split_at_sign(e, c, true)),
    ("splitSlotName", 1..=1, |e, c| strings::split_at_sign(e, c, false)),

    ("regexp", 2..=3, regex::regexp),
    ("regexpMember", 2..=3, regex::regexp_member),
    ("regexps", 3..=4, |e, c| regex::substitute(e, c, b"")),
    ("replace", 3..=4, |e, c| regex::substitute(e, c, b"f")),
    ("replaceAll", 3..=4, |e, c| regex::substitute(e, c, b"fg")),

    ("stringListSize", 1..=2, string_lists::size),
    ("stringListSum", 1..=2, |e, c| string_lists::summarize(e, c, Summary::Sum)),
    ("stringListAvg", 1..=2, |e, c| string_lists::summarize(e, c, Summary::Average)),
    ("stringListMin", 1..=2, |e, c| string_lists::summarize(e, c, Summary::Minimum)),
    ("stringListMax", 1..=2, |e, c| string_lists::summarize(e, c, Summary::Maximum)),
    ("stringListMember", 2..=3, |e, c| string_lists::member(e, c, false)),
    ("stringListIMember", 2..=3, |e, c| string_lists::member(e, c, true)),
    ("stringListSubsetMatch", 2..=3, |e, c| string_lists::subset(e, c, false)),
    ("stringListISubsetMatch", 2..=3, |e, c| string_lists::subset(e, c, true)),
    ("stringListsIntersect", 2..=3, string_lists::intersect),
    ("stringList_regexpMember", 2..=4, string_lists::regexp_member),

    ("time", 0..=0, |e, _| Ok(Val::Integer(e.settings.clock()))),
    ("currentTime", 0..=0, |e, _| Ok(Val::AbsTime(times::now(e)))),
    ("timeZoneOffset", 0..=0, |e, _| Ok(Val::RelTime(times::now(e).offset.into()))),
    ("dayTime", 0..=0, times::day_time),
    ("getYear", 1..=1, |e, c| times::field(e, c, Some(|t| t.year), None)),
    ("getMonth", 1..=1, |e, c| times::field(e, c, Some(|t| t.month.into()), None)),
    ("getDayOfYear", 1..=1, |e, c| times::field(e, c, Some(Civil::day_of_year), None)),
    ("getDayOfMonth", 1..=1, |e, c| times::field(e, c, Some(|t| t.day.into()), None)),
    ("getDayOfWeek", 1..=1, |e, c| times::field(e, c, Some(Civil::weekday), None)),
    ("getDays", 1..=1, |e, c| times::field(e, c, None, Some(0))),
    ("getHours", 1..=1, |e, c| times::field(e, c, Some(|t| t.hour.into()), Some(1))),
    ("getMinutes", 1..=1, |e, c| times::field(e, c, Some(|t| t.minute.into()), Some(2))),
    ("getSeconds", 1..=1, |e, c| times::field(e, c, Some(|t| t.second.into()), Some(3))),
    ("splitTime", 1..=1, times::split_time),
    ("formatTime", 0..=2, times::format_time),
    ("interval", 1..=1, times::interval),

    ("argsToList", 1..=2, arguments::args_to_list),
    ("listToArgs", 1..=2, arguments::list_to_args),
    ("envV1ToV2", 1..=1, arguments::env_v1_to_v2),
    ("mergeEnvironment", ANY, arguments::merge_environment),
    ("userHome", ANY, users::user_home),
    ("userMap", 2..=4, users::user_map),
];
