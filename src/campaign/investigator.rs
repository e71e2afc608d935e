//! What one fuzzing thread does with each program: a quick look, and for a difference the
//! cheapest evidence that tells whose it is. That is its stack, then the removal of a known
//! pattern, and last a full triage.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::Recorder;
use super::recorder::Hit;
use super::steering::Steering;
use crate::compare::{
    Budget, Class, Comparison, Mode, PROGRAM_COST, Pair, Prefilter, Results, Symptom,
};
use crate::ledger::{KnownBug, Novelty};
use crate::model::{Op, Program};
use crate::triage::{Cause, Recognition, Reduced, Triage, by_removal};

/// Differences that are triaged in one program. The next program will show the others.
const MOST_ROUNDS: usize = 4;
/// A pattern that is too wide would hide the next bug, so some of the programs that patterns
/// claim get a full triage all the same.
const AUDITS: Budget = Budget::new(4, Duration::from_millis(400));
/// What reading a program and looking for patterns costs, beside the requests.
const RECOGNISING_COST: Duration = PROGRAM_COST.saturating_mul(3);
/// Reduced programs remembered at once.
const REMEMBERED: usize = 1 << 14;

pub struct Investigator {
    pub prefilter: Prefilter,
    pub triage: Triage,
    pub steering: Steering,
    audits: Budget,
    /// The ways in which each bug has shown. A new way is always audited.
    audited: HashSet<(String, Symptom, Op)>,
    hits: HashMap<String, u64>,
    reduced: HashMap<Program, Hit>,
}

/// The result of the quick kinds of evidence.
enum Quick {
    Hit(Hit),
    Triage(Program),
}

impl Investigator {
    /// `triage` has other instances of the same engines.
    pub fn new(pair: Pair, triage: Triage) -> Investigator {
        let (steering, audited, hits, reduced) = Default::default();
        Investigator {
            prefilter: Prefilter::new(pair),
            triage,
            steering,
            audits: AUDITS,
            audited,
            hits,
            reduced,
        }
    }

    pub fn observe(&mut self, programs: &[Program]) -> Result<Vec<Option<Results>>> {
        self.audits.earn(programs.len());
        self.steering.earn(programs.len());
        self.prefilter.observe(programs)
    }

    /// Puts a difference down to a known bug, or records a new one. False if it did not show
    /// again, and so was left behind by an earlier program or came by chance.
    pub fn investigate(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        results: Results,
    ) -> Result<bool> {
        let mut cost = self.prefilter.cost_of_failure(&results) + RECOGNISING_COST;
        let first =
            Rc::new(Comparison::new(&self.prefilter.pair, program, results, self.triage.tolerance));
        let (mut current, mut hasty, mut is_explained) = (program.clone(), Some(first), false);
        for _ in 0..MOST_ROUNDS {
            let before = self.triage.pair.effort;
            let (hit, rest) = self.first_bug(recorder, &current, hasty.take())?;
            let Some(hit) = hit else { break };
            cost += self.triage.pair.effort - before;
            if let Some(bug) = recorder.count(&hit) {
                *self.hits.entry(bug.id.clone()).or_default() += 1;
                self.steering.charge(&bug, std::mem::take(&mut cost));
            }
            is_explained = true;
            let Some(rest) = rest.filter(|rest| *rest != current) else { break };
            current = rest;
        }
        Ok(is_explained || self.triage.compare(program, Mode::CAREFUL)?.agrees())
    }

    /// The bug behind a program's first difference, and what may hide another.
    fn first_bug(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        hasty: Option<Rc<Comparison>>,
    ) -> Result<(Option<Hit>, Option<Program>)> {
        let known = recorder.known();
        let hasty = hasty.map_or_else(|| self.triage.compare(program, Mode::QUICK), Ok)?;
        if !hasty.differs() {
            return Ok((None, None));
        }
        let (audit, before) = (!self.audits.is_used_up(), self.triage.pair.effort);
        let audited = self.audited.len();
        let mut claimed = None;
        let program =
            match self.quickly(&known, program, &hasty, Mode::QUICK, audit, &mut claimed)? {
                Quick::Hit(hit) => return Ok((Some(hit), None)),
                Quick::Triage(program) => program,
            };
        let found = self.triage.compare(&program, Mode::CAREFUL)?;
        // Poison may show a fault of memory behind what looked like a wrong answer.
        if found.class() == Some(Class::Unstable) || found.stack.is_some() {
            let audit = audit && audited == self.audited.len();
            if let Quick::Hit(hit) =
                self.quickly(&known, &program, &found, Mode::CAREFUL, audit, &mut claimed)?
            {
                return Ok((Some(hit), None));
            }
        }
        let result =
            if found.differs() { self.in_full(recorder, &program, &found)? } else { (None, None) };
        if claimed.is_some() {
            self.audits.spend(self.triage.pair.effort - before);
            // The audit is not the bug's to pay for.
            self.triage.pair.effort = before;
        }
        Ok((result.0.or(claimed), result.1))
    }

