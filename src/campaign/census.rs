//! Counts what a run has generated, and what became of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::step::Event;
use crate::checks::Results;
use crate::model::{Form, Op, Program};

/// Each class of size, with the most bytes in it.
const SIZES: [(&str, usize); 5] =
    [("0-63", 63), ("64-255", 255), ("256-1023", 1023), ("1024-4095", 4095), ("4096+", usize::MAX)];
/// A run that compares less than this share of its programs has not done its job.
const LEAST_COMPARED: f64 = 0.1;
/// Nor has one in which more than this share differ and then do not. Chance explains a few.
const MOST_UNREPEATED: f64 = 0.02;

type Counts = BTreeMap<&'static str, u64>;

#[derive(Default)]
pub struct Census {
    pub programs: u64,
    operations: Counts,
    outcomes: Counts,
    sizes: Counts,
    events: Counts,
    /// Why programs were skipped.
    pub reasons: Counts,
}

/// Each map has shares that add up to 1.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Generated {
    /// By the names that `--op` takes.
    pub operations: BTreeMap<String, f64>,
    /// The right engine's.
    pub outcomes: BTreeMap<String, f64>,
    /// In bytes.
    pub sizes: BTreeMap<String, f64>,
    pub verdicts: BTreeMap<String, f64>,
}

/// The right engine's outcome. `None` stands for a program that was passed over.
pub fn outcome_word(results: Option<&Results>) -> &'static str {
    results.map_or("not-asked", |results| results.answers[1].outcome.word())
}

/// Why a run cannot pass, if too many of its programs differed only once.
pub fn too_many_unrepeated(unrepeated: u64, programs: u64) -> Option<String> {
    // A busy machine may cause one or two, but not in a handful of programs.
    let by_accident = (programs / 20).min(2);
    (unrepeated > by_accident && unrepeated as f64 > programs as f64 * MOST_UNREPEATED).then(|| format!(
        "{unrepeated} of {programs} programs differed, and did not when asked again; an engine crashes at random, or its answers depend on earlier ones"
    ))
}

impl Census {
    pub fn count(&mut self, program: &Program, outcome: &'static str, event: Event) {
        let operation = match (program.settings.op, program.settings.form) {
            (Op::Evaluate, form) if form != Form::New => form.into(),
            (op, _) => op.into(),
        };
        let size = SIZES[SIZES.partition_point(|(_, most)| *most < program.text.len())].0;
        self.programs += 1;
        if let Event::Skipped(reason) = event {
            *self.reasons.entry(reason.into()).or_default() += 1;
        }
        for (counts, name) in
            self.all_counts().into_iter().zip([operation, outcome, size, event.into()])
        {
            *counts.entry(name).or_default() += 1;
        }
    }

    fn all_counts(&mut self) -> [&mut Counts; 5] {
        [
            &mut self.operations,
            &mut self.outcomes,
            &mut self.sizes,
            &mut self.events,
            &mut self.reasons,
        ]
    }

    pub fn add(&mut self, mut other: Census) {
        self.programs += other.programs;
        for (counts, more) in self.all_counts().into_iter().zip(other.all_counts()) {
            more.iter().for_each(|(name, count)| *counts.entry(name).or_default() += count);
        }
    }

    pub fn with_event(&self, event: Event) -> u64 {
        self.events.get(<&str>::from(event)).copied().unwrap_or(0)
    }

    pub fn compared(&self) -> u64 {
        self.with_event(Event::Agreed) + self.with_event(Event::Differed)
    }

    /// Why these programs are not enough for a pass, if they are not.
    pub fn shortfall(&self) -> Option<String> {
        let (programs, compared) = (self.programs, self.compared());
        if programs == 0 {
            return Some("no program was compared".into());
        }
        too_many_unrepeated(self.with_event(Event::Unrepeated), programs).or_else(|| {
            ((compared as f64) < programs as f64 * LEAST_COMPARED).then(|| format!(
                "{compared} of {programs} programs were compared; an engine answers `unsupported` to the rest, or both give up"
            ))
        })
    }

    pub fn shares(&mut self) -> Generated {
        let programs = self.programs as f64;
        let [operations, outcomes, sizes, verdicts, _] = self.all_counts().map(|counts| {
            counts.iter().map(|(name, count)| ((*name).into(), *count as f64 / programs)).collect()
        });
        Generated { operations, outcomes, sizes, verdicts }
    }
}
