//! Whether two findings have one cause. It asks no engine, so a ledger can use it too.

use super::Cause;
use crate::compare::{Class, StackKind};
use crate::model::Op;
use crate::syntax::{Hole, Pattern, Shape, Subject, are_related, construct, meaning};

/// How much evidence it takes to count a finding as a known bug's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standard {
    /// Any sign of one cause. A wrong guess shows when the bug is fixed and a finding stays.
    Likely,
    /// For a fault that has been accepted, and which nobody will look at again: the same stack,
    /// or a pattern that is no wider, with the same side at fault. `black_box` says that the
    /// engines show neither stacks nor their use of bad memory.
    Certain { black_box: bool },
}

impl Cause {
    pub fn is_explained_by(&self, known: &Cause, standard: Standard) -> bool {
        if self.program == known.program
            && self.side == known.side
            && self.symptom.is_like(&known.symptom)
        {
            return true;
        }
        match standard {
            Standard::Likely => {
                let sides = self.side.zip(known.side);
                sides.is_none_or(|(ours, theirs)| ours == theirs)
                    && (self.has_stack_of(known)
                        || known.has_stack_of(self)
                        || self.shares_a_line_with(known)
                        || self.has_a_pattern_like(known))
            }
            Standard::Certain { black_box } => self.is_certainly(known, black_box),
        }
    }

    /// Whether keeping this finding beside `known` would add nothing.
    pub fn is_covered_by(&self, known: &Cause) -> bool {
        let same_stack = match (&self.stack, &known.stack) {
            (Some(ours), Some(theirs)) => ours.shows(theirs),
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        };
        same_stack
            && self.side == known.side
            && self.symptom.is_like(&known.symptom)
            && self.is_within(known)
    }

    fn is_certainly(&self, known: &Cause, black_box: bool) -> bool {
        let same_side = self.side == known.side;
        let is_freed = |cause: &Cause| {
            cause.stack.as_ref().is_some_and(|stack| stack.kind == StackKind::FreedMemory)
        };
        match (known.symptom.class, &self.stack) {
            (_, Some(_)) if self.has_stack_of(known) => same_side,
            // Freed memory may be read in many places.
            (_, Some(_)) => {
                same_side && is_freed(self) && is_freed(known) && self.holds_pattern_of(known)
            }
            // Garbage can pass for any answer, unless poison would have caught it.
            (Class::Unstable, None) => {
                (black_box || known.stack.is_none())
                    && (same_side || self.side.is_none())
                    && self.holds_pattern_of(known)
            }
            (class, None) if class.is_failure() => {
                self.symptom.is_like(&known.symptom) && self.holds_pattern_of(known)
            }
            (_, None) if matches!(known.pattern, Pattern::Text(_)) => {
                // What a parser makes of malformed text may go on to fail in any way.
                let may_fail = black_box && known.pattern.is_malformed();
                same_side
                    && (may_fail || !self.symptom.class.is_failure())
                    && matches!(self.pattern, Pattern::Text(_))
                    && self.holds_pattern_of(known)
            }
            (_, None) => {
                let is_regrouped =
                    self.side.is_none() && matches!(self.pattern, Pattern::Grouping(_));
                (same_side || is_regrouped)
                    && !self.symptom.class.is_failure()
                    && self.is_within(known)
            }
        }
    }

    fn has_stack_of(&self, known: &Cause) -> bool {
        let Some((ours, theirs)) = self.stack.as_ref().zip(known.stack.as_ref()) else {
            return false;
        };
        let differ_in_function = match (&self.pattern, &known.pattern) {
            (Pattern::Expression(ours), Pattern::Expression(theirs)) => {
                ours.within == theirs.within
                    && [ours, theirs].iter().all(|shape| shape.construct.starts_with("call:"))
            }
            _ => false,
        };
        ours.shows(theirs) || ours.is_sibling_of(theirs) && differ_in_function
    }

    fn shares_a_line_with(&self, other: &Cause) -> bool {
        self.lines.iter().any(|line| other.lines.contains(line))
    }

    /// Whether the reproducer has the other's pattern anywhere in it.
    fn holds_pattern_of(&self, known: &Cause) -> bool {
        let tree = meaning(&self.program);
        let any_string_is_similar =
            self.symptom.class == known.symptom.class && self.side.is_some();
        known.applies_to(&Subject::new(&self.program, tree.as_ref(), any_string_is_similar))
    }

