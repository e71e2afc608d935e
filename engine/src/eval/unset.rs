//! A list's subscript that ignores an abort in the `x` of `x.name` sets no result. That passes
//! for `undefined`, except in the functions that use one variable for every element of a list.

use super::{Element, Eval, Evaluator, Val};
use crate::tree::{Node, Tree};

/// Whether a node can leave its result to one of its operands.
pub(super) fn hands_on(tree: &Tree, node: &Node) -> bool {
    match *node {
        Node::Parentheses(_) | Node::Conditional(..) | Node::Subscript(..) => true,
        Node::Call { name, .. } => ["ifThenElse", "eval"]
            .iter()
            .any(|function| tree.bytes(name).eq_ignore_ascii_case(function.as_bytes())),
        _ => false,
    }
}

impl<'a> Evaluator<'a> {
    /// Evaluates an element into the variable that holds the one before it.
    pub fn element_after(&mut self, element: Element<'a>, variable: &mut Val<'a>) -> Eval<'a> {
        self.unset = false;
        let value = self.element(element)?;
        if !(self.unset && value.is_undefined()) {
            *variable = value;
        }
        Ok(*variable)
    }
}
