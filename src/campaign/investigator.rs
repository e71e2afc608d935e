//! What one fuzzing thread does with each program: a quick look, and for a difference the
//! cheapest evidence that tells whose it is. That is its stack, then the removal of a known
//! pattern, and last a full triage.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Recorder;
use super::census::Fate;
use super::recorder::Hit;
use super::steering::Steering;
use super::survey::Survey;
use crate::compare::{
    Budget, Class, Comparison, Forecast, Mode, OutOfTime, PROGRAM_COST, Pair, Prefilter, Results,
    Stack, StackKind, Symptom,
};
use crate::generate::FeatureSet;
use crate::ledger::{KnownBug, Novelty};
use crate::model::{Op, Outcome, Program};
use crate::syntax::Pattern;
use crate::triage::{Cause, Recognition, Reduced, Triage, by_removal};

/// Differences that are triaged in one program. The next program will show the others.
const MOST_ROUNDS: usize = 4;
/// A pattern that is too wide would hide the next bug, so some of the programs that patterns
/// claim get a full triage all the same.
const AUDITS: Budget = Budget::new(3, Duration::ZERO);
/// Those that show their bug in a new way have a budget of their own.
const NOVEL_AUDITS: Budget = Budget::new(8, Duration::from_millis(20));
/// An audit that takes longer is given up. A budget cannot foresee the odd program that is slow with
/// poisoned memory.
const LONGEST_AUDIT: Duration = Duration::from_millis(500);
/// For asking whether memory that a program left behind is a leak, and whose.
const LEAKS: Budget = Budget::new(2, Duration::from_millis(20));
/// The triage of a new leak is charged no more than this, so that it does not hold up the next.
const MOST_FOR_A_LEAK: Duration = Duration::from_millis(10);
/// What reading a program and looking for patterns costs, beside the requests.
const RECOGNISING_COST: Duration = PROGRAM_COST.saturating_mul(8);
/// Reduced programs remembered at once.
const REMEMBERED: usize = 1 << 14;

pub struct Investigator {
    pub prefilter: Prefilter,
    pub triage: Triage,
    pub steering: Steering,
    audits: Budget,
    novel_audits: Budget,
    leaks: Budget,
    /// The ways of showing for which each bug has been audited.
    audited: HashSet<(String, Symptom, Op)>,
    hits: HashMap<String, u64>,
    /// Each with whether it was reduced for a leak.
    reduced: HashMap<(Program, bool), Hit>,
    /// Further places where the freed memory of a known bug has been read.
    readers: HashMap<Stack, Hit>,
    /// How programs differed that a full triage then put down to each bug. A wrong parse may
    /// reduce to a wrong value, and crash the printer of the program that it was found in.
    disguises: HashSet<(String, Option<Class>, Option<Stack>)>,
}

/// What the quick kinds of evidence make of a difference.
enum Quick {
    Known(Hit),
    /// A pattern claims it, and it is to have a full triage all the same.
    Audit {
        hit: Hit,
        is_novel: bool,
    },
    /// This program needs a full triage: the same one, or what differs behind the known bugs.
    Unknown(Program),
}

/// A bug, and the program without it, which may show another.
type Filed = (Hit, Option<Program>);

impl Investigator {
    /// `triage` has other instances of the same engines.
    pub fn new(pair: Pair, triage: Triage) -> Investigator {
        let (steering, audited, hits, reduced, readers, disguises) = Default::default();
        Investigator {
            prefilter: Prefilter::new(pair),
            triage,
            steering,
            audits: AUDITS,
            novel_audits: NOVEL_AUDITS,
            leaks: LEAKS,
            audited,
            hits,
            reduced,
            readers,
            disguises,
        }
    }

    pub fn observe(&mut self, programs: &[Program]) -> Result<Vec<Option<Results>>> {
        let forecasts = self.forecast(programs)?;
        self.prefilter.complete(programs, forecasts)
    }

