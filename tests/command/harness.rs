//! Starts the command, waits for it, and names engines for it to compare.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_classad-diff");
pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
/// Far longer than any wait takes. It only turns a hang into a failure.
const LONGEST_WAIT: Duration = Duration::from_secs(240);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(self.status, status, "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Ran {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().expect("no signal ends it");
        Ran { status, out: text(&output.stdout), err: text(&output.stderr) }
    }
}

pub fn command(folder: impl AsRef<Path>, words: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.current_dir(folder).args(words);
    command
}

pub fn finish(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

pub fn run_in(folder: impl AsRef<Path>, words: &[&str]) -> Ran {
    finish(&mut command(folder, words))
}

/// Runs in an empty folder, so that nothing is written to the checkout's ledger.
pub fn run(words: &[&str]) -> Ran {
    run_on(words, b"")
}

pub fn run_on(words: &[&str], input: &[u8]) -> Ran {
    output_on(words, input).into()
}

pub fn output_on(words: &[&str], input: &[u8]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    assert_cmd::Command::from(command(&folder, words)).write_stdin(input).output().unwrap()
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < LONGEST_WAIT, "waited in vain");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn descendants(process: u32) -> Vec<u32> {
    let children = std::fs::read_to_string(format!("/proc/{process}/task/{process}/children"))
        .unwrap_or_default();
    children
        .split_whitespace()
        .map(|id| id.parse().unwrap())
        .flat_map(|child| [vec![child], descendants(child)].concat())
        .collect()
}

/// The rows of a table in tests/answers, each split at its first tab.
pub fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_once('\t').unwrap())
}

/// A table's program as a file holds it. In one with settings, `\n` ends a line.
pub fn program_file(cell: &str) -> String {
    if cell.starts_with("//!") { cell.replace("\\n", "\n") } else { format!("//!\n{cell}") }
}

/// The engine that a Python script is.
pub fn python(script_and_arguments: &str) -> String {
    let interpreter = std::env::var("CLASSAD2_PYTHON").expect(
        "CLASSAD2_PYTHON must name a Python that has adapters/requirements.txt; ./dev test sets it",
    );
    format!("exec:exec '{interpreter}' {script_and_arguments}")
}

/// The Rust engine, with one of the faults in faulty_adapter.py.
pub fn faulty(fault: &str) -> String {
    python(&format!("'{CHECKOUT}/tests/fixtures/faulty_adapter.py' {fault} '{PROGRAM}' serve"))
}
