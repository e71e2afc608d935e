//! A finding's keys. Findings whose keys meet are taken for one bug. That is a guess, which decides
//! only the report that a finding goes in.

use std::collections::BTreeSet;
use std::fmt;

use super::{Cause, Signature, Variant};
use crate::checks::{Class, Stack, StackKind, Symptom};
use crate::engines::Frame;
use crate::model::{Form, Op};
use crate::syntax::{Hole, Pattern, Shape, are_related};

/// The suspect lines that are keys.
const MOST_PLACES: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Key {
    /// Where an engine failed, or what it said, or the name of its self-check.
    Stack(Stack, Code),
    /// A recursion through some function, from inside this construct. A guard that is missing there
    /// shows with another stack for each function.
    Cycle(StackKind, String),
    Pattern(Box<Occasion>),
    /// A suspect line of libclassad. A build of it has few new bugs, and without this key each is reported
    /// twice as often. Another implementation has dozens, and there a shared line joins different ones.
    Place(String),
    /// A finding's name. A bug has this key only if it was accepted with a wildcard.
    Name(Signature, Variant),
}

/// Where coverage says that a finding lies. It is empty if that is not known, or says nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code(BTreeSet<String>);

impl Code {
    /// Findings that look alike are two bugs if they lie in different code.
    fn may_be(&self, other: &Code) -> bool {
        self.0.is_empty() || other.0.is_empty() || !self.0.is_disjoint(&other.0)
    }
}

/// A pattern, where it shows, and how.
#[derive(Clone, Debug, PartialEq)]
pub struct Occasion {
    pattern: Pattern,
    operations: Vec<Op>,
    /// The long form has its expressions in the new syntax, so those two count as one.
    syntax: Form,
    needs_cache: bool,
    symptom: Symptom,
    code: Code,
}

impl Cause {
    /// Whether its stack is enough to tell it. A long chain overflows in the functions that every
    /// recursion has, and a leaked tree is allocated all over the parser, whatever loses it later.
    pub fn is_told_by_its_stack(&self) -> bool {
        self.stack.is_some() && !self.is_too_long() && self.symptom.class != Class::Leak
    }

    fn is_too_long(&self) -> bool {
        matches!(self.pattern, Pattern::Repetition(_)) && self.symptom.class != Class::Timeout
    }

    /// Those of its suspect lines. Unlike the lines, they stay the same when the source is edited.
    fn functions(&self) -> Code {
        Code(self.lines.iter().filter_map(|line| Some(Frame::of(line).function?.into())).collect())
    }

    /// One function can lose a block on each of its ways out, so a leak goes by the lines themselves.
    fn code(&self) -> Code {
        match self.symptom.class {
            Class::Leak => Code(self.lines.iter().take(MOST_PLACES).cloned().collect()),
            _ => self.functions(),
        }
    }

    /// Whether coverage leaves it open that the two lie in the same code.
    pub fn may_lie_with(&self, other: &Cause) -> bool {
        self.functions().may_be(&other.functions())
    }

    pub fn keys(&self) -> Vec<Key> {
        let stack = self.stack.as_ref().filter(|_| !self.is_too_long());
        let code = || if self.is_told_by_its_stack() { Code::default() } else { self.code() };
        let mut keys = Vec::from_iter(stack.map(|stack| Key::Stack(stack.clone(), code())));
        if let (Some(stack), Pattern::Expression(shape)) = (stack, &self.pattern)
            && self.on_cycle
            && shape.construct.starts_with("call:")
        {
            keys.extend(shape.within.clone().map(|outer| Key::Cycle(stack.kind, outer)));
        }
        if !self.is_told_by_its_stack() {
            keys.push(Key::Pattern(Box::new(self.occasion())));
        }
        // A sanitizer stops at the fault itself, where a crash may come long after its cause.
        if self.has_lines_of_libclassad && stack.is_none_or(|stack| stack.report.is_none()) {
            keys.extend(self.lines.iter().take(MOST_PLACES).cloned().map(Key::Place));
        }
        keys
    }

    fn occasion(&self) -> Occasion {
        let is_text = matches!(self.pattern, Pattern::Text(_) | Pattern::Repetition(_));
        Occasion {
            pattern: self.pattern.clone(),
            // A relation shows what the operations that it builds on have lost.
            operations: match self.symptom.class {
                Class::Relation => [&[self.op], self.op.builds_on()].concat(),
                _ => self.operations.clone(),
            },
            syntax: if is_text && self.form != Form::Long { self.form } else { Form::New },
            needs_cache: self.program.settings.cache,
            symptom: self.symptom.clone(),
            code: self.code(),
        }
    }

