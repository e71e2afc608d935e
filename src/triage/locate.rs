//! Finds the smallest part of a program that differs by itself.
//!
//! Expressions are probed from the lightest up, so the first that differs has operands on which
//! the engines agree, and a crash or a timeout is paid for only once.

use anyhow::Result;

use super::reduce;
use crate::checks::{Class, Comparison};
use crate::model::canon::{self, Step, Value};
use crate::model::{Op, Outcome, Program, Settings};
use crate::syntax::{Kind, Mentions, Node, NodePath, meaning, too_tall};
use crate::syntax::{Probe, Prober};
use crate::triage::Tester;

/// Past this many expressions, a program is cut down before it is probed.
const MOST_PROBES: usize = 1500;
/// The same for a crash, which names no attribute to start from.
const MOST_PROBES_OF_A_CRASH: usize = 200;
/// Probes sent at once, where a failing one costs no more than another.
const BATCH: usize = 16;

#[derive(Clone, Debug)]
pub struct Located {
    /// A program that has little else than the difference.
    pub program: Program,
    /// The part as it was written, and what each side makes of it.
    pub expression: Vec<u8>,
    pub outcomes: [Outcome; 2],
    /// The original with that part made harmless.
    pub rest: Option<Program>,
}

/// `program` must differ.
pub fn locate(tester: &mut Tester<'_>, program: &Program) -> Result<Located> {
    // A stream is read many times over, which is too slow to poison.
    for ad in program.each_ad().filter(|_| program.settings.op == Op::Stream) {
        let alone = Program::new(&program.settings.with(Op::Evaluate, program.settings.form), ad);
        if tester.differs(&alone)? {
            return locate(tester, &alone);
        }
    }
    let shortened = with_a_tree(tester, program)?;
    let program = shortened.as_ref().unwrap_or(program);
    let (tree, settings) = (meaning(program), &program.settings);
    let in_text = spelling_matters(tester, program)?;
    let Some(tree) = tree.as_ref().filter(|_| !in_text) else {
        return whole(tester, program.clone(), tree.map(|tree| tree.written(settings)));
    };
    // A bug of evaluation shows under other operations too, and is still the one bug.
    let evaluating = settings.with(Op::Evaluate, settings.form);
    let is_plainer = !settings.op.has_two_ads()
        && !matches!(settings.op, Op::Tree | Op::Edit)
        && tester.differs(&tree.written(&evaluating))?;
    let asked = if is_plainer { &evaluating } else { settings };
    let goal = tester.compare(&tree.written(asked))?;
    if let Some((located, rest)) = lightest(tester, tree, asked, &goal)? {
        return Ok(Located { rest: Some(rest.written(settings)), ..located });
    }
    // No one expression shows it: it takes a cycle, or the ad as a whole.
    let mut keeps =
        |candidate: &Node| Ok(tester.compare(&candidate.written(asked))?.is_like(&goal));
    let small = reduce::structure(tree.clone(), &mut keeps)?;
    let rest = Some(without_attributes_of(tree, &small).written(settings));
    match lightest(tester, &small, asked, &goal)? {
        Some((located, _)) => Ok(Located { rest, ..located }),
        None => whole(tester, small.written(asked), rest),
    }
}

/// A program that is too tall for a tree, cut down so that it has one and still differs.
fn with_a_tree(tester: &mut Tester<'_>, program: &Program) -> Result<Option<Program>> {
    let Some(tall) = too_tall(program) else { return Ok(None) };
    let goal = tester.compare(program)?;
    let mut keeps = |candidate: &Program| Ok(tester.compare(candidate)?.is_like(&goal));
    if !keeps(&tall)? {
        return Ok(None);
    }
    Ok(Some(reduce::long_chains(tall, &mut keeps)?).filter(|short| Node::of(short).is_some()))
}

/// Whether the difference lies in how the program is written: it has no tree, or its tree gets
/// other answers when it is written out plainly.
pub fn spelling_matters(tester: &mut Tester<'_>, program: &Program) -> Result<bool> {
    let Some(plain) = meaning(program).map(|tree| tree.written(&program.settings)) else {
        return Ok(true);
    };
    let (written, plainly) = (tester.compare(program)?, tester.compare(&plain)?);
    let failed = |comparison: &Comparison| comparison.class().is_some_and(Class::is_failure);
    // An answer from bad memory changes with anything at all, the spelling included.
    if !plainly.differs() || failed(&written) && failed(&plainly) || written.is_like(&plainly) {
        return Ok(!plainly.differs());
    }
    // If both sides change, it is the writing out that changed the program.
    let [left, right] = tester.changes(program, &plain)?;
    Ok(left != right)
}

