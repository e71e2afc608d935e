//! Long chains of `&&` and `||`. A release may limit how deep an expression it evaluates, and a chain is
//! as deep as it is long until parentheses part it into groups.

use std::collections::HashMap;

use classad::{Ad, ExprKind, Release, Settings};

use super::rewrite::{Edit, Edits};
use super::words::words;
use crate::model::canon::Value;

/// The looser comes first.
const JOINTS: [&str; 2] = ["||", "&&"];
/// The operands in one group. A chain of 20,000 is then under 400 deep.
const GROUP: usize = 64;

/// Looks up the text of an attribute by its name in upper case.
pub type TextOf<'f, 't> = &'f dyn Fn(&str) -> Option<&'t str>;

/// The most operators, parentheses, calls and references that an evaluation of a text is inside at once.
/// An engine's tree would not do, since it has no parentheses.
pub fn depth(text: &str, text_of: TextOf<'_, '_>) -> usize {
    depth_with(text, text_of, &mut HashMap::new())
}

fn depth_with(text: &str, text_of: TextOf<'_, '_>, known: &mut HashMap<String, usize>) -> usize {
    let parse = |release| {
        let mut ad = Ad::new();
        ad.assign("a", text, &Settings::new().with_release(release)).ok().and_then(|()| ad.get("a"))
    };
    let Some(expr) = Release::all().find_map(parse) else { return 0 };
    let (mut deepest, mut waiting) = (0, vec![(expr.view(), 0)]);
    while let Some((part, level)) = waiting.pop() {
        let name = match part.kind() {
            ExprKind::Name(name) => Some(name),
            ExprKind::Selection(scope, name) if matches!(scope.kind(), ExprKind::Name(own) if own.eq_ignore_ascii_case(b"my")) => {
                Some(name)
            }
            _ => None,
        };
        let name = name.map(|name| String::from_utf8_lossy(name).to_ascii_uppercase());
        let mut below = 0;
        if let Some((own, name)) = name.and_then(|name| Some((text_of(&name)?, name))) {
            if !known.contains_key(&name) {
                // This ends a cycle.
                known.insert(name.clone(), 0);
                let depth = 1 + depth_with(own, text_of, known);
                known.insert(name.clone(), depth);
            }
            below = known[&name];
        }
        deepest = deepest.max(level + below);
        waiting.extend(part.children().into_iter().map(|child| (child, level + 1)));
    }
    deepest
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
