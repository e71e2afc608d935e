//! The corpus that one nightly run hands to the next: programs that reach new lines of libclassad.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use classad_oracle::LineTable;

use crate::campaign::corpus;
use crate::campaign::run::trace;
use crate::compare::{Pair, SHORT_DEADLINE};
use crate::engines::{Abilities, Answer, Engine, Identity, Request};
use crate::model::{Program, Settings};

/// An engine that saves a program the moment it reaches a new line, so that a kill loses none.
struct Collecting {
    engine: Box<dyn Engine>,
    folder: PathBuf,
}

impl Engine for Collecting {
    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        let answers = self.engine.ask(requests)?;
        for (request, answer) in requests.iter().zip(&answers) {
            // A program that crashes or hangs is not kept, since most of its mutations would too.
            if !answer.reached.is_empty() && answer.crash.is_none() && !request.keep_lines {
                corpus::save(&self.folder, std::slice::from_ref(request.program))?;
            }
        }
        Ok(answers)
    }

    fn fresh(&self) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Collecting { engine: self.engine.fresh()?, folder: self.folder.clone() }))
    }

    fn identity(&self) -> Identity {
        self.engine.identity()
    }

    fn abilities(&self) -> &Abilities {
        self.engine.abilities()
    }

    fn is_adapter(&self) -> bool {
        self.engine.is_adapter()
    }

    fn can_poison(&self) -> bool {
        self.engine.can_poison()
    }

    fn counts_steps(&self) -> bool {
        self.engine.counts_steps()
    }

    fn can_trace(&self) -> bool {
        self.engine.can_trace()
    }

    fn cost_of_failure(&self, answer: &Answer, deadline: Duration) -> Duration {
        self.engine.cost_of_failure(answer, deadline)
    }

    fn trace_lines(&mut self) -> Result<Option<Arc<LineTable>>> {
        self.engine.trace_lines()
    }

    fn describe_stack(&self, stack: &[u32]) -> Vec<String> {
        self.engine.describe_stack(stack)
    }
}

pub fn collecting(pair: Pair, folder: &Path) -> Pair {
    let wrap = |engine| Box::new(Collecting { engine, folder: folder.into() }) as Box<dyn Engine>;
    Pair::new(pair.engines.map(wrap))
}

/// Replays the folder, shortest first, and deletes the programs that add no line. Returns how
/// many are left.
pub fn minimise(mut pair: Pair, folder: &Path) -> Result<usize> {
    let mut programs = corpus::load(folder, &Settings::default())?;
    if trace(&mut pair, &()).1.is_none() {
        return Ok(programs.len());
    }
    programs.sort_by_key(|program| program.text.len());
    // Programs that these engines do not support are kept, since another pair may use them.
    let (askable, mut kept): (Vec<Program>, _) =
        programs.into_iter().partition(|program| pair.allows(&program.settings));
    let observed = pair.observe(&askable, SHORT_DEADLINE)?;
    for (program, results) in askable.into_iter().zip(observed) {
        kept.extend(
            results.answers.iter().any(|answer| !answer.reached.is_empty()).then_some(program),
        );
    }
    let names = corpus::save(folder, &kept)?;
    for file in fs::read_dir(folder)? {
        let file = file?;
        if file.file_type()?.is_file() && !names.iter().any(|name| file.file_name() == **name) {
            fs::remove_file(file.path())?;
        }
    }
    Ok(names.len())
}
