//! Holds `upgrade` to HTCondor's own matcher, and to plain evaluation of what it proposes.

mod policy;
pub mod rewrites;
pub mod scale;
mod verdicts;

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::command::classad_diff;

pub const RELEASES: [&str; 2] = ["23.0.3", "25.7.2"];

pub fn command(folder: &Path, words: &[&str]) -> Result<Command> {
    let mut command = Command::new(classad_diff()?);
    command.current_dir(folder).env_remove("LD_LIBRARY_PATH");
    command.args(["upgrade", "--json", "--from", RELEASES[0], "--to", RELEASES[1]]).args(words);
    Ok(command)
}

fn report(folder: &Path, words: &[&str]) -> Result<serde_json::Value> {
    let output = command(folder, words)?.output()?;
    serde_json::from_slice(&output.stdout)
        .with_context(|| format!("`upgrade` failed: {}", String::from_utf8_lossy(&output.stderr)))
}

pub fn run(seed: u64) -> Result<()> {
    let folder = tempfile::tempdir()?;
    verdicts::run(folder.path(), seed)?;
    rewrites::run(folder.path(), seed)
}
