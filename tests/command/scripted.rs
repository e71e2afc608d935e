//! A folder with an adapter in it whose faults a test decides, and can change.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::harness::{CHECKOUT, PROGRAM, Ran, python, run_in};

pub struct Scripted(tempfile::TempDir);

impl Scripted {
    /// See scripted_adapter.py for what a script holds.
    pub fn new(script: &Value) -> Scripted {
        let scripted = Scripted(tempfile::tempdir().unwrap());
        scripted.change(script);
        scripted
    }

    pub fn change(&self, script: &Value) {
        fs::write(self.path("script"), script.to_string()).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn engines(&self) -> [String; 4] {
        let adapter = python(&format!(
            "'{CHECKOUT}/tests/fixtures/scripted_adapter.py' script '{PROGRAM}' serve"
        ));
        ["--left".into(), adapter, "--right".into(), "rust".into()]
    }

    /// Runs a subcommand on the adapter and the Rust engine.
    pub fn compare(&self, words: &[&str]) -> Ran {
        run_in(&self.0, &[words, &self.engines().each_ref().map(String::as_str)].concat())
    }

    pub fn fuzz(&self, count: &str, more: &[&str]) -> Ran {
        self.compare(&[&["run", "--jobs", "1", "--seed", "1", "--count", count], more].concat())
    }

    pub fn record(&self, ads: &[&str]) {
        let inputs = ads.iter().flat_map(|ad| ["-e", ad]);
        self.compare(
            &["check", "--ledger", "findings"].into_iter().chain(inputs).collect::<Vec<_>>(),
        )
        .exits(1);
    }

    pub fn ledger(&self, words: &[&str]) -> Ran {
        run_in(&self.0, &[&["ledger"], words].concat())
    }

    pub fn bugs(&self) -> Vec<Value> {
        self.ledger(&["bugs", "--json"]).exits(0).json().as_array().unwrap().clone()
    }

    /// The one bug with a reproducer that has this text in it.
    #[track_caller]
    pub fn bug(&self, text: &str) -> Value {
        let mut bugs = self.bugs();
        bugs.retain(|bug| bug["reproducers"].to_string().contains(text));
        assert_eq!(bugs.len(), 1, "{text}: {bugs:#?}");
        bugs.remove(0)
    }

    pub fn id(&self, text: &str) -> String {
        self.bug(text)["id"].as_str().unwrap().into()
    }

    /// The programs that the adapter has been sent, a line each.
    pub fn requests(&self) -> String {
        fs::read_to_string(self.path("requests")).unwrap_or_default()
    }
}
