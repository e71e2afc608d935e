use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::options::{Asking, Inputs};
use super::{Exit, print_json};
use crate::campaign::corpus;
use crate::campaign::coverage::{FileCoverage, Meter};
use crate::engines::Spec;
use crate::files::write_atomically;
use crate::input::Source;

const NO_SOURCES: &str = "libclassad's sources are not on this machine. Run genhtml with \
    --no-source, or name HTCondor's sources of this release with --source DIR.";

/// Show which lines and functions of libclassad a corpus reaches
///
/// An input may also be a folder of programs. With none, it takes the built-in seeds.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  classad-diff generate --count 100000 | classad-diff coverage --lines -"
)]
pub struct CoverageCommand {
    /// A libclassad with line tables
    #[arg(long, default_value = "libclassad")]
    engine: Spec,
    /// Also report each function
    #[arg(long)]
    functions: bool,
    /// List the lines that were never reached, by function
    #[arg(long)]
    unreached: bool,
    /// Write an lcov trace to this file. genhtml needs --source, or its own --no-source
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// HTCondor's sources of the same release, for the paths in the trace [default: as compiled]
    #[arg(long, value_name = "DIR", requires = "lcov")]
    source: Option<PathBuf>,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    inputs: Inputs,
}

impl CoverageCommand {
    pub fn run(self, json: bool) -> Result<Exit> {
        let (mut meter, reading) =
            (Meter::new(self.engine.start()?)?, self.inputs.reading(self.asking.for_fuzzing()?));
        if self.inputs.sources().is_empty() {
            corpus::seeds().into_iter().try_for_each(|program| meter.add(program))?;
        }
        for source in self.inputs.sources() {
            match &source {
                Source::File(folder) if folder.is_dir() => {
                    let programs = corpus::load(folder, &reading.settings)?;
                    ensure!(!programs.is_empty(), "{}: no programs found", folder.display());
                    programs.into_iter().try_for_each(|program| meter.add(program))?;
                }
                _ => source.read(&reading, &mut |item| meter.add(item?.program))?,
            }
        }
        let coverage = meter.finish()?;
        if let Some(file) = &self.lcov {
            let paths = coverage.source_paths(self.source.as_deref())?;
            write_atomically(file, coverage.lcov(&paths)?.as_bytes())?;
            if !paths.values().all(|path| path.is_file()) {
                eprintln!("{NO_SOURCES}");
            }
        }
        let (files, mut out) = (coverage.by_file(), io::stdout());
        let core = FileCoverage::core(&files);
        if json {
            print_json(
                &json!({"core": core, "files": files, "functions": coverage.by_function()}),
            )?;
            return Ok(Exit::Agreement);
        }
        let functions =
            if self.functions || self.unreached { coverage.by_function() } else { Vec::new() };
        for file in files.iter().chain([&core]) {
            writeln!(
                out,
                "{:5.1}% {:5} of {:5}  {}",
                file.percent(),
                file.reached,
                file.lines,
                file.file
            )?;
            for function in functions.iter().filter(|f| {
                f.file == file.file && (self.functions || !f.unreached_lines.is_empty())
            }) {
                let missed: Vec<_> = function
                    .unreached_lines
                    .iter()
                    .filter(|_| self.unreached)
                    .map(u32::to_string)
                    .collect();
                let lines = function.reached + function.unreached_lines.len();
                writeln!(
                    out,
                    "       {:5} of {lines:5}    {} {}",
                    function.reached,
                    function.function,
                    missed.join(" ")
                )?;
            }
        }
        Ok(Exit::Agreement)
    }
}
