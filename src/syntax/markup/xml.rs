//! XML 1.0, without namespaces.

use std::fmt::Write;

use bstr::ByteSlice;
use roxmltree::{Attribute, Document, Node, ParsingOptions};

use super::{Marked, marked};
use crate::syntax::{parse_expression, string_value};

/// The reader recurses, and a fuzzer's input may be nothing but tags.
pub const MOST_DEPTH: usize = 400;

/// What XML allows and no ClassAd printer writes, the most telling first.
const UNUSUAL: [Marked; 8] = [
    ("comment", &["<!--"]),
    ("cdata", &["<![cdata["]),
    ("declaration", &["<?", "<!doctype"]),
    ("entity", &["&#", "&apos;", "&quot;"]),
    ("line-end", &["\r"]),
    ("single-quote", &["='", " '"]),
    ("space-in-name", &["\n\"", "\t\""]),
    ("backslash-before-quote", &["\\\""]),
];
/// These are in most texts, and matter only where nothing else is left.
const INCIDENTAL: [Marked; 4] = [
    ("spacing", &[" >", " =", "= ", "  ", "\n", "\t"]),
    ("markup-entity", &["&"]),
    ("expression", &["<e>"]),
    ("escape", &["\\"]),
];

/// Each feature with its detail, the most telling first.
pub fn features(lower: &[u8]) -> Vec<(&'static str, &'static str)> {
    let is_empty = |tag: &[u8]| {
        let tag = tag.rsplit_str("<").next().unwrap_or_default();
        matches!(tag, [b'c' | b'l', .., b'/', b'>'])
    };
    let has_empty = lower.split_inclusive(|&byte| byte == b'>').any(is_empty);
    let mut features =
        Vec::from_iter(has_bracket_in_name(lower).then_some(("bracket-in-name", "")));
    features.extend(marked(lower, &UNUSUAL));
    features.extend(has_empty.then_some(("empty-element", "")));
    features.extend(marked(lower, &INCIDENTAL));
    features.push(("element", ""));
    features
}

/// Whether a plain text has the elements of an ad, and no others.
pub fn is_ad(plain: &[u8]) -> bool {
    let document = std::str::from_utf8(plain).ok().and_then(|text| Document::parse(text).ok());
    document.is_some_and(|document| {
        document.root_element().has_tag_name("c") && is_value(document.root_element())
    })
}

/// An element's children, unless there is text among them.
fn elements<'d, 't>(parent: Node<'d, 't>) -> Option<Vec<Node<'d, 't>>> {
    let is_blank = |node: Node<'_, '_>| node.text().is_none_or(|text| text.trim_ascii().is_empty());
    let only_elements = parent.children().all(|child| child.is_element() || is_blank(child));
    only_elements.then(|| parent.children().filter(Node::is_element).collect())
}

/// Strings and names carry ClassAd escapes, and none may stand for a zero byte.
fn is_string(text: &str) -> bool {
    let quoted = format!("\"{} \"", text.replace('"', " "));
    string_value(quoted.as_bytes()).is_some()
}

fn is_value(element: Node<'_, '_>) -> bool {
    let is_attribute = |attribute: &Node<'_, '_>| {
        attribute.has_tag_name("a")
            && attribute.attribute("n").is_some_and(|name| !name.is_empty() && is_string(name))
            && matches!(elements(*attribute).as_deref(), Some([value]) if is_value(*value))
    };
    let text = element.text().unwrap_or_default();
    let is_time = |function| {
        let call = format!("{function}({:?})", text.trim_ascii_start());
        parse_expression(call.as_bytes()).is_ok_and(|call| call.is_constant())
    };
    match element.tag_name().name() {
        "c" => elements(element).is_some_and(|all| all.iter().all(is_attribute)),
        "l" => elements(element).is_some_and(|all| all.into_iter().all(|item| is_value(item))),
        _ if element.children().any(|child| child.is_element()) => false,
        "b" | "un" | "er" => text.trim_ascii().is_empty(),
        "s" => is_string(text),
        _ if text.trim_ascii().is_empty() => false,
        "i" | "r" => true,
        "e" => parse_expression(text.as_bytes()).map_or_else(|fault| fault.is_too_tall, |_| true),
        "at" => is_time("absTime"),
        "rt" => is_time("relTime"),
        _ => false,
    }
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
pub fn depth(text: &str) -> usize {
    let (mut open, mut most) = (0_usize, 0);
    for tag in text.split('<').skip(1).filter_map(|rest| rest.split('>').next()) {
        match tag.bytes().next() {
            Some(b'/') => open = open.saturating_sub(1),
            Some(b'!' | b'?') => {}
            _ => open += usize::from(!tag.ends_with('/')),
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
