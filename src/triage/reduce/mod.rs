//! Makes a program as small as it can be while a test still holds.

mod drop;
mod fold;
mod hoist;
mod inline;
mod literals;
mod rename;
#[cfg(test)]
mod tests;
mod tokens;

use anyhow::Result;

pub use tokens::text;

use crate::program::{Form, Op, Program, Settings};
use crate::syntax::{Kind, Node};

pub type Keeps<'k, T> = &'k mut dyn FnMut(&T) -> Result<bool>;

/// Proposes whole trees in which the node at a path is simpler.
type Pass<'p> = &'p dyn for<'t> Fn(&'t Node, &'t [usize]) -> Candidates<'t>;
type Candidates<'t> = Box<dyn Iterator<Item = Node> + 't>;

/// Dropping comes first, since it leaves the least for the others to try. Hoisting is
/// cheaper than inlining, which only pays once the name has few uses.
const STRUCTURE: [Pass<'static>; 4] =
    [&drop::children, &hoist::operands, &inline::references, &fold::to_zero];

/// Nodes of a located expression and what it uses. A larger tree is better cut down first.
const SMALL: usize = 100;

/// Reduces the settings, then the tree; or the tokens, where the spelling matters.
pub fn program(start: &Program, keeps: Keeps<'_, Program>) -> Result<Program> {
    let mut best = settings(start.clone(), keeps)?;
    let plain = Node::of(&best).map(|tree| (super::written(&tree, &best.settings), tree));
    best = match plain {
        Some((plain, whole)) if plain == best || keeps(&plain)? => {
            let small = tree(whole, &plain.settings, &mut |candidate| {
                keeps(&super::written(candidate, &plain.settings))
            })?;
            super::written(&small, &plain.settings)
        }
        _ => text(&best, keeps)?,
    };
    settings(best, keeps)
}

pub fn settings(mut best: Program, keeps: Keeps<'_, Program>) -> Result<Program> {
    let resets: [fn(&mut Settings, Settings); 3] = [
        |settings, usual| settings.tz = usual.tz,
        |settings, usual| settings.now = usual.now,
        |settings, usual| settings.dialect = usual.dialect,
    ];
    for reset in resets {
        let mut candidate = best.clone();
        reset(&mut candidate.settings, Settings::default());
        if candidate != best && keeps(&candidate)? {
            best = candidate;
        }
    }
    // A bug found in a match may need no second ad.
    if let Some(ads) = Node::of(&best).filter(|_| best.settings.op == Op::Match) {
        let merged = Node::new(
            Kind::Ad,
            "",
            ads.children.iter().flat_map(|ad| ad.children.clone()).collect::<Vec<_>>(),
        );
        let candidate = Program::new(&best.settings.with(Op::Evaluate, Form::New), merged.print());
        if keeps(&candidate)? {
            best = candidate;
        }
    }
    Ok(best)
}

/// Only cuts: the names and literals that are left stay as they were.
pub fn structure(start: Node, keeps: Keeps<'_, Node>) -> Result<Node> {
    to_fixed_point(start, &STRUCTURE, keeps)
}

pub fn tree(mut best: Node, settings: &Settings, keeps: Keeps<'_, Node>) -> Result<Node> {
    let fold: Pass<'_> = &|tree, path| fold::to_value(tree, path, settings);
    let passes = [&STRUCTURE[..], &[fold, &literals::shorter, &rename::shorter]].concat();
    // An engine that is slow to restart may use up the time, so the longest strides go first.
    if best.size() <= SMALL {
        best = to_fixed_point(best, &[&|tree, path| fold::operands(tree, path, settings)], keeps)?;
        best = rename::all(best, keeps)?;
    }
    // Tidying keeps the length, so it cannot be part of the fixed point; but it can make
    // two literals or names alike, and so allow more cuts.
    for _ in 0..2 {
        best = to_fixed_point(best, &passes, keeps)?;
        let before = best.clone();
        best = literals::plainer(rename::all(best, keeps)?, keeps)?;
        if best == before {
            break;
        }
    }
    Ok(best)
}

fn to_fixed_point(mut best: Node, passes: &[Pass<'_>], keeps: Keeps<'_, Node>) -> Result<Node> {
    let mut length = best.print().len();
    loop {
        let length_before = length;
        for pass in passes {
            let (mut paths, mut index) = (best.paths(), 0);
            while let Some(path) = paths.get(index) {
                let shorter =
                    pass(&best, path).filter(|candidate| candidate.print().len() < length);
                match first_kept(shorter, keeps)? {
                    Some(kept) => (paths, length, best) = (kept.paths(), kept.print().len(), kept),
                    None => index += 1,
                }
            }
        }
        if length == length_before {
            return Ok(best);
        }
    }
}

fn first_kept<T>(
    candidates: impl IntoIterator<Item = T>,
    keeps: Keeps<'_, T>,
) -> Result<Option<T>> {
    for candidate in candidates {
        if keeps(&candidate)? {
            return Ok(Some(candidate));
        }
    }
    Ok(None)
}

/// Ranges to try removing from a sequence: halves, then quarters, down to single items.
fn chunks(length: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let sizes =
        std::iter::successors(Some(length.max(1)), |&size| (size > 1).then(|| size.div_ceil(2)));
    sizes.flat_map(move |size| {
        (0..length).step_by(size).map(move |start| start..length.min(start + size))
    })
}

/// Whether a path leads to an expression, and not to an attribute or a whole ad.
fn is_expression(tree: &Node, path: &[usize]) -> bool {
    path.len() > 2 && tree.at(path).kind != Kind::Attribute
}
