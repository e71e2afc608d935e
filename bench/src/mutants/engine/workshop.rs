//! A clone of the checkout's HEAD, in which one mutant after another is built. It stays under
//! `target`, since a first build takes minutes and a later one seconds.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::command::checkout;

/// Flattening, matching, printing, JSON and XML: where the accepted faults of libclassad lie thickest.
const FILES: [&str; 5] = [
    "engine/src/eval/flatten.rs",
    "engine/src/matching.rs",
    "engine/src/print/*.rs",
    "engine/src/parse/json.rs",
    "engine/src/parse/xml.rs",
];

/// Changes to the `dev` profile, which is incremental, for the crates that each mutant rebuilds.
const PROFILE: [&str; 6] = [
    "classad.debug=false",
    "classad-diff.debug=false",
    "classad-bench.debug=false",
    "classad-bench.opt-level=0",
    "classad-bench.strip=true",
    "classad-oracle.debug=false",
];

pub struct Mutant {
    pub name: String,
    file: String,
    diff: String,
}

pub struct Workshop {
    folder: PathBuf,
    /// Two benchmarks at once would build each other's mutants.
    _lock: File,
}

impl Workshop {
    pub fn open() -> Result<Workshop> {
        let checkout = checkout().canonicalize()?;
        let folder = checkout.join("target/engine-mutants");
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.with_extension("lock"))?;
        lock.lock()?;
        let workshop = Workshop { folder, _lock: lock };
        workshop.require("git", &["init"])?;
        workshop.require("git", &["fetch", &checkout.to_string_lossy(), "HEAD"])?;
        workshop.require("git", &["checkout", "--force", "--detach", "FETCH_HEAD"])?;
        Ok(workshop)
    }

    fn output(&self, program: &str, words: &[&str]) -> Result<Output> {
        let mut command = Command::new(program);
        // Git's variables would point it at the checkout, where `--force` would undo someone's work.
        for name in ["LD_LIBRARY_PATH", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        let output = command.current_dir(&self.folder).args(words).output();
        output.with_context(|| format!("cannot run {program}"))
    }

    fn require(&self, program: &str, words: &[&str]) -> Result<Vec<u8>> {
        let Output { status, stdout, stderr } = self.output(program, words)?;
        let said = String::from_utf8_lossy(&stderr);
        ensure!(status.success(), "`{program} {}` failed: {said}", words.join(" "));
        Ok(stdout)
    }

    pub fn mutants(&self) -> Result<Vec<Mutant>> {
        let mut words = vec!["mutants", "--list", "--json", "--package", "classad"];
        words.extend(FILES.iter().flat_map(|file| ["--file", file]));
        let listed: Vec<Value> = serde_json::from_slice(&self.require("cargo", &words)?)?;
        let read = |mutant: &Value| {
            let text = |field: &str| mutant[field].as_str().map(String::from);
            Some(Mutant { name: text("name")?, file: text("file")?, diff: text("diff")? })
        };
        listed.iter().map(read).collect::<Option<_>>().context("a mutant lacks a name or a diff")
    }

    /// Builds this program with a mutant, or with none. False if that does not compile.
    pub fn build(&self, mutant: Option<&Mutant>, program: &Path) -> Result<bool> {
        self.require("git", &["checkout", "."])?;
        if let Some(Mutant { file, diff, .. }) = mutant {
            let patch = self.folder.with_extension("patch");
            fs::write(&patch, diff)?;
            self.require("patch", &[file, &patch.to_string_lossy()])?;
        }
        let profile = PROFILE.map(|setting| format!("--config=profile.dev.package.{setting}"));
        let mut words = vec!["build", "--locked", "--package=classad-bench", "--target-dir=target"];
        words.extend(profile.iter().map(String::as_str));
        let is_built = self.output("cargo", &words)?.status.success();
        if is_built {
            // Another thread's child could inherit a file that this process has open for writing,
            // and the copy could then not be run.
            let program = std::path::absolute(program)?;
            self.require("cp", &["target/debug/classad-bench", &program.to_string_lossy()])?;
        }
        Ok(is_built)
    }
}