    /// The first half of `observe`.
    pub fn forecast(&mut self, programs: &[Program]) -> Result<Vec<Forecast>> {
        self.audits.earn(programs.len());
        self.novel_audits.earn(programs.len());
        self.leaks.earn(programs.len());
        self.steering.earn(programs.len());
        self.prefilter.forecast(programs)
    }

    pub fn leave_out(&mut self, features: FeatureSet) {
        if !(features - self.prefilter.pair.without).is_empty() {
            self.prefilter.pair.leave_out(features);
            self.triage.pair.leave_out(features);
        }
    }

    /// For a program on which the engines differ, or that one of them does not support.
    pub fn look_into(
        &mut self,
        recorder: &Recorder,
        survey: &Survey,
        program: &Program,
        results: Results,
    ) -> Result<Fate> {
        let is_missing = survey.explains(recorder, &mut self.triage.pair, program)?;
        if is_missing || results.has(&Outcome::Unsupported) && !results.has(&Outcome::Panicked) {
            return Ok(Fate::Skipped);
        }
        self.investigate(recorder, program, results)
    }

    /// For a program that has left memory behind. Only a sample of those is looked into, and no
    /// leak is steered round, since its programs are compared like any others.
    pub fn look_for_leak(&mut self, recorder: &Recorder, program: &Program) -> Result<()> {
        if self.leaks.is_used_up() {
            return Ok(());
        }
        let before = self.triage.pair.effort;
        self.triage.pair.seeks_leaks = true;
        let filed = (self.triage.compare(program, Mode::QUICK))
            .and_then(|found| self.first_bug(recorder, program, &found, &mut Duration::default()));
        self.triage.pair.seeks_leaks = false;
        self.leaks.spend((self.triage.pair.effort - before).min(MOST_FOR_A_LEAK));
        if let Some((hit, _)) = filed? {
            recorder.count(&hit);
        }
        Ok(())
    }

    /// Puts a difference down to a known bug, or records a new one.
    pub fn investigate(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        results: Results,
    ) -> Result<Fate> {
        // Beside an adapter's request, what we compute ourselves costs little.
        let own_cost = if self.triage.pair.has_adapter() { PROGRAM_COST } else { RECOGNISING_COST };
        let mut cost = self.prefilter.cost_of_failure(&results) + own_cost;
        let was_hurried = results.has(&Outcome::Timeout);
        let (pair, tolerance) = (&self.prefilter.pair, self.triage.tolerance);
        let (mut current, mut found) =
            (program.clone(), Rc::new(Comparison::new(pair, program, results, tolerance)));
        for round in 0..MOST_ROUNDS {
            let Some((hit, rest)) = self.first_bug(recorder, &current, &found, &mut cost)? else {
                return if round > 0 {
                    Ok(Fate::Differed)
                } else {
                    self.fate_without_a_bug(program, was_hurried)
                };
            };
            if let Some(bug) = recorder.count(&hit) {
                *self.hits.entry(bug.id.clone()).or_default() += 1;
                self.steering.charge(&bug, std::mem::take(&mut cost));
            }
            let Some(rest) = rest.filter(|rest| *rest != current) else { break };
            (found, current) = (self.triage.compare(&rest, Mode::QUICK)?, rest);
        }
        Ok(Fate::Differed)
    }

    /// What still differs is chance or rounding. What does not was only slow, or was left behind by
    /// an earlier program.
    fn fate_without_a_bug(&mut self, program: &Program, was_hurried: bool) -> Result<Fate> {
        let again = self.triage.compare(program, Mode::PLAIN)?;
        Ok(match (again.agrees() && again.results.has_answer(), was_hurried) {
            (true, true) => Fate::Agreed,
            (true, false) => Fate::Unrepeated,
            (false, _) => Fate::Skipped,
        })
    }