pub fn whole(tester: &mut Tester<'_>, program: Program, rest: Option<Program>) -> Result<Located> {
    let outcomes = tester.compare(&program)?.results.outcomes();
    Ok(Located { expression: program.text.clone(), program, outcomes, rest })
}

/// The expressions that the first differing attribute may use.
fn suspects(tester: &Tester<'_>, prober: &Prober<'_>, goal: &Comparison) -> Vec<NodePath> {
    let (mut paths, program) = (prober.tree.expressions(), prober.tree.written(prober.settings));
    if program.settings.op != Op::Edit
        && let Some(first) =
            tester.pair.differences(&program, &goal.results, tester.tolerance).first()
        && let Some(Step::Name(name)) =
            first.path.0.get(usize::from(program.settings.op.has_two_ads()))
    {
        let names = [name.to_ascii_lowercase()].into();
        let used = prober.used_by(Mentions { names, anything: false });
        paths.retain(|path| used[prober.position(path)]);
    }
    paths
}

/// Each expression's probes, the lightest first.
pub fn probes(prober: &Prober<'_>, paths: Vec<NodePath>) -> Vec<(NodePath, Probe)> {
    let mut probes = Vec::new();
    for path in paths.into_iter().rev() {
        probes.push((path.clone(), prober.in_place(&path, prober.tree.at(&path).clone())));
        probes.extend(prober.cut_off(&path).map(|probe| (path, probe)));
    }
    probes.sort_by_key(|(_, probe)| probe.weight);
    probes
}

/// The lightest expression that differs as the whole does, and the tree without it.
fn lightest(
    tester: &mut Tester<'_>,
    tree: &Node,
    settings: &Settings,
    goal: &Comparison,
) -> Result<Option<(Located, Node)>> {
    let (prober, failed) =
        (Prober::new(tree, settings), goal.class().is_some_and(Class::is_failure));
    let paths = suspects(tester, &prober, goal);
    if paths.len() > if failed { MOST_PROBES_OF_A_CRASH } else { MOST_PROBES } {
        return Ok(None);
    }
    // Whether text is accepted does not depend on what its names stand for, which may be endless.
    let is_syntax = goal.class() == Some(Class::Acceptance) && settings.op.printed_form().is_none();
    let mut probes = match is_syntax {
        true => paths.into_iter().rev().map(|path| (path.clone(), prober.bare(&path))).collect(),
        false => probes(&prober, paths),
    };
    probes.sort_by_key(|(_, probe)| probe.weight);
    for batch in probes.chunks(if failed { 1 } else { BATCH }) {
        let programs: Vec<_> =
            batch.iter().map(|(_, probe)| probe.tree.written(settings)).collect();
        for (index, found) in tester.compare_all(&programs)?.into_iter().enumerate() {
            let (path, probe) = &batch[index];
            // Garbage passes for a wrong value where the whole is too slow to be poisoned.
            let explains = |class: Class| class.is_failure() == failed || class == Class::Unstable;
            if !found.class().is_some_and(explains) {
                continue;
            }
            // The lightest probe of a cycle is only one of the ways into it.
            if failed && probe.tree.may_have_cycle() {
                return Ok(None);
            }
            let outcomes = found.results.outcomes().map(|outcome| {
                let value = outcome.value().and_then(|answer| probe.pick(&answer, settings.op));
                value.map_or(outcome, |value| Outcome::Value(canon::encode(&value)))
            });
            let rest = tree.replaced(path, neutral(tree.at(path), &outcomes, settings.op));
            let (program, expression) = (programs[index].clone(), tree.at(path).print());
            return Ok(Some((Located { program, expression, outcomes, rest: None }, rest)));
        }
    }
    Ok(None)
}

/// What takes a differing expression's place: its value, so that the rest goes on as before.
fn neutral(node: &Node, outcomes: &[Outcome; 2], op: Op) -> Node {
    let evaluates = matches!(op, Op::Evaluate | Op::Match) && node.kind != Kind::Literal;
    match outcomes.iter().find_map(Outcome::value).filter(|_| evaluates) {
        Some(value @ (Value::Boolean(_) | Value::Integer(_) | Value::String(_) | Value::Error)) => {
            Node::literal(value.to_string())
        }
        _ => Node::literal(if node.text == b"undefined" { "0" } else { "undefined" }),
    }
}

fn without_attributes_of(tree: &Node, small: &Node) -> Node {
    let mut rest = tree.clone();
    for (ad, kept) in rest.children.iter_mut().zip(&small.children) {
        ad.children
            .retain(|attribute| !kept.children.iter().any(|other| other.text == attribute.text));
    }
    rest
}
