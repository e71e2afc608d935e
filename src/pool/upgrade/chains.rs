//! Long chains of `&&` and `||`. A release may limit how tall a tree it evaluates, and a chain is as
//! tall as it is long until parentheses part it into groups.

use super::rewrite::{Edit, Edits};
use super::words::words;
use crate::model::canon::Value;

/// The looser comes first.
const JOINTS: [&str; 2] = ["||", "&&"];
/// The operands in one group. A chain of 20,000 is then under 400 tall.
const GROUP: usize = 64;

/// The operators from the top of a tree down to its deepest operand.
pub fn height(tree: &Value) -> usize {
    match tree {
        Value::List(parts) => parts.iter().skip(1).map(|own| 1 + height(own)).max().unwrap_or(0),
        Value::Ad(attributes) => attributes.iter().map(|(_, own)| height(own)).max().unwrap_or(0),
        _ => 0,
    }
}

/// The tree with each chain as one node, since it means the same however it is grouped.
pub fn ungrouped(tree: Value) -> Value {
    let parts = match tree {
        Value::List(parts) => parts,
        Value::Ad(all) => {
            return Value::Ad(all.into_iter().map(|(name, own)| (name, ungrouped(own))).collect());
        }
        constant => return constant,
    };
    let joint = parts.first().filter(|own| JOINTS.map(Some).contains(&own.as_str())).cloned();
    let spread = |part| match ungrouped(part) {
        Value::List(mut inner) if joint.is_some() && inner.first() == joint.as_ref() => {
            inner.split_off(1)
        }
        other => vec![other],
    };
    Value::List(parts.into_iter().flat_map(spread).collect())
}

/// Parentheses that part each long chain of a text into groups.
pub fn in_groups(text: &str) -> Edits {
    let (all, mut edits) = (words(text), Vec::new());
    // `starts` has the first word of each operand, and `end` is the word after the last.
    let mut end_chain = |starts: &[usize], end: usize| {
        let firsts: Vec<_> = starts.iter().step_by(GROUP).collect();
        let ends = firsts.iter().skip(1).map(|next| *next - 1).chain([end]);
        for (first, end) in
            firsts.iter().zip(ends).filter(|(first, end)| firsts.len() > 1 && **first < end)
        {
            for (at, with) in [(all[**first].range.start, "("), (all[end - 1].range.end, ")")] {
                edits.push(Edit { range: at..at, with: with.into() });
            }
        }
    };
    // For each open bracket and each joint, the chain so far.
    let mut open = vec![[vec![0], vec![0]]];
    for at in 0..=all.len() {
        let (word, nesting) = all.get(at).map_or((";", 0), |own| (own.text, own.nesting()));
        let Some(chains) = open.last_mut() else { break };
        let joint = JOINTS.iter().position(|own| *own == word);
        let ends_all = nesting < 0 || matches!(word, "," | ";" | "=" | "?" | ":");
        for (position, chain) in chains.iter_mut().enumerate() {
            if ends_all || joint.is_some_and(|joint| joint < position) {
                end_chain(&std::mem::replace(chain, vec![at + 1]), at);
            }
            chain.extend((joint == Some(position)).then_some(at + 1));
        }
        match nesting {
            1 => open.push([vec![at + 1], vec![at + 1]]),
            -1 => _ = open.pop(),
            _ => {}
        }
    }
    Edits(edits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_chain_is_parted_and_only_between_its_own_operands() {
        let chain = |operand: &str, joint: &str, count| vec![operand; count].join(joint);
        let grouped = |text: String| in_groups(&text).applied_to(&text);
        assert_eq!(grouped(chain("a", "||", GROUP)), chain("a", "||", GROUP));
        let group = chain("a&&f(b,c)", "||", GROUP);
        assert_eq!(grouped(format!("x?{group}||z:y")), format!("x?({group})||(z):y"));
        let group = chain("a", "&&", GROUP);
        assert_eq!(grouped(format!("g(1,x||{group}&&z)")), format!("g(1,x||({group})&&(z))"));
    }
}
