//! Makes a program as small as it can be while a test still holds.

mod allowance;
mod chains;
mod drop;
mod fold;
mod hoist;
mod inline;
mod literals;
mod rename;
#[cfg(test)]
mod tests;
mod tokens;

use allowance::Allowance;
use anyhow::Result;
pub use chains::of_zeros as chain_of_zeros;
pub use tokens::text;

use crate::model::{Program, Settings};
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

/// Puts back the default of each setting that the test does not need.
pub fn settings(mut best: Program, keeps: Keeps<'_, Program>) -> Result<Program> {
    let resets: [fn(&mut Settings, Settings); 4] = [
        |settings, usual| settings.cache = usual.cache,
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
    Ok(best)
}

/// Only cuts terms out of long chains.
pub fn long_chains(start: Program, keeps: Keeps<'_, Program>) -> Result<Program> {
    chains::shorter(start, &mut Allowance::default(), keeps)
}

/// Only cuts: the names and literals that are left stay as they were.
pub fn structure(start: Node, keeps: Keeps<'_, Node>) -> Result<Node> {
    to_fixed_point(start, &STRUCTURE, &mut Allowance::default(), keeps)
}

pub fn tree(mut best: Node, settings: &Settings, keeps: Keeps<'_, Node>) -> Result<Node> {
    let fold: Pass<'_> = &|tree, path| fold::to_value(tree, path, settings);
    let passes =
        [&STRUCTURE[..], &[fold, &hoist::into_parentheses, &literals::shorter, &rename::shorter]]
            .concat();
    let allowance = &mut Allowance::default();
    // An engine that is slow to restart may use up the time, so the longest strides go first.
    if best.size() <= SMALL {
        best = to_fixed_point(
            best,
            &[&|tree, path| fold::operands(tree, path, settings)],
            allowance,
            keeps,
        )?;
        best = rename::all(best, keeps)?;
    }
    // Tidying keeps the length, so it cannot be part of the fixed point; but it can make
    // two literals or names alike, and so allow more cuts.
    for _ in 0..2 {
        best = to_fixed_point(best, &passes, allowance, keeps)?;
        if allowance.is_spent() {
            break;
        }
        let before = best.clone();
        best = literals::plainer(rename::all(best, keeps)?, keeps)?;
        if best == before {
            break;
        }
    }
    Ok(best)
}

/// A constant is simpler than any computation of it, however long it is to write.
fn complexity(tree: &Node) -> (usize, usize) {
    fn computations(node: &Node) -> usize {
        match node.kind {
            Kind::Literal => 0,
            Kind::Call if node.is_constant() => 0,
            _ => {
                usize::from(!node.is_container())
                    + node.children.iter().map(computations).sum::<usize>()
            }
        }
    }
    (computations(tree), tree.print().len())
}

fn to_fixed_point(
    mut best: Node,
    passes: &[Pass<'_>],
    allowance: &mut Allowance,
    keeps: Keeps<'_, Node>,
) -> Result<Node> {
    let mut least = complexity(&best);
    loop {
        let before = least;
        for pass in passes {
            let (mut paths, mut index) = (best.paths(), 0);
            while let Some(path) = paths.get(index).filter(|_| !allowance.is_spent()) {
                let simpler = pass(&best, path)
                    .take_while(|_| allowance.take(least.1))
                    .filter(|candidate| complexity(candidate) < least);
                match first_kept(simpler, keeps)? {
                    Some(kept) => (paths, least, best) = (kept.paths(), complexity(&kept), kept),
                    None => index += 1,
                }
            }
        }
        if least == before {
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
