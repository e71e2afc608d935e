//! The first, quick look that `run` and the targets take at each program.
//!
//! An endless program costs as much as hundreds of others. Where one engine counts its steps,
//! it is asked first, and only a sample of what it finds expensive goes to the other.

use std::time::Duration;

use anyhow::Result;

use super::budget::deadline_for;
use super::{Budget, Pair, Results};
use crate::engines::{Answer, Memory, Request};
use crate::model::{Outcome, Program};

/// The deadline of a first try: a hundred times what a program takes. Triage asks again.
const DEADLINE: Duration = Duration::from_millis(4);
/// What an engine that counts steps may take for each `ORDINARY_BYTES` of a program. A program
/// that needs more is expensive: nearly every endless one is, and most cycles that end are not.
const ORDINARY_TIME: Duration = Duration::from_micros(80);
const ORDINARY_BYTES: usize = 2048;
/// What an expensive program costs if it ends.
const EXPENSIVE_COST: Duration = Duration::from_micros(500);

pub struct Prefilter {
    /// Kept apart from triage's engines, whose requests would use up the breakpoints.
    pub pair: Pair,
    expensive: Budget,
}

fn request(program: &Program) -> Request<'_> {
    Request {
        deadline: deadline_for(program, DEADLINE),
        memory: Memory::Untrusted,
        ..Request::new(program)
    }
}

impl Prefilter {
    pub fn new(pair: Pair) -> Prefilter {
        Prefilter { pair, expensive: Budget::new(1, Duration::from_millis(40)) }
    }

    /// What these results cost beyond an ordinary program's.
    pub fn cost_of_failure(&self, results: &Results) -> Duration {
        let sides = self.pair.engines.iter().zip(&results.answers);
        sides.map(|(engine, answer)| engine.cost_of_failure(answer, DEADLINE)).sum()
    }

    /// `None` for an expensive program that was passed over.
    pub fn observe(&mut self, programs: &[Program]) -> Result<Vec<Option<Results>>> {
        self.expensive.earn(programs.len());
        let Some(side) = self.pair.engines.iter().position(|engine| engine.counts_steps()) else {
            let requests: Vec<_> = programs.iter().map(request).collect();
            return Ok(self.pair.ask(&requests)?.into_iter().map(Some).collect());
        };
        let (forecasts, sampled) = self.forecast(side, programs)?;
        let was_asked: Vec<_> = forecasts.iter().map(Option::is_some).collect();
        let asked = programs.iter().zip(&was_asked).filter(|(_, asked)| **asked);
        let requests: Vec<_> = asked.map(|(program, _)| request(program)).collect();
        let mut answers = [
            forecasts.into_iter().flatten().collect(),
            self.pair.engines[1 - side].ask(&requests)?,
        ];
        answers.swap(0, side);
        let mut results = self.pair.join(&requests, answers)?.into_iter();
        let all: Vec<_> =
            was_asked.into_iter().map(|asked| if asked { results.next() } else { None }).collect();
        for results in sampled.into_iter().flat_map(|index| &all[index]) {
            self.expensive.spend(self.cost_of_failure(results));
        }
        Ok(all)
    }

    /// The answers of the side that counts steps, less those to most of the expensive programs; and
    /// the positions of the expensive ones that are left.
    fn forecast(
        &mut self,
        side: usize,
        programs: &[Program],
    ) -> Result<(Vec<Option<Answer>>, Vec<usize>)> {
        let engine = &mut self.pair.engines[side];
        let brief = programs.iter().map(|program| {
            let deadline = ORDINARY_TIME * (1 + program.text.len() / ORDINARY_BYTES) as u32;
            Request { deadline, ..request(program) }
        });
        let answers = engine.ask(&brief.collect::<Vec<_>>())?;
        let mut sampled = Vec::new();
        let sample = |(index, answer): (usize, Answer)| match answer.outcome {
            Outcome::Timeout if self.expensive.is_used_up() => Ok(None),
            Outcome::Timeout => {
                self.expensive.spend(EXPENSIVE_COST);
                sampled.push(index);
                Ok(engine.ask(&[request(&programs[index])])?.pop())
            }
            _ => Ok(Some(answer)),
        };
        let forecasts = answers.into_iter().enumerate().map(sample).collect::<Result<_>>()?;
        Ok((forecasts, sampled))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::Spec;
    use crate::model::Settings;

    fn observe(texts: &[&str]) -> Vec<Option<Outcome>> {
        let programs: Vec<_> =
            texts.iter().map(|text| Program::new(&Settings::default(), *text)).collect();
        let mut prefilter = Prefilter::new(Pair::start(&Spec::Rust, &Spec::Reference).unwrap());
        let results = prefilter.observe(&programs).unwrap();
        results.into_iter().map(|results| Some(results?.answers[1].outcome.clone())).collect()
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
