//! Tells when two findings with different keys are one fault, which ends once in a wrong value and once
//! in a crash or a leak, or shows under two operations.

use anyhow::Result;

use super::{Cause, Sought, Triage, Whose};
use crate::checks::{Class, Mode};
use crate::model::{Phase, Program};
use crate::syntax::{Node, Pattern, meaning};

impl Triage {
    /// This is too bold for a bug of an earlier run, where a wrong guess would be a pass.
    pub fn are_entangled(&mut self, [first, second]: [&Cause; 2], whose: Whose) -> Result<bool> {
        let is_other_way = (first.symptom.class, first.op) != (second.symptom.class, second.op);
        let is_relation = [first, second].iter().any(|each| each.symptom.class == Class::Relation);
        if !is_other_way || is_relation || !first.may_lie_with(second) {
            return Ok(false);
        }
        Ok(self.holds(first, second, whose)? || self.holds(second, first, whose)?)
    }

    /// Whether the outer reproducer holds the inner fault. It is reduced, so it then needs that fault.
    fn holds(&mut self, outer: &Cause, inner: &Cause, whose: Whose) -> Result<bool> {
        // What is rejected is never evaluated.
        let is_reached = outer.symptom.rejecting_side().is_none() || inner.phase() == Phase::Parse;
        if !is_reached || !inner.is_written_in(&outer.program) {
            return Ok(false);
        }
        if let (Pattern::Expression(own), Pattern::Expression(other)) =
            (&outer.pattern, &inner.pattern)
            && own.construct == other.construct
        {
            return Ok(true);
        }
        // A pattern can be as wide as "any reference", and would then join most bugs of an engine that has
        // many. So the part that fits it has to go wrong in the inner one's way by itself.
        let mut tester = self.tester(Sought { check: inner.check(), whose }, Mode::CAREFUL);
        let fault = tester.compare(&inner.program)?;
        let parts = tester.compare_all(&parts_that_fit(&outer.program, inner))?;
        Ok(parts.iter().any(|part| part.is_like(&fault)))
    }
}

/// The whole program and each of its expressions alone, in the cause's setting, if they have its pattern.
fn parts_that_fit(program: &Program, cause: &Cause) -> Vec<Program> {
    let settings = &cause.program.settings;
    let trees = |tree: Node| {
        let alone = |path: &Vec<usize>| tree.at(path).clone().alone(settings.op);
        let mut all: Vec<_> = tree.expressions().iter().map(alone).collect();
        all.push(tree.fitted(settings.op));
        all
    };
    let written = meaning(program).into_iter().flat_map(trees).map(|tree| tree.written(settings));
    // A tree does not keep every spelling, nor malformed text.
    let as_it_is = Program::new(settings, program.text.clone());
    written.chain([as_it_is]).filter(|part| cause.is_written_in(part)).collect()
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;
    use crate::model::Outcome;
    use crate::model::canon::Tolerance;
    use crate::triage::tests::{Fault, against_rust, causes, misread, program};

    /// `floor` rounds up, and a division that this changes is a crash. So is any `?:`.
    const FAULTS: Fault = |rust, program| {
        let has = |text: &str| program.text.contains_str(text);
        let answer = misread(rust, program, &[("floor(", "ceiling(")]);
        let is_changed = answer.outcome != misread(rust, program, &[]).outcome;
        if is_changed && has("/") || has("?:") { Outcome::Crashed.into() } else { answer }
    };

    fn cause(text: &str) -> Cause {
        causes(against_rust(FAULTS), text).remove(0)
    }

    fn are_entangled(first: &Cause, second: &Cause) -> bool {
        let mut triage = Triage::new(against_rust(FAULTS), Tolerance::Rounding);
        triage.are_entangled([first, second], Whose::Anyones).unwrap()
    }

    #[test]
    fn a_crash_is_the_wrong_value_that_it_needs_unless_it_lies_in_other_code() {
        let value = cause("[a=floor(.5)]");
        // Triage would go on to the wrong value inside this program, so it borrows another crash's cause.
        let crash = Cause { program: program("[a=0/(floor(.5)-1)]"), ..cause("[a=b?:1]") };
        assert_eq!([value.symptom.class, crash.symptom.class], [Class::Value, Class::Crash]);
        assert!(are_entangled(&value, &crash));
        let at = |line: &str, cause: &Cause| Cause { lines: vec![line.into()], ..cause.clone() };
        assert!(are_entangled(&at("f (a.py:1)", &value), &at("f (a.py:9)", &crash)));
        assert!(!are_entangled(&at("f (a.py:1)", &value), &at("g (a.py:20)", &crash)));
    }

    #[test]
    fn a_pattern_that_is_too_wide_joins_no_other_fault() {
        let (value, crash) = (cause("[a=floor(.5)]"), cause("[a=b?:1]"));
        // The crash is said to show in any `floor` of a real, and the wrong value to be one of `?:`.
        let wide = Cause { pattern: value.pattern.clone(), ..crash.clone() };
        let value = Cause { pattern: crash.pattern, ..value };
        assert!(wide.is_written_in(&value.program));
        assert!(!are_entangled(&wide, &value));
    }
}
