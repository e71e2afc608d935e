//! Where two expressions differ, and what must hold for a difference there to reach the result.

use std::rc::Rc;

use classad::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::term::{Head, IN_EACH_AD, Term};

/// The old version of a part, and the new one.
pub type Versions = [Rc<Term>; 2];

pub enum Guard {
    Is(Rc<Term>, Value),
    /// This operand of the term has a proper value.
    Defined(Rc<Term>, usize),
    /// The branches of a choice differ, so that its test matters.
    Differ(Versions),
}

pub struct Site {
    /// From the part that has changed, out to the whole.
    pub parts: Vec<Versions>,
    pub guards: Vec<Guard>,
}

/// What lets the operand at `at` decide a term that is no chain.
fn guards_of(term: &Rc<Term>, at: usize) -> Vec<Guard> {
    match (term.name(), &term.operands[..], at) {
        ("?:", [_, then, other], 0) => vec![Guard::Differ([then.clone(), other.clone()])],
        ("?:", [test, _, _], _) => vec![Guard::Is(test.clone(), (at == 1).into())],
        ("?:", [test, _], 1) => vec![Guard::Is(test.clone(), Value::Undefined)],
        ("?:" | "is" | "isnt", ..) => Vec::new(),
        (name, ..) if IN_EACH_AD.contains(&name) => Vec::new(),
        (_, all, _) => (0..all.len())
            .filter(|own| *own != at)
            .map(|own| Guard::Defined(term.clone(), own))
            .collect(),
    }
}

/// In two chains of one operator. An operand that only one has is paired with the value that changes nothing.
fn in_chains(all: [&[Rc<Term>]; 2], neutral: bool) -> Vec<Site> {
    let texts = all.map(|operands| Vec::from_iter(operands.iter().map(|operand| &operand.text)));
    let mut found = Vec::new();
    for step in capture_diff_slices(Algorithm::Myers, &texts[0], &texts[1]) {
        let (tag, old, new) = step.as_tag_tuple();
        for offset in (0..old.len().max(new.len())).filter(|_| tag != DiffTag::Equal) {
            let at = [old.clone().nth(offset), new.clone().nth(offset)];
            let versions = [0, 1]
                .map(|side| at[side].map_or(Term::constant(neutral), |at| all[side][at].clone()));
            for mut site in sites(&versions) {
                let side = usize::from(at[0].is_none());
                let others = all[side].iter().enumerate().filter(|(own, _)| Some(*own) != at[side]);
                site.guards
                    .extend(others.map(|(_, operand)| Guard::Is(operand.clone(), neutral.into())));
                found.push(site);
            }
        }
    }
    found
}

/// The operands of both as chains, if one is a chain and the other is one too, or is an operand of it.
fn as_chains(versions: &Versions) -> Option<([&[Rc<Term>]; 2], bool)> {
    versions.iter().find_map(|chain| {
        let operands = versions.each_ref().map(|own| match own.name() == chain.name() {
            true => Some(&own.operands[..]),
            false => chain
                .operands
                .iter()
                .any(|operand| operand.text == own.text)
                .then_some(std::slice::from_ref(own)),
        });
        Some(([operands[0]?, operands[1]?], chain.neutral()?))
    })
}

pub fn sites(versions: &Versions) -> Vec<Site> {
    let [old, new] = versions;
    if old.text == new.text {
        return Vec::new();
    }
    let has_one_head = matches!(old.head, Head::Operator(_) | Head::Call(_))
        && old.name() == new.name()
        && old.operands.len() == new.operands.len();
    let mut found = Vec::new();
    if let Some((operands, neutral)) = as_chains(versions) {
        found = in_chains(operands, neutral);
    } else if has_one_head {
        for at in 0..old.operands.len() {
            for mut site in sites(&[old.operands[at].clone(), new.operands[at].clone()]) {
                site.guards.extend(guards_of(old, at));
                found.push(site);
            }
        }
    }
    found.extend(found.is_empty().then(|| Site { parts: Vec::new(), guards: Vec::new() }));
    found.iter_mut().for_each(|site| site.parts.push(versions.clone()));
    found
}
