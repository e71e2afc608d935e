//! Shrinks literals, and then makes what is left of them anonymous.

use anyhow::Result;

use super::{Candidates, Keeps, chunks, first_kept};
use crate::syntax::{Kind, Node};

/// Equal literals change together first, since the bug may need them equal.
fn with_text<'t>(
    tree: &'t Node,
    path: &'t [usize],
    text: Vec<u8>,
) -> impl Iterator<Item = Node> + 't {
    let (old, mut together) = (tree.at(path), tree.clone());
    together.visit_mut(&mut |node| {
        if node == old {
            node.text.clone_from(&text);
        }
    });
    let alone = tree.replaced(path, Node::literal(text));
    let differs = alone != together;
    [together].into_iter().chain(differs.then_some(alone))
}

pub fn shorter<'t>(tree: &'t Node, path: &'t [usize]) -> Candidates<'t> {
    let node = tree.at(path);
    if node.kind != Kind::Literal {
        return Box::new(None.into_iter());
    }
    let quote = usize::from(node.is_string());
    let cuts = chunks(node.text.len() - 2 * quote)
        .map(move |cut| [&node.text[..cut.start + quote], &node.text[cut.end + quote..]].concat());
    let texts = ["1", "-1", "2", ".5", "\"a\""].map(Vec::from).into_iter().chain(cuts);
    let is_literal = |text: &Vec<u8>| {
        crate::syntax::parse_expression(text).is_ok_and(|node| node.kind == Kind::Literal)
    };
    let texts = texts.filter(move |text| text.len() < node.text.len() && is_literal(text));
    Box::new(texts.flat_map(move |text| with_text(tree, path, text)))
}

/// Turns letters into `a` and digits into `0` or `1`, wherever the bug allows.
pub fn plainer(mut best: Node, keeps: Keeps<'_, Node>) -> Result<Node> {
    for path in best.paths() {
        let node = best.at(&path);
        let spelled =
            node.kind == Kind::Literal && (node.is_string() || !node.text[0].is_ascii_alphabetic());
        for chunk in chunks(if spelled { node.text.len() } else { 0 }) {
            let node = best.at(&path);
            let plain = |digit: u8| {
                let mut text = node.text.clone();
                for byte in &mut text[chunk.clone()] {
                    match byte {
                        b'2'..=b'9' => *byte = digit,
                        b'a'..=b'z' | b'A'..=b'Z' if node.is_string() => *byte = b'a',
                        _ => {}
                    }
                }
                text
            };
            let mut texts = vec![plain(b'0'), plain(b'1')];
            texts.dedup();
            texts.retain(|text| *text != node.text);
            let candidates: Vec<_> =
                texts.into_iter().flat_map(|text| with_text(&best, &path, text)).collect();
            best = first_kept(candidates, keeps)?.unwrap_or(best);
        }
    }
    Ok(best)
}
