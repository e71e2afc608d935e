//! Keeps the ledger for the threads of one run: which bug a finding belongs to, what is written,
//! and how often each bug was hit.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::blame::blame;
use super::replay::{Replayed, causes_of_old_findings, replay};
use crate::compare::{Class, Pair};
use crate::engines::{Identity, lineage};
use crate::ledger::{Bug, Case, KnownBug, Ledger, Novelty, Status};
use crate::model::canon::Tolerance;
use crate::text::pasteable;
use crate::triage::{
    Cause, Finding, Reduced, Signature, Triage, confirm, rests_on_undefined_behaviour, witness,
};

/// A difference that was put down to a bug.
#[derive(Clone, Debug)]
pub struct Hit {
    pub bug: String,
    pub signature: Signature,
}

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
    engines: [Identity; 2],
    pair: [String; 2],
    pub tolerance: Tolerance,
    state: Mutex<State>,
}

/// A bug that this run has found or opened again. These gain findings on disk at once.
struct Discovery {
    id: String,
    novelty: Novelty,
    /// `None` once it has been announced.
    found_at: Option<Instant>,
}

struct State {
    ledger: Ledger,
    /// The ledger's bugs, with the causes in `learned`.
    known: Arc<[Arc<KnownBug>]>,
    /// Causes that are not written, since a run that finds nothing new changes no file.
    learned: HashMap<String, Vec<Cause>>,
    /// The further findings of known bugs, for `keep_further_findings`.
    unwritten: HashMap<String, Vec<Case>>,
    black_box: bool,
    discoveries: Vec<Discovery>,
    /// Discoveries that turned out to be another bug, and that bug.
    joined: HashMap<String, String>,
    hits: BTreeMap<String, BTreeMap<Signature, u64>>,
    /// The programs that were passed over for undefined behaviour.
    undefined: BTreeSet<String>,
}

/// A ledger's bugs for these engines, each with the causes that this run has learned of it.
fn known(
    ledger: &Ledger,
    engines: &[Identity; 2],
    learned: &HashMap<String, Vec<Cause>>,
) -> Vec<KnownBug> {
    let mut bugs = ledger.known(engines);
    bugs.iter_mut().for_each(|bug| bug.learn(learned.get(&bug.id).cloned().unwrap_or_default()));
    bugs
}

impl State {
    fn refresh(&mut self, engines: &[Identity; 2]) {
        self.known =
            known(&self.ledger, engines, &self.learned).into_iter().map(Arc::new).collect();
    }

    fn discovery(&self, id: &str) -> Option<usize> {
        self.discoveries.iter().position(|discovery| discovery.id == id)
    }

    /// The bugs that explain a cause, the one to file it under first.
    fn explaining(&self, cause: &Cause) -> Vec<Arc<KnownBug>> {
        let mut bugs: Vec<_> =
            self.known.iter().filter(|bug| bug.explains(cause, self.black_box)).cloned().collect();
        bugs.sort_by_key(|bug| {
            (!bug.is_settled, bug.novelty == Novelty::Regression, self.discovery(&bug.id))
        });
        bugs
    }

    fn novelty(&self, id: &str) -> Option<Novelty> {
        let known = || self.known.iter().find(|bug| bug.id == id).map(|bug| bug.novelty);
        self.discovery(id).map(|index| self.discoveries[index].novelty).or_else(known)
    }

