//! The conformance corpus in a nightly run. An entry that the engine has never passed is for someone to
//! look at. One that it passed on an earlier night and fails now is a regression.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Health, Runner, attention_if};
use crate::conformance::{Corpus, Origin};
use crate::engines::{match_of, subject};
use crate::files::write_atomically;
use crate::model::Program;
use crate::text::short_hash;

#[derive(Deserialize)]
struct Score {
    passed: u64,
    failed: u64,
    entries: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    name: String,
    status: String,
    verdict: String,
    listed: bool,
}

/// What the stage hands to the rest of the night.
pub struct Conformed {
    /// The programs of the normative entries that fail: those that passed before, and the others.
    pub regressed: Vec<Program>,
    pub failing: Vec<Program>,
    file: PathBuf,
    passing: BTreeSet<String>,
}

impl Conformed {
    /// Call once the report is written, so that a run that is killed loses no regression.
    pub fn keep(&self) -> Result<()> {
        fs::create_dir_all(self.file.parent().context("it has no folder")?)?;
        write_atomically(&self.file, &serde_json::to_vec_pretty(&self.passing)?)
    }
}

pub fn run(runner: &Runner<'_>) -> Result<(Conformed, Health, String)> {
    let engines = runner.pair()?.identities();
    let mut child = runner.child("conformance", std::env::current_exe()?);
    child.command.args(["conformance", "run", "--json", "--engine", &engines[0].spec]);
    let Score { passed, failed, entries } = serde_json::from_slice(&child.output(&[0, 1])?)?;
    // It is kept with the working corpus, which is what travels from night to night.
    let name = short_hash(subject(&engines));
    let file = runner.schedule.out.join(format!("corpus/conformance-{name}.json"));
    let mut passing: BTreeSet<String> = match file.exists() {
        true => serde_json::from_slice(&fs::read(&file)?)
            .with_context(|| format!("{} is damaged; delete it", file.display()))?,
        false => BTreeSet::new(),
    };
    let (corpus, mut detail) = (
        Corpus::load(Origin::choose(None))?,
        format!("{}: {passed} passed, {failed} failed", engines[0].spec),
    );
    let (mut regressed, mut failing, mut health) =
        (Vec::new(), Vec::new(), attention_if(failed > 0));
    for row in entries.into_iter().filter(|row| row.status == "normative") {
        if row.verdict == "passed" {
            passing.insert(row.name);
        } else if row.verdict == "mismatch" {
            let passed_before = passing.remove(&row.name);
            let entry = corpus.entries.iter().find(|entry| entry.name == row.name && !row.listed);
            let Some(entry) = entry else { continue };
            let program = match &entry.partner {
                Some(partner) => match_of(&entry.input, partner),
                None => Some(entry.input.clone()),
            };
            if passed_before {
                health = Health::Regressed;
                regressed.extend(program);
                detail += &format!("\nregression, it passed before: {}", row.name);
            } else {
                failing.extend(program);
                detail += &format!("\nfailed: {}", row.name);
            }
        }
    }
    Ok((Conformed { regressed, failing, file, passing }, health, detail))
}
