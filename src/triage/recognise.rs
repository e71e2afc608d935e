//! Guesses which known bug a whole program shows, without reducing it: the bug's pattern is in the
//! program, and removing that part removes the difference.

use anyhow::Result;

use super::{Cause, Tester};
use crate::checks::{Class, Comparison};
use crate::model::{Form, Op, Program, Settings};
use crate::syntax::{
    ANY_PROGRAM, Leniency, Node, Pattern, Shape, Subject, are_related, construct, meaning,
};

/// Bugs that are tried one by one, before all are removed at once.
const TRIED_ALONE: usize = 3;
const LENIENT: Leniency = Leniency { any_string: true, any_computation: true };

pub enum Recognition {
    /// The position of the bug.
    Known(usize),
    /// What still differs once every known pattern is out of the program.
    Remainder(Program),
    Unknown,
}

impl Cause {
    /// Whether a program has this pattern, with constants for the operands that matter.
    pub fn is_written_in(&self, program: &Program) -> bool {
        let leniency = Leniency { any_computation: false, ..LENIENT };
        self.applies_to(&Subject::new(program, meaning(program).as_ref(), leniency))
    }

    /// The same, where anything that is computed may be such an operand. A broken relation goes by its
    /// construct alone, as in its key.
    pub fn may_be_in(&self, program: &Program) -> bool {
        let tree = meaning(program);
        match (&self.pattern, self.symptom.class, &tree) {
            (Pattern::Expression(shape), Class::Relation, Some(tree)) => {
                self.shows_under(&program.settings)
                    && tree.any(&|node| are_related(&construct(node), &shape.construct))
            }
            _ => self.applies_to(&Subject::new(program, tree.as_ref(), LENIENT)),
        }
    }

    /// Whether a program has this pattern, under an operation that shows the difference.
    pub fn applies_to(&self, subject: &Subject<'_>) -> bool {
        // Nearly every program has a literal, and removing them all would remove any difference.
        let has_context = || match (&self.pattern, subject.tree) {
            (
                Pattern::Expression(Shape { within: Some(outer), construct: own, .. }),
                Some(tree),
            ) if self.symptom.class.is_crash_or_hang()
                || self.op == Op::Evaluate && own.starts_with("literal:") =>
            {
                let mut count = 0;
                tree.visit(&mut |node| count += usize::from(construct(node) == *outer));
                count > usize::from(own == outer)
            }
            _ => true,
        };
        self.shows_under(&subject.program.settings)
            && self.pattern.occurs_in(subject)
            && has_context()
            && (!self.on_cycle || subject.tree.is_some_and(Node::may_have_cycle))
    }

    /// What evaluating shows, every other operation may show too.
    pub fn shows_under(&self, settings: &Settings) -> bool {
        let prints = |op: Op| op.printed_form().is_some();
        let is_used = |op: &Op| *op == settings.op || settings.op.builds_on().contains(op);
        let under_op = self.op == Op::Evaluate || self.operations.iter().any(is_used);
        // The long form has its expressions in the new syntax.
        let is_new_or_long =
            [self.form, settings.form].iter().all(|form| matches!(form, Form::New | Form::Long));
        let same_form = self.form == settings.form;
        match self.pattern {
            _ if self.program.settings.cache && !settings.cache => false,
            Pattern::Repetition(long) => !long.is_nest || same_form || is_new_or_long,
            Pattern::Text(_) => {
                under_op && (same_form || is_new_or_long && self.pattern.is_malformed())
            }
            // Whether a misprinted name or grouping changes a value depends on what is around it.
            Pattern::Spelling(_) | Pattern::Grouping(_) => {
                under_op || prints(self.op) && prints(settings.op)
            }
            Pattern::Expression(_)
            | Pattern::Missing(_)
            | Pattern::Steps(_)
            | Pattern::Compound(_) => under_op,
        }
    }

    /// Whether it shows whatever a program holds, so that nothing can be told from it.
    pub fn is_everywhere(&self) -> bool {
        let Pattern::Expression(shape) = &self.pattern else { return false };
        let is_any_literal =
            shape.construct.starts_with("literal:") && shape.operands.iter().all(|hole| hole.any);
        shape.construct == ANY_PROGRAM || shape.within.is_none() && is_any_literal
    }

    /// Nothing can be removed from malformed or very deep text, or for a bug that every program shows.
    /// There the symptom has to do.
    fn is_removable(&self) -> bool {
        !self.pattern.is_malformed()
            && !self.is_everywhere()
            && !matches!(self.pattern, Pattern::Repetition(_))
    }

    /// Whether it could make a whole program differ in this way.
    fn could_give(&self, found: &Comparison) -> bool {
        let Some(symptom) = &found.symptom else { return false };
        let is_like = self.symptom.is_like_either_way(symptom);
        match (self.symptom.class, symptom.class) {
            // Freed memory may be read in many places.
            (Class::Unstable, Class::Unstable) => true,
            (Class::Relation, other) | (other, Class::Relation) => other == Class::Relation,
            (own, seen) if own.is_failure() || seen.is_failure() => {
                is_like
                    && !self.is_told_by_its_stack()
                    && self.stack.is_some() == found.stack.is_some()
            }
            _ => is_like || self.is_removable(),
        }
    }
}

/// The program without the patterns of these causes.
fn without(causes: &[&Cause], program: &Program, tree: &Node) -> Program {
    let rest = causes.iter().fold(tree.clone(), |tree, cause| {
        let subject = Subject::new(program, Some(&tree), LENIENT);
        cause.pattern.removed_from(&subject).unwrap_or_else(|| tree.clone())
    });
    rest.written(&program.settings)
}

/// `bugs` has each bug's causes, the likeliest bug first.
pub fn by_removal(
    tester: &mut Tester<'_>,
    bugs: &[&[Cause]],
    program: &Program,
    found: &Comparison,
) -> Result<Recognition> {
    let tree = meaning(program);
    let subject = Subject::new(program, tree.as_ref(), LENIENT);
    let fits = |cause: &&Cause| cause.could_give(found) && cause.applies_to(&subject);
    let fitting = bugs.iter().map(|causes| causes.iter().filter(fits).collect::<Vec<_>>());
    let fitting: Vec<_> = fitting.enumerate().filter(|(_, causes)| !causes.is_empty()).collect();
    let has_symptom = |causes: &[&Cause]| causes.iter().any(|cause| !cause.is_removable());
    if let Some((bug, _)) = fitting.iter().find(|(_, causes)| has_symptom(causes)) {
        return Ok(Recognition::Known(*bug));
    }
    let (Some(tree), Some((likeliest, _))) = (&tree, fitting.first()) else {
        return Ok(Recognition::Unknown);
    };
    for (bug, causes) in fitting.iter().take(TRIED_ALONE) {
        if !tester.differs(&without(causes, program, tree))? {
            return Ok(Recognition::Known(*bug));
        }
    }
    let all: Vec<_> = fitting.iter().flat_map(|(_, causes)| causes.iter().copied()).collect();
    let rest = without(&all, program, tree);
    Ok(match tester.differs(&rest)? {
        false => Recognition::Known(*likeliest),
        true if rest == *program => Recognition::Unknown,
        true => Recognition::Remainder(rest),
    })
}
