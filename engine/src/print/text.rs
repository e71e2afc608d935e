//! The new syntax and the long form.

use super::literal::{needs_quotes, write_escaped, write_real, write_short_real};
use crate::eval::{Element, Scope, Val};
use crate::limits::{MAX_COMPUTED_BYTES, descend};
use crate::number::{is_space, write_integer};
use crate::operator::Binary;
use crate::release::{Behaviour, Release};
use crate::table::Table;
use crate::time::{self, Instant};
use crate::tree::{Base, Node, NodeId, Tree};
use crate::unit::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// Byte for byte what libclassad prints, which `string` shows. It does not always read back.
    Library,
    /// As `Library`, with lists and ads over several lines, which `unparse` shows.
    Indented,
    /// As `Library`, but with the quotes, digits and parentheses that it takes to read back.
    Faithful,
    /// As `Faithful`, in the long form's spelling.
    Long,
}

/// Ranks that extend the binary operators' precedence at both ends.
const CONDITIONAL: u8 = 0;
const UNARY: u8 = 11;
const ELVIS: u8 = 12;
const POSTFIX: u8 = 13;

const LIST_INDENT: usize = 3;
const AD_INDENT: usize = 4;

pub(crate) struct Printer<'p> {
    out: &'p mut Vec<u8>,
    style: Style,
    matched: Option<[&'p Scope<'p>; 2]>,
    indent: usize,
    depth: u32,
    /// The end of the first long-form string that has to be last on its line.
    must_end_at: Option<usize>,
}

/// Writes one attribute of the long form, or says that it cannot be written.
pub(super) fn write_long_line(out: &mut Vec<u8>, name: &[u8], tree: &Tree, id: NodeId) -> bool {
    let start = out.len();
    out.extend_from_slice(name);
    out.extend_from_slice(b" = ");
    let mut printer = Printer::new(out, Style::Long);
    printer.expression(tree, id);
    let closes = printer.must_end_at.is_none_or(|end| end == out.len());
    let one_line = !out[start..].contains(&b'\n');
    out.push(b'\n');
    let name_reads_back = !name.contains(&b'=')
        && !name.ends_with(b" ")
        && name.first().is_some_and(|&first| !is_space(first) && !b"#'".contains(&first));
    closes && one_line && name_reads_back
}

fn rank(tree: &Tree, id: NodeId) -> u8 {
    match tree.node(id) {
        Node::Elvis(..) if tree.release.has(Behaviour::ElvisIsAConditional) => CONDITIONAL,
        Node::Conditional(..) => CONDITIONAL,
        Node::Binary(operator, ..) => operator.precedence(),
        Node::Unary(..) => UNARY,
        Node::Elvis(..) => ELVIS,
        _ => POSTFIX,
    }
}

impl<'p> Printer<'p> {
    pub fn new(out: &'p mut Vec<u8>, style: Style) -> Self {
        Printer { out, style, matched: None, indent: 0, depth: 0, must_end_at: None }
    }

    /// Lets the ad around a match print the two ads in it.
    pub fn within(self, matched: Option<[&'p Scope<'p>; 2]>) -> Self {
        Printer { matched, ..self }
    }

    fn faithful(&self) -> bool {
        matches!(self.style, Style::Faithful | Style::Long)
    }

