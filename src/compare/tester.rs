//! Answers "do the engines differ on this?" for triage: in one mode, within a time budget, and
//! without asking anything twice.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::budget::deadline_for;
use super::{Class, Pair, Results, Stack, StackKind, Symptom, Verdict};
use crate::engines::{DEADLINE, Memory, Request};
use crate::model::Program;
use crate::model::canon::Tolerance;

/// The deadline of triage's first look, where a program takes microseconds. A timeout becomes a
/// finding only after it has also outlasted the full deadline.
pub const SHORT_DEADLINE: Duration = Duration::from_millis(30);
/// What one tester may take. An adapter that hangs costs half a second a request.
const TIME_BUDGET: Duration = Duration::from_secs(20);
/// Past this, the programs and answers that are kept are forgotten. Only huge programs get there.
const MOST_HELD_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub deadline: Duration,
    /// Poison shows every use of bad memory, and takes fifty times as long. Without it, memory
    /// is zeroed, so that an answer still does not depend on earlier programs.
    pub poison: bool,
}

impl Mode {
    /// For the many small programs of a reduction.
    pub const QUICK: Mode = Mode { deadline: Duration::from_millis(4), poison: false };
    pub const PLAIN: Mode = Mode { deadline: SHORT_DEADLINE, poison: false };
    pub const CAREFUL: Mode = Mode { deadline: SHORT_DEADLINE, poison: true };
    pub const FULL: Mode = Mode { deadline: DEADLINE, poison: true };
}

#[derive(Debug)]
pub struct Comparison {
    pub results: Results,
    pub verdict: Verdict,
    /// `None` unless they differ.
    pub symptom: Option<Symptom>,
    /// Of the side that failed.
    pub stack: Option<Stack>,
}

impl Comparison {
    pub fn new(pair: &Pair, program: &Program, results: Results, tolerance: Tolerance) -> Self {
        let verdict = pair.judge(program, &results, tolerance);
        let symptom = verdict.class().and_then(|_| Symptom::of(pair, program, &results, tolerance));
        let failed = symptom.as_ref().and_then(Symptom::failed_side);
        let stack = failed.and_then(|side| Stack::of(&results.answers[side]));
        Comparison { results, verdict, symptom, stack }
    }

    pub fn class(&self) -> Option<Class> {
        self.verdict.class()
    }

    pub fn differs(&self) -> bool {
        self.symptom.is_some()
    }

    pub fn agrees(&self) -> bool {
        self.verdict == Verdict::Agree
    }

    /// Whether both differ, in a way that one bug would explain.
    pub fn is_like(&self, other: &Comparison) -> bool {
        let same_place = match self.stack.as_ref().zip(other.stack.as_ref()) {
            Some((ours, theirs)) if ours.is_deep() => theirs.is_deep(),
            // A few samples do not tell where a loop is.
            Some((ours, theirs)) if ours.kind == StackKind::Loop => theirs.kind == ours.kind,
            Some((ours, theirs)) => ours == theirs,
            None => self.class() == other.class(),
        };
        let symptoms = self.symptom.as_ref().zip(other.symptom.as_ref());
        same_place && symptoms.is_some_and(|(ours, theirs)| ours.is_like(theirs))
    }
}

pub struct Tester<'p> {
    pub pair: &'p mut Pair,
    pub mode: Mode,
    pub tolerance: Tolerance,
    end: Instant,
    answered: HashMap<Program, Rc<Comparison>>,
    held_bytes: usize,
    /// Every program that was compared, in order, with whether it differs.
    pub history: Vec<(Program, bool)>,
}

impl<'p> Tester<'p> {
    pub fn new(pair: &'p mut Pair, mode: Mode, tolerance: Tolerance) -> Self {
        let end = Instant::now() + TIME_BUDGET;
        Tester {
            pair,
            mode,
            tolerance,
            end,
            answered: HashMap::new(),
            held_bytes: 0,
            history: Vec::new(),
        }
    }

    /// Once the time is up, whatever is not already known is skipped. A search then ends with
    /// the best that it has.
    pub fn compare_all(&mut self, programs: &[Program]) -> Result<Vec<Rc<Comparison>>> {
        if self.held_bytes > MOST_HELD_BYTES {
            (self.answered, self.history, self.held_bytes) = Default::default();
        }
        let mut new: Vec<&Program> = Vec::new();
        for program in programs {
            if !self.answered.contains_key(program) && self.pair.takes(program) {
                new.push(program);
            }
        }
        // Few enough for the clock to be read now and then, even if each one hangs.
        let at_once = if self.pair.has_adapter() { 1 } else { 16 };
        for some in new.chunks(at_once).take_while(|_| Instant::now() < self.end) {
            let deadline = |program: &Program| deadline_for(program, self.mode.deadline);
            let observed = if self.mode.poison && self.pair.can_poison() {
                let each = some
                    .iter()
                    .map(|program| self.pair.observe_carefully(program, deadline(program)));
                each.collect::<Result<_>>()?
            } else {
                let zeroed = |program| Request {
                    deadline: deadline(program),
                    memory: Memory::Zeroed,
                    ..Request::new(program)
                };
                self.pair.ask(&some.iter().copied().map(zeroed).collect::<Vec<_>>())?
            };
            for (&program, results) in some.iter().zip(observed) {
                let comparison = Comparison::new(self.pair, program, results, self.tolerance);
                self.held_bytes += 2 * program.text.len() + comparison.results.size();
                if comparison.verdict != Verdict::Skipped {
                    self.history.push((program.clone(), comparison.differs()));
                }
                self.answered.insert(program.clone(), Rc::new(comparison));
            }
        }
        let answer = |program| {
            let skipped =
                || Comparison::new(self.pair, program, Results::nothing(), self.tolerance);
            self.answered.get(program).cloned().unwrap_or_else(|| Rc::new(skipped()))
        };
        Ok(programs.iter().map(answer).collect())
    }

    pub fn compare(&mut self, program: &Program) -> Result<Rc<Comparison>> {
        Ok(self.compare_all(std::slice::from_ref(program))?.remove(0))
    }

    pub fn differs(&mut self, program: &Program) -> Result<bool> {
        Ok(self.compare(program)?.differs())
    }

    pub fn agrees(&mut self, program: &Program) -> Result<bool> {
        Ok(self.compare(program)?.agrees())
    }

    /// For each side, whether it answers the two programs differently.
    pub fn changes(&mut self, first: &Program, second: &Program) -> Result<[bool; 2]> {
        let (before, after) = (self.compare(first)?, self.compare(second)?);
        Ok([0, 1].map(|side| {
            let both = [&before, &after].map(|each| &each.results.answers[side].outcome);
            !self.pair.are_alike(first, both, self.tolerance)
        }))
    }
}
