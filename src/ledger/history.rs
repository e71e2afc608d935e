//! Replays entries on every installed release, to see where each first appears.

use anyhow::Result;
use serde::Serialize;

use super::Entry;
use crate::engines::{DEADLINE, Spec};
use crate::triage::{Pair, Signature};

#[derive(Serialize)]
pub struct History {
    pub signature: Signature,
    /// The oldest release that answers as the entry's right engine did, or its left if that is ours.
    pub first: Option<String>,
    /// Oldest first.
    pub answers: Vec<ReleaseAnswer>,
}

#[derive(Serialize)]
pub struct ReleaseAnswer {
    pub release: String,
    pub answer: String,
}

pub fn histories(entries: &[&Entry]) -> Result<Vec<History>> {
    let blank = |entry: &&Entry| History {
        signature: entry.signature.clone(),
        first: None,
        answers: Vec::new(),
    };
    let mut histories: Vec<_> = entries.iter().map(blank).collect();
    for release in classad_oracle::installed_releases()? {
        let mut pair = Pair::start(&Spec::Rust, &Spec::Release(release.clone()))?;
        for (entry, history) in entries.iter().zip(&mut histories) {
            let case = entry.first_case();
            let [_, outcome] = pair.observe_carefully(&case.program()?, DEADLINE)?.outcomes();
            let side = usize::from(case.engines[1].name != "rust");
            let answer = outcome.describe();
            if answer == case.answers[side] {
                history.first.get_or_insert(release.clone());
            }
            history.answers.push(ReleaseAnswer { release: release.clone(), answer });
        }
    }
    Ok(histories)
}
