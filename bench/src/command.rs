//! Runs the command as its users do.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// `./dev bench` builds it beside this program.
pub fn classad_diff() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("classad-diff"))
}

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    let status = Command::new("cp").arg("-rT").args([from, to]).status()?;
    ensure!(status.success(), "cannot copy {}", from.display());
    Ok(())
}

/// Returns the copy's folder.
pub fn copy_committed_ledger(into: &Path) -> Result<PathBuf> {
    let copy = into.join("ledger");
    std::fs::create_dir_all(into)?;
    copy_folder(&checkout().join("findings"), &copy)?;
    Ok(copy)
}

pub fn summary_of_run(ledger: &Path, words: &[&str]) -> Result<serde_json::Value> {
    let mut run = Command::new(classad_diff()?);
    run.env_remove("LD_LIBRARY_PATH").args(["run", "--json", "--ledger"]).arg(ledger).args(words);
    let output = run.output()?;
    serde_json::from_slice(&output.stdout)
        .with_context(|| format!("`run` failed: {}", String::from_utf8_lossy(&output.stderr)))
}
