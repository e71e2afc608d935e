//! Builds and runs plain.cc, against which every speed is measured.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use classad_oracle::Installation;
use tempfile::TempDir;

use crate::command::checkout;

/// It ends when this is dropped, which closes its input.
pub struct Plain {
    process: Child,
    answers: BufReader<ChildStdout>,
    scratch: TempDir,
}

impl Plain {
    pub fn start() -> Result<Plain> {
        let (installation, scratch) = (Installation::reference()?, tempfile::tempdir()?);
        let (program, libraries) = (scratch.path().join("plain"), installation.library_directory());
        let mut compile = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()));
        compile.args(["-std=c++20", "-O2", "-o"]).arg(&program);
        compile.arg(checkout().join("bench/src/speed/plain.cc"));
        compile.arg("-I").arg(checkout().join("oracle/shim"));
        compile.arg("-isystem").arg(installation.headers());
        compile.arg("-Wl,--allow-shlib-undefined").args(installation.libraries());
        ensure!(compile.status()?.success(), "plain.cc does not compile");
        let mut run = Command::new(program);
        run.env_clear().env("LD_LIBRARY_PATH", libraries).env("TZ", "UTC");
        let mut process = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(process.stdout.take().context("no pipe")?);
        Ok(Plain { process, answers, scratch })
    }

    /// The seconds that a command took, and its count.
    pub fn time(&mut self, command: &str) -> Result<(f64, usize)> {
        writeln!(self.process.stdin.as_ref().context("no pipe")?, "{command}")?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        let (seconds, count) = answer.trim().split_once(' ').context("plain.cc has crashed")?;
        Ok((seconds.parse()?, count.parse()?))
    }

    /// `name` is `texts`, `slots` or `job`.
    pub fn load(&mut self, name: &str, texts: &[impl AsRef<[u8]>]) -> Result<()> {
        let file = self.scratch.path().join(name);
        let ended = texts.iter().flat_map(|text| [text.as_ref(), b"\0"]);
        std::fs::write(&file, ended.collect::<Vec<_>>().concat())?;
        let (_, count) = self.time(&format!("{name} {}", file.display()))?;
        ensure!(count == texts.len(), "plain.cc read {count} of {} {name}", texts.len());
        Ok(())
    }
}
