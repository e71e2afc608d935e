//! Replays findings on every installed release, to see where each first appears.

use anyhow::Result;
use serde::Serialize;

use crate::checks::{Mode, Pair};
use crate::engines::{RUST, Spec};
use crate::ledger::Case;
use crate::model::canon::Tolerance;
use crate::triage::Signature;

#[derive(Serialize)]
pub struct History {
    pub signature: Signature,
    /// The oldest release that answers as the finding's right engine did, or its left if that is ours.
    pub first: Option<String>,
    /// Oldest first.
    pub answers: Vec<ReleaseAnswer>,
}

#[derive(Serialize)]
pub struct ReleaseAnswer {
    pub release: String,
    pub answer: String,
}

pub fn histories(cases: &[&Case]) -> Result<Vec<History>> {
    let blank = |case: &&Case| History {
        signature: case.signature.clone(),
        first: None,
        answers: Vec::new(),
    };
    let mut histories: Vec<_> = cases.iter().map(blank).collect();
    for release in classad_oracle::installed_releases()? {
        let mut pair = Pair::with_ours(&Spec::Release(release.clone()))?;
        for (case, history) in cases.iter().zip(&mut histories) {
            let found =
                pair.compare(&[&case.program()?], case.check(), Mode::FULL, Tolerance::Exact)?;
            let [_, outcome] = found[0].results.outcomes();
            let side = usize::from(case.engines[1].name != RUST);
            let answer = outcome.describe();
            if answer == case.answers[side] {
                history.first.get_or_insert(release.clone());
            }
            history.answers.push(ReleaseAnswer { release: release.clone(), answer });
        }
    }
    Ok(histories)
}
