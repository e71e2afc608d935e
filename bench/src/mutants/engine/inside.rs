//! This very program, built with a mutant of the engine. The generator and triage use the engine
//! too, so only a run inside it can tell which programs it tries.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, io};

use anyhow::Result;
use classad_diff::internals::{Rust, Spec, serve};

use super::TOLERANCE;
use crate::hidden::recording::Log;
use crate::hidden::runs::{self, Ending, Run, Size};

/// A mutant may allocate for ever. The limit is in kilobytes.
const LIMIT_MEMORY: &str = "ulimit -d 4000000";
/// A mutant may also loop where the run's own limit cannot stop it.
const GRACE: Duration = Duration::from_secs(15);
const PROGRAMS: &str = "programs.json";
const RESULT: &str = "result.json";

/// What a mutated copy is asked to do.
#[derive(clap::Subcommand)]
pub enum Errand {
    #[command(hide = true)]
    RunOwnEngine { folder: PathBuf, ledger: PathBuf, count: u64, cap: u64, seed: u64 },
    #[command(hide = true)]
    ServeOwnEngine,
}

impl Errand {
    pub fn run(self) -> Result<()> {
        match self {
            Errand::RunOwnEngine { folder, ledger, count, cap, seed } => {
                let (log, size) = (Log::default(), Size { count, cap: Duration::from_secs(cap) });
                let engines = [log.around(Spec::RUST.start()?), Spec::Reference.start()?];
                let run = runs::in_process(engines, &ledger, TOLERANCE, size, seed)?;
                if run.ending == Ending::Passed {
                    log.save(&folder.join(PROGRAMS))?;
                }
                let result = (run.ending as i32, run.reported, run.is_capped);
                Ok(fs::write(folder.join(RESULT), serde_json::to_vec(&result)?)?)
            }
            Errand::ServeOwnEngine => {
                serve(&mut Rust::default(), None, io::stdin().lock(), io::stdout())
            }
        }
    }
}

/// A folder with a mutated copy, and what that has written.
pub struct Mutated<'m> {
    pub folder: &'m Path,
}

impl Mutated<'_> {
    pub fn program(&self) -> PathBuf {
        self.folder.join("mutant")
    }

    pub fn run(&self, ledger: &Path, size: Size, seed: u64) -> Result<Run> {
        let seconds = (size.cap + GRACE).as_secs();
        let limited = format!("{LIMIT_MEMORY}; exec timeout --signal=KILL {seconds} \"$@\"");
        let mut run = Command::new("sh");
        run.args(["-c", &limited, "sh"]).arg(self.program()).arg("run-own-engine");
        run.args([self.folder, ledger]);
        run.args([size.count, size.cap.as_secs(), seed].map(|number| number.to_string()));
        if !run.env_remove("LD_LIBRARY_PATH").stderr(Stdio::null()).status()?.success() {
            return Ok(Run::broken());
        }
        let (status, reported, is_capped) =
            serde_json::from_slice(&fs::read(self.folder.join(RESULT))?)?;
        Ok(Run { ending: Ending::of(status), reported, is_capped })
    }

    /// What its engine was asked in a run that passed.
    pub fn log(&self) -> Result<Log> {
        Log::load(&self.folder.join(PROGRAMS))
    }

    pub fn as_adapter(&self) -> Spec {
        let program = self.program();
        Spec::Command(format!("{LIMIT_MEMORY}; exec '{}' serve-own-engine", program.display()))
    }
}
