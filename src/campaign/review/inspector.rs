//! One thread of a review. It puts programs to the base and the head, and has each difference ruled on.
//! A program that it hands on with no difference cannot fail the review.

use std::time::Duration;

use anyhow::Result;

use super::aim::Aim;
use crate::campaign::step::{Event, Reason, without_a_difference};
use crate::checks::{Check, Comparison, Mode, Pair, Results, deadline_for};
use crate::engines::{Engine, Request, Rust};
use crate::model::canon::Tolerance;
use crate::model::{Outcome, Program};
use crate::verdict::{Case, Effect, Referee, Ruling, Standard};

/// A program that our engine cannot finish is nearly always endless in both sides, and costs as much
/// as a thousand others. One in this many is asked about.
const ENDLESS_SAMPLE: u64 = 64;
/// What our engine gets, in its own reckoning. A program that needs more misses the sides' deadline.
const SCOUTING: Duration = Duration::from_millis(2);

pub struct Difference {
    pub found: Comparison,
    pub ruling: Ruling,
}

/// What became of one program.
pub struct Inspected {
    pub program: Program,
    pub event: Event,
    /// At most one for each check.
    pub differences: Vec<Difference>,
    /// The first answers, unless it was passed over.
    pub outcomes: Option<[Outcome; 2]>,
    pub reaches_changed_code: bool,
}

pub struct Inspector {
    pair: Pair,
    referee: Referee,
    tolerance: Tolerance,
    aim: Aim,
    scout: Rust,
    endless: u64,
}

impl Inspector {
    pub fn new(pair: Pair, standard: &Standard, tolerance: Tolerance, aim: Aim) -> Inspector {
        let mut referee = Referee::new(&pair);
        referee.standard = standard.clone();
        let scout = Rust::of(pair.language());
        Inspector { pair, referee, tolerance, aim, scout, endless: 0 }
    }

    /// `given` are the user's own programs, which are never passed over.
    pub fn inspect(
        &mut self,
        programs: &[Program],
        given: &[Program],
        deadline: Duration,
    ) -> Result<Vec<Inspected>> {
        let request = |program| Request {
            deadline: deadline_for(program, SCOUTING),
            ..Request::new(program)
        };
        let scouted = self.scout.ask(&programs.iter().map(request).collect::<Vec<_>>())?;
        let (mut asked, mut all) = (Vec::new(), Vec::new());
        for (program, answer) in programs.iter().cloned().zip(scouted) {
            let is_endless = answer.outcome == Outcome::Timeout && !given.contains(&program);
            self.endless += u64::from(is_endless);
            match is_endless && !self.endless.is_multiple_of(ENDLESS_SAMPLE) {
                true => all.push(Inspected::new(program, Event::Skipped(Reason::Expensive))),
                false => asked.push(program),
            }
        }
        let observed = self.pair.observe(&asked, deadline)?;
        for (program, results) in asked.into_iter().zip(observed) {
            all.push(self.judge(program, results)?);
        }
        self.aim.mark(&mut all)?;
        Ok(all)
    }

    fn judge(&mut self, program: Program, results: Results) -> Result<Inspected> {
        let [base, head] = &results.answers;
        let suspected = [
            (Check::Leaks, base.may_leak != head.may_leak && !results.has_crash()),
            (Check::SelfChecks, base.failed_checks != head.failed_checks),
        ];
        let outcomes = Some(results.outcomes());
        let found = Comparison::new(&self.pair, &program, results, self.tolerance);
        let (mut event, mut differences) =
            (without_a_difference(&found, Event::Agreed), Vec::new());
        if found.differs() {
            event = self.settle(&program, found, &mut differences)?;
        }
        for (check, _) in suspected.into_iter().filter(|(_, is_suspected)| *is_suspected) {
            let found = self.compare(&program, check, Mode::PLAIN)?;
            differences.extend(self.rule(&program, found, Mode::PLAIN)?);
        }
        Ok(Inspected { differences, outcomes, ..Inspected::new(program, event) })
    }

    /// The first answers come from memory as it happens to be. Zeroed memory gives the same garbage on
    /// both sides, and only poison shows garbage that is then the right answer by luck.
    fn settle(
        &mut self,
        program: &Program,
        mut found: Comparison,
        differences: &mut Vec<Difference>,
    ) -> Result<Event> {
        let was_slow = found.results.has(&Outcome::Timeout);
        for mode in [Mode::PLAIN, Mode::CAREFUL] {
            if self.pair.can_poison() {
                found = self.compare(program, Check::Answers, mode)?;
            }
            if !found.differs() {
                continue;
            }
            let is_base_late = found.results.answers[0].outcome == Outcome::Timeout;
            let mut difference = self.rule(program, found, mode)?;
            // The base may only be slow, and have the right answer in the end.
            if is_base_late && difference.iter().any(|own| own.ruling.effect == Effect::Change) {
                let found = self.compare(program, Check::Answers, Mode::FULL)?;
                difference = self.rule(program, found, Mode::FULL)?;
            }
            let event = difference.as_ref().map(|_| Event::Differed);
            differences.extend(difference);
            return Ok(event.unwrap_or(Event::Skipped(Reason::NoRightAnswer)));
        }
        Ok(without_a_difference(&found, if was_slow { Event::Agreed } else { Event::Unrepeated }))
    }

    fn compare(&mut self, program: &Program, check: Check, mode: Mode) -> Result<Comparison> {
        Ok(self.pair.compare(&[program], check, mode, self.tolerance)?.remove(0))
    }

    fn rule(
        &mut self,
        program: &Program,
        found: Comparison,
        mode: Mode,
    ) -> Result<Option<Difference>> {
        if !found.differs() {
            return Ok(None);
        }
        let (pair, tolerance) = (&mut self.pair, self.tolerance);
        let ruling =
            self.referee.rule(&mut Case { pair, program, found: &found, mode, tolerance })?;
        Ok(ruling.map(|ruling| Difference { found, ruling }))
    }
}

impl Inspected {
    fn new(program: Program, event: Event) -> Inspected {
        let (differences, outcomes, reaches_changed_code) = Default::default();
        Inspected { program, event, differences, outcomes, reaches_changed_code }
    }

    pub fn is_newly_unsupported(&self) -> bool {
        matches!(&self.outcomes, Some([base, Outcome::Unsupported]) if base.is_answer())
    }

    /// How many of the two sides crashed or hung.
    pub fn failures(&self) -> usize {
        let has_failed =
            |outcome: &&Outcome| matches!(outcome, Outcome::Crashed | Outcome::Timeout);
        self.outcomes.iter().flatten().filter(has_failed).count()
    }
}
