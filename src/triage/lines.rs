//! The lines of an engine's source that a reproducer runs, and that passing programs seldom do.
//!
//! Those are generated programs, and the reproducer's neighbours from triage. On mutants of libclassad the
//! neighbours are needed: without them the first line is near the change a third less often.

use std::collections::HashMap;

use anyhow::Result;

use super::departure::Builds;
use super::neighbours::Neighbours;
use crate::checks::{Mode, Pair};
use crate::engines::{Tracer, Tracing};
use crate::generate::{self, Size};
use crate::model::canon::Tolerance;
use crate::model::{Program, Settings};
use crate::verdict::Referee;

/// What nearly every program does. These lines say nothing about any one bug, unless the program
/// differs.
const EVERYDAY: &str = include_str!("everyday.txt");
/// Generated programs that are tried for each operation. Those that pass say how rare each line is.
const SAMPLE: usize = 150;
const MOST_PASSING: usize = 60;
const MOST_SUSPECTS: usize = 10;

pub struct Lines {
    tracer: Tracer,
    /// For each operation and form, how many passing programs run each line.
    samples: HashMap<Settings, HashMap<u32, usize>>,
    builds: Option<Builds>,
}

/// At most `most` items, evenly spaced.
fn spread<T>(items: &[T], most: usize) -> Vec<&T> {
    items.iter().step_by(items.len().div_ceil(most).max(1)).collect()
}

fn passing(pair: &mut Pair, mut programs: Vec<Program>) -> Result<Vec<Program>> {
    programs.retain(|program| pair.takes(program));
    let mut results = pair.observe(&programs, Mode::QUICK.deadline)?.into_iter();
    programs.retain(|program| {
        results.next().is_some_and(|results| {
            results.has_answer()
                && pair.judge(program, &results, Tolerance::Exact).class().is_none()
        })
    });
    Ok(programs)
}

impl Lines {
    /// `None` if that side has no lines to show.
    pub fn start(pair: &mut Pair, side: usize, referee: &Referee) -> Result<Option<Lines>> {
        let Some(mut tracer) = Tracer::start(pair.engines[side].as_ref())? else { return Ok(None) };
        let read = |line: &str| {
            Program::from_bytes(line.replace("\\n", "\n").as_bytes(), &Settings::default())
        };
        let everyday = passing(pair, EVERYDAY.lines().map(read).collect::<Result<_>>()?)?;
        tracer.stop_watching(&everyday)?;
        let builds = match referee.other_build(pair, side)? {
            Some(other) => Builds::start([pair.engines[side].as_ref(), other.as_ref()], &everyday)?,
            None => None,
        };
        Ok(Some(Lines { tracer, samples: HashMap::new(), builds }))
    }

    pub fn departure(
        &mut self,
        reproducer: &Program,
        suspects: &[String],
    ) -> Result<Option<String>> {
        // If it runs no line but the everyday ones, the fault is in code that is not traced, such as
        // libcondor_utils. The builds would only part where that returns.
        let builds = self.builds.as_mut().filter(|_| !suspects.is_empty());
        builds.map_or(Ok(None), |builds| builds.departure(reproducer, suspects))
    }

    /// How many of these programs run each line.
    fn count(&mut self, programs: &[&Program]) -> Result<HashMap<u32, usize>> {
        let mut counts = HashMap::new();
        for line in self.tracer.trace(programs, Tracing::EachLine)?.concat() {
            *counts.entry(line).or_default() += 1;
        }
        Ok(counts)
    }

    /// As `function (file:line)`, the likeliest first.
    pub fn suspects(
        &mut self,
        pair: &mut Pair,
        reproducer: &Program,
        near: &Neighbours,
    ) -> Result<Vec<String>> {
        let Settings { op, form, cache, .. } = reproducer.settings;
        let settings = Settings { op, form, cache, ..Settings::default() };
        if !self.samples.contains_key(&settings) {
            let (mut random, without) = (fastrand::Rng::with_seed(1), pair.without);
            let draw = |_| generate::program_without(&mut random, &settings, without, Size::Small);
            let sample = passing(pair, (0..SAMPLE).map(draw).collect())?;
            let counts = self.count(&Vec::from_iter(&sample))?;
            self.samples.insert(settings.clone(), counts);
        }
        let mut own = self.tracer.trace(&[reproducer], Tracing::EachLine)?.remove(0);
        let parts = self.count(&Vec::from_iter(&near.parts))?;
        let passing = self.count(&spread(&near.passing, MOST_PASSING))?;
        let get = |counts: &HashMap<u32, usize>, line: &u32| counts.get(line).copied().unwrap_or(0);
        // The sort is stable, and of lines that are alike the first to run is nearest to the wrong turn.
        own.sort_by_key(|line| {
            (parts.contains_key(line), get(&self.samples[&settings], line) + get(&passing, line))
        });
        Ok(own.into_iter().take(MOST_SUSPECTS).map(|line| self.tracer.frame(line)).collect())
    }
}
