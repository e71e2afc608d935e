//! Keeps the ledger for the threads of one run: what is written, and how often each bug was hit.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::replay::causes_of_old_findings;
use super::survey::Survey;
use crate::checks::{Class, Pair};
use crate::engines::Identity;
use crate::ledger::{Bug, Case, Index, KnownBug, Learned, Ledger, Novelty, Shelf, Status};
use crate::model::Program;
use crate::model::canon::Tolerance;
use crate::text::pasteable;
use crate::triage::{Cause, Finding, Signature, Whose};

/// How often something was hit, and what it was when the run met it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tally {
    pub hits: u64,
    #[serde(rename = "standing")]
    pub novelty: Novelty,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BugTally {
    pub id: String,
    pub title: String,
    #[serde(flatten)]
    pub tally: Tally,
}

pub struct Recorder {
    /// The shelf of the run's own pair.
    pub shelf: Shelf,
    pub tolerance: Tolerance,
    pub(super) survey: Survey,
    learned: Learned,
    /// The bugs that the ledger had at the start.
    old: HashSet<String>,
    state: Mutex<State>,
}

/// A bug that this run has found or opened again. Only these gain findings, so a run that finds
/// nothing changes no file.
struct Discovery {
    id: String,
    novelty: Novelty,
    /// `None` once it has been announced.
    found_at: Option<Instant>,
}

struct State {
    ledger: Ledger,
    /// Emptied whenever the ledger changes.
    indexes: HashMap<Shelf, Arc<Index>>,
    discoveries: Vec<Discovery>,
    /// Discoveries that turned out to be another bug, and that bug.
    joined: HashMap<String, String>,
    hits: BTreeMap<String, u64>,
    /// The programs that were passed over for undefined behaviour.
    undefined: BTreeSet<String>,
}

impl State {
    fn discover(&mut self, id: &str, novelty: Novelty) {
        self.discoveries.push(Discovery { id: id.into(), novelty, found_at: Some(Instant::now()) });
    }

    fn novelty(&self, bug: &Bug) -> Novelty {
        match self.discoveries.iter().find(|discovery| discovery.id == bug.id) {
            Some(discovery) => discovery.novelty,
            None if self.ledger.status(bug) == Status::Accepted => Novelty::Accepted,
            None => Novelty::Open,
        }
    }

    /// The bugs that were hit: the new ones first, and then by harm and by hits.
    fn hit_bugs(&self) -> Vec<(&Bug, Tally)> {
        let tally = |(id, &hits): (&String, &u64)| {
            self.ledger.get(id).map(|bug| (bug, Tally { hits, novelty: self.novelty(bug) }))
        };
        let mut bugs: Vec<_> = self.hits.iter().filter_map(tally).collect();
        bugs.sort_by_cached_key(|(bug, tally)| (tally.novelty, bug.harm(), u64::MAX - tally.hits));
        bugs
    }
}

