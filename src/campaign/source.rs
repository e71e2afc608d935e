//! The programs of a run or a review: the user's own, the small cases, generated ones, and edits of
//! those that were kept. They depend only on the seed, and on what is kept and steered round.

use std::collections::VecDeque;

use fastrand::Rng;

use super::run::Plan;
use super::steering::{MOST_DRAWS, Steering};
use crate::checks::Pair;
use crate::generate::{self, FeatureSet, Size};
use crate::model::{Form, Program, Settings};
use crate::syntax::Node;

/// Out of 256 programs, how many are edits of ones that were kept.
const MUTANTS: u8 = 6;

/// One of several sources, which divide the user's programs and the small cases among them.
#[derive(Clone, Copy)]
pub struct Share {
    pub number: usize,
    pub of: usize,
}

pub struct Source<'s> {
    plan: &'s Plan,
    share: Share,
    without: FeatureSet,
    pub random: Rng,
    corpus: Vec<Program>,
    /// As [`MUTANTS`].
    pub mutants: u8,
    /// The operations that are yet to have their turn. Drawing at random would leave some out of a
    /// short run.
    deck: Vec<&'s Settings>,
    /// The user's programs that are yet to be tried as they are.
    own: VecDeque<Program>,
    small_cases: VecDeque<Program>,
}

impl Share {
    fn of<T>(self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.number).step_by(self.of)
    }
}

impl<'s> Source<'s> {
    pub fn new(plan: &'s Plan, share: Share, without: FeatureSet) -> Self {
        let mut random = Rng::with_seed(plan.seed);
        let mut forks = std::iter::repeat_with(|| random.fork());
        let mut source = Source {
            plan,
            share,
            without,
            random: forks.nth(share.number).expect("the stream is endless"),
            corpus: plan.corpus.clone(),
            mutants: if plan.corpus.is_empty() { MUTANTS } else { 4 * MUTANTS },
            deck: Vec::new(),
            own: share.of(plan.corpus.iter().cloned()).collect(),
            small_cases: VecDeque::new(),
        };
        source.start_walk();
        source
    }

    pub fn leave_out(&mut self, features: FeatureSet) {
        if self.without != features {
            self.without = features;
            self.start_walk();
        }
    }

    pub fn keep(&mut self, program: Program) {
        self.corpus.push(program);
    }

    fn start_walk(&mut self) {
        let Source { plan, share, without, .. } = *self;
        let walk = |settings: &'s Settings| {
            let texts = generate::small_cases(settings.op, without, &mut Rng::with_seed(plan.seed));
            share.of(texts).map(move |text| Program::new(settings, text))
        };
        let each_once = plan.operations.chunk_by(PartialEq::eq).map(|repeats| &repeats[0]);
        let in_new_syntax = each_once.filter(|settings| settings.form == Form::New);
        self.small_cases = in_new_syntax.flat_map(walk).collect();
    }

    /// The settings for the next batch of programs.
    pub fn settings(&mut self, pair: &Pair, steering: &Steering) -> Settings {
        let operations = &self.plan.operations;
        let mut draws = (0..MOST_DRAWS).filter_map(|_| {
            if self.deck.is_empty() {
                self.deck.extend(operations);
                self.random.shuffle(&mut self.deck);
            }
            self.deck.pop()
        });
        let plain = draws.find(|settings| !steering.avoids_all(settings)).unwrap_or(&operations[0]);
        let varied = self.plan.vary_settings.then(|| generate::varied(&mut self.random, plain));
        varied.filter(|varied| pair.allows(varied)).unwrap_or_else(|| plain.clone())
    }

    /// `index` is the program's position in its batch.
    pub fn next(
        &mut self,
        settings: &Settings,
        index: usize,
        size: Size,
        steering: &Steering,
    ) -> Program {
        // They alternate with random programs, so that a short run has some of each.
        if index.is_multiple_of(2)
            && let Some(program) =
                self.own.pop_front().or_else(|| self.next_small_case(size, steering))
            && !self.without.is_in(&program)
        {
            return program;
        }
        for _ in 1..MOST_DRAWS {
            let program = self.draw(settings, size);
            if !steering.avoids(&program) {
                return program;
            }
        }
        self.draw(settings, size)
    }

    /// One that may show a frequent bug waits its turn again, and so is tried later.
    fn next_small_case(&mut self, size: Size, steering: &Steering) -> Option<Program> {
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
        if !steering.avoids(&program) {
            return Some(program);
        }
        self.small_cases.push_back(program);
        None
    }

    fn draw(&mut self, settings: &Settings, size: Size) -> Program {
        let mutant = (self.random.u8(..) < self.mutants).then(|| {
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
        let without = self.without;
        let mutant = mutant.flatten().filter(|mutant| !without.is_in(mutant));
        mutant
            .unwrap_or_else(|| generate::program_without(&mut self.random, settings, without, size))
    }
}
