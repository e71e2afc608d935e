//! When an ad was saved, by its own account.

use bstr::ByteSlice;

/// A daemon, the collector and the schedd each put the time into the ads that they hand out.
const STAMPS: [&str; 3] = ["MyCurrentTime", "LastHeardFrom", "ServerTime"];
/// What stands between an attribute's name and its number, in one form or another.
const BETWEEN: &[u8] = b"\"=:<>i \t\r\n";
/// Seconds since the epoch have this many digits from 2001 to 2286.
const DIGITS: usize = 10;

/// It looks at the text, in any form, since parsing a large pool once more would take seconds.
pub fn own_time(ad: &[u8]) -> Option<i64> {
    let time_at = |(start, name): (usize, &str)| {
        let is_whole_name = !ad[..start]
            .last()
            .is_some_and(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(byte));
        let rest = &ad[start + name.len()..];
        let (gap, rest) = rest.split_at(rest.find_not_byteset(BETWEEN)?);
        let digits = &rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()];
        let is_definition = matches!(gap.trim_ascii(), b"=" | [b'"', ..]);
        digits
            .to_str()
            .ok()?
            .parse()
            .ok()
            .filter(|_| is_whole_name && is_definition && digits.len() == DIGITS)
    };
    STAMPS
        .into_iter()
        .flat_map(|name| ad.find_iter(name).map(move |start| (start, name)))
        .filter_map(time_at)
        .max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_is_found_in_every_form_and_only_where_it_is_defined() {
        let text = "[A = MyCurrentTime > 1900000000; MyCurrentTime = 1600000000; OldServerTime = 1800000000]";
        let ad: classad::Ad = text.parse().unwrap();
        for form in
            [classad::Form::New, classad::Form::Long, classad::Form::Json, classad::Form::Xml]
        {
            assert_eq!(own_time(&ad.print(form).unwrap()), Some(1_600_000_000), "{form:?}");
        }
    }
}