    /// Files a finding under `home`, and with it the new bugs that the finding connects it to.
    fn join(&mut self, home: &str, others: &[String], case: Case) -> Result<()> {
        let (is_written, black_box) = (self.discovery(home).is_some(), self.black_box);
        let mut cases = vec![case];
        if !others.is_empty() || is_written {
            self.ledger.update(|ledger| {
                let gone = ledger.bugs_mut().extract_if(.., |bug| others.contains(&bug.id));
                cases.extend(gone.flat_map(|bug| bug.cases));
                for bug in ledger.bugs_mut().iter_mut().filter(|bug| is_written && bug.id == home) {
                    bug.add_what_is_needed(cases.clone(), black_box);
                    cases.retain(|case| !bug.cases.contains(case));
                }
                Ok(())
            })?;
        }
        let mut causes: Vec<_> = cases.iter().filter_map(|case| case.cause.clone()).collect();
        if !is_written {
            self.unwritten.entry(home.into()).or_default().extend(cases);
        }
        for other in others {
            causes.extend(self.learned.remove(other).unwrap_or_default());
            self.discoveries.retain(|discovery| discovery.id != *other);
            for (signature, hits) in self.hits.remove(other).unwrap_or_default() {
                *self.hits.entry(home.into()).or_default().entry(signature).or_default() += hits;
            }
            self.joined.insert(other.clone(), home.into());
        }
        self.learned.entry(home.into()).or_default().extend(causes);
        Ok(())
    }
}

