//! Turns a reduced program into a pattern, by replacing each part with others of its kind and
//! seeing whether the difference stays.

mod anchor;
mod grouping;
mod holes;
mod side;

use std::rc::Rc;

use anyhow::Result;
pub use grouping::Groupings;

use super::Cause;
use super::locate::spelling_matters;
use crate::checks::{Class, Comparison, Stack};
use crate::model::{Op, Program};
use crate::syntax::{Compound, Kind, Node, Pattern, markup, meaning, text_features};
use crate::triage::Tester;

/// The operations that write expressions out as text, and so may share a fault.
const WRITING: [Op; 5] = [Op::PrintNew, Op::PrintLong, Op::PrintJson, Op::PrintXml, Op::Flatten];

/// A reduced program's tree, and the means to try edits of it.
struct Experiment<'e, 'p> {
    tester: &'e mut Tester<'p>,
    program: &'e Program,
    tree: &'e Node,
    goal: &'e Comparison,
}

impl Experiment<'_, '_> {
    fn compare(&mut self, trees: impl IntoIterator<Item = Node>) -> Result<Vec<Rc<Comparison>>> {
        let settings = &self.program.settings;
        let programs: Vec<_> = trees.into_iter().map(|tree| tree.written(settings)).collect();
        self.tester.compare_all(&programs)
    }

    /// For each expression, whether the difference stays with it at `path`.
    fn stays_with(&mut self, path: &[usize], others: &[Node]) -> Result<Vec<bool>> {
        let (tree, goal) = (self.tree, self.goal);
        let found = self.compare(others.iter().map(|other| tree.replaced(path, other.clone())))?;
        Ok(found.iter().map(|found| found.is_like(goal)).collect())
    }

    fn runs_away(&self) -> bool {
        self.goal.class().is_some_and(Class::is_crash_or_hang)
            && self.goal.stack.as_ref().is_none_or(Stack::is_deep)
            && self.tree.may_have_cycle()
    }

    fn is_mended_in(&mut self, tree: &Node) -> Result<bool> {
        Ok(tree != self.tree && self.compare([tree.clone()])?[0].agrees())
    }
}

/// `None` if the program does not differ.
pub fn generalise(
    tester: &mut Tester<'_>,
    groupings: &mut Groupings,
    program: &Program,
) -> Result<Option<Cause>> {
    let goal = tester.compare(program)?;
    let Some(symptom) = goal.symptom.clone() else { return Ok(None) };
    let (tree, in_text) = (meaning(program), spelling_matters(tester, program)?);
    let mut on_cycle = false;
    let repetition = super::repetition::pattern(tester, program)?.map(Pattern::Repetition);
    let compound = match symptom.class {
        // Such a value has no tree, and an operation that needs one gives up half way.
        Class::Relation if program.settings.op.flattens() => Some(Compound::Computed),
        Class::Leak if program.settings.op != Op::Evaluate => Some(Compound::Computed),
        class if program.settings.cache && !class.is_failure() => Some(Compound::Written),
        _ => None,
    };
    // Reduction would have taken it out if the difference did not need it.
    let compound =
        compound.filter(|compound| tree.as_ref().is_some_and(|tree| compound.is_in(tree)));
    let (pattern, respelled, operations) =
        match (repetition.or(compound.map(Pattern::Compound)), &tree) {
            (Some(pattern), _) => (pattern, None, vec![program.settings.op]),
            (_, Some(tree)) if !in_text && program.settings.op == Op::Edit => {
                let verbs = tree
                    .steps()
                    .iter()
                    .filter_map(Node::verb)
                    .map(|verb| <&str>::from(verb).into())
                    .collect();
                (Pattern::Steps(verbs), None, vec![Op::Edit])
            }
            (_, Some(tree)) if !in_text => {
                let mut experiment = Experiment { tester, program, tree, goal: &goal };
                on_cycle = experiment.runs_away();
                let (pattern, respelled) = pattern_of_tree(&mut experiment, groupings)?;
                (
                    pattern,
                    respelled.map(|tree| tree.written(&program.settings)),
                    operations(&mut experiment)?,
                )
            }
            _ => {
                let plain = tree
                    .map(|tree| tree.written(&program.settings))
                    .or_else(|| markup::plain(program));
                (Pattern::Text(text_features(program).remove(0)), plain, vec![program.settings.op])
            }
        };
    let side = side::at_fault(tester, program, &pattern, respelled.as_ref())?;
    let (program, stack, lines) = (program.clone(), goal.stack.clone(), Vec::new());
    let (op, form) = (program.settings.op, program.settings.form);
    Ok(Some(Cause {
        program,
        op,
        form,
        symptom,
        side,
        operations,
        pattern,
        on_cycle,
        is_corrected: goal.results.is_corrected,
        stack,
        lines,
        departure: None,
        has_lines_of_libclassad: false,
    }))
}

/// The pattern, and where that is one of spelling, the tree without it.
fn pattern_of_tree(
    experiment: &mut Experiment<'_, '_>,
    groupings: &mut Groupings,
) -> Result<(Pattern, Option<Node>)> {
    let tree = experiment.tree;
    for feature in tree.features() {
        let usual = tree.without(&feature);
        if experiment.is_mended_in(&usual)? {
            return Ok((Pattern::Spelling(feature), Some(usual)));
        }
    }
    // Flattening combines operators that parentheses keep apart, so they mend more than grouping.
    let grouped = tree.fully_grouped();
    let op = experiment.program.settings.op;
    if !op.flattens() && !op.is_relation() && experiment.is_mended_in(&grouped)? {
        return Ok((Pattern::Grouping(groupings.culprit(experiment)?), Some(grouped)));
    }
    Ok((Pattern::Expression(anchor::shape(experiment)?), None))
}

/// The operations under which the program differs. Among those that write text, evaluating
/// stands for `string`.
fn operations(experiment: &mut Experiment<'_, '_>) -> Result<Vec<Op>> {
    let (tree, settings) = (experiment.tree, &experiment.program.settings);
    if !WRITING.contains(&settings.op) {
        return Ok(vec![settings.op]);
    }
    let mut as_strings = tree.clone();
    for attribute in &mut as_strings.children[0].children {
        let listed = Node::new(Kind::List, "", attribute.children.clone());
        attribute.children = vec![Node::new(Kind::Call, "string", [listed])];
    }
    let mut operations = Vec::new();
    for (op, tree) in WRITING.map(|op| (op, tree)).into_iter().chain([(Op::Evaluate, &as_strings)])
    {
        let differs =
            experiment.tester.differs(&tree.written(&settings.with(op, settings.form)))?;
        operations.extend(differs.then_some(op));
    }
    Ok(operations)
}
