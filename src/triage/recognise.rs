//! Recognises a known bug in a whole program, without reducing it: the bug's pattern is in the
//! program, and removing that part removes the difference.

use anyhow::Result;

use super::Cause;
use crate::compare::{Class, Comparison, Symptom, Tester};
use crate::model::Program;
use crate::syntax::{Leniency, Node, Pattern, Subject, meaning};

/// Bugs that are tried one by one, before all are removed at once.
const TRIED_ALONE: usize = 3;

pub enum Recognition<'k> {
    /// The position of the bug, and its cause that fitted.
    Known(usize, &'k Cause),
    /// What still differs once every known pattern is out of the program.
    Behind(Program),
    Unknown,
}

/// Nothing can be removed from malformed or very deep text, or for a bug that every program shows.
/// There the symptom has to do.
fn is_removable(cause: &Cause) -> bool {
    !cause.pattern.is_malformed()
        && !cause.is_everywhere()
        && !matches!(cause.pattern, Pattern::Repetition(_))
}

/// Whether a difference with this symptom could be the known one. An engine that shows stacks
/// has its crashes recognised by those.
fn could_be(known: &Cause, symptom: &Symptom, black_box: bool) -> bool {
    match known.symptom.class {
        class if (class == Class::Relation) != (symptom.class == Class::Relation) => false,
        Class::Leak => known.symptom.is_like(symptom),
        Class::Unstable if black_box => {
            symptom.failed_side().is_none_or(|side| Some(side) == known.side)
        }
        class if class.is_failure() => {
            (black_box || known.stack.is_none()) && known.symptom.is_like(symptom)
        }
        _ if !is_removable(known) => known.symptom.is_like(symptom),
        _ => !symptom.class.is_failure(),
    }
}

/// The tree without the patterns of these causes.
fn without(causes: &[&Cause], program: &Program, tree: &Node) -> Node {
    causes.iter().fold(tree.clone(), |tree, cause| {
        let subject = Subject::new(
            program,
            Some(&tree),
            Leniency { any_string: true, any_computation: true },
        );
        cause.pattern.removed_from(&subject).unwrap_or_else(|| tree.clone())
    })
}

/// `bugs` has each bug's causes, the likeliest bug first, and whether it has been seen to make a
/// whole program differ in this way.
pub fn by_removal<'k>(
    tester: &mut Tester<'_>,
    bugs: &[(&'k [Cause], bool)],
    program: &Program,
    found: &Comparison,
) -> Result<Recognition<'k>> {
    let Some(symptom) = &found.symptom else { return Ok(Recognition::Unknown) };
    let (tree, black_box) = (meaning(program), !tester.pair.can_poison());
    // A fault of memory claims any symptom in a black box, so its strings must look right.
    let subjects = [false, true].map(|any_string| {
        Subject::new(program, tree.as_ref(), Leniency { any_string, any_computation: true })
    });
    let fits = |cause: &Cause, may_look_so: bool| {
        let any_string =
            cause.symptom.class == symptom.class || cause.symptom.class != Class::Unstable;
        (may_look_so && is_removable(cause) || could_be(cause, symptom, black_box))
            && cause.applies_to(&subjects[usize::from(any_string)])
    };
    let fitting = bugs.iter().map(|&(causes, may_look_so)| {
        causes.iter().filter(|cause| fits(cause, may_look_so)).collect::<Vec<_>>()
    });
    let fitting: Vec<_> = fitting.enumerate().filter(|(_, causes)| !causes.is_empty()).collect();
    let by_symptom = fitting.iter().find_map(|(bug, causes)| {
        Some(Recognition::Known(*bug, causes.iter().find(|cause| !is_removable(cause))?))
    });
    let (None, Some(tree), Some((likeliest, causes))) = (&by_symptom, &tree, fitting.first())
    else {
        return Ok(by_symptom.unwrap_or(Recognition::Unknown));
    };
    for (bug, causes) in fitting.iter().take(TRIED_ALONE) {
        if !tester.differs(&without(causes, program, tree).written(&program.settings))? {
            return Ok(Recognition::Known(*bug, causes[0]));
        }
    }
    let all: Vec<_> = fitting.iter().flat_map(|(_, causes)| causes.iter().copied()).collect();
    let rest = without(&all, program, tree).written(&program.settings);
    Ok(if tester.differs(&rest)? {
        Recognition::Behind(rest)
    } else {
        Recognition::Known(*likeliest, causes[0])
    })
}
