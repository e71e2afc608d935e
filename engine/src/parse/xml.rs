//! XML as `condor_q -xml` prints it.

use std::borrow::Cow;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::escape::{self, HOLDS_NUL};
use super::expression::Parser;
use super::lexer::Syntax;
use crate::error::{EMPTY_NAME, Fault, OPEN_XML, TOO_DEEP};
use crate::limits::{MAX_NESTING, descend};
use crate::release::Behaviour;
use crate::settings::Settings;
use crate::table::Table;
use crate::tree::{Node, NodeId, NodeIds, Span, Tree};
use crate::{number, time};

const MALFORMED: &&str = &"the XML is not well formed";

struct Xml<'a> {
    reader: Reader<&'a [u8]>,
    /// Where the latest event starts.
    place: usize,
    tree: &'a mut Tree,
    settings: &'a Settings,
}

pub(super) fn ad(text: &[u8], tree: &mut Tree, settings: &Settings) -> Result<Table, Fault> {
    let text = std::str::from_utf8(text).map_err(|error| {
        Fault::new(error.valid_up_to(), &"this byte is not UTF-8, as XML must be")
    })?;
    if let Some(at) = text.find('\0') {
        return Err(Fault::new(at, HOLDS_NUL));
    }
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut xml = Xml { reader, place: 0, tree, settings };
    let mut tag = xml.child()?;
    if tag.as_ref().is_some_and(|tag| is(tag, "classads")) {
        tag = xml.child()?;
    }
    if !tag.is_some_and(|tag| is(&tag, "c")) {
        return Err(xml.fault(&"expected `<c>`, which starts an ad"));
    }
    // Whatever follows the first ad is left to `Reader`.
    xml.attributes(1)
}

fn is(tag: &BytesStart<'_>, name: &str) -> bool {
    tag.name().into_inner() == name
}

impl<'a> Xml<'a> {
    fn fault(&self, cause: &'static &'static str) -> Fault {
        Fault::new(self.place, cause)
    }

