//! One thread's share of a run. It depends only on its seed, so a run can be repeated.

use std::collections::VecDeque;
use std::mem::take;

use anyhow::Result;
use fastrand::Rng;

use super::investigator::Investigator;
use super::run::{Plan, Shared};
use crate::compare::{Pair, Results, Verdict};
use crate::generate;
use crate::model::{Form, Op, Program, Settings};

/// Out of 256 programs, how many are edits of ones that reached new lines.
const MUTANTS: u8 = 6;

/// Draws of one program or operation. After that, one is tried although it may show a known bug.
const MOST_DRAWS: usize = 8;

pub struct Job<'j> {
    plan: &'j Plan,
    shared: &'j Shared<'j>,
    investigator: Investigator,
    random: Rng,
    corpus: Vec<Program>,
    /// The user's programs that are yet to be tried as they are.
    own: VecDeque<Program>,
    small_cases: VecDeque<Program>,
}

impl<'j> Job<'j> {
    pub fn new(plan: &'j Plan, shared: &'j Shared<'j>, pair: Pair, number: usize) -> Result<Self> {
        let mut random = Rng::with_seed(plan.seed);
        let random =
            std::iter::repeat_with(|| random.fork()).nth(number).expect("the stream is endless");
        let walked = plan
            .operations
            .iter()
            .find(|settings| (settings.op, settings.form) == (Op::Evaluate, Form::New));
        let small = walked.into_iter().flat_map(|settings| {
            generate::small_cases()
                .into_iter()
                .chain(generate::misplaced_tokens())
                .map(|text| Program::new(settings, text))
        });
        let own = plan.corpus.iter().skip(number).step_by(plan.jobs).cloned().collect();
        let small_cases = small.skip(number).step_by(plan.jobs).collect();
        let triage = shared.recorder.triage(pair.fresh()?);
        Ok(Job {
            plan,
            shared,
            investigator: Investigator::new(pair, triage),
            random,
            corpus: plan.corpus.clone(),
            own,
            small_cases,
        })
    }

    fn next_program(&mut self, settings: &Settings, index: usize) -> Program {
        // They alternate with random programs, so that a short run has some of each.
        if index.is_multiple_of(2)
            && let Some(program) = self.own.pop_front().or_else(|| self.next_small_case())
        {
            return program;
        }
        for _ in 1..MOST_DRAWS {
            let program = self.draw(settings);
            if !self.investigator.steering.avoids(&program) {
                return program;
            }
        }
        self.draw(settings)
    }

    /// One that may show a frequent bug waits its turn again, and so is tried later.
    fn next_small_case(&mut self) -> Option<Program> {
        let program = self.small_cases.pop_front()?;
        if !self.investigator.steering.avoids(&program) {
            return Some(program);
        }
        self.small_cases.push_back(program);
        None
    }

    fn draw(&mut self, settings: &Settings) -> Program {
        let share = if self.plan.corpus.is_empty() { MUTANTS } else { 4 * MUTANTS };
        let mutant = (self.random.u8(..) < share).then(|| {
            let [original, donor] =
                [self.random.choice(&self.corpus)?, self.random.choice(&self.corpus)?];
            let mutant = match self.random.u8(..4) {
                0 => generate::cross(original, donor, &mut self.random)?,
                _ => generate::mutate(original, &mut self.random)?,
            };
            // It keeps its operation, which this run asks about, and takes this batch's zone.
            Some(Program::new(
                &settings.with(mutant.settings.op, mutant.settings.form),
                mutant.text,
            ))
        });
        mutant.flatten().unwrap_or_else(|| generate::program(&mut self.random, settings))
    }

    pub fn batch(&mut self, size: usize) -> Result<()> {
        let (operations, steering) = (&self.plan.operations, &self.investigator.steering);
        let mut draws = (0..MOST_DRAWS).map(|_| &operations[self.random.usize(..operations.len())]);
        let mut settings =
            draws.find(|settings| !steering.avoids_all(settings)).unwrap_or(&operations[0]).clone();
        if self.plan.vary_settings {
            let varied = generate::varied(&mut self.random, &settings);
            settings =
                if self.investigator.prefilter.pair.allows(&varied) { varied } else { settings };
        }
        let programs: Vec<_> = (0..size).map(|index| self.next_program(&settings, index)).collect();
        let observed = self.investigator.observe(&programs)?;
        let (mut tried, mut skipped) = (0, 0);
        for (program, results) in programs.into_iter().zip(observed) {
            let results = results.unwrap_or_else(Results::nothing);
            let (recorder, pair) = (self.shared.recorder, &self.investigator.prefilter.pair);
            let verdict = pair.judge(&program, &results, recorder.tolerance);
            if results.answers.iter().any(|answer| !answer.reached.is_empty()) {
                self.shared.reach(&program, &results);
                // The edits of a program that crashes would mostly crash too.
                self.corpus.extend((!results.has_crash()).then(|| program.clone()));
            }
            let compared = match verdict {
                // What is left of the batch goes uncounted.
                Verdict::Differ(_) if self.shared.is_over() => break,
                Verdict::Differ(_) => {
                    // Triage can take seconds, and the progress line should not wait for it.
                    self.shared.count(take(&mut tried), take(&mut skipped));
                    self.investigator.investigate(recorder, &program, results)?
                }
                verdict => verdict == Verdict::Agree,
            };
            (tried, skipped) = (tried + 1, skipped + u64::from(!compared));
        }
        self.shared.count(tried, skipped);
        Ok(())
    }
}
