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
    Box::new(chunks(count).map(move |chunk| {
        let mut fewer = tree.clone();
        fewer.at_mut(path).children.drain(chunk);
        fewer
    }))
}
