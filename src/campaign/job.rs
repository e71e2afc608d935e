//! One thread's share of a run. It depends only on its seed, so a run can be repeated.

use std::collections::VecDeque;
use std::mem::take;

use anyhow::Result;
use fastrand::Rng;

use super::census::{Census, outcome_word};
use super::corpus;
use super::run::{Plan, Shared};
use super::steering::MOST_DRAWS;
use super::step::{Event, Reason, Step};
use crate::checks::Results;
use crate::generate::{self, FeatureSet, Size};
use crate::model::{Form, Outcome, Program, Settings};
use crate::syntax::Node;

/// Out of 256 programs, how many are edits of ones that reached new lines.
const MUTANTS: u8 = 6;

/// Where more than this share of programs differ, each has several bugs that hide one another and
/// take many requests to tell apart. Then most programs are made small.
const CROWDED: f32 = 0.3;
/// Out of 256 programs, how many keep their usual size all the same.
const ALWAYS_USUAL: u8 = 12;
/// The weight of the latest program in `Job::differing`.
const RECENCY: f32 = 1.0 / 16.0;

pub struct Job<'j> {
    plan: &'j Plan,
    shared: &'j Shared<'j>,
    step: Step,
    number: usize,
    random: Rng,
    corpus: Vec<Program>,
    /// The operations that are yet to have their turn. Drawing at random would leave some out of a
    /// short run.
    deck: Vec<&'j Settings>,
    /// The user's programs that are yet to be tried as they are.
    own: VecDeque<Program>,
    small_cases: VecDeque<Program>,
    /// The programs that have not been reported to `shared` yet.
    census: Census,
    /// The share of recent programs of the usual size that differed.
    differing: f32,
}

impl<'j> Job<'j> {
    pub fn new(plan: &'j Plan, shared: &'j Shared<'j>, step: Step, number: usize) -> Self {
        let mut random = Rng::with_seed(plan.seed);
        let random =
            std::iter::repeat_with(|| random.fork()).nth(number).expect("the stream is endless");
        let own = plan.corpus.iter().skip(number).step_by(plan.jobs).cloned().collect();
        let mut job = Job {
            plan,
            shared,
            step,
            number,
            random,
            corpus: plan.corpus.clone(),
            deck: Vec::new(),
            own,
            small_cases: VecDeque::new(),
            census: Census::default(),
            differing: 0.0,
        };
        job.start_walk();
        job
    }

    fn without(&self) -> FeatureSet {
        self.step.prefilter.pair.without
    }

    fn start_walk(&mut self) {
        let (plan, without) = (self.plan, self.without());
        let walk = |settings: &'j Settings| {
            let texts = generate::small_cases(settings.op, without, &mut Rng::with_seed(plan.seed));
            let own = texts.into_iter().skip(self.number).step_by(plan.jobs);
            own.map(move |text| Program::new(settings, text))
        };
        let each_once = plan.operations.chunk_by(PartialEq::eq).map(|repeats| &repeats[0]);
        let in_new_syntax = each_once.filter(|settings| settings.form == Form::New);
        self.small_cases = in_new_syntax.flat_map(walk).collect();
    }

    fn next_program(&mut self, settings: &Settings, index: usize, size: Size) -> Program {
        // They alternate with random programs, so that a short run has some of each.
        if index.is_multiple_of(2)
            && let Some(program) = self.own.pop_front().or_else(|| self.next_small_case(size))
            && !self.without().is_in(&program)
        {
            return program;
        }
        for _ in 1..MOST_DRAWS {
            let program = self.draw(settings, size);
            if !self.step.steering.avoids(&program) {
                return program;
            }
        }
        self.draw(settings, size)
    }

    /// One that may show a frequent bug waits its turn again, and so is tried later.
    fn next_small_case(&mut self, size: Size) -> Option<Program> {
        let mut program = self.small_cases.pop_front()?;
        if size == Size::Small
            && let Some(mut tree) =
                Node::of(&program).filter(|tree| tree.children[0].children.len() > 1)
        {
            let rest = tree.children[0].children.split_off(1);
            program = tree.written(&program.settings);
            tree.children[0].children = rest;
            self.small_cases.push_front(tree.written(&program.settings));
        }
        if !self.step.steering.avoids(&program) {
            return Some(program);
        }
        self.small_cases.push_back(program);
        None
    }

    fn draw(&mut self, settings: &Settings, size: Size) -> Program {
        let share = if self.plan.corpus.is_empty() { MUTANTS } else { 4 * MUTANTS };
        let mutant = (self.random.u8(..) < share).then(|| {
            let [original, donor] =
                [self.random.choice(&self.corpus)?, self.random.choice(&self.corpus)?];
            let mutant = match self.random.u8(..4) {
                0 => generate::cross(original, donor, &mut self.random)?,
                _ => generate::mutate(original, &mut self.random)?,
            };
            // It keeps its operation, which this run asks about, and takes this batch's zone.
            let Settings { op, form, cache, .. } = mutant.settings;
            let own = Settings { op, form, cache, ..settings.clone() };
            Some(Program::new(&own, mutant.text))
        });
        let without = self.without();
        let mutant = mutant.flatten().filter(|mutant| !without.is_in(mutant));
        mutant
            .unwrap_or_else(|| generate::program_without(&mut self.random, settings, without, size))
    }

    pub fn batch(&mut self, count: usize) -> Result<()> {
        let (operations, steering) = (&self.plan.operations, &self.step.steering);
        let mut draws = (0..MOST_DRAWS).filter_map(|_| {
            if self.deck.is_empty() {
                self.deck.extend(operations);
                self.random.shuffle(&mut self.deck);
            }
            self.deck.pop()
        });
        let mut settings =
            draws.find(|settings| !steering.avoids_all(settings)).unwrap_or(&operations[0]).clone();
        if self.plan.vary_settings {
            let varied = generate::varied(&mut self.random, &settings);
            settings = if self.step.prefilter.pair.allows(&varied) { varied } else { settings };
        }
        // An adapter gains nothing from many programs at once, and may take minutes for them.
        let at_once = if self.step.prefilter.pair.has_adapter() { 1 } else { count };
        for first in (0..count).step_by(at_once).take_while(|_| !self.shared.is_over()) {
            let before = self.without();
            self.step.leave_out(self.shared.recorder.survey.missing());
            if self.without() != before {
                self.start_walk();
            }
            let is_small = self.differing > CROWDED && self.random.u8(..) >= ALWAYS_USUAL;
            let size = if is_small { Size::Small } else { Size::Usual };
            let programs = (first..first + at_once)
                .map(|index| self.next_program(&settings, index, size))
                .collect();
            let tried = self.try_all(programs, size);
            self.shared.count(take(&mut self.census));
            tried?;
        }
        Ok(())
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
        self.corpus.push(program.clone());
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
