//! A folder to run `classad-diff conformance` in.

use std::fs;
use std::path::PathBuf;
use std::process::Output;

use assert_cmd::Command;
use serde_json::Value;
use tempfile::TempDir;

pub const ABOUT: &str = r#"{"description": "One is one.", "source": "Manual: Literals"}"#;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn empty() -> Scratch {
        Scratch(TempDir::new().unwrap())
    }

    /// With the sound entry `one` in the default corpus.
    pub fn with_entry() -> Scratch {
        let scratch = Scratch::empty();
        scratch.entry("one", ABOUT, "[a = 1]", r#"{"values": {"a": {"integer": "1"}}}"#);
        scratch
    }

    pub fn entry(&self, name: &str, about: &str, input: &str, expected: &str) {
        for (file, content) in
            [("entry.json", about), ("input.ad", input), ("expected.json", expected)]
        {
            self.write(&format!("corpus/conformance/{name}/{file}"), content);
        }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_classad-diff"));
        command.current_dir(self.0.path()).args(arguments);
        command
    }

    fn conformance(&self, status: i32, arguments: &[&str]) -> Output {
        self.command(&["conformance"]).args(arguments).assert().code(status).get_output().clone()
    }

    pub fn text(&self, status: i32, arguments: &[&str]) -> String {
        String::from_utf8(self.conformance(status, arguments).stdout).unwrap()
    }

    pub fn json(&self, status: i32, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.text(status, &[arguments, &["--json"]].concat())).unwrap()
    }

    /// What a command that could not do its job wrote to standard error.
    pub fn refusal(&self, arguments: &[&str]) -> String {
        String::from_utf8(self.conformance(2, arguments).stderr).unwrap()
    }
}
