//! The long form: one `Name = expression` a line.

use super::Ending;
use super::expression::Parser;
use super::lexer::Syntax;
use crate::error::{EMPTY_NAME, Fault, NO_NAME, NUL_IN_NAME, QUOTED_NAME, REPEATED_NAME};
use crate::name;
use crate::number::{self, is_space, prefix_len};
use crate::settings::Settings;
use crate::table::Table;
use crate::tree::{Node, Span, Tree};

/// Capacity is reserved for each line, but for at most one line in this many bytes, so that a run
/// of blank lines reserves little.
const SHORTEST_USUAL_LINE: usize = 8;

pub(super) fn ad(text: &[u8], tree: &mut Tree, settings: &Settings) -> Result<Table, Fault> {
    let lines = 1 + memchr::memchr_iter(b'\n', text).count().min(text.len() / SHORTEST_USUAL_LINE);
    let mut table = Table::with_capacity(lines);
    tree.nodes.reserve(lines * 2);
    let mut next = 0;
    for end in memchr::memchr_iter(b'\n', text).chain([text.len()]) {
        let start = next + prefix_len(&text[next..end], is_space);
        let line = text[start..end].strip_suffix(b"\r").unwrap_or(&text[start..end]);
        next = end + 1;
        if !matches!(line.first(), None | Some(b'#')) {
            attribute(line, start, &mut table, tree, settings)?;
        }
    }
    Ok(table)
}

#[inline]
fn attribute(
    line: &[u8],
    start: usize,
    table: &mut Table,
    tree: &mut Tree,
    settings: &Settings,
) -> Result<(), Fault> {
    let equals = memchr::memchr2(b'=', 0, line).unwrap_or(line.len());
    match line.get(equals) {
        Some(b'=') => {}
        Some(_) => return Err(Fault::new(start + equals, NUL_IN_NAME)),
        None => return Err(Fault::new(start + equals, &"expected `=` after the attribute's name")),
    }
    // Only spaces are trimmed from a name: a tab before the `=` is part of it.
    let last = line[..equals].iter().rposition(|&byte| byte != b' ');
    let name_len = 1 + last.ok_or_else(|| Fault::new(start, EMPTY_NAME))?;
    if line[0] == b'\'' {
        return Err(Fault::new(start, QUOTED_NAME));
    }
    let is_strict = settings.strict_long_form;
    if is_strict {
        check_strictly(line, start, &line[..name_len], table, tree)?;
    }
    let value_at = equals + 1 + usize::from(line.get(equals + 1) == Some(&b' '));
    let (text, offset) = (&line[value_at..], start + value_at);
    let value = match plain_literal(text, offset) {
        Some(literal) => tree.add(literal),
        None => {
            let parser = Parser::new(text, offset, Syntax::Long, tree, settings);
            match is_strict {
                true => parser.whole_expression(Ending::Checked)?,
                false => parser.leading_expression()?,
            }
        }
    };
    table.insert(&tree.text, tree.name_at(Span::new(start, start + name_len)), value);
    Ok(())
}

#[cold]
fn check_strictly(
    line: &[u8],
    start: usize,
    name: &[u8],
    table: &Table,
    tree: &Tree,
) -> Result<(), Fault> {
    if !name::is_usual(name) || name::has_submit_prefix(name) {
        Err(Fault::new(start, NO_NAME))
    } else if table.get(&tree.text, name::Key::new(name)).is_some() {
        Err(Fault::new(start, REPEATED_NAME))
    } else if let Some(at) = memchr::memchr(0, line) {
        Err(Fault::new(start + at, &"a line cannot hold a zero byte"))
    } else {
        Ok(())
    }
}

/// A fast path for a simple literal, which is what nearly every real attribute is.
#[inline(always)]
pub(super) fn plain_literal(text: &[u8], offset: usize) -> Option<Node> {
    match text {
        [b'"', body @ .., b'"'] if memchr::memchr2(b'"', 0, body).is_none() => {
            Some(Node::String(Span::new(offset + 1, offset + 1 + body.len())))
        }
        b"0" => Some(Node::Integer(0)),
        [first @ b'0'..=b'9', ..] => match &text[number::digits_len(text)..] {
            [] if *first != b'0' => number::integer(text, false).map(Node::Integer),
            [b'.', fraction @ ..] if !fraction.is_empty() => {
                let is_plain = number::digits_len(fraction) == fraction.len();
                is_plain.then(|| str::from_utf8(text).ok()?.parse().ok().map(Node::Real))?
            }
            _ => None,
        },
        b"true" => Some(Node::Boolean(true)),
        b"false" => Some(Node::Boolean(false)),
        _ => None,
    }
}
