//! The lines of source that a program runs, in libclassad or in an adapter that offers coverage.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use classad_oracle::LineTable;

use super::{Engine, Memory, Request, Tracing};
use crate::model::Program;

/// Tracing slows an engine down, and a trace that is cut short still has its first lines.
const DEADLINE: Duration = Duration::from_millis(100);

/// It knows each line by a number.
pub struct Tracer {
    engine: Box<dyn Engine>,
    /// libclassad's lines are numbered by their positions here.
    table: Option<Arc<LineTable>>,
    /// An adapter's are numbered as they come.
    numbers: HashMap<String, u32>,
    frames: Vec<String>,
}

impl Tracer {
    /// Starts another instance of the engine. `None` if it has no lines to show.
    pub fn start(engine: &dyn Engine) -> Result<Option<Tracer>> {
        let has_own_lines = engine.abilities().coverage;
        if !has_own_lines && !engine.can_trace() {
            return Ok(None);
        }
        let mut engine = engine.fresh()?;
        let (table, (numbers, frames)) = (engine.trace_lines().ok().flatten(), Default::default());
        Ok((has_own_lines || table.is_some()).then_some(Tracer { engine, table, numbers, frames }))
    }

    /// Makes libclassad leave out of every later trace the lines that these programs run. Each line that
    /// is watched costs a signal.
    pub fn stop_watching(&mut self, programs: &[Program]) -> Result<()> {
        let requests = programs.iter().filter(|_| self.table.is_some()).map(Request::new);
        self.engine.ask(&requests.collect::<Vec<_>>()).map(drop)
    }

    /// Whether it can show `Tracing::Path`.
    pub fn has_paths(&self) -> bool {
        self.table.is_some()
    }

    /// For each program its lines, in the order in which they ran. Only a path has a line twice.
    pub fn trace(&mut self, programs: &[&Program], tracing: Tracing) -> Result<Vec<Vec<u32>>> {
        let (deadline, memory) = (DEADLINE, Memory::Zeroed);
        let request = |&program| Request { program, deadline, memory, tracing };
        let answers = self.engine.ask(&programs.iter().map(request).collect::<Vec<_>>())?;
        let numbered = |answer: super::Answer| {
            let (own, mut met) = (answer.lines.into_iter(), HashSet::new());
            let all = answer.reached.into_iter().chain(own.map(|frame| self.number(frame)));
            all.filter(|line| tracing == Tracing::Path || met.insert(*line)).collect()
        };
        Ok(answers.into_iter().map(numbered).collect())
    }

    fn number(&mut self, frame: String) -> u32 {
        *self.numbers.entry(frame).or_insert_with_key(|frame| {
            self.frames.push(frame.clone());
            self.frames.len() as u32 - 1
        })
    }

    /// As `function (file:line)`.
    pub fn frame(&self, line: u32) -> String {
        let Some(table) = &self.table else { return self.frames[line as usize].clone() };
        let (function, own) = (&table.functions()[line as usize], &table.lines[line as usize]);
        format!("{function} ({}:{})", own.file, own.number)
    }
}
