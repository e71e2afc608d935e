//! Which lines and functions of libclassad have been reached.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use classad_oracle::{Line, LineTable};
use serde::{Deserialize, Serialize};

use crate::checks::SHORT_DEADLINE;
use crate::engines::{Engine, Request};
use crate::model::canon::Value;
use crate::model::{Op, Program};

/// The lexer, the parser and the evaluator.
pub const CORE_FILES: [&str; 5] =
    ["attrrefs.cpp", "fnCall.cpp", "lexer.cpp", "operators.cpp", "source.cpp"];

/// For each file's name, its whole path.
pub type SourcePaths = BTreeMap<String, PathBuf>;

/// A source file in a checkout, which stands for some leading part of the path that the file was
/// compiled under, such as `/build/htcondor`.
pub fn within(checkout: &Path, compiled: &Path) -> Option<PathBuf> {
    let parts: Vec<_> = compiled.iter().collect();
    (usize::from(compiled.has_root())..parts.len())
        .map(|skipped| checkout.join(parts[skipped..].iter().collect::<PathBuf>()))
        .find(|path| path.is_file())
}

#[derive(Clone, Debug)]
pub struct Coverage {
    table: Arc<LineTable>,
    reached: Vec<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileCoverage {
    pub file: String,
    pub reached: usize,
    pub lines: usize,
}

#[derive(Debug, Serialize)]
pub struct FunctionCoverage {
    pub file: String,
    pub function: String,
    pub first_line: u32,
    pub reached: usize,
    pub unreached_lines: Vec<u32>,
}

impl FileCoverage {
    /// The five core files as one.
    pub fn core(files: &[FileCoverage]) -> FileCoverage {
        let core = || files.iter().filter(|file| CORE_FILES.contains(&&*file.file));
        let (reached, lines) =
            (core().map(|file| file.reached).sum(), core().map(|file| file.lines).sum());
        FileCoverage { file: "lexer, parser and evaluator".into(), reached, lines }
    }

    pub fn percent(&self) -> f64 {
        100.0 * self.reached as f64 / self.lines.max(1) as f64
    }
}

impl Coverage {
    pub fn new(table: Arc<LineTable>) -> Coverage {
        Coverage { reached: vec![false; table.lines.len()], table }
    }

    /// Says whether any of these lines is new.
    pub fn add(&mut self, lines: &[u32]) -> bool {
        lines
            .iter()
            .filter(|&&line| !std::mem::replace(&mut self.reached[line as usize], true))
            .count()
            > 0
    }

    pub fn count(&self) -> usize {
        self.reached.iter().filter(|&&reached| reached).count()
    }

    fn lines(&self) -> impl Iterator<Item = (&Line, bool)> {
        self.table.lines.iter().zip(self.reached.iter().copied())
    }

    pub fn by_file(&self) -> Vec<FileCoverage> {
        let mut files = BTreeMap::<&str, FileCoverage>::new();
        for (line, reached) in self.lines() {
            let file = files
                .entry(&line.file)
                .or_insert_with(|| FileCoverage { file: line.file.clone(), ..Default::default() });
            (file.reached, file.lines) = (file.reached + usize::from(reached), file.lines + 1);
        }
        files.into_values().collect()
    }

    pub fn by_function(&self) -> Vec<FunctionCoverage> {
        let mut functions = BTreeMap::new();
        for ((line, reached), function) in self.lines().zip(self.table.functions()) {
            let (file, first_line) = (line.file.clone(), line.number);
            let new = FunctionCoverage {
                file,
                function: function.clone(),
                first_line,
                reached: 0,
                unreached_lines: Vec::new(),
            };
            let entry = functions.entry((&line.file, function)).or_insert(new);
            if reached { entry.reached += 1 } else { entry.unreached_lines.push(line.number) }
        }
        let mut functions: Vec<_> = functions.into_values().collect();
        functions.sort_by(|a, b| (&a.file, a.first_line).cmp(&(&b.file, b.first_line)));
        functions
    }

    /// Where each source file is: below `checkout`, or else where it was when it was compiled.
    pub fn source_paths(&self, checkout: Option<&Path>) -> anyhow::Result<SourcePaths> {
        let Some(checkout) = checkout else { return Ok(self.table.paths.clone()) };
        let locate = |(name, compiled): (&String, &PathBuf)| {
            let found = within(checkout, compiled).with_context(|| {
                format!(
                    "{} has no {name}, which was compiled as {}; name that release's sources",
                    checkout.display(),
                    compiled.display()
                )
            })?;
            Ok((name.clone(), std::path::absolute(found)?))
        };
        self.table.paths.iter().map(locate).collect()
    }

    /// A breakpoint fires once, so every count is 0 or 1.
    pub fn lcov(&self, paths: &SourcePaths) -> Result<String, std::fmt::Error> {
        let (mut out, functions) = (String::new(), self.by_function());
        for FileCoverage { file, reached, lines } in self.by_file() {
            writeln!(out, "SF:{}", paths[&file].display())?;
            for function in functions.iter().filter(|function| function.file == file) {
                let name = function.function.replace(',', " ");
                writeln!(
                    out,
                    "FN:{},{name}\nFNDA:{},{name}",
                    function.first_line,
                    function.reached.min(1)
                )?;
            }
            for (line, reached) in self.lines().filter(|(line, _)| line.file == file) {
                writeln!(out, "DA:{},{}", line.number, u8::from(reached))?;
            }
            writeln!(out, "LF:{lines}\nLH:{reached}\nend_of_record")?;
        }
        Ok(out)
    }
}

/// Measures what a series of programs reaches.
pub struct Meter {
    engine: Box<dyn Engine>,
    coverage: Coverage,
    waiting: Vec<Program>,
}

impl Meter {
    const BATCH: usize = 256;

    pub fn new(mut engine: Box<dyn Engine>) -> anyhow::Result<Meter> {
        let table = engine.trace_lines()?.context("only libclassad has lines to measure")?;
        Ok(Meter { engine, coverage: Coverage::new(table), waiting: Vec::new() })
    }

    pub fn add(&mut self, program: Program) -> anyhow::Result<()> {
        self.waiting.push(program);
        if self.waiting.len() < Self::BATCH { Ok(()) } else { self.flush() }
    }

    pub fn finish(mut self) -> anyhow::Result<Coverage> {
        self.flush().map(|()| self.coverage)
    }

    fn flush(&mut self) -> anyhow::Result<()> {
        let programs = std::mem::take(&mut self.waiting);
        let requests: Vec<_> = programs
            .iter()
            .map(|program| Request { deadline: SHORT_DEADLINE, ..Request::new(program) })
            .collect();
        for (program, answer) in programs.iter().zip(self.engine.ask(&requests)?) {
            self.coverage.add(&answer.reached);
            // Printed text is read back, as it is in a run.
            if let Some(form) = program.settings.op.printed_form()
                && let Some(Value::String(text)) = answer.outcome.value()
            {
                self.waiting.push(Program::new(&program.settings.with(Op::Evaluate, form), text));
            }
        }
        if self.waiting.is_empty() { Ok(()) } else { self.flush() }
    }
}
