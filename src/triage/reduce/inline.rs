//! Replaces every use of an attribute by its expression, and drops the attribute.

use super::Candidates;
use crate::syntax::{Kind, Node, is_scope_word, name_key};

pub fn references<'t>(tree: &'t Node, path: &'t [usize]) -> Candidates<'t> {
    let attribute = tree.at(path);
    let key = name_key(&attribute.text);
    let is_use = |node: &Node| {
        let scoped = node.kind == Kind::Select
            && node.children[0].kind == Kind::Name
            && is_scope_word(&node.children[0].text);
        (scoped || matches!(node.kind, Kind::Name | Kind::Rooted)) && name_key(&node.text) == key
    };
    let (Kind::Attribute, Some((&index, ad))) = (&attribute.kind, path.split_last()) else {
        return Box::new(None.into_iter());
    };
    let mut inlined = tree.clone();
    inlined.at_mut(ad).children.remove(index);
    let used = inlined.any(&is_use);
    inlined.visit_mut(&mut |node| {
        if is_use(node) {
            *node = attribute.children[0].clone();
        }
    });
    Box::new(used.then_some(inlined).into_iter())
}
