//! One thread's share of a run. It depends only on its seed, so a run can be repeated.

use anyhow::Result;
use fastrand::Rng;

use super::run::{Plan, Shared};
use crate::engines::Outcome;
use crate::generate;
use crate::program::{Form, Op, Program, Settings};
use crate::triage::{Pair, SHORT_DEADLINE, Seen, Triage, Verdict};

/// Out of 256 programs, how many are edits of ones that reached new lines.
const MUTANTS: u8 = 6;
/// Locating an endless or overflowing cycle costs as much as this many ordinary programs
/// would in twenty times the time, which holds that work to a twentieth of a run.
const RUNAWAY_PRICE: u64 = 120_000;
/// The same for a use of freed memory or any other quick death.
const DEATH_PRICE: u64 = 2_000;
const STARTING_CREDIT: u64 = 12 * RUNAWAY_PRICE;

/// Rations the triage of deaths by the number of programs tried, not by the clock.
pub struct Credit(u64);

impl Default for Credit {
    fn default() -> Credit {
        Credit(STARTING_CREDIT)
    }
}

impl Credit {
    pub fn earn(&mut self, programs: u64) {
        self.0 = STARTING_CREDIT.min(self.0 + programs);
    }

    pub fn affords(&mut self, seen: &Seen) -> bool {
        let overflowed = |death: &crate::engines::Death| death.stack.len() > 64;
        let price = match seen
            .answers
            .iter()
            .find_map(|answer| Some((&answer.outcome, answer.death.as_deref()?)))
        {
            None | Some((Outcome::Panicked, _)) => 0,
            Some((outcome, death)) if *outcome == Outcome::Timeout || overflowed(death) => {
                RUNAWAY_PRICE
            }
            Some(_) => DEATH_PRICE,
        };
        let left = self.0.checked_sub(price);
        self.0 = left.unwrap_or(self.0);
        left.is_some()
    }
}

pub struct Job<'j> {
    plan: &'j Plan,
    shared: &'j Shared<'j>,
    /// Kept apart from triage's engines, whose questions would use up the breakpoints.
    hot: Pair,
    triage: Triage,
    random: Rng,
    corpus: Vec<Program>,
    /// Programs to try as they are: the user's, then the small cases.
    waiting: Vec<Program>,
    credit: Credit,
}

impl<'j> Job<'j> {
    pub fn new(plan: &'j Plan, shared: &'j Shared<'j>, hot: Pair, number: usize) -> Result<Self> {
        let mut random = Rng::with_seed(plan.seed);
        let random =
            std::iter::repeat_with(|| random.fork()).nth(number).expect("the stream is endless");
        let walked = plan
            .operations
            .iter()
            .find(|settings| (settings.op, settings.form) == (Op::Evaluate, Form::New));
        let small = walked.into_iter().flat_map(|settings| {
            generate::small_cases().into_iter().map(|text| Program::new(settings, text))
        });
        let mut waiting: Vec<_> =
            plan.corpus.iter().cloned().chain(small).skip(number).step_by(plan.jobs).collect();
        waiting.reverse();
        let triage = Triage::new(hot.fresh()?);
        Ok(Job {
            plan,
            shared,
            hot,
            triage,
            random,
            corpus: plan.corpus.clone(),
            waiting,
            credit: Credit::default(),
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
            settings = if self.hot.allows(&varied) { varied } else { settings };
        }
        let programs: Vec<_> = (0..size).map(|index| self.next_program(&settings, index)).collect();
        let observed = self.hot.observe(&programs, SHORT_DEADLINE)?;
        self.credit.earn(size as u64);
        let (mut tried, mut skipped) = (0, 0);
        for (program, seen) in programs.into_iter().zip(observed) {
            match self.hot.judge(&program, &seen, self.shared.recorder.tolerance) {
                Verdict::Agree => {}
                // What is left of the batch goes uncounted.
                Verdict::Differ(_) if self.shared.is_over() => break,
                Verdict::Differ(_) if self.credit.affords(&seen) => {
                    match self.shared.recorder.investigate(&mut self.triage, &program)? {
                        Some(news) => news.iter().for_each(|news| self.shared.announce(news)),
                        None => skipped += 1,
                    }
                }
                _ => skipped += 1,
            }
            tried += 1;
            if seen.answers.iter().any(|answer| !answer.reached.is_empty()) {
                self.shared.reach(&program, &seen);
                // The edits of a program that dies would mostly die too.
                self.corpus.extend(
                    seen.answers.iter().all(|answer| answer.death.is_none()).then_some(program),
                );
            }
        }
        self.shared.count(tried, skipped);
        Ok(())
    }
}
