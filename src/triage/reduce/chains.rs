//! Cuts terms out of long chains, such as `a || b || …` or the elements of a list, in text that has
//! no tree.

use std::collections::HashMap;

use anyhow::Result;

use super::{Allowance, Keeps, chunks};
use crate::model::{Form, Program, tokens};
use crate::syntax::precedence::precedence;

/// A chain with fewer operators is left to the other passes.
const LONG: usize = 24;
/// A chain is cut into at most this many parts. If none can go, its length is what matters.
const MOST_PARTS: usize = 16;

/// The offsets of each long chain's operators. Outer and looser chains come first.
fn chains(text: &[u8]) -> Vec<Vec<usize>> {
    let mut chains = HashMap::<_, Vec<usize>>::new();
    // For each open bracket, where it opens and where its current element starts.
    let (mut open, mut at) = (vec![(0, 0)], 0);
    for token in tokens(text) {
        let depth = open.len();
        let (bracket, element) = &mut open[depth - 1];
        let chain = match token.text {
            b"," | b";" => {
                *element = at;
                Some((0, *bracket))
            }
            b":" | b"?:" => Some((0, *element)),
            operator => precedence(operator).map(|rank| (rank, *element)),
        };
        if let Some((rank, start)) = chain {
            chains.entry((depth, rank, start, token.text)).or_default().push(at);
        }
        match token.text {
            b"(" | b"[" | b"{" => open.push((at, at)),
            b")" | b"]" | b"}" if depth > 1 => _ = open.pop(),
            _ => {}
        }
        at += token.text.len();
    }
    let mut long: Vec<_> = chains.into_iter().filter(|(_, chain)| chain.len() >= LONG).collect();
    long.sort_unstable();
    long.into_iter().map(|(_, chain)| chain).collect()
}

/// `[a=0||0||…]` with the operator of a program's first long chain, if that is enough. Its length
/// is a power of two: the shortest chain that overflows a stack would not do so every time.
pub fn of_zeros(start: &Program, keeps: Keeps<'_, Program>) -> Result<Option<Program>> {
    let Some(chain) = chains(&start.text).into_iter().next() else { return Ok(None) };
    let Some(operator) = tokens(&start.text[chain[0]..]).next() else { return Ok(None) };
    let (term, op) = ([operator.text, b"0"].concat(), start.settings.op);
    let end: &[u8] = if op.has_two_ads() { b"][]" } else { b"]" };
    let (mut best, mut length) = (None, chain.len().next_power_of_two());
    while length >= LONG {
        let text = [b"[a=0", &term.repeat(length)[..], end].concat();
        let candidate = Program::new(&start.settings.with(op, Form::New), text);
        if keeps(&candidate)? {
            best = Some(candidate);
        } else if length <= chain.len() {
            break;
        }
        length /= 2;
    }
    Ok(best)
}

pub fn shorter(
    mut best: Program,
    allowance: &mut Allowance,
    keeps: Keeps<'_, Program>,
) -> Result<Program> {
    'shortened: loop {
        for chain in chains(&best.text) {
            let terms = chain.len() - 1;
            // The last part of each size is shorter, and must not end the search.
            let is_large = |cut: &std::ops::Range<usize>| cut.len() * MOST_PARTS >= terms;
            for cut in chunks(terms).take(2 * MOST_PARTS).filter(is_large) {
                let text = [&best.text[..chain[cut.start]], &best.text[chain[cut.end]..]].concat();
                if !allowance.take(text.len()) {
                    return Ok(best);
                }
                let candidate = Program::new(&best.settings, text);
                if keeps(&candidate)? {
                    best = candidate;
                    continue 'shortened;
                }
            }
        }
        return Ok(best);
    }
}