impl Recorder {
    pub fn new(ledger: Ledger, pair: &Pair, tolerance: Tolerance) -> Result<Recorder> {
        let (indexes, discoveries, joined, hits, undefined) = Default::default();
        Ok(Recorder {
            shelf: Shelf { engines: pair.identities(), whose: Whose::UnderTest },
            tolerance,
            survey: Survey::default(),
            learned: causes_of_old_findings(&ledger, pair)?,
            old: ledger.bugs().map(|bug| bug.id.clone()).collect(),
            state: Mutex::new(State { ledger, indexes, discoveries, joined, hits, undefined }),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn with_ledger<T>(&self, work: impl FnOnce(&Ledger) -> T) -> T {
        work(&self.state().ledger)
    }

    pub fn index(&self, shelf: &Shelf) -> Arc<Index> {
        let State { ledger, indexes, .. } = &mut *self.state();
        if !indexes.contains_key(shelf) {
            indexes.insert(shelf.clone(), Arc::new(ledger.index(shelf, &self.learned)));
        }
        indexes[shelf].clone()
    }

    pub fn causes(&self, id: &str) -> Vec<Cause> {
        self.with_ledger(|ledger| {
            ledger.get(id).into_iter().flat_map(Bug::causes).cloned().collect()
        })
    }

    /// Whether this run has found the bug, or opened it again.
    pub fn has_found(&self, id: &str) -> bool {
        self.state().discoveries.iter().any(|discovery| discovery.id == id)
    }

    pub fn count(&self, id: &str) {
        let state = &mut *self.state();
        let joined = std::iter::successors(Some(id), |id| state.joined.get(*id).map(|id| &**id));
        *state.hits.entry(joined.last().unwrap_or(id).into()).or_default() += 1;
    }

    /// That is a known fault of libclassad, but no ledger can hold it: a release shows no difference.
    pub fn allows_undefined_behaviour(&self) -> bool {
        self.shelf.engines.iter().any(Identity::is_build) && self.with_ledger(Ledger::has_builtin)
    }

    pub fn note_undefined(&self, program: &Program) {
        self.state().undefined.insert(pasteable(&program.to_bytes()));
    }

    pub fn undefined(&self) -> Vec<String> {
        let mut all = Vec::from_iter(self.state().undefined.iter().cloned());
        all.sort_by_key(String::len);
        all
    }

    /// Writes a finding, as a new bug unless another thread or process has just recorded its like, and
    /// returns the bug's id. `cases` are its reproducers. `takers` are bugs that it is known to belong to,
    /// though they may share no key with it.
    pub fn record(
        &self,
        shelf: &Shelf,
        cause: &Cause,
        mut cases: Vec<Case>,
        takers: &[KnownBug],
        is_ruled_out: &dyn Fn(&str) -> bool,
    ) -> Result<String> {
        let state = &mut *self.state();
        let passed_before = cases.iter().any(|case| case.passed_before);
        let found: Vec<_> = state.discoveries.iter().map(|each| each.id.clone()).collect();
        let may_take = |known: &KnownBug| {
            let id = &known.bug.id;
            let is_too_old = passed_before && self.old.contains(id);
            !is_ruled_out(id) && (found.contains(id) || known.takes(cause) && !is_too_old)
        };
        state.indexes.clear();
        let (id, absorbed, is_new) = state.ledger.update(|ledger| {
            let mut alike = ledger.index(shelf, &self.learned).0;
            alike.retain(|known| {
                let is_given = takers.iter().any(|taker| taker.bug.id == known.bug.id);
                known.takes(cause) || known.is_taken_by(cause) || is_given
            });
            let (mut takers, others): (Vec<_>, Vec<_>) = alike.into_iter().partition(may_take);
            takers.sort_by_key(|known| found.iter().position(|id| *id == known.bug.id));
            let Some(home) = takers.first().map(|known| known.bug.id.clone()) else {
                // A merge must not join it to a bug that it only looks like.
                cases[0].moves = u64::from(!others.is_empty());
                let id = ledger.add(shelf.engines.each_ref().map(Identity::label), cases.remove(0));
                ledger.absorb(&id, &[], cases);
                return Ok((id, Vec::new(), true));
            };
            // A program can need two broken relations at once, so that shows no common cause.
            let is_bridged = |known: &&KnownBug| {
                cause.symptom.class != Class::Relation && !self.old.contains(&known.bug.id)
            };
            let mut absorbed = Vec::new();
            if found.contains(&home) {
                absorbed
                    .extend(takers[1..].iter().filter(is_bridged).map(|each| each.bug.id.clone()));
                ledger.absorb(&home, &absorbed, cases);
            }
            Ok((home, absorbed, false))
        })?;
        if is_new {
            state.discover(&id, if passed_before { Novelty::Regression } else { Novelty::New });
        }
        state.discoveries.retain(|discovery| !absorbed.contains(&discovery.id));
        for other in absorbed {
            *state.hits.entry(id.clone()).or_default() += state.hits.remove(&other).unwrap_or(0);
            state.joined.insert(other, id.clone());
        }
        Ok(id)
    }

    /// Records findings that need no triage. Those that are not known become one bug.
    pub fn record_as_one(&self, findings: &[Finding]) -> Result<()> {
        let (index, mut cases) = (self.index(&self.shelf), Vec::new());
        let mut new = None;
        for finding @ Finding { cause, .. } in findings {
            match index.0.iter().find(|known| known.takes(cause)) {
                Some(known) => self.count(&known.bug.id),
                None => {
                    cases.push(Case::new(finding, &cause.program, &self.shelf.engines));
                    new = new.or(Some(cause));
                }
            }
        }
        if let Some(cause) = new {
            self.count(&self.record(&self.shelf, cause, cases, &[], &|_| false)?);
        }
        Ok(())
    }

    /// Opens a fixed bug again, unless another process has just done so.
    pub fn reopen(&self, id: &str) -> Result<()> {
        let state = &mut *self.state();
        state.indexes.clear();
        let is_it = |bug: &&mut Bug| bug.id == id && bug.mark.status == Status::Fixed;
        let reopen =
            |ledger: &mut Ledger| Ok(ledger.bugs_mut().iter_mut().find(is_it).map(Bug::reopen));
        if state.ledger.update(reopen)?.is_some() {
            state.discover(id, Novelty::Regression);
        }
        *state.hits.entry(id.into()).or_default() += 1;
        Ok(())
    }

    /// The new bugs and regressions that are this old and have not been taken before. Waiting
    /// lets a bug's other findings arrive, which may show two to be one.
    pub fn take_discoveries(&self, age: Duration) -> Vec<(Novelty, Bug)> {
        let State { ledger, discoveries, .. } = &mut *self.state();
        let due = |discovery: &mut Discovery| {
            discovery.found_at.take_if(|time| time.elapsed() >= age)?;
            Some((discovery.novelty, ledger.get(&discovery.id)?.clone()))
        };
        discoveries.iter_mut().filter_map(due).collect()
    }

    pub fn bugs(&self) -> Vec<BugTally> {
        let named =
            |(bug, tally): (&Bug, _)| BugTally { id: bug.id.clone(), title: bug.title(), tally };
        self.state().hit_bugs().into_iter().map(named).collect()
    }

    /// How many bugs were hit, and how many of them are new.
    pub fn counts(&self) -> (usize, usize) {
        let state = self.state();
        (state.hits.len(), state.discoveries.len())
    }

    /// The same bugs by signature. A new bug is listed under each of its own, and any bug's hits go to
    /// that of its smallest finding.
    pub fn signatures(&self) -> BTreeMap<Signature, Tally> {
        let mut all = BTreeMap::<Signature, Tally>::new();
        for (bug, Tally { hits, novelty }) in self.state().hit_bugs() {
            for signature in bug.signatures().into_iter().filter(|_| novelty.is_new()) {
                all.entry(signature.clone()).or_insert(Tally { hits: 0, novelty });
            }
            let first = bug.first_case().signature.clone();
            all.entry(first).or_insert(Tally { hits: 0, novelty }).hits += hits;
        }
        all
    }
}
