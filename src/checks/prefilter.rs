//! The first, quick look that `run` and the targets take at each program.
//!
//! An endless program costs as much as hundreds of others. Our engine counts its steps, so it is asked
//! first, even if it is not one of the pair. Only a sample of what it finds expensive goes on.

use std::time::Duration;

use anyhow::Result;

use super::budget::deadline_for;
use super::{Budget, Check, Pair, Results};
use crate::engines::{Answer, Engine, Request, Rust};
use crate::model::{Outcome, Program};

/// The deadline of a first try: a hundred times what a program takes. Triage asks again.
const DEADLINE: Duration = Duration::from_millis(4);
/// What an engine that counts steps may take for each `ORDINARY_BYTES` of a program. A program
/// that needs more is expensive: nearly every endless one is, and most cycles that end are not.
const ORDINARY_TIME: Duration = Duration::from_micros(80);
const ORDINARY_BYTES: usize = 2048;
/// Many attributes may each evaluate all the others, so they count by their square.
const ORDINARY_ATTRIBUTES: usize = 24;
/// What an expensive program costs if it ends.
const EXPENSIVE_COST: Duration = Duration::from_micros(500);

pub struct Prefilter {
    /// Kept apart from triage's engines, whose requests would use up the breakpoints.
    pub pair: Pair,
    /// For a pair in which no side counts steps.
    scout: Rust,
    expensive: Budget,
}

/// What the engine that counts steps has made of a program.
pub enum Forecast {
    Ordinary(Answer),
    /// It is expensive, and in the sample that the other side is asked about.
    Sampled(Answer),
    PassedOver,
}

fn request(program: &Program) -> Request<'_> {
    Request { deadline: deadline_for(program, DEADLINE), ..Request::new(program) }
}

/// An engine that counts steps answers this with a timeout if the program is expensive.
fn brief_request(program: &Program) -> Request<'_> {
    let ends = memchr::memchr2_iter(b';', b'\n', &program.text).count();
    let weight = 1 + program.text.len() / ORDINARY_BYTES + (ends / ORDINARY_ATTRIBUTES).pow(2);
    let deadline = deadline_for(program, DEADLINE)
        .min(ORDINARY_TIME.saturating_mul(weight.try_into().unwrap_or(u32::MAX)));
    Request { deadline, ..Request::new(program) }
}

impl Prefilter {
    pub fn new(pair: Pair) -> Prefilter {
        let scout = Rust::of(pair.language());
        Prefilter { pair, scout, expensive: Budget::new(1, Duration::from_millis(40)) }
    }

    /// What these results cost beyond an ordinary program's.
    pub fn cost_of_failure(&self, results: &Results) -> Duration {
        let sides = self.pair.engines.iter().zip(&results.answers);
        sides.map(|(engine, answer)| engine.cost_of_failure(answer, DEADLINE)).sum()
    }

    fn counting_side(&self) -> Option<usize> {
        self.pair.engines.iter().position(|engine| engine.counts_steps())
    }

    /// Asks the engine that counts steps.
    pub fn forecast(&mut self, programs: &[Program]) -> Result<Vec<Forecast>> {
        self.expensive.earn(programs.len());
        let engine: &mut dyn Engine = match self.counting_side() {
            Some(side) => self.pair.engines[side].as_mut(),
            None => &mut self.scout,
        };
        let answers = engine.ask(&programs.iter().map(brief_request).collect::<Vec<_>>())?;
        let sample = |(program, answer): (&Program, Answer)| match answer.outcome {
            Outcome::Timeout if self.expensive.is_used_up() => Ok(Forecast::PassedOver),
            Outcome::Timeout => {
                self.expensive.spend(EXPENSIVE_COST);
                Ok(Forecast::Sampled(engine.ask(&[request(program)])?.remove(0)))
            }
            _ => Ok(Forecast::Ordinary(answer)),
        };
        programs.iter().zip(answers).map(sample).collect()
    }

    /// Asks the sides that have not answered yet. `None` for a program that was passed over.
    pub fn complete(
        &mut self,
        programs: &[Program],
        forecasts: Vec<Forecast>,
    ) -> Result<Vec<Option<Results>>> {
        let room = programs.len();
        let (mut requests, mut known) = (Vec::with_capacity(room), Vec::with_capacity(room));
        // For each program, whether it is expensive, or `None` if it is not asked about.
        let mut kinds = Vec::with_capacity(room);
        for (program, forecast) in programs.iter().zip(forecasts) {
            let is_expensive = matches!(forecast, Forecast::Sampled(_));
            if let Forecast::Ordinary(answer) | Forecast::Sampled(answer) = forecast {
                requests.push(request(program));
                known.push(answer);
                kinds.push(Some(is_expensive));
            } else {
                kinds.push(None);
            }
        }
        let answers = match (self.counting_side(), &mut self.pair.engines) {
            (Some(0), [_, right]) => [known, right.ask(&requests)?],
            (Some(_), [left, _]) => [left.ask(&requests)?, known],
            (None, [left, right]) => [left.ask(&requests)?, right.ask(&requests)?],
        };
        let ask =
            |pair: &mut Pair, side, more: &[Request<'_>]| pair.ask_side(Check::Answers, side, more);
        let mut joined = self.pair.follow_up(Check::Answers, &requests, answers, &ask)?.into_iter();
        let next = |kind: Option<bool>| {
            let (is_expensive, results) = (kind?, joined.next()?);
            if is_expensive {
                self.expensive.spend(self.cost_of_failure(&results));
            }
            Some(results)
        };
        Ok(kinds.into_iter().map(next).collect())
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
        let mut prefilter = Prefilter::new(Pair::start(&Spec::RUST, &Spec::Reference).unwrap());
        let forecasts = prefilter.forecast(&programs).unwrap();
        let results = prefilter.complete(&programs, forecasts).unwrap();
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
