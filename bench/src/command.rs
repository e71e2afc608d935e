//! Runs the command as its users do.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use classad_oracle::cache_directory;

/// `./dev bench` builds it beside this program, and `./dev test` one folder above the tests.
pub fn classad_diff() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(if cfg!(test) {
        "../classad-diff"
    } else {
        "classad-diff"
    }))
}

/// One of a release's own tools, which reads nothing of this machine's configuration.
pub fn htcondor_tool(folder: &Path, release: &str, name: &str) -> Result<Command> {
    let mut tool =
        Command::new(cache_directory()?.join(format!("htcondor-utils-{release}/bin/{name}")));
    tool.current_dir(folder).env_clear().env("CONDOR_CONFIG", "ONLY_ENV");
    tool.env("_CONDOR_NETWORK_INTERFACE", "127.0.0.1");
    Ok(tool)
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

pub fn on_two_threads<T: Send>(work: impl Fn(usize) -> Result<T> + Sync) -> Result<[T; 2]> {
    std::thread::scope(|scope| {
        let other = scope.spawn(|| work(1));
        Ok([work(0)?, other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?])
    })
}
