//! The program that holds libclassad. It must be an ordinary build: with a sanitizer, a fault
//! would look different from a fuzz target than from `run`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

static PROGRAM: OnceLock<Result<PathBuf, String>> = OnceLock::new();

/// Call first in `main`. If this process was started as a worker, it serves requests and never
/// returns. Otherwise it registers this executable as the one to start workers from.
pub fn be_own_worker() {
    classad_oracle::serve_if_asked();
    // Unlike the program's path, this link survives a rebuild in the middle of a run.
    PROGRAM.get_or_init(|| Ok("/proc/self/exe".into()));
}

pub fn worker_program() -> Result<PathBuf> {
    let find = || match std::env::var_os("CLASSAD_DIFF_WORKER") {
        Some(program) => Ok(program.into()),
        None => build().map_err(|error| {
            format!("{error:#}; set CLASSAD_DIFF_WORKER to a classad-diff program")
        }),
    };
    PROGRAM.get_or_init(find).clone().map_err(anyhow::Error::msg)
}

fn build() -> Result<PathBuf> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR"));
    let target = checkout.join("target/worker");
    let program = target.join("worker/classad-oracle");
    if !program.exists() {
        eprintln!("Building the libclassad worker");
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(checkout).args([
        "build",
        "--quiet",
        "--profile=worker",
        "--package",
        "classad-oracle",
    ]);
    // cargo-fuzz passes its instrumentation down through these.
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if name.ends_with("RUSTFLAGS")
            || name.starts_with("CARGO_PROFILE_")
            || name == "CARGO_BUILD_TARGET"
        {
            cargo.env_remove(&*name);
        }
    }
    let output = cargo
        .arg("--target-dir")
        .arg(&target)
        .stdin(Stdio::null())
        .output()
        .context("cannot run cargo")?;
    ensure!(
        output.status.success(),
        "cannot build the worker: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(program)
}
