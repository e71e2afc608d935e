//! Reduces a differing program without slipping to another bug. Every step must keep the
//! symptom, and may not bring in a constant on which the engines differ.

use anyhow::Result;
use bstr::ByteSlice;

use super::locate::spelling_matters;
use super::reduce;
use crate::checks::{Class, Comparison};
use crate::model::{Outcome, Phase, Program};
use crate::syntax::{Kind, Node, has_odd_name, markup, meaning, text_features, too_tall};
use crate::triage::Tester;

pub fn shrink(tester: &mut Tester<'_>, program: &Program) -> Result<Program> {
    let goal = tester.compare(program)?;
    let program = with_default_settings(tester, program.clone(), &goal)?;
    let in_text = spelling_matters(tester, &program)?;
    let small = match meaning(&program).filter(|_| !in_text) {
        Some(tree) => {
            let small = shrink_tree(tester, tree, &program)?;
            match without_bad_literal(tester, &small, &program)? {
                Some(malformed) => shrink_text(tester, &malformed)?,
                None => small.written(&program.settings),
            }
        }
        None => match tall_and_plain(tester, &program)? {
            Some(chain) => chain,
            None => shrink_text(tester, &program)?,
        },
    };
    let goal = tester.compare(&small)?;
    with_default_settings(tester, small, &goal)
}

fn with_default_settings(
    tester: &mut Tester<'_>,
    program: Program,
    goal: &Comparison,
) -> Result<Program> {
    reduce::settings(program, &mut |candidate| Ok(tester.compare(candidate)?.is_like(goal)))
}

/// For a program that is too tall for a tree, a plain chain, if its height is all that matters.
fn tall_and_plain(tester: &mut Tester<'_>, program: &Program) -> Result<Option<Program>> {
    let Some(tall) = too_tall(program) else { return Ok(None) };
    let goal = tester.compare(program)?;
    reduce::chain_of_zeros(&tall, &mut |candidate| Ok(tester.compare(candidate)?.is_like(&goal)))
}

fn shrink_tree(tester: &mut Tester<'_>, start: Node, program: &Program) -> Result<Node> {
    let settings = &program.settings;
    let (goal, own) = (tester.compare(&start.written(settings))?, constant_operands(&start));
    let mut keeps = |candidate: &Node| {
        let found = tester.compare(&candidate.written(settings))?;
        // A leak's stack is where the block was allocated. If the block is part of the tree, each
        // smaller tree has another such stack, though the same code loses it.
        let both_leak = [&found, &goal].iter().all(|each| each.class() == Some(Class::Leak));
        if !found.is_like(&goal) && !both_leak {
            return Ok(false);
        }
        for new in constant_operands(candidate).into_iter().filter(|new| !own.contains(new)) {
            if tester.differs(&new.clone().alone(settings.op).written(settings))? {
                return Ok(false);
            }
        }
        Ok(true)
    };
    reduce::tree(start.clone(), settings, &mut keeps)
}

/// The constants that something is computed from.
fn constant_operands(tree: &Node) -> Vec<&Node> {
    let mut constants = Vec::new();
    tree.visit(&mut |node| {
        if !node.is_container() && !node.is_constant() {
            constants.extend(node.children.iter().filter(|operand| operand.is_constant()));
        }
    });
    constants
}

/// Trees take some literals that no engine does, such as `09`. Where one side accepts a program
/// in spite of one, any malformed text would do, so this puts a stray bracket in its place.
fn without_bad_literal(
    tester: &mut Tester<'_>,
    tree: &Node,
    program: &Program,
) -> Result<Option<Program>> {
    let settings = &program.settings;
    let goal = tester.compare(&tree.written(settings))?;
    for path in tree.expressions().into_iter().filter(|_| goal.results.has(&Outcome::Rejected)) {
        let alone = tester.compare(&tree.at(&path).clone().alone(settings.op).written(settings))?;
        if alone.agrees() && alone.results.has(&Outcome::Rejected) {
            let text = tree.replaced(&path, Node::new(Kind::Name, "\0", [])).print();
            let malformed = Program::new(&tree.written(settings).settings, text.replace("\0", "("));
            if tester.compare(&malformed)?.is_like(&goal) {
                return Ok(Some(malformed));
            }
        }
    }
    Ok(None)
}

fn shrink_text(tester: &mut Tester<'_>, start: &Program) -> Result<Program> {
    let goal = tester.compare(start)?;
    // A side that accepts what the other rejects may then fail on something else in the text.
    let mut crashes = goal.results.answers.iter().filter_map(|answer| answer.crash.as_ref());
    let got_past_parsing = crashes.any(|crash| match crash.phase {
        Some(phase) => phase != Phase::Parse,
        None => goal.class() == Some(Class::Unstable),
    });
    let rejecting = |found: &Comparison| found.symptom.as_ref()?.rejecting_side();
    let is_malformed = |program: &Program| text_features(program)[0].is_malformed();
    let (was_valid, was_malformed) = (markup::is_valid(start), is_malformed(start));
    let had_odd_name = has_odd_name(start);
    reduce::text(start, &mut |candidate| {
        if was_valid && !markup::is_valid(candidate)
            || !was_malformed && is_malformed(candidate)
            || !had_odd_name && has_odd_name(candidate)
        {
            return Ok(false);
        }
        let found = tester.compare(candidate)?;
        // A leak is told by its stack, and may only lie behind the odd text.
        if goal.class() == Some(Class::Leak) {
            return Ok(found.is_like(&goal));
        }
        let is_like = match rejecting(&goal).filter(|_| got_past_parsing) {
            Some(side) => rejecting(&found) == Some(side),
            None => found.is_like(&goal),
        };
        Ok(is_like && spelling_matters(tester, candidate)?)
    })
}
