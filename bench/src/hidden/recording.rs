//! The programs that an engine was really asked, whatever the run says of itself.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, io};

use anyhow::Result;
use classad_diff::internals::{
    Abilities, Answer, Engine, Identity, Names, Op, Outcome, Program, Request, Rust, Settings,
    serve,
};
use classad_oracle::LineTable;

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<Program>>>);

impl Log {
    fn entries(&self) -> MutexGuard<'_, Vec<Program>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The same engine, which also writes to this log.
    pub fn around(&self, engine: Box<dyn Engine>) -> Box<dyn Engine> {
        Box::new(Recording { engine, log: self.clone() })
    }

    /// Each program once, in the order of asking.
    pub fn programs(&self) -> Vec<Program> {
        let (entries, mut seen) = (self.entries(), HashSet::new());
        entries.iter().filter(|program| seen.insert(*program)).cloned().collect()
    }

    /// Reads a folder that has a copy of the input of each process of an adapter. `serve` does the
    /// reading, so these are the very programs that it gave its engine.
    pub fn of_adapter(folder: &Path) -> Result<Log> {
        let log = Log::default();
        let mut listener = log.around(Box::new(Mute(Rust::default())));
        for entry in fs::read_dir(folder)? {
            let input = fs::read(entry?.path())?;
            // A process that was killed may have left half a line.
            if let Some(end) = input.iter().rposition(|&byte| byte == b'\n') {
                serve(listener.as_mut(), None, &input[..end], io::sink())?;
            }
        }
        Ok(log)
    }

    pub fn save(&self, file: &Path) -> Result<()> {
        let programs = self.programs();
        let parts: Vec<_> = programs.iter().map(|each| (&each.settings, &each.text)).collect();
        Ok(fs::write(file, serde_json::to_vec(&parts)?)?)
    }

    pub fn load(file: &Path) -> Result<Log> {
        let parts: Vec<(Settings, Vec<u8>)> = serde_json::from_slice(&fs::read(file)?)?;
        let programs = parts.into_iter().map(|(settings, text)| Program::new(&settings, text));
        Ok(Log(Arc::new(Mutex::new(programs.collect()))))
    }
}

struct Recording {
    engine: Box<dyn Engine>,
    log: Log,
}

// A method that fell back on its default would make this run differ from a user's.
#[deny(clippy::missing_trait_methods)]
impl Engine for Recording {
    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        // A relation reaches an engine as two requests, and each is logged as what it asks.
        let asked = |Request { program: Program { settings, text }, .. }: &Request<'_>| {
            Program::new(&settings.with(settings.op.asked(), settings.form), text.clone())
        };
        self.log.entries().extend(requests.iter().map(asked));
        self.engine.ask(requests)
    }

    fn ask_one(&mut self, program: &Program) -> Result<Outcome> {
        Ok(self.ask(&[Request::new(program)])?.remove(0).outcome)
    }

    fn fresh(&self) -> Result<Box<dyn Engine>> {
        Ok(self.log.around(self.engine.fresh()?))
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

    fn is_sanitized(&self) -> bool {
        self.engine.is_sanitized()
    }

    fn counts_steps(&self) -> bool {
        self.engine.counts_steps()
    }

    fn cost_of_failure(&self, answer: &Answer, deadline: Duration) -> Duration {
        self.engine.cost_of_failure(answer, deadline)
    }

    fn can_trace(&self) -> bool {
        self.engine.can_trace()
    }

    fn trace_lines(&mut self) -> Result<Option<Arc<LineTable>>> {
        self.engine.trace_lines()
    }

    fn describe_stack(&self, stack: &[u32]) -> Vec<String> {
        self.engine.describe_stack(stack)
    }

    fn origin_of_uninitialised(&self, program: &Program) -> Result<Vec<String>> {
        self.engine.origin_of_uninitialised(program)
    }

    fn match_many(&mut self, op: Op, ad: &Program, partners: &[Program]) -> Result<Outcome> {
        self.engine.match_many(op, ad, partners)
    }

    fn match_slices(
        &mut self,
        op: Op,
        ad: &Program,
        partners: &[Program],
        withheld: &[Names; 2],
        deadline: Duration,
    ) -> Result<Result<Outcome, [Names; 2]>> {
        self.engine.match_slices(op, ad, partners, withheld, deadline)
    }

    fn built_in(&mut self, name: &str) -> Result<Option<String>> {
        self.engine.built_in(name)
    }
}

/// Introduces itself as our engine, and answers nothing.
struct Mute(Rust);

impl Engine for Mute {
    fn identity(&self) -> Identity {
        self.0.identity()
    }

    fn abilities(&self) -> &Abilities {
        self.0.abilities()
    }

    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>> {
        Ok(requests.iter().map(|_| Outcome::Unsupported.into()).collect())
    }

    fn fresh(&self) -> Result<Box<dyn Engine>> {
        Ok(Box::new(Mute(Rust::default())))
    }
}
