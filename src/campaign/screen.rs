//! The first, quick look that `run` and the targets take at each program, and the choice of
//! which differences to triage.
//!
//! A few known bugs kill libclassad on one program in 400, and would take most of a run's time.
//! So deaths and unstable answers are sampled, a new way to die before a known one. A steady
//! wrong value is always triaged.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use bstr::ByteSlice;

use super::credit::{Account, Credit};
use super::{News, Recorder};
use crate::canon::Tolerance;
use crate::engines::{Answer, Death, Memory, Outcome, Question};
use crate::program::{Form, Op, Program};
use crate::syntax::Node;
use crate::triage::{Pair, Phase, Seen, Triage};

/// The deadline of a first try: a hundred times what a program takes. Triage asks again.
const DEADLINE: Duration = Duration::from_millis(4);
/// What an engine that counts steps may take for each `ORDINARY_BYTES` of a program. A program
/// that needs more is dear: nearly every endless one is, and most cycles that end are not.
const ORDINARY_TIME: Duration = Duration::from_micros(80);
const ORDINARY_BYTES: usize = 2048;
/// What a dear program costs on average, counting those that time out.
const DEAR_COST: Duration = Duration::from_micros(1500);

/// What can be told of a death without triage.
#[derive(PartialEq, Eq, Hash)]
struct Symptom {
    asked: (Op, Form),
    outcome: &'static str,
    phase: Option<Phase>,
    instruction: Option<u32>,
}

pub struct Screen {
    /// Kept apart from triage's engines, whose questions would use up the breakpoints.
    pub pair: Pair,
    pub triage: Triage,
    credit: Credit,
    symptoms: HashSet<Symptom>,
}

fn question(program: &Program) -> Question<'_> {
    Question { program, deadline: DEADLINE, memory: Memory::Untrusted }
}

/// Whether a program is likely to cost a worker its life, in one of the commonest ways.
fn is_dear(program: &Program, forecast: &Outcome) -> bool {
    match forecast {
        Outcome::Timeout => true,
        // libclassad never leaves a list that is not closed.
        Outcome::Rejected => program.settings.form == Form::Xml && program.text.contains_str("<l>"),
        // It flattens `splitTime` to freed memory, in one program of twelve.
        _ => {
            program.settings.op == Op::Flatten
                && program.text.to_ascii_lowercase().contains_str("splittime")
        }
    }
}

/// A death of an engine. A panic is cheap, and is treated as a wrong value is.
fn death(seen: &Seen) -> Option<&Answer> {
    seen.answers.iter().find(|answer| answer.death.is_some() && answer.outcome != Outcome::Panicked)
}

impl Screen {
    pub fn new(pair: Pair) -> Result<Screen> {
        let triage = Triage::new(pair.fresh()?);
        Ok(Screen { pair, triage, credit: Credit::default(), symptoms: HashSet::new() })
    }

    /// `None` for a dear program that was passed over.
    pub fn observe(&mut self, programs: &[Program]) -> Result<Vec<Option<Seen>>> {
        self.credit.earn(programs.len());
        let Some(side) = self.pair.engines.iter().position(|engine| engine.counts_steps()) else {
            let questions: Vec<_> = programs.iter().map(question).collect();
            return Ok(self.pair.ask(&questions)?.into_iter().map(Some).collect());
        };
        let forecasts = self.forecast(side, programs)?;
        let was_asked: Vec<_> = forecasts.iter().map(Option::is_some).collect();
        let asked = programs.iter().zip(&was_asked).filter(|(_, asked)| **asked);
        let questions: Vec<_> = asked.map(|(program, _)| question(program)).collect();
        let mut answers = [
            forecasts.into_iter().flatten().collect(),
            self.pair.engines[1 - side].ask(&questions)?,
        ];
        answers.swap(0, side);
        let mut seen = self.pair.join(&questions, answers)?.into_iter();
        Ok(was_asked.into_iter().map(|asked| if asked { seen.next() } else { None }).collect())
    }

