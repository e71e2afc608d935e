//! XML, on one line.

use super::literal::{write_escaped, write_real};
use super::{Printer, Style};
use crate::limits::descend;
use crate::number::write_text;
use crate::table::Table;
use crate::time;
use crate::tree::{Node, NodeId, Tree};

pub(super) fn ad(out: &mut Vec<u8>, tree: &Tree, table: &Table, depth: u32) {
    out.extend_from_slice(b"<c>");
    for (name, id) in tree.in_library_order(table) {
        let mut text = Vec::new();
        write_escaped(&mut text, name, None);
        out.extend_from_slice(b"<a n=\"");
        // As an octal escape, a quote means the same to libclassad, which lacks `&quot;`.
        escaped(out, &bstr::ByteSlice::replace(&text[..], "\"", "\\042"));
        out.extend_from_slice(b"\">");
        descend(depth, || value(out, tree, id, depth + 1));
        out.extend_from_slice(b"</a>");
    }
    out.extend_from_slice(b"</c>");
}

fn value(out: &mut Vec<u8>, tree: &Tree, id: NodeId, depth: u32) {
    let mut text = Vec::new();
    let tag = match super::as_number(tree, id) {
        Node::Undefined => return out.extend_from_slice(b"<un/>"),
        Node::Error => return out.extend_from_slice(b"<er/>"),
        Node::Boolean(true) => return out.extend_from_slice(b"<b v=\"t\"/>"),
        Node::Boolean(false) => return out.extend_from_slice(b"<b v=\"f\"/>"),
        Node::Ad(table) => return ad(out, tree, tree.table(table), depth),
        Node::List(items) => {
            out.extend_from_slice(b"<l>");
            for &id in tree.ids(items) {
                descend(depth, || value(out, tree, id, depth + 1));
            }
            return out.extend_from_slice(b"</l>");
        }
        Node::String(span) => {
            write_escaped(&mut text, tree.bytes(span), None);
            "s"
        }
        Node::Real(real) => {
            match real {
                f64::INFINITY => text.extend_from_slice(b"INF"),
                f64::NEG_INFINITY => text.extend_from_slice(b"-INF"),
                _ if real.is_nan() => text.extend_from_slice(b"NaN"),
                _ => write_real(&mut text, real, true),
            }
            "r"
        }
        Node::AbsTime(instant) if spelled(&mut text, instant) => "at",
        ref node => {
            text.clear();
            Printer::new(&mut text, Style::Faithful).expression(tree, id);
            if matches!(node, Node::Integer(_)) { "i" } else { "e" }
        }
    };
    write_text(out, format_args!("<{tag}>"));
    escaped(out, &text);
    write_text(out, format_args!("</{tag}>"));
}

/// Writes a time, and says whether that text reads back as it.
fn spelled(text: &mut Vec<u8>, instant: time::Instant) -> bool {
    time::write_absolute(text, instant);
    time::parse_absolute(text, &time::Zone::UTC) == Some(instant)
}

/// The text is ASCII, since other bytes have octal escapes.
fn escaped(out: &mut Vec<u8>, text: &[u8]) {
    out.extend_from_slice(
        quick_xml::escape::partial_escape(String::from_utf8_lossy(text)).as_bytes(),
    );
}
