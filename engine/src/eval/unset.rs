//! Results that libclassad never sets.
//!
//! If the element that `list[i]` selects aborts in the `x` of `x.name`, libclassad ignores the
//! abort and sets no result. That usually reads as `undefined`. But some functions reuse one
//! variable for every element of a list, and they see the previous element's value again.

use super::{Element, Eval, Evaluator, Val};
use crate::tree::{Node, Tree};

/// Whether a node can pass on an operand's result as its own, so that an unset result stays unset.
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
    /// Evaluates an element into `variable`, which keeps the previous element if the result is
    /// unset.
    pub fn element_after(&mut self, element: Element<'a>, variable: &mut Val<'a>) -> Eval<'a> {
        self.unset = false;
        let value = self.element(element)?;
        if !(self.unset && value.is_undefined()) {
            *variable = value;
        }
        Ok(*variable)
    }
}