    fn event(&mut self) -> Result<Event<'a>, Fault> {
        self.place = self.reader.buffer_position() as usize;
        match self.reader.read_event() {
            Ok(Event::Eof) => Err(self.fault(OPEN_XML)),
            Ok(Event::Start(tag)) if tag.attributes().any(|property| property.is_err()) => {
                Err(self.fault(MALFORMED))
            }
            Ok(event) => Ok(event),
            Err(_) => Err(self.fault(MALFORMED)),
        }
    }

    /// The next child of the open element, or `None` at its end.
    fn child(&mut self) -> Result<Option<BytesStart<'a>>, Fault> {
        loop {
            match self.event()? {
                Event::Start(tag) => return Ok(Some(tag)),
                Event::End(_) => return Ok(None),
                Event::Text(text) if text.trim_ascii().is_empty() => {}
                Event::CData(text) if text.trim_ascii().is_empty() => {}
                Event::GeneralRef(entity)
                    if matches!(entity.resolve_char_ref(), Ok(Some(' ' | '\t' | '\n' | '\r'))) => {}
                Event::Comment(_) | Event::Decl(_) | Event::PI(_) | Event::DocType(_) => {}
                _ => return Err(self.fault(&"expected a tag, not text")),
            }
        }
    }

    /// The text of the open element, up to its end.
    fn text(&mut self) -> Result<Cow<'a, str>, Fault> {
        let (start, mut content) = (self.place, Cow::Borrowed(""));
        loop {
            content += match self.event()? {
                Event::Text(text) => text.xml10_content(),
                Event::CData(text) => text.xml10_content(),
                Event::GeneralRef(entity) => {
                    quick_xml::escape::unescape(&format!("&{};", &*entity))
                        .map(|text| Cow::Owned(text.into_owned()))
                        .map_err(|_| self.fault(&"unknown XML entity"))?
                }
                Event::Comment(_) | Event::PI(_) => continue,
                Event::End(_) => break,
                _ => return Err(self.fault(&"expected text, not a tag")),
            };
        }
        self.place = start;
        Ok(content)
    }

    fn property(&self, tag: &BytesStart<'_>, name: &str) -> Result<String, Fault> {
        match tag.try_get_attribute(name).map_err(|_| self.fault(MALFORMED))? {
            None => Ok(String::new()),
            Some(property) => property
                .normalized_value(XmlVersion::Implicit1_0)
                .map(Cow::into_owned)
                .map_err(|_| self.fault(MALFORMED)),
        }
    }

    /// Strings and properties carry ClassAd escapes inside the XML ones.
    fn unescaped(&mut self, text: &str) -> Result<Span, Fault> {
        let start = self.tree.text.len();
        escape::decode(text.as_bytes(), &mut self.tree.text).ok_or(self.fault(HOLDS_NUL))?;
        Ok(Span::new(start, self.tree.text.len()))
    }

    fn attributes(&mut self, depth: u32) -> Result<Table, Fault> {
        let mut table = Table::default();
        while let Some(tag) = self.child()? {
            if !is(&tag, "a") {
                return Err(self.fault(&"expected `<a>`, which starts an attribute"));
            }
            let name = self.unescaped(&self.property(&tag, "n")?)?;
            if name.len == 0 {
                return Err(self.fault(EMPTY_NAME));
            }
            let tag = self.child()?.ok_or(self.fault(&"expected the attribute's value"))?;
            let value = self.value(&tag, depth)?;
            if self.child()?.is_some() {
                return Err(self.fault(&"expected `</a>`"));
            }
            table.insert(&self.tree.text, self.tree.name_at(name), value);
        }
        Ok(table)
    }

    fn elements(&mut self, depth: u32) -> Result<Node, Fault> {
        let mut ids = NodeIds::new();
        while let Some(tag) = self.child()? {
            ids.push(self.value(&tag, depth)?);
        }
        Ok(Node::List(self.tree.add_ids(&ids)))
    }

    fn value(&mut self, tag: &BytesStart<'_>, depth: u32) -> Result<NodeId, Fault> {
        if depth > MAX_NESTING {
            return Err(self.fault(TOO_DEEP));
        }
        let node = match tag.name().into_inner() {
            "c" => {
                let table = descend(depth, || self.attributes(depth + 1))?;
                self.tree.add_table(table)
            }
            "l" => descend(depth, || self.elements(depth + 1))?,
            "e" => {
                let text = self.text()?;
                let (offset, place) = (self.tree.add_text(text.as_bytes()).start, self.place);
                return Parser::new(
                    text.as_bytes(),
                    offset as usize,
                    Syntax::New,
                    self.tree,
                    self.settings,
                )
                .leading_expression()
                .map_err(|fault| Fault::new(place, fault.cause));
            }
            _ => self.literal(tag)?,
        };
        Ok(self.tree.add(node))
    }

    fn integer(&self, text: &[u8]) -> Option<i64> {
        let (negative, rest) = number::split_sign(text);
        let digits = Some(&rest[..number::digits_len(rest)]).filter(|own| !own.is_empty())?;
        match self.settings.has(Behaviour::SaturatingIntegers) {
            true => Some(number::saturated(digits, 10, negative)),
            false if text.trim_ascii().starts_with(b"+") => None,
            false => number::integer(digits, negative),
        }
    }

    fn literal(&mut self, tag: &BytesStart<'_>) -> Result<Node, Fault> {
        let text = self.text()?;
        let (bytes, no_time) = (text.as_bytes(), self.fault(&"this text is not a time"));
        let malformed = super::malformed_time(self.settings);
        let time = |literal: Option<Node>| literal.or(malformed).ok_or(no_time);
        Ok(match tag.name().into_inner() {
            "s" => Node::String(self.unescaped(&text)?),
            "i" | "r" | "rt" if text.trim_ascii().is_empty() => {
                return Err(self.fault(&"expected a number"));
            }
            "i" => self.integer(bytes).map_or(Node::Error, Node::Integer),
            "r" => number::leading_real(bytes).map_or(Node::Error, Node::Real),
            "b" | "un" | "er" if !text.trim_ascii().is_empty() => {
                return Err(self.fault(&"expected a tag, not text"));
            }
            "b" => {
                let truth = self.unescaped(&self.property(tag, "v")?);
                Node::Boolean(
                    truth.is_ok_and(|span| self.tree.bytes(span).eq_ignore_ascii_case(b"t")),
                )
            }
            "un" => Node::Undefined,
            "er" => Node::Error,
            "at" => {
                // Only XML drops a time's leading space, so that ` -2003` is not read as an offset.
                let bytes = &bytes[number::prefix_len(bytes, number::is_space)..];
                time(time::parse_absolute(bytes, &self.settings.zone).map(Node::AbsTime))?
            }
            "rt" => time(time::parse_relative(bytes, self.settings.release).map(Node::RelTime))?,
            _ => return Err(self.fault(&"this tag is no ClassAd value")),
        })
    }
}
