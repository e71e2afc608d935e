//! One thread's share of a run. It depends only on its seed, so a run can be repeated.

use std::mem::take;

use anyhow::Result;

use super::census::{Census, outcome_word};
use super::corpus;
use super::run::{Plan, Shared};
use super::source::{Share, Source};
use super::step::{Event, Reason, Step};
use crate::checks::Results;
use crate::generate::Size;
use crate::model::{Outcome, Program};

/// Where more than this share of programs differ, each has several bugs that hide one another and
/// take many requests to tell apart. Then most programs are made small.
const CROWDED: f32 = 0.3;
/// Out of 256 programs, how many keep their usual size all the same.
const ALWAYS_USUAL: u8 = 12;
/// The weight of the latest program in `Job::differing`.
const RECENCY: f32 = 1.0 / 16.0;
/// An adapter gets one more program at once for this many that it has answered.
const TRIED_FOR_ONE_MORE: usize = 32;

pub struct Job<'j> {
    plan: &'j Plan,
    shared: &'j Shared<'j>,
    step: Step,
    source: Source<'j>,
    /// The programs that have not been reported to `shared` yet.
    census: Census,
    /// The share of recent programs of the usual size that differed.
    differing: f32,
    tried: usize,
}

impl<'j> Job<'j> {
    pub fn new(plan: &'j Plan, shared: &'j Shared<'j>, step: Step, number: usize) -> Self {
        let source =
            Source::new(plan, Share { number, of: plan.jobs }, step.prefilter.pair.without);
        Job { plan, shared, step, source, census: Census::default(), differing: 0.0, tried: 0 }
    }

    pub fn batch(&mut self, count: usize) -> Result<()> {
        let settings = self.source.settings(&self.step.prefilter.pair, &self.step.steering);
        let mut first = 0;
        while first < count && !self.shared.is_over() {
            let at_once = self.at_once().min(count - first);
            self.step.leave_out(self.shared.recorder.survey.missing());
            self.source.leave_out(self.step.prefilter.pair.without);
            let is_small = self.differing > CROWDED && self.source.random.u8(..) >= ALWAYS_USUAL;
            let size = if is_small { Size::Small } else { Size::Usual };
            let programs = (first..first + at_once)
                .map(|index| self.source.next(&settings, index, size, &self.step.steering))
                .collect();
            let tried = self.try_all(programs, size);
            self.shared.count(take(&mut self.census));
            tried?;
            (first, self.tried) = (first + at_once, self.tried + at_once);
        }
        Ok(())
    }

    /// An adapter may be so slow that a large batch would outlast the run. And where many programs
    /// differ, what triage learns from one should steer the next.
    fn at_once(&self) -> usize {
        match self.step.prefilter.pair.has_adapter() {
            false => usize::MAX,
            true if self.differing > CROWDED => 1,
            true => 1 + self.tried / TRIED_FOR_ONE_MORE,
        }
    }

    fn try_all(&mut self, programs: Vec<Program>, size: Size) -> Result<()> {
        let observed = self.step.observe(&programs)?;
        let shared = self.shared;
        for (program, results) in
            programs.into_iter().zip(observed).take_while(|_| !shared.is_over())
        {
            let outcome = outcome_word(results.as_ref());
            let Some(results) = results else {
                self.census.count(&program, outcome, Event::Skipped(Reason::Expensive));
                continue;
            };
            if results.answers.iter().any(|answer| !answer.reached.is_empty()) {
                self.keep(&program, &results)?;
            }
            let event = self.take(&program, results)?;
            self.census.count(&program, outcome, event);
            if size == Size::Usual {
                self.differing += RECENCY * (f32::from(event == Event::Differed) - self.differing);
            }
        }
        Ok(())
    }

    /// For a program that has reached lines which are new to this job.
    fn keep(&mut self, program: &Program, results: &Results) -> Result<()> {
        let is_new_to_all = self.shared.reach(results);
        // The edits of a program that crashes would mostly crash too.
        if results.has_crash() {
            return Ok(());
        }
        if let Some(folder) = self.plan.keep_in.as_ref().filter(|_| is_new_to_all) {
            corpus::save(folder, std::slice::from_ref(program))?;
        }
        self.source.keep(program.clone());
        Ok(())
    }

    fn take(&mut self, program: &Program, results: Results) -> Result<Event> {
        let [left, right] = results.answers.each_ref().map(|answer| &answer.outcome);
        if left == right || results.has(&Outcome::Unsupported) {
            return self.step.take(self.shared.recorder, program, results);
        }
        // Triage can take seconds, and the progress line should not wait for it.
        self.shared.count(take(&mut self.census));
        let shared = self.shared;
        shared.judging(program, || self.step.take(shared.recorder, program, results))
    }
}
