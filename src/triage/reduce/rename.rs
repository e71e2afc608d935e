//! Renames attributes to `a`, `b`, …, and spells functions and keywords in their usual case.

use anyhow::Result;
use bstr::ByteSlice;

use super::{Candidates, Keeps, chunks, first_kept};
use crate::syntax::{Kind, Node, name_key, parse_expression, usual_name};

fn has_name(node: &Node) -> bool {
    matches!(node.kind, Kind::Attribute | Kind::Name | Kind::Rooted | Kind::Select)
}

/// Cuts down a quoted name that the bug may need some part of.
pub fn shorter<'t>(tree: &'t Node, path: &'t [usize]) -> Candidates<'t> {
    let old = &tree.at(path).text;
    let inside = if has_name(tree.at(path)) && old.starts_with(b"'") { old.len() - 2 } else { 0 };
    let texts = chunks(inside).map(|cut| [&old[..=cut.start], &old[cut.end + 1..]].concat());
    let is_name = |text: &Vec<u8>| parse_expression(text).is_ok_and(|node| node.kind == Kind::Name);
    Box::new(texts.filter(is_name).map(move |new| {
        let mut renamed = tree.clone();
        renamed.visit_mut(&mut |node| {
            if node.text == *old {
                node.text.clone_from(&new);
            }
        });
        renamed
    }))
}

/// The names, in the order in which they first appear.
fn keys(tree: &Node) -> Vec<Vec<u8>> {
    let mut keys = Vec::new();
    tree.visit(&mut |node| {
        let key = name_key(&node.text);
        if has_name(node) && !keys.contains(&key) {
            keys.push(key);
        }
    });
    keys
}

fn short_name(index: usize) -> Vec<u8> {
    let letter = char::from(b'a' + (index % 26) as u8);
    if index < 26 { letter.to_string() } else { format!("{letter}{}", index / 26) }.into()
}

/// Swaps two names, in strings too if asked.
fn swapped(tree: &Node, old: &[u8], new: &[u8], keep_case: bool, in_strings: bool) -> Node {
    let swap = |written: &[u8]| match name_key(written) {
        key if key == old && keep_case && written != written.to_ascii_lowercase() => {
            Some(new.to_ascii_uppercase())
        }
        key if key == old => Some(new.to_vec()),
        key if key == new => {
            Some(if old.len() <= new.len() { old.to_vec() } else { [new, b"_"].concat() })
        }
        _ => None,
    };
    let mut tree = tree.clone();
    tree.visit_mut(&mut |node| {
        if has_name(node) {
            node.text = swap(&node.text).unwrap_or(node.text.clone());
        } else if in_strings && node.is_string() {
            let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let runs = node.text.chunk_by(|left, right| is_word(left) == is_word(right));
            node.text = runs
                .flat_map(|run| swap(run).filter(|_| is_word(&run[0])).unwrap_or(run.into()))
                .collect();
        }
    });
    tree
}

pub fn all(mut best: Node, keeps: Keeps<'_, Node>) -> Result<Node> {
    let mut renamed = 0;
    for index in 0..keys(&best).len() {
        let Some(old) = keys(&best).into_iter().nth(index) else { break };
        let new = short_name(renamed);
        let mut candidates = [(false, false), (false, true), (true, true)]
            .map(|(case, strings)| swapped(&best, &old, &new, case, strings))
            .to_vec();
        candidates.dedup();
        let kept =
            if candidates[0] == best { Some(best.clone()) } else { first_kept(candidates, keeps)? };
        renamed += usize::from(kept.is_some());
        best = kept.unwrap_or(best);
    }
    for path in best.paths() {
        let node = best.at(&path);
        let usual = match node.kind {
            Kind::Call => usual_name(&node.text).unwrap_or("f").into(),
            Kind::Binary | Kind::Literal if node.text[0].is_ascii_alphabetic() => {
                node.text.to_lowercase()
            }
            _ => continue,
        };
        let candidate = best.replaced(&path, Node { text: usual, ..node.clone() });
        if candidate != best && keeps(&candidate)? {
            best = candidate;
        }
    }
    Ok(best)
}
