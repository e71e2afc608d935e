//! Takes a program on which the engines differ all the way into the ledger.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::canon::Tolerance;
use crate::engines::Identity;
use crate::ledger::{Case, Ledger, Standing};
use crate::program::Program;
use crate::triage::{Finding, Key, Signature, Triage};

/// A finding that was not in the ledger.
#[derive(Clone, Debug)]
pub struct News {
    pub standing: Standing,
    pub signature: Signature,
    pub case: Case,
    /// This run has already brought news of its entry.
    pub follows: bool,
}

/// How often an entry was hit, and what it was when the run met it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tally {
    pub hits: u64,
    pub standing: Standing,
}

/// Shared by the jobs of one run.
pub struct Recorder {
    engines: [Identity; 2],
    pair: [String; 2],
    pub tolerance: Tolerance,
    state: Mutex<State>,
}

struct State {
    ledger: Ledger,
    tallies: BTreeMap<Signature, Tally>,
    /// Findings that a job is confirming.
    claimed: HashSet<Key>,
}

impl State {
    fn count(&mut self, signature: &Signature, standing: Standing) {
        let tally = self.tallies.entry(signature.clone()).or_insert(Tally { hits: 0, standing });
        *tally = Tally { hits: tally.hits + 1, standing: standing.min(tally.standing) };
    }
}

impl Recorder {
    pub fn new(ledger: Ledger, engines: [Identity; 2], tolerance: Tolerance) -> Recorder {
        let state = Mutex::new(State { ledger, tallies: BTreeMap::new(), claimed: HashSet::new() });
        Recorder { pair: engines.each_ref().map(Identity::label), engines, tolerance, state }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tallies(&self) -> BTreeMap<Signature, Tally> {
        self.state().tallies.clone()
    }

    /// Files every difference in a program. `None` if none of them held up.
    pub fn investigate(&self, triage: &mut Triage, program: &Program) -> Result<Option<Vec<News>>> {
        let mut findings = triage.explain(program, self.tolerance)?;
        let is_news =
            |finding: &Finding| self.state().ledger.standing(&self.pair, &finding.key).is_news();
        if findings.iter().any(|finding| finding.met_deadline() && is_news(finding)) {
            findings = triage.explain_patiently(program, self.tolerance)?;
        }
        let mut news = Vec::new();
        for finding in &findings {
            news.extend(self.file(triage, finding)?);
        }
        Ok((!findings.is_empty()).then_some(news))
    }

    /// A known finding is only counted. News is confirmed, reduced and recorded.
    pub fn file(&self, triage: &mut Triage, finding: &Finding) -> Result<Option<News>> {
        {
            let mut state = self.state();
            let standing = state.ledger.standing(&self.pair, &finding.key);
            if !standing.is_news() {
                state.count(&finding.key.signature, standing);
            }
            if !standing.is_news() || !state.claimed.insert(finding.key.clone()) {
                return Ok(None);
            }
        }
        let Some(confirmed) = triage.confirm(finding)? else {
            self.state().claimed.remove(&finding.key);
            return Ok(None);
        };
        let mut state = self.state();
        state.claimed.remove(&finding.key);
        let standing = state.ledger.record(&confirmed, &self.engines)?;
        let follows = state
            .tallies
            .get(&confirmed.key.signature)
            .is_some_and(|tally| tally.standing.is_news());
        state.count(&confirmed.key.signature, standing);
        let case = Case::new(&confirmed, &self.engines);
        Ok(standing.is_news().then_some(News {
            standing,
            signature: confirmed.key.signature,
            case,
            follows,
        }))
    }
}
