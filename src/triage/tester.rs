//! Answers "do the engines differ on this?" for triage: in one mode, within a time budget, and
//! without asking anything twice.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::checks::{Agreement, Check, Comparison, Mode, Pair, Results};
use crate::model::Program;
use crate::model::canon::Tolerance;
use crate::verdict::{Case, Referee, Ruling, Verdict};

/// What one tester may take. An adapter that hangs costs half a second a request.
const TIME_BUDGET: Duration = Duration::from_secs(20);
/// Past this, the programs and answers that are kept are forgotten. Only huge programs get there.
const MOST_HELD_BYTES: usize = 64 << 20;

/// Whose differences count. With the others set aside, a reduction cannot slip from a bug of the
/// engine under test to a fault of libclassad, where it would be excused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Whose {
    #[default]
    Anyones,
    UnderTest,
    Libclassads,
    /// In a review: the differences whose ruling covers this one.
    Ruled(Ruling),
}

/// What triage is to look for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sought {
    pub check: Check,
    pub whose: Whose,
}

impl From<Check> for Sought {
    fn from(check: Check) -> Sought {
        Sought { check, whose: Whose::Anyones }
    }
}

pub struct Tester<'p> {
    pub pair: &'p mut Pair,
    referee: &'p mut Referee,
    sought: Sought,
    mode: Mode,
    pub tolerance: Tolerance,
    end: Instant,
    answered: HashMap<Program, Rc<Comparison>>,
    held_bytes: usize,
    /// Every program that was compared, in order, with whether it differs.
    pub history: Vec<(Program, bool)>,
}

impl<'p> Tester<'p> {
    pub fn new(
        pair: &'p mut Pair,
        referee: &'p mut Referee,
        sought: Sought,
        mode: Mode,
        tolerance: Tolerance,
    ) -> Self {
        let end = Instant::now() + TIME_BUDGET;
        let (answered, held_bytes, history) = Default::default();
        Tester { pair, referee, sought, mode, tolerance, end, answered, held_bytes, history }
    }

    /// Once the time is up, whatever is not already known is skipped. A search then ends with
    /// the best that it has.
    pub fn compare_all(&mut self, programs: &[Program]) -> Result<Vec<Rc<Comparison>>> {
        if self.held_bytes > MOST_HELD_BYTES {
            (self.answered, self.history, self.held_bytes) = Default::default();
        }
        let is_new =
            |program: &&Program| !self.answered.contains_key(*program) && self.pair.takes(program);
        let new: Vec<_> = programs.iter().filter(is_new).collect();
        // Few enough for the clock to be read now and then, even if each one hangs.
        let (at_once, end) = (if self.pair.has_adapter() { 1 } else { 16 }, self.end);
        for some in new.chunks(at_once).take_while(|_| Instant::now() < end) {
            let all = self.pair.compare(some, self.sought.check, self.mode, self.tolerance)?;
            for (&program, found) in some.iter().zip(all) {
                let found = self.if_sought(program, found)?;
                self.held_bytes += 2 * program.text.len() + found.results.size();
                if found.agreement != Agreement::Skipped {
                    self.history.push((program.clone(), found.differs()));
                }
                self.answered.insert(program.clone(), Rc::new(found));
            }
        }
        let skipped = || Rc::new(Comparison::skipped(Results::nothing()));
        let answer = |program| self.answered.get(program).cloned().unwrap_or_else(skipped);
        Ok(programs.iter().map(answer).collect())
    }

    fn if_sought(&mut self, program: &Program, found: Comparison) -> Result<Comparison> {
        let Tester { mode, tolerance, .. } = *self;
        let case = &mut Case { pair: self.pair, program, found: &found, mode, tolerance };
        let is_sought = match self.sought.whose {
            _ if !found.differs() => true,
            Whose::Anyones => true,
            Whose::Ruled(goal) => self.referee.rule(case)?.is_some_and(|own| own.covers(goal)),
            whose @ (Whose::UnderTest | Whose::Libclassads) => match self.referee.judge(case)? {
                Verdict::UnderTest(own) if whose == Whose::UnderTest => return Ok(own),
                Verdict::Libclassad(..) => whose == Whose::Libclassads,
                Verdict::UnderTest(_) | Verdict::NoRightAnswer => false,
            },
        };
        Ok(if is_sought { found } else { Comparison::skipped(found.results) })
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
