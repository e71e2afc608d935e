//! JSON as HTCondor uses it. No JSON library fits: strings are bytes, and an expression
//! differs from a string only in how its slashes are escaped.

use super::embedded;
use super::escape::HOLDS_NUL;
use crate::error::{EMPTY_NAME, Fault, OPEN_QUOTE, TOO_DEEP};
use crate::limits::{MAX_NESTING, descend};
use crate::number::{self, digits_len, is_space, prefix_len};
use crate::settings::Settings;
use crate::table::Table;
use crate::tree::{Node, NodeId, NodeIds, Span, Tree};

struct Json<'a> {
    text: &'a [u8],
    position: usize,
    /// Where the latest string has slashes that were escaped, in the text of the tree.
    escaped_slashes: Vec<usize>,
    tree: &'a mut Tree,
    settings: &'a Settings,
}

pub(super) fn ad(text: &[u8], tree: &mut Tree, settings: &Settings) -> Result<Table, Fault> {
    // As in C, a zero byte ends the text.
    let text = crate::expr::before_nul(text);
    let mut json = Json { text, position: 0, escaped_slashes: Vec::new(), tree, settings };
    json.expect(b'{', &"expected `{`, which starts an ad")?;
    let table = json.members(1)?;
    match json.next_byte() {
        None => Ok(table),
        Some(_) => Err(json.fault(&"unexpected text after the ad")),
    }
}

