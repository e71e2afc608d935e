//! The lines of an engine's source that a reproducer runs and its passing neighbours do not.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use classad_oracle::LineTable;

use super::neighbours::Neighbours;
use crate::checks::{Mode, Pair};
use crate::engines::{Engine, Memory, Request};
use crate::generate;
use crate::model::canon::Tolerance;
use crate::model::{Program, Settings};

/// What nearly every program does. These lines say nothing about any one bug, unless the program
/// differs.
const EVERYDAY: &str = include_str!("everyday.txt");
/// Generated programs that are traced once. A line is common if a fifth of them pass through it.
const SAMPLE: usize = 40;
const MOST_PASSING: usize = 80;
/// A failing neighbour may be a crash, and cost as much as a hundred others.
const MOST_FAILING: usize = 12;
/// A line stays a suspect if it scores this share of the best line's score.
const CLOSE_TO_BEST: f64 = 0.8;
const MOST_SUSPECTS: usize = 40;

pub struct Tracer {
    engine: Box<dyn Engine>,
    table: Arc<LineTable>,
    /// Helpers that many passing programs run, such as the setters of values.
    common: HashSet<u32>,
}

/// At most `most` items, evenly spaced.
fn spread<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    items.iter().step_by(items.len().div_ceil(most).max(1))
}

fn passing(pair: &mut Pair, mut programs: Vec<Program>) -> Result<Vec<Program>> {
    programs.retain(|program| pair.takes(program));
    let mut results = pair.observe(&programs, Mode::QUICK.deadline)?.into_iter();
    programs.retain(|program| {
        results.next().is_some_and(|results| {
            pair.judge(program, &results, Tolerance::Exact).class().is_none()
        })
    });
    Ok(programs)
}

impl Tracer {
    /// `None` if that side has no lines to show.
    pub fn start(pair: &mut Pair, side: usize) -> Result<Option<Tracer>> {
        if !pair.engines[side].can_trace() {
            return Ok(None);
        }
        let mut engine = pair.engines[side].fresh()?;
        let Ok(Some(table)) = engine.trace_lines() else { return Ok(None) };
        let read = |line: &str| {
            Program::from_bytes(line.replace("\\n", "\n").as_bytes(), &Settings::default())
        };
        let everyday: Vec<_> = EVERYDAY.lines().map(read).collect::<Result<_>>()?;
        for program in passing(pair, everyday)? {
            engine.ask_one(&program)?;
        }
        let (mut tracer, mut random) =
            (Tracer { engine, table, common: HashSet::new() }, fastrand::Rng::with_seed(1));
        let sample = (0..SAMPLE).map(|_| generate::program(&mut random, &Settings::default()));
        let mut lines = tracer.lines(passing(pair, sample.collect())?.iter())?.concat();
        lines.sort_unstable();
        let runs = lines.chunk_by(|first, second| first == second);
        tracer.common = runs.filter(|run| run.len() * 5 >= SAMPLE).map(|run| run[0]).collect();
        Ok(Some(tracer))
    }

    fn lines<'p>(&mut self, programs: impl Iterator<Item = &'p Program>) -> Result<Vec<Vec<u32>>> {
        let (deadline, memory) = (Mode::QUICK.deadline, Memory::Zeroed);
        let request = |program| Request { program, deadline, memory, keep_lines: true };
        let answers = self.engine.ask(&programs.map(request).collect::<Vec<_>>())?;
        let once_each = |mut lines: Vec<u32>| {
            let mut met = HashSet::new();
            lines.retain(|line| !self.common.contains(line) && met.insert(*line));
            lines
        };
        Ok(answers.into_iter().map(|answer| once_each(answer.reached)).collect())
    }

    /// As `file:line`, the likeliest first. Lines are scored by the Ochiai coefficient, which
    /// grows with the share of failing programs that run a line and falls with the passing ones.
    pub fn suspects(&mut self, reproducer: &Program, near: &Neighbours) -> Result<Vec<String>> {
        let own = self.lines([reproducer].into_iter())?.remove(0);
        let mut counts: BTreeMap<u32, [f64; 2]> =
            own.iter().map(|&line| (line, [1.0, 0.0])).collect();
        for line in self.lines(near.parts.iter())?.concat() {
            counts.remove(&line);
        }
        let sets = [(&near.failing, MOST_FAILING), (&near.passing, MOST_PASSING)];
        for (column, (programs, most)) in sets.into_iter().enumerate() {
            let traces = self.lines(spread(programs, most))?;
            let weight = programs.len() as f64 / traces.len().max(1) as f64;
            for line in traces.concat() {
                counts.entry(line).and_modify(|count| count[column] += weight);
            }
        }
        let score = |[failing, passing]: [f64; 2]| failing / (failing + passing).sqrt();
        let mut scored: Vec<_> =
            counts.into_iter().map(|(line, count)| (line, score(count))).collect();
        // Of lines that score alike, the first to be run is the nearest to the wrong turn.
        scored.sort_by_key(|(line, _)| own.iter().position(|other| other == line));
        scored.sort_by(|(_, first), (_, second)| second.total_cmp(first));
        let least = scored.first().map_or(0.0, |(_, best)| best * CLOSE_TO_BEST);
        let suspects =
            scored.into_iter().take_while(|(_, score)| *score >= least).take(MOST_SUSPECTS);
        let lines = suspects.map(|(line, _)| &self.table.lines[line as usize]);
        Ok(lines.map(|line| format!("{}:{}", line.file, line.number)).collect())
    }
}
