//! A folder to run `classad-diff conformance` in.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Ran, run_in};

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

    pub fn run(&self, words: &[&str]) -> Ran {
        run_in(&self.0, words)
    }

    #[track_caller]
    fn conformance(&self, status: i32, words: &[&str]) -> Ran {
        self.run(&[&["conformance"], words].concat()).exits(status)
    }

    pub fn text(&self, status: i32, words: &[&str]) -> String {
        self.conformance(status, words).out
    }

    pub fn json(&self, status: i32, words: &[&str]) -> Value {
        self.conformance(status, &[words, &["--json"]].concat()).json()
    }

    /// What a command that could not do its job wrote to standard error.
    pub fn refusal(&self, words: &[&str]) -> String {
        self.conformance(2, words).err
    }
}
