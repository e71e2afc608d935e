//! Drops attributes, list elements and arguments.

use super::{Candidates, chunks};
use crate::syntax::{Kind, Node};

pub fn children<'t>(tree: &'t Node, path: &'t [usize]) -> Candidates<'t> {
    let node = tree.at(path);
    let count = if matches!(node.kind, Kind::Ad | Kind::List | Kind::Call) {
        node.children.len()
    } else {
        0
    };
    // A call with fewer arguments is another case, and may have another bug. So only arguments
    // go that have already been shown not to matter, by taking the plainest value.
    let is_idle =
        move |child: &Node| node.kind != Kind::Call || matches!(&child.text[..], b"0" | b"\"\"");
    let idle = chunks(count).filter(move |chunk| node.children[chunk.clone()].iter().all(is_idle));
    Box::new(idle.map(move |chunk| {
        let mut fewer = tree.clone();
        fewer.at_mut(path).children.drain(chunk);
        fewer
    }))
}
