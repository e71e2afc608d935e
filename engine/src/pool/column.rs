//! One attribute of every slot, side by side in memory.

use std::collections::HashMap;

use crate::ad::Ad;
use crate::eval::Val;
use crate::name::Key;
use crate::print::Style;
use crate::tree::Node;
use crate::view::ExprView;

#[derive(Clone, Copy)]
pub(super) enum Cell<'p> {
    Literal(Val<'p>),
    /// A position in `Column::others`.
    Other(u32),
}

pub(super) struct Column<'p> {
    /// One for each slot, or just one if all slots have the same.
    pub cells: Vec<Cell<'p>>,
    /// Each distinct expression that is no literal. `None` stands for a missing attribute.
    pub others: Vec<Option<ExprView<'p>>>,
}

pub(super) fn literal(view: ExprView<'_>) -> Option<Val<'_>> {
    Some(match *view.tree.node(view.id) {
        Node::Undefined => Val::Undefined,
        Node::Error => Val::Error,
        Node::Boolean(truth) => Val::Boolean(truth),
        Node::Integer(integer) => Val::Integer(integer),
        Node::Real(real) | Node::RelTime(real) => Val::Real(real),
        Node::String(span) => Val::String(view.tree.bytes(span)),
        Node::AbsTime(instant) => Val::AbsTime(instant),
        _ => return None,
    })
}

impl<'p> Column<'p> {
    pub fn gather(name: &[u8], slots: &[&'p Ad]) -> Self {
        let key = Key::new(name);
        let find = |slot: &&'p Ad| slot.find(key).map(|(tree, id)| ExprView { tree, id });
        let views: Vec<_> = slots.iter().map(find).collect();
        let (mut others, mut strings, mut by_text) = (Vec::new(), HashMap::new(), HashMap::new());
        let cell = |view: Option<ExprView<'p>>| match view.and_then(literal) {
            // Equal strings are read from one place, which then stays in the cache.
            Some(Val::String(bytes)) => {
                Cell::Literal(Val::String(strings.entry(bytes).or_insert(bytes)))
            }
            Some(value) => Cell::Literal(value),
            None => {
                // The text tells the case of names apart, which `unparse` would show, and `==` the
                // trees that print alike.
                let text = view.map(|view| view.text(Style::Library));
                // Neither shows the scopes that flattening has lost, so such a slot shares nothing.
                let displaced = view.map(|view| view.tree).filter(|tree| !tree.homes.is_empty());
                let first = *by_text
                    .entry((text, displaced.map(std::ptr::from_ref)))
                    .or_insert(others.len());
                let position = if others.get(first) == Some(&view) { first } else { others.len() };
                others.extend((position == others.len()).then_some(view));
                Cell::Other(position as u32)
            }
        };
        let mut cells: Vec<_> = views.into_iter().map(cell).collect();
        let is_as_first = |cell: &Cell<'p>| match (*cell, cells[0]) {
            (Cell::Literal(value), Cell::Literal(first)) => value.is_same_scalar(first),
            (Cell::Other(position), Cell::Other(first)) => position == first,
            _ => false,
        };
        if cells.iter().all(is_as_first) {
            cells.truncate(1);
            cells.shrink_to_fit();
        }
        Column { cells, others }
    }
}