    /// The bug behind a program's first difference. What finding it took is added to `cost`,
    /// unless it was an audit.
    fn first_bug(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        hasty: &Comparison,
        cost: &mut Duration,
    ) -> Result<Option<Filed>> {
        if !hasty.differs() || self.ends_only_with_the_cache(program, hasty)? {
            return Ok(None);
        }
        let before = self.triage.pair.effort;
        let mut quick = self.recognise(recorder, program, hasty, Mode::QUICK)?;
        let program =
            if let Quick::Unknown(rest) = &quick { rest.clone() } else { program.clone() };
        let mut filed = None;
        if !matches!(quick, Quick::Known(_)) {
            let found = self.triage.compare(&program, Mode::CAREFUL)?;
            // Poison may show a fault of memory behind what looked like a wrong answer.
            if found.stack.is_some() || found.class() == Some(Class::Unstable) {
                quick = self.recognise(recorder, &program, &found, Mode::CAREFUL)?;
            }
            let is_open = found.differs() && !matches!(quick, Quick::Known(_));
            if is_open && !self.ends_only_with_the_cache(&program, &found)? {
                let is_audit = matches!(quick, Quick::Audit { .. });
                filed = self.triage_in_full(recorder, &program, &found, is_audit)?;
                let disguise =
                    |(hit, _): &Filed| (hit.bug.clone(), found.class(), found.stack.clone());
                self.disguises.extend(filed.as_ref().map(disguise));
                let reader =
                    found.stack.clone().filter(|stack| stack.kind == StackKind::FreedMemory);
                // The triage may have come upon another bug of the program first.
                let hit = filed.as_ref().map(|(hit, _)| hit.clone());
                self.readers
                    .extend(reader.zip(hit.filter(|hit| hit.signature.class == Class::Unstable)));
            }
        }
        let effort = self.triage.pair.effort - before;
        match quick {
            Quick::Audit { is_novel: true, .. } => self.novel_audits.spend(effort),
            Quick::Audit { .. } => self.audits.spend(effort),
            Quick::Known(_) | Quick::Unknown(_) => *cost += effort,
        }
        Ok(match quick {
            Quick::Known(hit) | Quick::Audit { hit, .. } => filed.or(Some((hit, None))),
            Quick::Unknown(_) => filed,
        })
    }

    /// The cache may cut an endless cycle short. Then there is no right answer to set against its own.
    fn ends_only_with_the_cache(&mut self, program: &Program, found: &Comparison) -> Result<bool> {
        if !program.settings.cache || found.class() != Some(Class::Timeout) {
            return Ok(false);
        }
        let uncached = self.triage.compare(&program.uncached(), Mode::PLAIN)?;
        Ok(uncached.agrees() && !uncached.results.has_answer())
    }

