//! Puts an operand, or the code of an `eval`, in the place of what holds it.

use super::{Candidates, is_expression};
use crate::syntax::{Kind, Node, parse_expression, string_value};

pub fn operands<'t>(tree: &'t Node, path: &'t [usize]) -> Candidates<'t> {
    let node = tree.at(path);
    let mut hoisted = Vec::new();
    if is_expression(tree, path) {
        // Two levels down as well, since the level between may have the wrong kind.
        let below =
            node.children.iter().chain(node.children.iter().flat_map(|child| &child.children));
        hoisted.extend(below.filter(|part| part.kind != Kind::Attribute).cloned());
        // `.a` mostly stands for any name, or for any that is unknown.
        let names = [&node.text[..], b"z"].map(|name| Node::new(Kind::Name, name, []));
        hoisted.extend(names.into_iter().filter(|_| node.kind == Kind::Rooted));
        let code = node
            .children
            .iter()
            .filter(|_| node.is_call_of(&["eval"]))
            .filter_map(|code| string_value(&code.text));
        hoisted.extend(code.filter_map(|code| parse_expression(&code).ok()));
    } else if path.len() == 1 {
        // A nested ad may do as the whole one.
        node.children.iter().for_each(|attribute| {
            attribute.visit(&mut |part| {
                hoisted.extend(Some(part).filter(|part| part.kind == Kind::Ad).cloned())
            });
        });
    }
    Box::new(hoisted.into_iter().map(move |part| tree.replaced(path, part)))
}

/// Some faults show only inside a larger expression, whichever that is. Parentheses are the
/// plainest one.
pub fn into_parentheses<'t>(tree: &'t Node, path: &'t [usize]) -> Candidates<'t> {
    let node = tree.at(path);
    let operands =
        node.children.iter().filter(move |_| is_expression(tree, path) && node.kind != Kind::Ad);
    Box::new(operands.map(move |operand| tree.replaced(path, operand.clone().group())))
}
