//! libclassad misreads the rarer spellings of JSON and XML. This writes a text again without those, and
//! leaves the rest as it is, so that libclassad's own reader can give a second opinion on it.

use std::fmt::Write;

use bstr::ByteSlice;
use quick_xml::events::Event;
use quick_xml::{Reader, XmlVersion};

use crate::model::{Form, Program, TokenKind, tokens};

pub fn plainly(program: &Program) -> Option<Program> {
    let respell = match program.settings.form {
        Form::Json => json,
        Form::Xml => xml,
        Form::New | Form::Long => return None,
    };
    let ads: Vec<_> = program.each_ad().map(respell).collect::<Option<_>>()?;
    Some(Program::new(&program.settings, ads.join(&b"\n\n"[..])))
}

/// Characters beyond ASCII stand for themselves, and an integer too large for 64 bits becomes a real.
fn json(text: &[u8]) -> Option<Vec<u8>> {
    let mut out = Vec::new();
    for token in tokens(text) {
        let is_too_large = || {
            let signed =
                [if out.ends_with(b"-") { "-" } else { "" }, &token.text.to_str_lossy()].concat();
            token.text.iter().all(u8::is_ascii_digit) && signed.parse::<i64>().is_err()
        };
        match token.kind {
            TokenKind::String => out.extend(json_string(token.text)),
            TokenKind::Number if is_too_large() => out.extend([token.text, b".0"].concat()),
            _ => out.extend(token.text),
        }
    }
    Some(out)
}

fn json_string(mut rest: &[u8]) -> Vec<u8> {
    const ONE_ESCAPE: usize = r"\u0000".len();
    let mut out = Vec::new();
    while let Some(&first) = rest.first() {
        let decoded = |length: usize| {
            let escapes = rest.get(..length).filter(|_| rest.starts_with(br"\u"))?;
            let text: String = serde_json::from_slice(&[b"\"", escapes, b"\""].concat()).ok()?;
            (!text.is_ascii() && text.chars().count() == 1).then(|| (text.into_bytes(), length))
        };
        let as_it_is = || {
            let length = rest.len().min(1 + usize::from(first == b'\\'));
            (rest[..length].to_vec(), length)
        };
        let (bytes, length) =
            decoded(ONE_ESCAPE).or_else(|| decoded(2 * ONE_ESCAPE)).unwrap_or_else(as_it_is);
        out.extend(bytes);
        rest = &rest[length..];
    }
    out
}

/// The first ad, with only elements, text, attributes in double quotes and the three commonest entities.
fn xml(text: &[u8]) -> Option<Vec<u8>> {
    let mut reader = Reader::from_str(text.to_str().ok()?);
    reader.config_mut().expand_empty_elements = true;
    let (mut out, mut content, mut open_ads) = (String::new(), String::new(), 0);
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) => {
                let name = tag.name().into_inner();
                write!(out, "{}<{name}", escaped(std::mem::take(&mut content).trim_ascii()))
                    .ok()?;
                for attribute in tag.attributes() {
                    let attribute = attribute.ok()?;
                    let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
                    let key = attribute.key.into_inner();
                    if matches!(key, "n" | "v") {
                        write!(out, " {key}=\"{}\"", escaped(&in_octal(&value))).ok()?;
                    }
                }
                out.push('>');
                open_ads += usize::from(name == "c");
            }
            Event::End(tag) => {
                let (name, content) = (tag.name().into_inner(), std::mem::take(&mut content));
                let content = match name {
                    "s" => in_octal(&content),
                    "c" | "a" | "l" => content.trim_ascii().into(),
                    _ => content,
                };
                write!(out, "{}</{name}>", escaped(&content)).ok()?;
                open_ads -= usize::from(name == "c");
                if open_ads == 0 {
                    return Some(out.into());
                }
            }
            Event::Text(text) => content += &text.xml10_content(),
            Event::CData(text) => content += &text.xml10_content(),
            Event::GeneralRef(entity) => {
                content += &quick_xml::escape::unescape(&format!("&{};", &*entity)).ok()?
            }
            Event::Eof => return None,
            Event::Empty(_)
            | Event::Comment(_)
            | Event::Decl(_)
            | Event::PI(_)
            | Event::DocType(_) => {}
        }
    }
}

fn escaped(text: &str) -> String {
    quick_xml::escape::partial_escape(text).into()
}

/// Names and strings carry ClassAd escapes. Those can spell what XML would need a rarer entity for.
fn in_octal(text: &str) -> String {
    let (mut letters, mut out) = (text.chars(), String::new());
    while let Some(first) = letters.next() {
        let quoted = if first == '\\' { letters.next() } else { None };
        match quoted.unwrap_or(first) {
            odd @ ('"' | '\\' | '\t' | '\n' | '\r') => out += &format!("\\{:03o}", u32::from(odd)),
            _ => out.extend([first].into_iter().chain(quoted)),
        }
    }
    out
}
