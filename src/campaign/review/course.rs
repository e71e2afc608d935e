//! Chooses a review's programs. It turns towards the differences that were found, and away from the
//! crashes and hangs that would take all its time.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use super::inspector::Inspected;
use super::items::Item;
use crate::campaign::Plan;
use crate::campaign::neighbourhood::Neighbourhood;
use crate::campaign::source::{Share, Source};
use crate::campaign::steering::Steering;
use crate::checks::{Class, Pair};
use crate::engines::Rust;
use crate::generate::Size;
use crate::model::canon::Tolerance;
use crate::model::{Program, Settings};
use crate::triage::{Cause, Sought, Triage};

/// Programs with the same settings. It is small, so that a short review has every operation.
const BATCH: usize = 64;
/// One program in this many is near an item, while some item has neighbours left.
const NEIGHBOURS_SHARE: usize = 4;
/// Out of 256 programs, how many are edits, once some program has reached changed code.
const MUTANTS_WHEN_AIMING: u8 = 96;
/// A failure of both sides says nothing, and is steered round once this share of programs has it.
const MOST_SHARED_FAILURES: f64 = 0.05;

/// What one hit is reckoned to cost. Measuring it would make the programs depend on the clock.
fn cost_of(cause: &Cause) -> Duration {
    Duration::from_millis(if cause.symptom.class == Class::Timeout { 400 } else { 4 })
}

fn neighbours_of(item: &Item) -> usize {
    match item.bug.class() {
        _ if item.is_hang() => 8,
        class if class.is_failure() => 200,
        _ => 2000,
    }
}

pub struct Course<'c> {
    source: Source<'c>,
    steering: Steering,
    settings: Settings,
    drawn: usize,
    /// Each with how many programs are still to come from it.
    neighbourhoods: Vec<(Neighbourhood, usize)>,
    explored: HashSet<String>,
    /// Our engine against the base, to find the causes of the failures that both sides have.
    shared: Option<Triage>,
    shared_causes: Vec<Cause>,
    /// What the crashes and hangs so far are reckoned to have cost.
    pub lost: Duration,
}

impl<'c> Course<'c> {
    pub fn new(plan: &'c Plan, pair: &Pair) -> Self {
        let (steering, settings, drawn, neighbourhoods, explored, shared, shared_causes, lost) =
            Default::default();
        let source = Source::new(plan, Share { number: 0, of: 1 }, pair.without);
        Course {
            source,
            steering,
            settings,
            drawn,
            neighbourhoods,
            explored,
            shared,
            shared_causes,
            lost,
        }
    }

    pub fn programs(&mut self, count: usize, pair: &Pair) -> Vec<Program> {
        self.steering.earn(count);
        let next = |at: usize| {
            let neighbour = (at + 1).is_multiple_of(NEIGHBOURS_SHARE).then(|| self.neighbour());
            neighbour.flatten().filter(|near| pair.takes(near)).unwrap_or_else(|| self.draw(pair))
        };
        (0..count).map(next).collect()
    }

    fn draw(&mut self, pair: &Pair) -> Program {
        if self.drawn.is_multiple_of(BATCH) {
            self.settings = self.source.settings(pair, &self.steering);
        }
        self.drawn += 1;
        self.source.next(&self.settings, self.drawn - 1, Size::Usual, &self.steering)
    }

    fn neighbour(&mut self) -> Option<Program> {
        self.neighbourhoods.retain(|(_, left)| *left > 0);
        let turn = usize::from(self.neighbourhoods.len() > 1);
        self.neighbourhoods.rotate_left(turn);
        let (neighbourhood, left) = self.neighbourhoods.first_mut()?;
        *left -= 1;
        neighbourhood.next()
    }

    /// Takes in what a round has shown.
    pub fn adjust(&mut self, round: &[Inspected], items: &[Item], pair: &Pair) -> Result<()> {
        for each in round.iter().filter(|each| each.reaches_changed_code) {
            self.source.keep(each.program.clone());
            self.source.mutants = MUTANTS_WHEN_AIMING;
        }
        for item in items.iter().filter(|item| self.explored.insert(item.bug.id.clone())) {
            let near = Neighbourhood::of(&item.bug, pair, pair.without);
            self.neighbourhoods.push((near, neighbours_of(item)));
        }
        self.learn_a_shared_failure(round, pair)?;
        // A construct whose crash has been mended is where a regression is likeliest.
        let avoided = items.iter().filter(|item| item.ruling.fails || item.is_hang());
        let failures = avoided.flat_map(|item| &item.causes).chain(&self.shared_causes);
        let causes: Vec<_> = failures.filter(|cause| cause.symptom.class.is_failure()).collect();
        for each in round.iter().filter(|each| each.failures() > 0) {
            let Some(cause) = causes.iter().find(|cause| cause.may_be_in(&each.program)) else {
                continue;
            };
            let name = String::from_utf8_lossy(&cause.program.to_bytes()).into_owned();
            self.steering.charge(&name, cost_of(cause), Duration::ZERO, || vec![(*cause).clone()]);
            self.lost += cost_of(cause);
        }
        Ok(())
    }

    fn learn_a_shared_failure(&mut self, round: &[Inspected], pair: &Pair) -> Result<()> {
        let is_unexplained = |each: &&Inspected| {
            each.failures() == 2
                && !self.shared_causes.iter().any(|cause| cause.may_be_in(&each.program))
        };
        let failing: Vec<_> =
            round.iter().filter(is_unexplained).map(|each| &each.program).collect();
        let is_frequent = failing.len() as f64 > 2.0 + round.len() as f64 * MOST_SHARED_FAILURES;
        let smallest = failing.into_iter().min_by_key(|program| program.text.len());
        let Some(program) = smallest.filter(|_| is_frequent) else { return Ok(()) };
        let triage = match &mut self.shared {
            Some(triage) => triage,
            none => {
                let pair =
                    Pair::new([Box::new(Rust::of(pair.language())), pair.engines[0].fresh()?]);
                none.insert(Triage::new(pair, Tolerance::Rounding))
            }
        };
        self.shared_causes.extend(triage.cause_of(program, Sought::default())?);
        Ok(())
    }
}