impl Recorder {
    pub fn new(ledger: Ledger, pair: &Pair, tolerance: Tolerance) -> Result<Recorder> {
        let (engines, labels, black_box) = (pair.identities(), pair.labels(), !pair.can_poison());
        let learned = causes_of_old_findings(&ledger, pair)?;
        let (known, unwritten, discoveries, joined, hits, undefined) = Default::default();
        let mut state = State {
            ledger,
            known,
            learned,
            unwritten,
            black_box,
            discoveries,
            joined,
            hits,
            undefined,
        };
        state.refresh(&engines);
        Ok(Recorder { engines, pair: labels, tolerance, state: Mutex::new(state) })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A triage for these engines, which knows the accepted faults.
    pub fn triage(&self, pair: Pair) -> Triage {
        let (mut triage, known) = (Triage::new(pair, self.tolerance), self.known());
        let settled = known.iter().filter(|bug| bug.is_settled);
        triage.accept(settled.flat_map(|bug| bug.causes.clone()).collect());
        triage
    }

    pub fn known(&self) -> Arc<[Arc<KnownBug>]> {
        self.state().known.clone()
    }

    /// Counts a hit, and returns its bug as that is known now.
    pub fn count(&self, hit: &Hit) -> Option<Arc<KnownBug>> {
        let mut state = self.state();
        let id = std::iter::successors(Some(&hit.bug), |id| state.joined.get(*id)).last()?.clone();
        *state.hits.entry(id.clone()).or_default().entry(hit.signature.clone()).or_default() += 1;
        state.known.iter().find(|bug| bug.id == id).cloned()
    }

    /// Finds the bug that a cause belongs to, or records a new one. `None` if fresh engines do
    /// not show the difference, or it rests on undefined behaviour.
    pub fn file(
        &self,
        triage: &mut Triage,
        reduced: &Reduced,
        mut cause: Cause,
    ) -> Result<Option<Hit>> {
        let hit =
            |bug: &str, cause: &Cause| Some(Hit { bug: bug.into(), signature: cause.signature() });
        let is_live = |bug: &&Arc<KnownBug>| bug.novelty != Novelty::Regression;
        for bug in self.state().explaining(&cause).iter().filter(is_live) {
            if bug.is_settled || bug.causes.iter().any(|known| cause.is_covered_by(known)) {
                return Ok(hit(&bug.id, &cause));
            }
        }
        if self.is_undefined(&cause) {
            self.state().undefined.insert(pasteable(&cause.program.to_bytes()));
            return Ok(None);
        }
        triage.add_lines(reduced, &mut cause)?;
        // Only the full deadline tells a hang from a program that is slow.
        let is_known = cause.symptom.class != Class::Timeout
            && self.state().explaining(&cause).iter().any(|bug| is_live(&bug));
        let finding = match is_known {
            true => Some(witness(&mut triage.pair, cause)?),
            false => confirm(&mut triage.pair, self.tolerance, cause)?,
        };
        // What is stored must replay, which an answer from bad memory may not.
        let differs = |finding: &Finding| {
            !triage.pair.are_alike(
                &finding.cause.program,
                finding.outcomes.each_ref(),
                self.tolerance,
            )
        };
        let Some(finding) = finding.filter(differs) else { return Ok(None) };
        let case = Case { blame: blame(triage, &finding)?, ..self.case(&finding) };
        Ok(hit(&self.record(case, &finding.cause, is_known)?, &finding.cause))
    }

    /// That is a known fault of libclassad, but no ledger can hold it: a release shows no difference.
    fn is_undefined(&self, cause: &Cause) -> bool {
        cause.symptom.class == Class::Value
            && self.engines.iter().any(Identity::is_build)
            && self.state().ledger.has_builtin()
            && rests_on_undefined_behaviour(&cause.program)
    }

    pub fn undefined(&self) -> Vec<String> {
        let mut all = Vec::from_iter(self.state().undefined.iter().cloned());
        all.sort_by_key(String::len);
        all
    }

    fn case(&self, finding: &Finding) -> Case {
        Case::new(finding, &finding.cause.program, &self.engines)
    }

    /// Files findings that need no triage. Those that are not known become one bug.
    pub fn file_as_one(&self, findings: &[Finding]) -> Result<()> {
        let mut new_bug: Option<String> = None;
        for finding @ Finding { cause, .. } in findings {
            let is_live = |bug: &Arc<KnownBug>| bug.novelty != Novelty::Regression;
            let known = self.state().explaining(cause).into_iter().find(is_live);
            let bug = match (known, &new_bug) {
                (Some(bug), _) => bug.id.clone(),
                (None, None) => {
                    new_bug.insert(self.record(self.case(finding), cause, false)?).clone()
                }
                (None, Some(id)) => {
                    self.state().join(id, &[], self.case(finding))?;
                    id.clone()
                }
            };
            self.count(&Hit { bug, signature: cause.signature() });
        }
        Ok(())
    }

    /// Opens the fixed bugs again that are back. Fuzzing might not come upon one, or might put it
    /// down to an open bug that it was split from.
    pub fn replay_fixed(&self, triage: &mut Triage) -> Result<()> {
        let is_fixed = |bug: &&Bug| {
            bug.mark.status == Status::Fixed && bug.lineage() == lineage(&self.engines)
        };
        let fixed: Vec<_> = self.state().ledger.bugs().filter(is_fixed).cloned().collect();
        for bug in fixed {
            for case in &bug.cases {
                if replay(triage, &bug, Status::Fixed, case, false)?.0 == Replayed::Regression {
                    self.reopen(&bug.id)?;
                    self.count(&Hit { bug: bug.id.clone(), signature: case.signature.clone() });
                    break;
                }
            }
        }
        Ok(())
    }

    /// Another thread may have just done so.
    fn reopen(&self, id: &str) -> Result<()> {
        let state = &mut *self.state();
        let was_fixed = state.ledger.update(|ledger| {
            let mut bugs = ledger.bugs_mut().iter_mut();
            Ok(bugs
                .find(|bug| bug.id == id && bug.mark.status == Status::Fixed)
                .map(Bug::reopen)
                .is_some())
        })?;
        let (id, novelty, found_at) = (id.into(), Novelty::Regression, Some(Instant::now()));
        state.discoveries.extend(was_fixed.then_some(Discovery { id, novelty, found_at }));
        state.refresh(&self.engines);
        Ok(())
    }

    /// Returns the id of the finding's bug.
    fn record(&self, case: Case, cause: &Cause, was_known: bool) -> Result<String> {
        let state = &mut *self.state();
        if !was_known && let Some(discovery) = self.discover(state, &case, cause)? {
            let id = discovery.id.clone();
            state.discoveries.push(discovery);
            state.refresh(&self.engines);
            return Ok(id);
        }
        state.refresh(&self.engines);
        let bugs = state.explaining(cause);
        let Some(home) = bugs.first() else {
            anyhow::bail!("a bug left the ledger during the run")
        };
        if !home.is_settled {
            // A program can need two broken relations at once, so that shows no common cause.
            let may_join = cause.symptom.class != Class::Relation;
            let is_new = |id: &String| may_join && state.novelty(id) == Some(Novelty::New);
            let others: Vec<_> =
                bugs[1..].iter().map(|bug| bug.id.clone()).filter(is_new).collect();
            state.join(&home.id, &others, case)?;
            state.refresh(&self.engines);
        }
        Ok(home.id.clone())
    }

    /// Writes a new bug or a regression, unless another thread or process has just done so.
    fn discover(&self, state: &mut State, case: &Case, cause: &Cause) -> Result<Option<Discovery>> {
        let (learned, black_box) = (&state.learned, state.black_box);
        state.ledger.update(|ledger| {
            let mut known = known(ledger, &self.engines, learned);
            known.retain(|bug| bug.explains(cause, black_box));
            if known.iter().any(|bug| bug.novelty != Novelty::Regression) {
                return Ok(None);
            }
            let fixed = known.first().map(|bug| &bug.id);
            let (id, novelty) =
                match ledger.bugs_mut().iter_mut().find(|bug| Some(&bug.id) == fixed) {
                    Some(bug) => {
                        bug.reopen();
                        bug.add([case.clone()]);
                        (bug.id.clone(), Novelty::Regression)
                    }
                    None => (ledger.add(self.pair.clone(), case.clone()), Novelty::New),
                };
            Ok(Some(Discovery { id, novelty, found_at: Some(Instant::now()) }))
        })
    }

    /// Writes what the run has learned of known bugs, if it has changed the ledger anyway. A later
    /// run then need not triage those findings again, or take one for a new bug.
    pub fn keep_further_findings(&self) -> Result<()> {
        let State { ledger, unwritten, discoveries, black_box, .. } = &mut *self.state();
        if discoveries.is_empty() || unwritten.is_empty() {
            return Ok(());
        }
        ledger.update(|ledger| {
            let is_open = |bug: &&mut Bug| {
                bug.mark.status == Status::Open && bug.lineage() == lineage(&self.engines)
            };
            for bug in ledger.bugs_mut().iter_mut().filter(is_open) {
                bug.add_what_is_needed(unwritten.remove(&bug.id).unwrap_or_default(), *black_box);
            }
            Ok(())
        })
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

    /// The bugs that were hit: the new ones first, and then by harm and by hits.
    pub fn bugs(&self) -> Vec<BugTally> {
        let state = self.state();
        let tally = |(id, hits): (&String, &BTreeMap<Signature, u64>)| {
            let tally = Tally { hits: hits.values().sum(), novelty: state.novelty(id)? };
            Some(BugTally { id: id.clone(), title: state.ledger.get(id)?.title(), tally })
        };
        let mut bugs: Vec<_> = state.hits.iter().filter_map(tally).collect();
        let harm = |bug: &BugTally| state.ledger.get(&bug.id).map(Bug::harm);
        bugs.sort_by_cached_key(|bug| {
            (bug.tally.novelty, harm(bug), std::cmp::Reverse(bug.tally.hits))
        });
        bugs
    }

    /// How many bugs were hit, and how many of them are new.
    pub fn counts(&self) -> (usize, usize) {
        let state = self.state();
        (state.hits.len(), state.discoveries.len())
    }

    /// The same hits by signature. One that its bug does not store counts for the bug's first.
    pub fn signatures(&self) -> BTreeMap<Signature, Tally> {
        let (state, mut all) = (self.state(), BTreeMap::<Signature, Tally>::new());
        for (id, hits) in &state.hits {
            let Some((bug, novelty)) = state.ledger.get(id).zip(state.novelty(id)) else {
                continue;
            };
            let stored = bug.signatures();
            let unhit =
                stored.iter().filter(|_| novelty == Novelty::New).map(|signature| (*signature, &0));
            for (signature, hits) in hits.iter().chain(unhit) {
                let signature = if stored.contains(signature) {
                    signature
                } else {
                    &bug.first_case().signature
                };
                let tally = all.entry(signature.clone()).or_insert(Tally { hits: 0, novelty });
                *tally = Tally { hits: tally.hits + hits, novelty: novelty.min(tally.novelty) };
            }
        }
        all
    }
}