    /// Recognises a bug by its stack or by removal.
    fn recognise(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        found: &Comparison,
        mode: Mode,
    ) -> Result<Quick> {
        let Some(symptom) = &found.symptom else { return Ok(Quick::Unknown(program.clone())) };
        if let Some(hit) = found.stack.as_ref().and_then(|stack| self.readers.get(stack)) {
            return Ok(Quick::Known(hit.clone()));
        }
        let known = recorder.known();
        let mut live: Vec<_> =
            known.iter().filter(|bug| bug.novelty != Novelty::Regression).collect();
        live.sort_by_key(|bug| Reverse(self.hits.get(&bug.id)));
        let hit = |bug: &KnownBug, cause: &Cause| Hit {
            bug: bug.id.clone(),
            signature: cause.signature(),
        };
        let has_stack = |cause: &&Cause| {
            let stacks = found.stack.as_ref().zip(cause.stack.as_ref());
            let fits = |(ours, theirs): (&Stack, &Stack)| match cause.pattern {
                Pattern::Repetition(long) if cause.symptom.class != Class::Timeout => {
                    (ours.shows(theirs) || ours.is_deep() && theirs.is_deep())
                        && long.is_in(&program.text)
                }
                _ if cause.is_leak() => ours == theirs && cause.shows_under(&program.settings),
                _ => {
                    ours.shows(theirs) && (program.settings.cache || !cause.program.settings.cache)
                }
            };
            cause.side == symptom.failed_side() && stacks.is_some_and(fits)
        };
        if let Some(hit) =
            live.iter().find_map(|bug| Some(hit(bug, bug.causes.iter().find(has_stack)?)))
        {
            return Ok(Quick::Known(hit));
        }
        let has_top = |cause: &&Cause| {
            let stacks = found.stack.as_ref().zip(cause.stack.as_ref());
            cause.side == symptom.failed_side()
                && stacks.is_some_and(|(ours, theirs)| ours.has_top_of(theirs))
        };
        let mut unsettled = live.iter().filter(|bug| !bug.is_settled);
        if let Some(hit) =
            unsettled.find_map(|bug| Some(hit(bug, bug.causes.iter().find(has_top)?)))
        {
            return Ok(Quick::Known(hit));
        }
        let may_look_so = |bug: &KnownBug| {
            let disguise = || (bug.id.clone(), found.class(), found.stack.clone());
            !bug.is_settled && self.disguises.contains(&disguise())
        };
        let causes: Vec<_> = live.iter().map(|bug| (&bug.causes[..], may_look_so(bug))).collect();
        let (bug, cause) = match by_removal(&mut self.triage.tester(mode), &causes, program, found)?
        {
            Recognition::Known(index, cause) => (live[index], cause),
            Recognition::Behind(rest) => return Ok(Quick::Unknown(rest)),
            Recognition::Unknown => return Ok(Quick::Unknown(program.clone())),
        };
        let is_novel = !self.novel_audits.is_used_up()
            && self.audited.insert((bug.id.clone(), symptom.clone(), program.settings.op));
        // For its accepted failures a black box gives garbage, which no triage could follow, or
        // hangs for half a second at each step.
        let is_opaque =
            !self.triage.pair.can_poison() && bug.is_settled && cause.symptom.class.is_failure();
        // Tracking memory has little time, which is better spent on other programs.
        let is_audited = !is_opaque && !cause.is_leak() && (is_novel || !self.audits.is_used_up());
        Ok(if is_audited {
            Quick::Audit { hit: hit(bug, cause), is_novel }
        } else {
            Quick::Known(hit(bug, cause))
        })
    }

    /// `None` for chance, for rounding, and for a difference that fresh engines do not show.
    fn triage_in_full(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        found: &Comparison,
        is_audit: bool,
    ) -> Result<Option<Filed>> {
        let is_limited = is_audit && !self.triage.pair.has_adapter();
        self.triage.pair.end = is_limited.then(|| Instant::now() + LONGEST_AUDIT);
        let first = self.triage.reduce(program, found, Mode::CAREFUL);
        self.triage.pair.end = None;
        let first =
            first.or_else(|error| if error.is::<OutOfTime>() { Ok(None) } else { Err(error) })?;
        let Some((located, reduced)) = first.filter(|(_, reduced)| !reduced.is_rounding) else {
            return Ok(None);
        };
        if let Some(hit) = self.file(recorder, reduced)? {
            return Ok(Some((hit, located.rest)));
        }
        // The reduction has lost the difference, or has ended in a program that is only slow.
        let (in_full, mode) = self.triage.compare_in_full(program)?;
        if !in_full.differs() {
            return Ok(None);
        }
        let again =
            if mode == Mode::FULL { self.triage.reduce(program, &in_full, mode)? } else { None };
        for reduced in again
            .map(|(_, reduced)| reduced)
            .into_iter()
            .chain([Reduced::not_at_all(program, mode)])
        {
            if let Some(hit) = self.file(recorder, reduced)? {
                return Ok(Some((hit, None)));
            }
        }
        Ok(None)
    }

    fn file(&mut self, recorder: &Recorder, mut reduced: Reduced) -> Result<Option<Hit>> {
        let key = (reduced.program.clone(), self.triage.pair.seeks_leaks);
        if let Some(hit) = self.reduced.get(&key) {
            return Ok(Some(hit.clone()));
        }
        let Some(cause) = self.triage.generalise(&mut reduced)? else { return Ok(None) };
        let hit = recorder.file(&mut self.triage, &reduced, cause)?;
        if self.reduced.len() >= REMEMBERED {
            self.reduced.clear();
        }
        self.reduced.extend(hit.clone().map(|hit| (key, hit)));
        Ok(hit)
    }
}
