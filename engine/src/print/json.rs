//! JSON, laid out as `condor_q -json` lays it out.

use super::literal::write_short_real;
use super::{Printer, Style};
use crate::limits::descend;
use crate::number::write_text;
use crate::table::Table;
use crate::tree::{Node, NodeId, Tree};

pub(super) fn ad(out: &mut Vec<u8>, tree: &Tree, table: &Table, depth: u32) {
    enclosed(out, *b"{}", depth, tree.in_library_order(table), |out, (name, id)| {
        string(out, name);
        out.extend_from_slice(b": ");
        value(out, tree, id, depth + 1);
    });
}

fn enclosed<T>(
    out: &mut Vec<u8>,
    [open, close]: [u8; 2],
    depth: u32,
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut Vec<u8>, T),
) {
    let new_line = |out: &mut Vec<u8>, depth: u32| {
        out.push(b'\n');
        out.resize(out.len() + 2 * depth as usize, b' ');
    };
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        new_line(out, depth + 1);
        descend(depth, || write(out, item));
    }
    new_line(out, depth);
    out.push(close);
}

fn value(out: &mut Vec<u8>, tree: &Tree, id: NodeId, depth: u32) {
    match super::as_number(tree, id) {
        Node::Undefined => out.extend_from_slice(b"null"),
        Node::Boolean(_) | Node::Integer(_) => {
            Printer::new(out, Style::Faithful).expression(tree, id)
        }
        Node::Real(real) if real.is_finite() => write_short_real(out, real),
        Node::String(span) => string(out, tree.bytes(span)),
        Node::Ad(table) => ad(out, tree, tree.table(table), depth),
        Node::List(items) => {
            enclosed(out, *b"[]", depth, tree.ids(items), |out, &id| {
                value(out, tree, id, depth + 1)
            });
        }
        _ => {
            let mut text = Vec::new();
            Printer::new(&mut text, Style::Faithful).expression(tree, id);
            out.extend_from_slice(b"\"\\/Expr(");
            escaped(out, &text);
            out.extend_from_slice(b")\\/\"");
        }
    }
}

fn string(out: &mut Vec<u8>, bytes: &[u8]) {
    out.push(b'"');
    escaped(out, bytes);
    out.push(b'"');
}

fn escaped(out: &mut Vec<u8>, bytes: &[u8]) {
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\t' => out.extend_from_slice(b"\\t"),
            ..b' ' => write_text(out, format_args!("\\u{byte:04x}")),
            _ => out.push(byte),
        }
    }
}
