//! One thread's share of a run. It depends only on its seed, so a run can be repeated.

use std::mem::take;

use anyhow::Result;
use fastrand::Rng;

use super::run::{Plan, Shared};
use super::screen::Screen;
use crate::generate;
use crate::program::{Form, Op, Program, Settings};
use crate::triage::{Pair, Seen, Verdict};

/// Out of 256 programs, how many are edits of ones that reached new lines.
const MUTANTS: u8 = 6;

pub struct Job<'j> {
    plan: &'j Plan,
    shared: &'j Shared<'j>,
    screen: Screen,
    random: Rng,
    corpus: Vec<Program>,
    /// Programs to try as they are: the user's, then the small cases.
    waiting: Vec<Program>,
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
        let mut waiting: Vec<_> =
            plan.corpus.iter().cloned().chain(small).skip(number).step_by(plan.jobs).collect();
        waiting.reverse();
        Ok(Job {
            plan,
            shared,
            screen: Screen::new(pair)?,
            random,
            corpus: plan.corpus.clone(),
            waiting,
        })
    }

    fn next_program(&mut self, settings: &Settings, index: usize) -> Program {
        // They alternate with random programs, so that a short run has some of each.
        if index.is_multiple_of(2)
            && let Some(program) = self.waiting.pop()
        {
            return program;
        }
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
        let mut settings =
            self.plan.operations[self.random.usize(..self.plan.operations.len())].clone();
        if self.plan.vary_settings {
            let varied = generate::varied(&mut self.random, &settings);
            settings = if self.screen.pair.allows(&varied) { varied } else { settings };
        }
        let programs: Vec<_> = (0..size).map(|index| self.next_program(&settings, index)).collect();
        let observed = self.screen.observe(&programs)?;
        let (mut tried, mut skipped) = (0, 0);
        for (program, seen) in programs.into_iter().zip(observed) {
            let seen = seen.unwrap_or_else(Seen::nothing);
            match self.screen.pair.judge(&program, &seen, self.shared.recorder.tolerance) {
                Verdict::Agree => {}
                // What is left of the batch goes uncounted.
                Verdict::Differ(_) if self.shared.is_over() => break,
                Verdict::Differ(_) => {
                    // Triage can take seconds, and the progress line should not wait for it.
                    self.shared.count(take(&mut tried), take(&mut skipped));
                    match self.screen.investigate(self.shared.recorder, &program, &seen)? {
                        Some(news) => news.iter().for_each(|news| self.shared.announce(news)),
                        None => skipped += 1,
                    }
                }
                Verdict::Skipped => skipped += 1,
            }
            tried += 1;
            if seen.answers.iter().any(|answer| !answer.reached.is_empty()) {
                self.shared.reach(&program, &seen);
                // The edits of a program that dies would mostly die too.
                self.corpus.extend((!seen.has_death()).then_some(program));
            }
        }
        self.shared.count(tried, skipped);
        Ok(())
    }
}