    /// Recognises a bug by its stack or by removal. A claim that is to be audited goes to `claimed`.
    fn quickly(
        &mut self,
        known: &[std::sync::Arc<KnownBug>],
        program: &Program,
        found: &Comparison,
        mode: Mode,
        audit: bool,
        claimed: &mut Option<Hit>,
    ) -> Result<Quick> {
        let Some(symptom) = &found.symptom else { return Ok(Quick::Triage(program.clone())) };
        let mut live: Vec<_> =
            known.iter().filter(|bug| bug.novelty != Novelty::Regression).collect();
        live.sort_by_key(|bug| std::cmp::Reverse(self.hits.get(&bug.id)));
        let hit = |bug: &KnownBug, cause: &Cause| Hit {
            bug: bug.id.clone(),
            signature: cause.signature(),
        };
        let has_stack = |cause: &&Cause| {
            let stacks = found.stack.as_ref().zip(cause.stack.as_ref());
            cause.side == symptom.failed_side()
                && stacks.is_some_and(|(ours, theirs)| ours.shows(theirs))
        };
        if let Some(hit) =
            live.iter().find_map(|bug| Some(hit(bug, bug.causes.iter().find(has_stack)?)))
        {
            return Ok(Quick::Hit(hit));
        }
        let causes: Vec<_> = live.iter().map(|bug| &bug.causes[..]).collect();
        Ok(match by_removal(&mut self.triage.tester(mode), &causes, program, found)? {
            Recognition::Known(index, cause) => {
                let (bug, op) = (live[index], program.settings.op);
                let is_novel = self.audited.insert((bug.id.clone(), symptom.clone(), op));
                // A black box gives garbage for these, which no triage could follow. And it
                // takes seconds to reduce a program on which it hangs.
                let is_opaque = !self.triage.pair.can_poison()
                    && bug.is_settled
                    && cause.symptom.class.is_failure();
                if is_opaque || !(is_novel || audit) {
                    return Ok(Quick::Hit(hit(bug, cause)));
                }
                *claimed = Some(hit(bug, cause));
                Quick::Triage(program.clone())
            }
            Recognition::Behind(rest) => Quick::Triage(rest),
            Recognition::Unknown => Quick::Triage(program.clone()),
        })
    }

    fn in_full(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        found: &Comparison,
    ) -> Result<(Option<Hit>, Option<Program>)> {
        let mut attempt = self.triage.reduce(program, found, Mode::CAREFUL)?;
        for is_last in [false, true] {
            let Some((located, reduced)) =
                attempt.take().filter(|(_, reduced)| !reduced.is_rounding)
            else {
                break;
            };
            let hit = self.file(recorder, reduced)?;
            if hit.is_some() || is_last || found.class() != Some(Class::Timeout) {
                return Ok((hit, located.rest));
            }
            // What it was reduced to is only slow. The program may still differ, given time.
            let in_full = self.triage.compare(program, Mode::FULL)?;
            if in_full.differs() {
                attempt = self.triage.reduce(program, &in_full, Mode::FULL)?;
            }
        }
        Ok((None, None))
    }

    fn file(&mut self, recorder: &Recorder, mut reduced: Reduced) -> Result<Option<Hit>> {
        if let Some(hit) = self.reduced.get(&reduced.program) {
            return Ok(Some(hit.clone()));
        }
        let Some(cause) = self.triage.generalise(&mut reduced)? else { return Ok(None) };
        let hit = recorder.file(&mut self.triage, &reduced, cause)?;
        if self.reduced.len() >= REMEMBERED {
            self.reduced.clear();
        }
        self.reduced.extend(hit.clone().map(|hit| (reduced.program, hit)));
        Ok(hit)
    }
}