impl<'a> Json<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text[self.position..]
    }

    fn fault(&self, cause: &'static &'static str) -> Fault {
        Fault::new(self.position, cause)
    }

    /// Skips space and the comments that libclassad allows.
    fn next_byte(&mut self) -> Option<u8> {
        loop {
            self.position += prefix_len(self.rest(), is_space);
            self.position += match self.rest() {
                [b'/', b'/', ..] => prefix_len(self.rest(), |byte| byte != b'\n'),
                [b'/', b'*', rest @ ..] => match memchr::memmem::find(rest, b"*/") {
                    Some(end) => end + 4,
                    None => return Some(b'/'),
                },
                rest => return rest.first().copied(),
            };
        }
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.next_byte() == Some(byte);
        self.position += usize::from(found);
        found
    }

    fn expect(&mut self, byte: u8, cause: &'static &'static str) -> Result<(), Fault> {
        if self.take(byte) { Ok(()) } else { Err(self.fault(cause)) }
    }

    fn members(&mut self, depth: u32) -> Result<Table, Fault> {
        let mut table = Table::default();
        if self.take(b'}') {
            return Ok(table);
        }
        // libclassad allows surplus commas in an object.
        while self.take(b',') {}
        loop {
            if self.next_byte() != Some(b'"') {
                return Err(self.fault(&"expected an attribute's name in quotes"));
            }
            let empty = self.fault(EMPTY_NAME);
            let name = self.string()?;
            if name.len == 0 {
                return Err(empty);
            }
            self.expect(b':', &"expected `:` after the attribute's name")?;
            let value = self.value(depth)?;
            table.insert(&self.tree.text, self.tree.name_at(name), value);
            if self.next_byte() != Some(b'}') {
                self.expect(b',', &"expected `,` or `}`")?;
                while self.take(b',') {}
            }
            if self.take(b'}') {
                return Ok(table);
            }
        }
    }

    fn elements(&mut self, depth: u32) -> Result<Node, Fault> {
        let mut ids = NodeIds::new();
        let mut more = self.next_byte() != Some(b']');
        while more {
            ids.push(self.value(depth)?);
            more = self.take(b',');
        }
        self.expect(b']', &"expected `,` or `]`")?;
        Ok(Node::List(self.tree.add_ids(&ids)))
    }

    fn value(&mut self, depth: u32) -> Result<NodeId, Fault> {
        if depth > MAX_NESTING {
            return Err(self.fault(TOO_DEEP));
        }
        let node = if self.take(b'{') {
            let table = descend(depth, || self.members(depth + 1))?;
            self.tree.add_table(table)
        } else if self.take(b'[') {
            descend(depth, || self.elements(depth + 1))?
        } else {
            match self.next_byte() {
                Some(b'"') => return self.string_or_expression(),
                Some(b'-' | b'.' | b'0'..=b'9') => self.number()?,
                _ => self.word()?,
            }
        };
        Ok(self.tree.add(node))
    }

    fn word(&mut self) -> Result<Node, Fault> {
        let word = &self.rest()[..prefix_len(self.rest(), |byte| byte.is_ascii_alphanumeric())];
        let words = [
            (&b"true"[..], Node::Boolean(true)),
            (b"false", Node::Boolean(false)),
            (b"null", Node::Undefined),
        ];
        let found = words.into_iter().find(|(spelling, _)| word.eq_ignore_ascii_case(spelling));
        let (_, node) = found.ok_or_else(|| self.fault(&"expected a JSON value"))?;
        self.position += word.len();
        Ok(node)
    }

    fn number(&mut self) -> Result<Node, Fault> {
        let (rest, malformed) = (self.rest(), self.fault(&"this is not a JSON number"));
        let digits_at = |at: usize| Some(at + digits_len(&rest[at..])).filter(|&end| end > at);
        let sign = usize::from(rest[0] == b'-');
        let whole = &rest[sign..digits_at(sign).ok_or(malformed)?];
        if whole.len() > 1 && whole[0] == b'0' {
            return Err(malformed);
        }
        let mut end = sign + whole.len();
        if rest.get(end) == Some(&b'.') {
            end = digits_at(end + 1).ok_or(malformed)?;
        }
        if matches!(rest.get(end), Some(b'e' | b'E')) {
            let signed = matches!(rest.get(end + 1), Some(b'+' | b'-'));
            end = digits_at(end + 1 + usize::from(signed)).ok_or(malformed)?;
        }
        self.position += end;
        // Digits beyond 64 bits keep their value as a real; libclassad reads them as zero.
        match number::integer(whole, sign == 1).filter(|_| end == sign + whole.len()) {
            Some(integer) => Ok(Node::Integer(integer)),
            None => number::leading_real(&rest[..end]).map(Node::Real).ok_or(malformed),
        }
    }

    fn string_or_expression(&mut self) -> Result<NodeId, Fault> {
        let start = self.position;
        let span = self.string()?;
        let (decoded, place) = (self.tree.bytes(span), span.range());
        let marked = self.escaped_slashes.first() == Some(&place.start)
            && self.escaped_slashes.last() == Some(&(place.end - 1))
            && decoded.get(..6).is_some_and(|mark| mark.eq_ignore_ascii_case(b"/Expr("))
            && decoded.ends_with(b")/");
        if !marked {
            return Ok(self.tree.add(Node::String(span)));
        }
        let inner = decoded["/Expr(".len()..decoded.len() - ")/".len()].to_vec();
        embedded(&inner, start, self.tree, self.settings)
    }

    /// Reads a string, and any adjacent strings, which libclassad concatenates with it.
    fn string(&mut self) -> Result<Span, Fault> {
        let (unclosed, start) = (self.fault(OPEN_QUOTE), self.tree.text.len());
        self.escaped_slashes.clear();
        self.position += 1;
        loop {
            let plain = memchr::memchr2(b'"', b'\\', self.rest()).ok_or(unclosed)?;
            self.tree.text.extend_from_slice(&self.text[self.position..self.position + plain]);
            self.position += plain + 1;
            match self.text[self.position - 1] {
                b'\\' => self.escape()?,
                _ => {
                    let gap = prefix_len(self.rest(), is_space);
                    if self.rest().get(gap) != Some(&b'"') {
                        return Ok(Span::new(start, self.tree.text.len()));
                    }
                    self.position += gap + 1;
                }
            }
        }
    }

    fn escape(&mut self) -> Result<(), Fault> {
        let byte = match self.rest().first() {
            None => return Err(self.fault(OPEN_QUOTE)),
            Some(b'u') => return self.unicode_escape(),
            Some(b'b') => 0x08,
            Some(b'f') => 0x0C,
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            Some(&other) => other,
        };
        self.position += 1;
        self.escaped_slashes.extend((byte == b'/').then_some(self.tree.text.len()));
        self.tree.text.push(byte);
        Ok(())
    }

    fn unicode_escape(&mut self) -> Result<(), Fault> {
        let unit = |text: &[u8]| {
            let digit = |unit, &byte| Some(unit << 4 | char::from(byte).to_digit(16)? as u16);
            text.strip_prefix(b"u")?.get(..4)?.iter().try_fold(0_u16, digit)
        };
        let first = unit(self.rest()).ok_or_else(|| self.fault(&"`\\u` needs four hex digits"))?;
        let second = self.rest()[5..].strip_prefix(b"\\").and_then(unit);
        let character = match char::decode_utf16([first].into_iter().chain(second)).next() {
            Some(Ok('\0')) => return Err(self.fault(HOLDS_NUL)),
            Some(Ok(character)) => character,
            _ => return Err(self.fault(&"this escape is half of a surrogate pair")),
        };
        self.position += 6 * character.len_utf16() - 1;
        self.tree.text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        Ok(())
    }
}
