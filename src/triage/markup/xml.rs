//! XML 1.0, without namespaces.

use std::fmt::Write;

use roxmltree::{Document, Node, ParsingOptions};

use super::first_marked;

/// The reader recurses, and a fuzzer's input may be nothing but tags.
const MOST_TAGS: usize = 400;

/// The first that a reduced text still has is the one that matters.
const MISREAD: [(&str, &[&str]); 8] = [
    ("comment", &["<!--"]),
    ("cdata", &["<![cdata["]),
    ("declaration", &["<?", "<!"]),
    ("entity", &["&"]),
    ("line-end", &["\r"]),
    ("single-quote", &["='"]),
    ("space-in-name", &["\n\"", "\t\""]),
    ("backslash-before-quote", &["\\\""]),
];
/// These are in most texts, and matter only where nothing else is left.
const INCIDENTAL: [(&str, &[&str]); 3] = [
    ("spacing", &[" >", " =", "= ", "  ", "\n", "\t"]),
    ("expression", &["<e>"]),
    ("escape", &["\\"]),
];

pub fn feature(lower: &[u8]) -> &'static str {
    let is_empty = |tag: &[u8]| matches!(tag, [b'<', b'c' | b'l', .., b'/', b'>']);
    if in_tags(lower).any(|found| found == (b'>', true)) {
        return "bracket-in-name";
    }
    let has_empty = lower.split_inclusive(|&byte| byte == b'>').any(is_empty);
    first_marked(lower, &MISREAD)
        .or(has_empty.then_some("empty-element"))
        .or(first_marked(lower, &INCIDENTAL))
        .unwrap_or("element")
}

/// Each byte inside a tag, and whether it stands between quotes.
fn in_tags(xml: &[u8]) -> impl Iterator<Item = (u8, bool)> {
    let (mut in_tag, mut quote) = (false, None);
    xml.iter().filter_map(move |&byte| {
        match (byte, quote) {
            (b'<' | b'>', None) => in_tag = byte == b'<',
            (b'"' | b'\'', None) if in_tag => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => {}
        }
        in_tag.then_some((byte, quote.is_some()))
    })
}

pub fn plain(text: &[u8]) -> Option<Vec<u8>> {
    let text = std::str::from_utf8(text).ok()?;
    let has_prefix = in_tags(text.as_bytes()).any(|found| found == (b':', false));
    if text.matches('<').count() > MOST_TAGS || has_prefix {
        return None;
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let mut plain = String::new();
    write_element(&mut plain, Document::parse_with_options(text, options).ok()?.root_element())
        .ok()?;
    Some(plain.into())
}

fn write_element(out: &mut String, element: Node<'_, '_>) -> std::fmt::Result {
    let tag = element.tag_name().name();
    write!(out, "<{tag}")?;
    for attribute in element.attributes() {
        write!(out, " {}=\"{}\"", attribute.name(), escaped(attribute.value(), "<&\"\t\n\r"))?;
    }
    out.push('>');
    for child in element.children() {
        if child.is_element() {
            write_element(out, child)?;
        } else if child.is_text() {
            out.push_str(&escaped(child.text().unwrap_or_default(), "<&\r"));
        }
    }
    write!(out, "</{tag}>")
}

fn escaped(text: &str, special: &str) -> String {
    let spell = |letter: char| match special.contains(letter) {
        true => format!("&#{};", u32::from(letter)),
        false => letter.into(),
    };
    text.chars().map(spell).collect()
}