    fn put(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn deeper(&mut self, level: impl FnOnce(&mut Self)) {
        // A value that shares its parts can print exponentially long, so stop at the limit. The
        // caller sees from the length that it was passed.
        if self.faithful() || self.out.len() <= MAX_COMPUTED_BYTES {
            self.depth += 1;
            descend(self.depth, || level(self));
            self.depth -= 1;
        }
    }

    pub fn value(&mut self, value: Val<'_>) {
        match value {
            Val::Undefined => self.put("undefined"),
            Val::Error => self.put("error"),
            Val::Boolean(truth) => self.put(if truth { "true" } else { "false" }),
            Val::Integer(value) => write_integer(self.out, value),
            Val::Real(value) if self.style == Style::Long => write_short_real(self.out, value),
            Val::Real(value) => write_real(self.out, value, self.style == Style::Faithful),
            Val::RelTime(seconds) => self.relative_time(seconds, Release::DEFAULT),
            Val::AbsTime(instant) => self.absolute_time(instant),
            Val::String(bytes) => self.quoted(bytes, b'"'),
            Val::Ad(ad) => self.attributes(ad.tree, ad.table),
            Val::List(list) => self.list(list.elements(), |this, element| match element {
                Element::Written(site, id) => this.expression(site.tree, id),
                Element::Known(value) => this.deeper(|this| this.value(value)),
            }),
        }
    }

    pub fn expression(&mut self, tree: &Tree, id: NodeId) {
        self.deeper(|this| this.node(tree, id));
    }

    /// Writes an operand, in parentheses if it binds more loosely than `tightness`.
    fn operand(&mut self, tree: &Tree, id: NodeId, tightness: u8) {
        let wrap = self.faithful() && rank(tree, id) < tightness;
        self.put(if wrap { "(" } else { "" });
        self.expression(tree, id);
        self.put(if wrap { ")" } else { "" });
    }

    fn node(&mut self, tree: &Tree, id: NodeId) {
        match *tree.node(id) {
            Node::Undefined => self.value(Val::Undefined),
            Node::Error => self.value(Val::Error),
            Node::Boolean(value) => self.value(Val::Boolean(value)),
            Node::Integer(value) => self.value(Val::Integer(value)),
            Node::Real(value) => self.value(Val::Real(value)),
            Node::ScaledInteger(number, unit) => self.scaled(Val::Integer(number), unit),
            Node::ScaledReal(number, unit) => self.scaled(Val::Real(number), unit),
            Node::RelTime(seconds) => self.relative_time(seconds, tree.release),
            Node::AbsTime(instant) => self.absolute_time(instant),
            Node::String(span) => self.quoted(tree.bytes(span), b'"'),
            Node::Reference(base, name, _) => self.reference(tree, base, tree.bytes(name.span)),
            Node::Unary(operator, operand) => {
                self.put(" ");
                self.put(operator.symbol());
                // Touching a digit, a minus would join the number: `- 1[0]` is not `-1[0]`.
                let start = self.out.len();
                self.operand(tree, operand, UNARY);
                if self.faithful() && self.out[start].is_ascii_digit() && operator.symbol() == "-" {
                    self.out.insert(start, b' ');
                    self.must_end_at = self.must_end_at.map(|end| end + usize::from(end > start));
                }
            }
            Node::Binary(operator, left, right) => {
                self.operand(tree, left, operator.precedence());
                self.put(" ");
                self.put(match (operator, self.style) {
                    (Binary::Is, Style::Long) => "=?=",
                    (Binary::Isnt, Style::Long) => "=!=",
                    _ => operator.symbol(),
                });
                self.put(" ");
                self.operand(tree, right, operator.precedence() + 1);
            }
            Node::Elvis(value, other) => {
                let own = rank(tree, id);
                self.operand(tree, value, own + 1);
                self.put(" ?: ");
                self.operand(tree, other, own);
            }
            Node::Conditional(test, then, other) => {
                self.operand(tree, test, CONDITIONAL + 1);
                self.put(" ? ");
                self.expression(tree, then);
                self.put(" : ");
                self.expression(tree, other);
            }
            Node::Subscript(base, index) => {
                self.operand(tree, base, POSTFIX);
                self.put("[");
                self.expression(tree, index);
                self.put("]");
            }
            Node::Parentheses(inner) => {
                self.put("(");
                self.expression(tree, inner);
                self.put(")");
            }
            Node::Call { name, arguments, .. } => {
                self.bare_in_library(tree.bytes(name));
                self.put("(");
                for (index, &argument) in tree.ids(arguments).iter().enumerate() {
                    self.put(if index > 0 { "," } else { "" });
                    self.expression(tree, argument);
                }
                self.put(")");
            }
            Node::List(items) => {
                self.list(tree.ids(items).iter(), |this, &id| this.expression(tree, id))
            }
            Node::Ad(table) => self.attributes(tree, tree.table(table)),
            Node::Matched(side) => match self.matched {
                Some(ads) => self.value(Val::Ad(ads[usize::from(side)])),
                None => self.value(Val::Undefined),
            },
        }
    }

    fn reference(&mut self, tree: &Tree, base: Base, name: &[u8]) {
        let Base::Of(base) = base else {
            self.put(if base == Base::Root { "." } else { "" });
            return self.name(name);
        };
        self.operand(tree, base, POSTFIX);
        // `1.x` would read as a malformed real.
        let after_integer = self.faithful() && matches!(tree.node(base), Node::Integer(_));
        self.put(if after_integer { " ." } else { "." });
        self.bare_in_library(name);
    }

    /// libclassad never quotes the name of a function, or the name after a dot.
    fn bare_in_library(&mut self, name: &[u8]) {
        if self.faithful() && needs_quotes(name) {
            self.quoted(name, b'\'');
        } else {
            self.out.extend_from_slice(name);
        }
    }

    fn name(&mut self, name: &[u8]) {
        if needs_quotes(name) || name.eq_ignore_ascii_case(b"parent") {
            self.quoted(name, b'\'');
        } else {
            self.out.extend_from_slice(name);
        }
    }

    fn quoted(&mut self, bytes: &[u8], quote: u8) {
        self.out.push(quote);
        if self.style == Style::Long {
            for &byte in bytes {
                self.put(if byte == quote { "\\" } else { "" });
                self.out.push(byte);
            }
            if bytes.ends_with(b"\\") {
                self.must_end_at.get_or_insert(self.out.len() + 1);
            }
        } else {
            write_escaped(self.out, bytes, Some(quote));
        }
        self.out.push(quote);
    }

    fn scaled(&mut self, number: Val<'_>, unit: Unit) {
        match number {
            // An infinity is written as a call, which no unit may follow.
            Val::Real(real) if self.faithful() && !real.is_finite() => self.value(number),
            _ => {
                self.value(number);
                self.out.push(unit.letter());
            }
        }
    }

    fn relative_time(&mut self, seconds: f64, release: Release) {
        let mut text = Vec::new();
        time::write_relative(&mut text, seconds);
        if self.faithful()
            && time::parse_relative(&text, release).map(f64::to_bits) != Some(seconds.to_bits())
        {
            // What the literal evaluates to is written in its place.
            let is_a_time = release.has(Behaviour::RelativeTimeLiterals);
            self.put(if is_a_time { "relTime(" } else { "" });
            self.value(Val::Real(seconds));
            return self.put(if is_a_time { ")" } else { "" });
        }
        self.put("relTime(");
        self.quoted(&text, b'"');
        self.put(")");
    }

    fn absolute_time(&mut self, instant: Instant) {
        let mut text = Vec::new();
        time::write_absolute(&mut text, instant);
        if self.faithful() && time::parse_absolute(&text, &time::Zone::UTC) != Some(instant) {
            return self.computed_time(instant);
        }
        self.put("absTime(");
        self.quoted(&text, b'"');
        self.put(")");
    }

    /// Writes a time that no literal can spell as an expression that computes it. `absTime` and
    /// `relTime` take only 32 bits, so it may need several terms.
    fn computed_time(&mut self, Instant { mut seconds, offset }: Instant) {
        const MOST_TERMS: usize = 256;
        self.put(&format!("(absTime(0.0,{offset})"));
        for _ in 0..MOST_TERMS {
            let term = seconds.clamp(i32::MIN.into(), i32::MAX.into());
            if term != 0 {
                self.put(&format!(" + relTime({term})"));
            }
            seconds -= term;
        }
        self.put(")");
    }

    fn new_line(&mut self) {
        self.out.push(b'\n');
        self.out.resize(self.out.len() + self.indent, b' ');
    }

    /// Writes a list or an ad: on one line, or indented by `step`.
    fn enclosed<T>(
        &mut self,
        [open, separator, close]: [&str; 3],
        step: usize,
        items: impl Iterator<Item = T>,
        write: impl Fn(&mut Self, T),
    ) {
        let (indented, outer) = (self.style == Style::Indented, self.indent);
        if indented {
            self.indent = outer + step;
            self.new_line();
        }
        self.put(open);
        self.put(if indented { "" } else { " " });
        for (index, item) in items.enumerate() {
            self.put(if index > 0 { separator } else { "" });
            if indented {
                self.indent = outer + 2 * step;
                self.new_line();
            }
            write(self, item);
        }
        if indented {
            self.indent = outer + step;
            self.new_line();
        }
        self.put(if indented { "" } else { " " });
        self.put(close);
        self.indent = outer;
    }

    fn list<T>(&mut self, items: impl Iterator<Item = T>, write: impl Fn(&mut Self, T)) {
        self.enclosed(["{", ",", "}"], LIST_INDENT, items, write);
    }

    pub fn attributes(&mut self, tree: &Tree, table: &Table) {
        let attributes = tree.in_library_order(table).into_iter();
        self.enclosed(["[", "; ", "]"], AD_INDENT, attributes, |this, (name, id)| {
            this.name(name);
            this.put(" = ");
            this.expression(tree, id);
        });
    }
}