    /// Whether a bug with these keys takes in this finding.
    pub fn meets(&self, known: &[Key]) -> bool {
        let own = [self.keys(), vec![Key::Name(self.signature(), self.variant())]].concat();
        own.iter().any(|own| known.iter().any(|known| own.meets(known)))
    }
}

impl Key {
    pub fn meets(&self, known: &Key) -> bool {
        match (self, known) {
            (Key::Stack(own, code), Key::Stack(known, other)) => {
                own.shows(known) && code.may_be(other)
            }
            (Key::Pattern(own), Key::Pattern(known)) => own.meets(known),
            (Key::Name(own, variant), Key::Name(known, wildcard)) => {
                own == known && wildcard.covers(variant)
            }
            _ => self == known,
        }
    }
}

impl Occasion {
    fn meets(&self, known: &Occasion) -> bool {
        let same_symptom = self.symptom.is_like_either_way(&known.symptom);
        let is_wrong_answer = |each: &Occasion| {
            matches!(each.symptom.class, Class::Value | Class::Acceptance | Class::Encoding)
        };
        let is_relation = |each: &Occasion| each.symptom.class == Class::Relation;
        // Many operations copy, print or free an ad in the same way, and fail there alike.
        let same_operation = self.symptom.class.is_failure()
            || self.operations.iter().any(|op| known.operations.contains(op));
        let same_kind = same_symptom
            || is_wrong_answer(self) && is_wrong_answer(known)
            || is_relation(self) && is_relation(known);
        (self.syntax, self.needs_cache) == (known.syntax, known.needs_cache)
            && same_operation
            && same_kind
            && self.code.may_be(&known.code)
            && match (&self.pattern, &known.pattern) {
                // Both engines answer alike there, so no fault of one can hide behind a wide key.
                (Pattern::Expression(own), Pattern::Expression(known)) if is_relation(self) => {
                    are_related(&own.construct, &known.construct)
                }
                (Pattern::Expression(own), Pattern::Expression(known)) => {
                    overlap(own, known, same_symptom)
                }
                (Pattern::Text(own), Pattern::Text(known)) => {
                    (&own.construct, own.is_malformed()) == (&known.construct, known.is_malformed())
                }
                (Pattern::Steps(own), Pattern::Steps(known)) => own.is_superset(known),
                // A known limit must not take in a lower one.
                (Pattern::Repetition(own), Pattern::Repetition(known)) => {
                    own.is_nest == known.is_nest && own.count >= known.least()
                }
                (own, known) => own == known,
            }
    }
}

/// Whether some expression has both shapes. Where the answers are of other kinds, that has to be one
/// of the two reproducers.
fn overlap(first: &Shape, second: &Shape, same_symptom: bool) -> bool {
    let all = |first: &Shape, second: &Shape, test: fn(&Hole, &Hole) -> bool| {
        first.operands.iter().zip(&second.operands).all(|(first, second)| test(first, second))
    };
    let holds = |wide: &Shape, narrow: &Shape| {
        let takes_anything = !wide.operands.is_empty() && wide.operands.iter().all(|hole| hole.any);
        takes_anything
            || wide.operands.len() == narrow.operands.len() && all(wide, narrow, Hole::holds)
    };
    let has_operands_alike = first.operands.is_empty() == second.operands.is_empty();
    let operands_meet = match first.has_tied_operands() || second.has_tied_operands() {
        true => all(first, second, |first, second| first.kind() == second.kind()),
        false => all(first, second, Hole::overlaps),
    };
    (first.allows(&second.construct) || second.allows(&first.construct))
        && (same_symptom && has_operands_alike && operands_meet
            || holds(first, second)
            || holds(second, first))
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Key::Place(line) => write!(out, "place: {line}"),
            Key::Stack(stack, _) => write!(out, "{stack}"),
            Key::Cycle(kind, outer) => write!(out, "{kind}: any function, from inside a {outer}"),
            Key::Pattern(occasion) => {
                let answers = occasion.symptom.outcomes.join("/");
                write!(out, "pattern: {} -> {answers}", super::wording::in_words(&occasion.pattern))
            }
            Key::Name(signature, variant) => write!(out, "name: {signature} ({variant})"),
        }
    }
}