    /// Whether a program has this pattern, under an operation that shows the difference.
    pub fn applies_to(&self, subject: &Subject<'_>) -> bool {
        let has_context = || match (&self.pattern, subject.tree) {
            (
                Pattern::Expression(Shape { within: Some(outer), construct: own, .. }),
                Some(tree),
            ) if self.symptom.class.is_failure() => {
                let mut count = 0;
                tree.visit(&mut |node| count += usize::from(construct(node) == *outer));
                count > usize::from(own == outer)
            }
            _ => true,
        };
        self.shows_under(&subject.program.settings)
            && self.pattern.occurs_in(subject)
            && has_context()
    }

    /// What evaluating shows, every other operation may show too.
    pub fn shows_under(&self, settings: &crate::model::Settings) -> bool {
        let in_form = !matches!(self.pattern, Pattern::Text(_)) || self.form == settings.form;
        in_form && (self.op == Op::Evaluate || self.operations.contains(&settings.op))
    }

    /// Whether its pattern is the other's, or a narrower one.
    fn is_within(&self, known: &Cause) -> bool {
        self.operations.iter().all(|op| known.operations.contains(op))
            && self.form == known.form
            && match (&self.pattern, &known.pattern) {
                (Pattern::Expression(ours), Pattern::Expression(theirs)) => {
                    theirs.allows(&ours.construct)
                        && ours.operands.len() == theirs.operands.len()
                        && theirs
                            .operands
                            .iter()
                            .zip(&ours.operands)
                            .all(|(wide, own)| wide.includes(own))
                }
                (ours, theirs) => ours == theirs,
            }
    }

    fn has_a_pattern_like(&self, other: &Cause) -> bool {
        let same_symptom = self.symptom.is_like(&other.symptom);
        self.operations.iter().any(|op| other.operations.contains(op))
            && match (&self.pattern, &other.pattern) {
                (Pattern::Text(ours), Pattern::Text(theirs)) => {
                    self.form == other.form
                        && ours.construct == theirs.construct
                        && ours.is_malformed() == theirs.is_malformed()
                }
                (Pattern::Spelling(ours), Pattern::Spelling(theirs)) => {
                    ours == theirs
                        || ours.construct == "quoted-name" && ours.construct == theirs.construct
                }
                (Pattern::Grouping(ours), Pattern::Grouping(theirs)) => ours == theirs,
                (Pattern::Expression(ours), Pattern::Expression(theirs)) => {
                    let [direct, other_direct] = [(self, ours), (other, theirs)]
                        .map(|(cause, shape)| cause.op == Op::Evaluate && shape.within.is_none());
                    // What comes of a fault further out depends on what is further out.
                    direct == other_direct && are_alike(ours, theirs, same_symptom || !direct)
                }
                _ => false,
            }
    }
}

/// Whether one edit at a time leads from one shape to the other without the difference going away.
fn are_alike(first: &Shape, second: &Shape, same_symptom: bool) -> bool {
    let (short, long) = match first.operands.len() <= second.operands.len() {
        true => (&first.operands, &second.operands),
        false => (&second.operands, &first.operands),
    };
    let was_tried = first.allows(&second.construct) || second.allows(&first.construct);
    let same_count = short.len() == long.len();
    // A relative that takes other operands could not be tried with these.
    if !was_tried && (same_count || !are_related(&first.construct, &second.construct)) {
        return false;
    }
    let all = |ours: &[Hole], theirs: &[Hole], test: fn(&Hole, &Hole) -> bool| {
        ours.iter().zip(theirs).all(|(ours, theirs)| test(ours, theirs))
    };
    let takes_anything = |holes: &[Hole]| !holes.is_empty() && holes.iter().all(|hole| hole.any);
    if was_tried && (takes_anything(short) || takes_anything(long)) {
        return true;
    }
    if same_count && (all(short, long, Hole::holds) || all(long, short, Hole::holds)) {
        return true;
    }
    let swapped: Vec<_> = long.iter().rev().cloned().collect();
    let is_operator = first.construct.starts_with("operator:");
    same_symptom
        && (same_count || !short.is_empty())
        && (all(short, long, Hole::overlaps)
            || all(short, &long[long.len() - short.len()..], Hole::overlaps)
            || is_operator && all(short, &swapped, Hole::overlaps))
}
