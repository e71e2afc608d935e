//! XML values of which libclassad reads only the start, such as `<i>2,048</i>`.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::{Found, Problem};
use crate::parse::{self, Form};
use crate::settings::Settings;

/// `text` is an ad that parses.
pub(super) fn problems(text: &[u8], settings: &Settings) -> Found {
    let (mut found, text) = (Found::new(), std::str::from_utf8(text).unwrap_or_default());
    let mut reader = Reader::from_str(text);
    loop {
        let tag = match reader.read_event() {
            Ok(Event::Start(tag) | Event::Empty(tag)) => tag,
            Ok(Event::Eof) | Err(_) => return found,
            Ok(_) => continue,
        };
        let at = reader.buffer_position() as usize;
        let (content, rest) = text[at..].split_once('<').unwrap_or_default();
        // Content that a comment or CDATA interrupts is left unchecked.
        if !rest.starts_with('!') {
            let content = unescape(content).unwrap_or_default();
            found.extend(problem(&tag, &content, settings).map(|problem| (at, problem)));
        }
    }
}

fn problem(tag: &BytesStart<'_>, content: &str, settings: &Settings) -> Option<Problem> {
    let number = content.trim_ascii();
    match tag.name().into_inner() {
        "s" if content.contains('\n') => Some(Problem::WrappedString),
        "e" => parse::ignored_rest(content.as_bytes(), Form::Xml, settings)
            .map(|_| Problem::IgnoredRest),
        "i" if number.parse::<i64>().is_err() || number.starts_with('+') => Some(Problem::XmlValue),
        "r" if number.parse::<f64>().is_err() => Some(Problem::XmlValue),
        "b" => {
            // Anything but `t` is false, even `true`.
            let truth = tag.try_get_attribute("v").ok().flatten();
            let is_plain =
                truth.is_some_and(|truth| matches!(&*truth.value, "t" | "f" | "T" | "F"));
            (!is_plain).then_some(Problem::XmlValue)
        }
        _ => None,
    }
}
