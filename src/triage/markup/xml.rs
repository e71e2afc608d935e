//! XML 1.0, without namespaces.

use std::fmt::Write;

use roxmltree::{Attribute, Document, Node, ParsingOptions};

use super::first_marked;

/// The reader recurses, and a fuzzer's input may be nothing but tags.
const MOST_DEPTH: i32 = 400;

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
    if has_bracket_in_name(lower) {
        return "bracket-in-name";
    }
    let has_empty = lower.split_inclusive(|&byte| byte == b'>').any(is_empty);
    first_marked(lower, &MISREAD)
        .or(has_empty.then_some("empty-element"))
        .or(first_marked(lower, &INCIDENTAL))
        .unwrap_or("element")
}

/// Whether a `>` stands between quotes inside a tag.
fn has_bracket_in_name(xml: &[u8]) -> bool {
    let (mut in_tag, mut quote) = (false, None);
    xml.iter().any(|&byte| {
        match (byte, quote) {
            (b'>', Some(_)) => return true,
            (b'<' | b'>', None) => in_tag = byte == b'<',
            (b'"' | b'\'', None) if in_tag => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => {}
        }
        false
    })
}

pub fn plain(text: &[u8]) -> Option<Vec<u8>> {
    let text = std::str::from_utf8(text).ok()?;
    // The reader would drop a prefix, even an empty one.
    if depth(text) > MOST_DEPTH
        || ["<:", "</:", "xml:", "xmlns"].iter().any(|prefix| text.contains(prefix))
    {
        return None;
    }
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let mut plain = String::new();
    write_element(&mut plain, Document::parse_with_options(text, options).ok()?.root_element())
        .ok()?;
    Some(plain.into())
}

/// The most elements that are open at once.
fn depth(text: &str) -> i32 {
    let (mut open, mut most) = (0, 0);
    for tag in text.split('<').skip(1).filter_map(|rest| rest.split('>').next()) {
        match tag.bytes().next() {
            Some(b'/') => open = (open - 1).max(0),
            Some(b'!' | b'?') => {}
            _ => open += i32::from(!tag.ends_with('/')),
        }
        most = most.max(open);
    }
    most
}

fn write_element(out: &mut String, element: Node<'_, '_>) -> std::fmt::Result {
    let tag = element.tag_name().name();
    write!(out, "<{tag}")?;
    let has_prefix = |attribute: &Attribute<'_, '_>| {
        !element.document().input_text()[attribute.range()].starts_with(attribute.name())
    };
    for attribute in element.attributes().filter(|attribute| !has_prefix(attribute)) {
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