    /// The answers of the side that counts steps, less those to most of the dear programs.
    fn forecast(&mut self, side: usize, programs: &[Program]) -> Result<Vec<Option<Answer>>> {
        let engine = &mut self.pair.engines[side];
        let brief = programs.iter().map(|program| {
            let deadline = ORDINARY_TIME * (1 + program.text.len() / ORDINARY_BYTES) as u32;
            Question { deadline, ..question(program) }
        });
        let answers = engine.ask(&brief.collect::<Vec<_>>())?;
        let sampled = |(answer, program): (Answer, _)| match is_dear(program, &answer.outcome) {
            true if self.credit.affords(Account::Dear) => {
                self.credit.spend(Account::Dear, DEAR_COST);
                Ok(engine.ask(&[question(program)])?.pop())
            }
            true => Ok(None),
            false => Ok(Some(answer)),
        };
        answers.into_iter().zip(programs).map(sampled).collect()
    }

    /// As `Recorder::investigate`; also `None` if the program was passed over.
    pub fn investigate(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        seen: &Seen,
    ) -> Result<Option<Vec<News>>> {
        let effort_before = self.triage.effort;
        let died = match death(seen) {
            Some(answer) => Some(answer.clone()),
            None => self.hidden_death(program, seen)?,
        };
        let Some(died) = died else { return recorder.investigate(&mut self.triage, program) };
        let Some(account) = self.payer(program, died) else { return Ok(None) };
        let news = recorder.investigate(&mut self.triage, program)?;
        // News is free, so an empty ledger fills as fast as it can.
        if news.as_ref().is_none_or(Vec::is_empty) {
            self.credit.spend(account, self.triage.effort - effort_before);
        } else {
            self.credit.forgive(Account::Dear);
        }
        Ok(news)
    }

    /// The account that can afford the triage of this death.
    fn payer(&mut self, program: &Program, died: Answer) -> Option<Account> {
        let usual = match died.outcome {
            Outcome::Timeout => Account::Timeout,
            Outcome::Crashed if Node::of(program).is_some_and(|tree| tree.may_have_cycle()) => {
                Account::Overflow
            }
            _ => Account::Fault,
        };
        let Death { phase, stack, .. } = *died.death.unwrap_or_default();
        let (asked, outcome) = ((program.settings.op, program.settings.form), died.outcome.word());
        let symptom = Symptom { asked, outcome, phase, instruction: stack.first().copied() };
        // There are few symptoms without an instruction, so each gets its turn at once.
        let has_turn = symptom.instruction.is_none() || self.credit.affords(Account::Novel);
        let is_novel = has_turn && self.symptoms.insert(symptom);
        if self.credit.affords(usual) { Some(usual) } else { is_novel.then_some(Account::Novel) }
    }

    /// A wrong value may have come from bad memory. Most such values change when memory is
    /// zeroed, which is far quicker to try than poison.
    fn hidden_death(&mut self, program: &Program, seen: &Seen) -> Result<Option<Answer>> {
        let pair = &mut self.triage.pair;
        if !pair.can_poison() {
            return Ok(None);
        }
        let zeroed = pair.observe_zeroed(program, DEADLINE)?;
        if !pair.same_answers(program, seen, &zeroed, Tolerance::Exact) {
            return Ok(Some(Outcome::Unstable.into()));
        }
        Ok(death(&self.triage.observe(program)?).cloned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::Spec;
    use crate::program::Settings;

    fn observe(texts: &[&str]) -> Vec<Option<Outcome>> {
        let programs: Vec<_> =
            texts.iter().map(|text| Program::new(&Settings::default(), *text)).collect();
        let mut screen = Screen::new(Pair::start(&Spec::Rust, &Spec::Reference).unwrap()).unwrap();
        let seen = screen.observe(&programs).unwrap();
        seen.into_iter().map(|seen| Some(seen?.answers[1].outcome.clone())).collect()
    }

    #[test]
    fn the_program_after_a_fault_is_answered() {
        let outcomes = observe(
            &["[a=split(\"a b\").x;b=evalInEachContext(0,split(\"a\"))]", "[b=1+1]"].repeat(300),
        );
        let two = Some(Outcome::Value("C1,1,bI2;".into()));
        assert!(outcomes.iter().skip(1).step_by(2).all(|outcome| *outcome == two));
        assert!(outcomes.contains(&Some(Outcome::Crashed)));
    }

    #[test]
    fn endless_programs_are_sampled_and_a_plain_cycle_is_always_asked() {
        let outcomes = observe(&["[a=self[\"a\"]]", "[a=a+1]"].repeat(200));
        let error = Some(Outcome::Value("C1,1,aE".into()));
        assert!(outcomes.iter().skip(1).step_by(2).all(|outcome| *outcome == error));
        let asked = outcomes.iter().step_by(2).flatten().count();
        assert!((1..100).contains(&asked), "{asked}");
    }
}
