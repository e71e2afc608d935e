//! Whether two findings have one cause. It asks no engine, so a ledger can use it too.

use super::Cause;
use super::lines::MOST_SUSPECTS;
use crate::compare::{Class, Stack, StackKind};
use crate::model::{Form, Op, Program, Settings};
use crate::syntax::{
    ANY_FUNCTION, ANY_OPERATOR, ANY_PROGRAM, Hole, Kind, Leniency, Node, Pattern, Shape, Sort,
    Subject, are_related, construct, meaning,
};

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
        if self.missing_feature().is_some() || known.missing_feature().is_some() {
            return (&self.pattern, self.side) == (&known.pattern, known.side);
        }
        let stacks = self.stack.as_ref().zip(known.stack.as_ref());
        if standard == Standard::Likely
            && self.side == known.side
            && stacks.is_some_and(|(ours, theirs)| ours.has_top_of(theirs))
        {
            return true;
        }
        // A bug that takes the cache, or great length, is not one that shows without.
        let is_relation = |cause: &Cause| cause.symptom.class == Class::Relation;
        let needs_cache = |cause: &Cause| cause.program.settings.cache;
        if needs_cache(known) != needs_cache(self) && (needs_cache(known) || self.stack.is_none())
            || is_relation(self) != is_relation(known)
            || self.is_leak() != known.is_leak()
        {
            return false;
        }
        // A hang has no limit to keep to: how much it takes depends on the deadline and the machine.
        let hangs = |cause: &Cause| cause.symptom.class == Class::Timeout;
        if hangs(self) && hangs(known) && self.side == known.side {
            let is_reversed = standard == Standard::Likely && known.has_stack_of(self);
            if self.has_stack_of(known) || is_reversed {
                return true;
            }
        }
        match (&self.pattern, &known.pattern) {
            (Pattern::Repetition(ours), Pattern::Repetition(theirs)) => {
                // An accepted limit must not excuse a lower one.
                let is_as_long = standard == Standard::Likely
                    || known.shows_under(&self.program.settings)
                        && theirs.is_in(&self.program.text);
                return ours.is_nest == theirs.is_nest
                    && stacks.is_none_or(|(ours, theirs)| ours.is_deep() == theirs.is_deep())
                    && is_as_long
                    && self.side == known.side
                    && self.symptom.is_like(&known.symptom);
            }
            (Pattern::Repetition(_), _) | (_, Pattern::Repetition(_)) => return false,
            _ if self.is_leak() => {
                return self.side == known.side && self.leaks_as(known, standard);
            }
            _ if is_relation(self) => return self.breaks_as(known),
            (Pattern::Compound(_), _) | (_, Pattern::Compound(_)) => {
                return (&self.pattern, self.side) == (&known.pattern, known.side);
            }
            _ => {}
        }
        if self.program == known.program
            && self.stack.is_some() == known.stack.is_some()
            && (self.stack.is_none() || self.has_stack_of(known))
            && self.side == known.side
            && self.symptom.is_like(&known.symptom)
        {
            return true;
        }
        // A sanitizer stops at the fault itself, where a crash may come long after its cause.
        let is_reported = |cause: &Cause| cause.stack.iter().any(|stack| stack.report.is_some());
        match standard {
            Standard::Likely if is_reported(self) && is_reported(known) => {
                self.side == known.side && self.has_stack_of(known)
            }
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

    pub fn is_leak(&self) -> bool {
        self.symptom.class == Class::Leak
    }

    /// A block that one function makes and loses has one stack. But a tree is made all over the
    /// parser, whatever loses it later, so the stack counts only under the same operation, and the
    /// pattern and the lines count too.
    fn leaks_as(&self, known: &Cause, standard: Standard) -> bool {
        self.has_stack_of(known) && known.shows_under(&self.program.settings)
            || self.holds_pattern_of(known)
            || standard == Standard::Likely
                && (self.has_a_pattern_like(known) || self.shares_a_line_with(known))
    }

    /// Whether this is how a known failure shows in another build. There other functions are
    /// inlined, a frame has another size, and a sanitizer stops at the fault itself.
    pub fn is_recompiled(&self, known: &Cause) -> bool {
        let is_deep = |cause: &Cause| cause.stack.as_ref().is_some_and(Stack::is_deep);
        let has_pattern = match (&self.pattern, &known.pattern) {
            (Pattern::Repetition(ours), Pattern::Repetition(theirs)) => {
                ours.is_nest == theirs.is_nest && is_deep(self)
            }
            _ => known.is_written_in(&self.program) && self.on_cycle == known.on_cycle,
        };
        self.symptom.class.is_failure()
            && known.symptom.class.is_failure()
            && (self.side, self.is_leak(), is_deep(self))
                == (known.side, known.is_leak(), is_deep(known))
            && has_pattern
    }

    /// Both engines answer alike on a broken relation, so no fault of one can hide behind it. One
    /// construct and its relatives then count as one bug, whatever the operands.
    fn breaks_as(&self, known: &Cause) -> bool {
        let under = self.op == known.op
            || self.op.builds_on().contains(&known.op)
            || known.op.builds_on().contains(&self.op);
        under
            && match (&self.pattern, &known.pattern) {
                (Pattern::Expression(ours), Pattern::Expression(theirs)) => {
                    let is_it = |node: &Node| {
                        !node.is_container()
                            && node.kind != Kind::Literal
                            && are_related(&construct(node), &theirs.construct)
                    };
                    theirs.allows(&ours.construct)
                        || meaning(&self.program).is_some_and(|tree| tree.any(&is_it))
                }
                (ours, theirs) => ours == theirs,
            }
    }

    /// Whether keeping this finding beside `known` would add nothing.
    pub fn is_covered_by(&self, known: &Cause) -> bool {
        // Its own pattern is only the operand that shows the known one, or is another bug's.
        if let (Class::Relation, Pattern::Expression(ours), Pattern::Expression(theirs)) =
            (self.symptom.class, &self.pattern, &known.pattern)
            && !are_related(&ours.construct, &theirs.construct)
        {
            return self.breaks_as(known);
        }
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
        let is_misprint = known.op.printed_form().is_some()
            && matches!(known.pattern, Pattern::Spelling(_) | Pattern::Grouping(_));
        match (known.symptom.class, &self.stack) {
            // A misprinted text is another program, which may well be endless.
            _ if self.in_read_back && is_misprint => same_side && self.pattern == known.pattern,
            (_, Some(_)) if self.has_stack_of(known) => same_side,
            // Freed memory may be read in many places.
            (_, Some(_)) => {
                same_side && is_freed(self) && is_freed(known) && self.holds_pattern_of(known)
            }
            // Garbage can pass for any answer, unless poison would have caught it. But a steady
            // answer that needs another operation than the known fault does is another fault.
            (Class::Unstable, None) => {
                let may_be_garbage = known.stack.is_none() && self.op == known.op;
                (black_box || may_be_garbage || self.symptom.class == Class::Unstable)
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
                    && known.is_written_in(&self.program)
                    && !self.takes_more_strings_than(known)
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
        ours.kind == theirs.kind && ours.shows(theirs)
            || ours.is_sibling_of(theirs) && differ_in_function
    }

    fn shares_a_line_with(&self, other: &Cause) -> bool {
        // A list that was cut off says little, but for its likeliest lines.
        fn telling(cause: &Cause) -> &[String] {
            let is_cut_off = cause.lines.len() >= MOST_SUSPECTS;
            &cause.lines[..if is_cut_off { MOST_SUSPECTS / 4 } else { cause.lines.len() }]
        }
        let meets = |first: &Cause, second: &Cause| {
            telling(first).iter().any(|line| second.lines.contains(line))
        };
        meets(self, other) || meets(other, self)
    }

    /// Whether the reproducer has the other's pattern anywhere in it.
    fn holds_pattern_of(&self, known: &Cause) -> bool {
        let tree = meaning(&self.program);
        let any_string = self.symptom.class == known.symptom.class && self.side.is_some();
        let leniency = Leniency { any_string, any_computation: true };
        known.applies_to(&Subject::new(&self.program, tree.as_ref(), leniency))
    }

    /// Whether a program has this pattern, with constants for the operands that matter.
    pub fn is_written_in(&self, program: &Program) -> bool {
        let leniency = Leniency { any_string: true, any_computation: false };
        self.shows_under(&program.settings)
            && self.applies_to(&Subject::new(program, meaning(program).as_ref(), leniency))
    }

    /// A pattern that stands for some odd strings must not stand for a fault on ordinary ones.
    fn takes_more_strings_than(&self, known: &Cause) -> bool {
        let (Pattern::Expression(ours), Pattern::Expression(theirs)) =
            (&self.pattern, &known.pattern)
        else {
            return false;
        };
        let is_wider = |(own, other): (&Hole, &Hole)| {
            let mut more = own.sorts.difference(&other.sorts).filter_map(|sort| Sort::named(sort));
            other.and_similar && (own.any || more.any(|sort| sort.kind == "string"))
        };
        ours.construct == theirs.construct
            && ours.operands.iter().zip(&theirs.operands).any(is_wider)
    }

    /// Whether a program has this pattern, under an operation that shows the difference.
    pub fn applies_to(&self, subject: &Subject<'_>) -> bool {
        // Nearly every program has a literal, and removing them all would remove any difference.
        // What is round a call that leaks only lets the request go on to its end.
        let has_context = || match (&self.pattern, subject.tree) {
            (
                Pattern::Expression(Shape { within: Some(outer), construct: own, .. }),
                Some(tree),
            ) if self.symptom.class.is_failure()
                && !(self.is_leak() && own.starts_with("call:"))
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
        match self.pattern {
            _ if self.program.settings.cache && !settings.cache => false,
            Pattern::Repetition(long) => {
                !long.is_nest
                    || self.form == settings.form
                    || [self.form, settings.form]
                        .iter()
                        .all(|form| matches!(form, Form::New | Form::Long))
            }
            Pattern::Text(_) => under_op && self.has_syntax_of(settings.form),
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

    /// The long form has its expressions in the new syntax.
    fn has_syntax_of(&self, form: Form) -> bool {
        let is_new_or_long =
            [self.form, form].iter().all(|each| matches!(each, Form::New | Form::Long));
        self.form == form || is_new_or_long && self.pattern.is_malformed()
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

    /// Whether it shows whatever a program holds, so that nothing can be told from it.
    pub fn is_everywhere(&self) -> bool {
        let Pattern::Expression(shape) = &self.pattern else { return false };
        let is_any_literal =
            shape.construct.starts_with("literal:") && shape.operands.iter().all(|hole| hole.any);
        shape.construct == ANY_PROGRAM || shape.within.is_none() && is_any_literal
    }

    fn has_a_pattern_like(&self, other: &Cause) -> bool {
        let same_symptom = self.symptom.is_like(&other.symptom);
        // A crash under any function or operator would take in every other bug of those.
        let is_only_a_stack = |cause: &Cause| {
            let is_any = |shape: &Shape| [ANY_FUNCTION, ANY_OPERATOR].contains(&&*shape.construct);
            cause.stack.is_some()
                && matches!(&cause.pattern, Pattern::Expression(shape) if is_any(shape))
        };
        if is_only_a_stack(self) || is_only_a_stack(other) {
            return false;
        }
        // Many operations copy, print or free an ad in the same way. Without two stacks to compare,
        // a crash on one pattern is all that shows it.
        let crashes_alike = same_symptom
            && self.symptom.class.is_failure()
            && (self.stack.is_none() || other.stack.is_none())
            && !self.is_everywhere();
        let has_one_pattern = || match (&self.pattern, &other.pattern) {
            (Pattern::Expression(ours), Pattern::Expression(theirs)) => {
                (ours.construct == theirs.construct || ours.also.contains(&theirs.construct))
                    && are_alike(ours, theirs, same_symptom)
            }
            (ours, theirs) => ours == theirs,
        };
        if crashes_alike && has_one_pattern() {
            return true;
        }
        self.operations.iter().any(|op| other.operations.contains(op))
            && match (&self.pattern, &other.pattern) {
                _ if (self.op, self.form) == (other.op, other.form)
                    && (self.is_everywhere() || other.is_everywhere()) =>
                {
                    true
                }
                (Pattern::Text(ours), Pattern::Text(theirs)) => {
                    self.has_syntax_of(other.form)
                        && ours.construct == theirs.construct
                        && ours.is_malformed() == theirs.is_malformed()
                }
                (Pattern::Spelling(ours), Pattern::Spelling(theirs)) => {
                    ours == theirs
                        || ours.construct == "quoted-name" && ours.construct == theirs.construct
                }
                (Pattern::Grouping(ours), Pattern::Grouping(theirs)) => ours == theirs,
                (Pattern::Steps(ours), Pattern::Steps(theirs)) => {
                    ours.is_subset(theirs) || theirs.is_subset(ours)
                }
                (Pattern::Expression(ours), Pattern::Expression(theirs)) => {
                    let [direct, other_direct] = [(self, ours), (other, theirs)]
                        .map(|(cause, shape)| cause.op == Op::Evaluate && shape.within.is_none());
                    // What comes of a fault further out depends on what is further out.
                    let is_comparable =
                        direct == other_direct || same_symptom && self.op == other.op;
                    is_comparable && are_alike(ours, theirs, same_symptom || !direct)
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
    // Two faults that each take in many kinds of operand are seldom found in one construct.
    let is_broad = |holes: &[Hole]| holes.iter().any(Hole::is_broad);
    if was_tried && is_broad(short) && is_broad(long) {
        return true;
    }
    if same_count && (all(short, long, Hole::holds) || all(long, short, Hole::holds)) {
        return true;
    }
    let is_tied = first.has_tied_operands() || second.has_tied_operands();
    if was_tried
        && same_symptom
        && is_tied
        && all(short, long, |ours, theirs| ours.kind() == theirs.kind())
    {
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
