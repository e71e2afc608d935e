//! Chooses the engine to trace, and the programs to set a reproducer against.

use anyhow::Result;

use super::Cause;
use crate::engines::{RUST, Request, Rust};
use crate::model::{Op, Program, Settings};
use crate::syntax::{Kind, Node, Pattern, construct, meaning};
use crate::triage::Tester;

/// Passing programs near a reproducer.
#[derive(Clone, Debug, Default)]
pub struct Neighbours {
    /// Those that do part of what it does, and so clear the lines that they run.
    pub parts: Vec<Program>,
    pub passing: Vec<Program>,
}

/// The lines of a sound engine would only say which feature a bug is about. So where two
/// implementations differ and ours is neither, it has the casting vote.
pub fn suspect_sides(tester: &mut Tester<'_>, cause: &Cause) -> Result<Vec<usize>> {
    let [left, right] = tester.pair.identities().map(|identity| identity.name);
    if cause.side.is_some() || left == right || left == RUST || right == RUST {
        return Ok(cause.side.map_or(vec![0, 1], |side| vec![side]));
    }
    let vote = Rust::of(tester.pair.language()).answer(&Request::new(&cause.program)).outcome;
    let found = tester.compare(&cause.program)?;
    Ok((0..2).filter(|&side| found.results.answers[side].outcome != vote).collect())
}

impl Neighbours {
    /// `tried` has the programs that triage asked about, each with whether it differs.
    pub fn of(
        tester: &mut Tester<'_>,
        cause: &Cause,
        tried: &[(Program, bool)],
    ) -> Result<Neighbours> {
        let (settings, mut near) = (&cause.program.settings, Neighbours::default());
        for part in meaning(&cause.program).iter().flat_map(|tree| parts(cause, tree)) {
            near.parts.extend(tester.agrees(&part)?.then_some(part));
        }
        let is_alike = |own: &Settings| (own.op, own.form) == (settings.op, settings.form);
        let passing =
            tried.iter().filter(|(program, differs)| !differs && is_alike(&program.settings));
        near.passing.extend(passing.map(|(program, _)| program.clone()));
        Ok(near)
    }
}

/// Each operand alone, the tree written plainly, the tree evaluated, and the tree only parsed.
fn parts(cause: &Cause, tree: &Node) -> Vec<Program> {
    let settings = &cause.program.settings;
    // A construct whose fault shows only further out passes alone, and is no less a suspect.
    let is_suspect = |node: &Node| {
        let computes = !node.is_container() && node.kind != Kind::Literal;
        computes
            && matches!(&cause.pattern, Pattern::Expression(shape) if shape.construct == construct(node))
    };
    let operands =
        tree.expressions().into_iter().filter(|path| path.len() > 3).map(|path| tree.at(&path));
    let operands = operands.filter(|operand| !operand.any(&is_suspect));
    let mut trees: Vec<_> = operands.map(|operand| operand.clone().alone(settings.op)).collect();
    trees.push(tree.clone());
    // The value of a literal or a spelling is decided while parsing.
    if matches!(&cause.pattern, Pattern::Expression(shape) if !shape.construct.starts_with("literal"))
    {
        let mut unreached = tree.clone();
        for attribute in unreached.children.iter_mut().flat_map(|ad| &mut ad.children) {
            let operands = [Node::literal("false"), attribute.children.remove(0)];
            attribute.children.push(Node::new(Kind::Binary, "&&", operands));
        }
        trees.extend((settings.op == Op::Evaluate).then_some(unreached));
    }
    let evaluated = (!settings.op.has_two_ads() && settings.op != Op::Edit)
        .then(|| tree.written(&settings.with(Op::Evaluate, settings.form)));
    trees.iter().map(|tree| tree.written(settings)).chain(evaluated).collect()
}
