//! Finds the bug that a difference belongs to, once the referee has said whose it is. It takes the
//! cheapest evidence that there is: the stack, then the removal of a known pattern, and last the keys of
//! the reduced program.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use hashlink::LruCache;

use super::Recorder;
use super::blame::blame;
use crate::checks::{Budget, Check, Class, Comparison, Mode, Pair, Stack, Symptom};
use crate::ledger::{Case, KnownBug, Shelf, Status};
use crate::model::canon::Tolerance;
use crate::model::{Op, Outcome, Program};
use crate::triage::{Cause, Recognition, Reduced, Sought, Triage, Whose, by_removal};

/// A pattern that is too wide would hide the next bug, so some of the programs that patterns
/// claim get a full triage all the same.
const AUDITS: Budget = Budget::new(3, Duration::ZERO);
/// Those that show their bug in a new way have a budget of their own.
const NOVEL_AUDITS: Budget = Budget::new(8, Duration::from_millis(20));
/// A new bug's first hits in each thread are all triaged, so that it gets a few findings.
const EARLY_HITS: u64 = 4;
/// Reduced programs remembered at once.
const REMEMBERED: usize = 1 << 14;

/// What is made of a difference without reducing it.
pub enum Guess {
    Known(String),
    /// A pattern claims it, and it is to have a full triage all the same.
    ToAudit(String),
    /// What still differs once the patterns of known bugs are out of the program.
    Remainder(Program),
    Unknown,
}

pub struct Grouper {
    pub triage: Triage,
    shelf: Shelf,
    /// For each bug that has been asked about, whether it is still as it was recorded.
    current: HashMap<String, bool>,
    hits: HashMap<String, u64>,
    /// The bugs that reduced programs, and the stacks of whole ones, have been filed under.
    by_program: LruCache<(Program, Check), String>,
    by_stack: HashMap<Stack, String>,
    audits: Budget,
    novel_audits: Budget,
    /// The ways of showing for which each bug has been audited.
    audited: HashSet<(String, Option<Symptom>, Op)>,
}

impl Grouper {
    pub fn new(pair: Pair, whose: Whose, recorder: &Recorder) -> Grouper {
        let shelf = Shelf { engines: pair.identities(), whose };
        let mut triage = Triage::new(pair, recorder.tolerance);
        triage.know(recorder.index(&shelf).0.iter().flat_map(|known| known.causes.clone()));
        let (current, hits, by_stack, audited) = Default::default();
        let by_program = LruCache::new(REMEMBERED);
        let (audits, novel_audits) = (AUDITS, NOVEL_AUDITS);
        Grouper {
            triage,
            shelf,
            current,
            hits,
            by_program,
            by_stack,
            audits,
            novel_audits,
            audited,
        }
    }

    pub fn sought(&self, check: Check) -> Sought {
        Sought { check, whose: self.shelf.whose }
    }

    pub fn earn(&mut self, programs: usize) {
        self.audits.earn(programs);
        self.novel_audits.earn(programs);
    }

    /// Whether a bug may take in differences of this shelf: one of its reproducers gets the same verdict
    /// here, and the answers that were recorded. So a bug that is mended excuses nothing, and nor does
    /// an accepted wrong answer excuse another.
    pub fn is_current(&mut self, known: &KnownBug) -> Result<bool> {
        if !self.current.contains_key(&known.bug.id) {
            let mut cases = known.bug.cases.iter().map(|case| self.is_as_recorded(case));
            let is_current = cases.find(|is| !matches!(is, Ok(false))).unwrap_or(Ok(false))?;
            self.current.insert(known.bug.id.clone(), is_current);
        }
        Ok(self.current[&known.bug.id])
    }

    fn is_as_recorded(&mut self, case: &Case) -> Result<bool> {
        let Ok(program) = case.program() else { return Ok(false) };
        let (sought, class) = (self.sought(case.check()), case.signature.class);
        let mut ask = |mode| {
            let mut tester = self.triage.tester(sought, mode);
            // It may have been recorded with `--exact`.
            tester.tolerance = Tolerance::Exact;
            tester.compare(&program)
        };
        let mut found = ask(Mode::CAREFUL)?;
        if !class.is_failure() && found.class() == Some(Class::Timeout) {
            found = ask(Mode::FULL)?;
        }
        let [left, right] = found.results.described();
        let has_its_answers =
            case.answers == [&*left, &*right] || case.answers == [&*right, &*left];
        Ok(match found.class() {
            // Through Python, a release cannot be asked about every reproducer.
            None if found.results.has(&Outcome::Unsupported) => {
                self.shelf.whose == Whose::Libclassads
            }
            // An answer that varies may well be right this time.
            None => class == Class::Unstable && found.agrees(),
            // Another release has other answers, and its verdict rests on no bug.
            Some(_) if self.shelf.whose == Whose::Libclassads => true,
            Some(now) if class.is_failure() => now.is_failure() || class == Class::Unstable,
            Some(_) => has_its_answers || self.triage.pair.volatile(&program).count() > 0,
        })
    }

    /// With `passed_before`, only the bugs that this run has found are considered.
    pub fn guess(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        found: &Comparison,
        mode: Mode,
        passed_before: bool,
    ) -> Result<Guess> {
        let index = recorder.index(&self.shelf);
        let is_eligible = |known: &&KnownBug| {
            self.current.get(&known.bug.id) != Some(&false)
                && (!passed_before || recorder.has_found(&known.bug.id))
        };
        let mut bugs: Vec<_> = index.0.iter().filter(is_eligible).collect();
        bugs.sort_by_key(|known| Reverse(self.hits.get(&known.bug.id)));
        let by_stack =
            bugs.iter().position(|known| found.stack.iter().any(|stack| known.has_stack(stack)));
        let filed = found.stack.as_ref().and_then(|stack| self.by_stack.get(stack));
        let by_stack =
            by_stack.or_else(|| bugs.iter().position(|known| Some(&known.bug.id) == filed));
        let causes: Vec<_> = bugs.iter().map(|known| &known.causes[..]).collect();
        let sought = self.sought(found.results.check);
        let tester = &mut self.triage.tester(sought, mode);
        let known = match by_stack.map_or_else(
            || by_removal(tester, &causes, program, found),
            |at| Ok(Recognition::Known(at)),
        )? {
            Recognition::Known(at) => bugs[at],
            Recognition::Remainder(rest) => return Ok(Guess::Remainder(rest)),
            Recognition::Unknown => return Ok(Guess::Unknown),
        };
        if !self.is_current(known)? {
            return self.guess(recorder, program, found, mode, passed_before);
        }
        let id = known.bug.id.clone();
        let hits = self.hits.entry(id.clone()).or_default();
        *hits += 1;
        let is_young = *hits <= EARLY_HITS && recorder.has_found(&id);
        // What hides behind a confirmed fault is only another fault of libclassad.
        let may_hide = by_stack.is_none() && self.shelf.whose == Whose::UnderTest;
        let is_audited = is_young
            || may_hide && (self.is_novel(&id, found, program) || !self.audits.is_used_up());
        Ok(if is_audited { Guess::ToAudit(id) } else { Guess::Known(id) })
    }

    fn is_novel(&self, id: &str, found: &Comparison, program: &Program) -> bool {
        !self.novel_audits.is_used_up()
            && !self.audited.contains(&(id.into(), found.symptom.clone(), program.settings.op))
    }

    /// An audit is paid for from its own budget, and so does not count towards steering round the bug.
    pub fn spend_on_audit(
        &mut self,
        id: &str,
        found: &Comparison,
        program: &Program,
        cost: Duration,
    ) {
        self.triage.pair.effort -= cost;
        match self.is_novel(id, found, program) {
            true => self.novel_audits.spend(cost),
            false => self.audits.spend(cost),
        }
        self.audited.insert((id.into(), found.symptom.clone(), program.settings.op));
    }

    /// The bug of a reduced program, which may be a new one. `whole` is how the program differed before
    /// it was reduced, and `passed` is that program if it passed before. `None` if fresh engines do not
    /// show the difference.
    pub fn file(
        &mut self,
        recorder: &Recorder,
        mut reduced: Reduced,
        whole: &Comparison,
        passed: Option<&Program>,
    ) -> Result<Option<String>> {
        let key = (reduced.program.clone(), whole.results.check);
        let mut id = self.by_program.get(&key).cloned();
        if id.is_none()
            && let Some(cause) = self.triage.generalise(&mut reduced)?
        {
            id = self.file_cause(recorder, &reduced, cause, passed)?;
        }
        if let Some(id) = &id {
            self.by_program.insert(key, id.clone());
        }
        // A hasty deadline stops a slow program at any stack. And a program with two faults may have
        // been reduced to the one that it did not fail in, whose bug must not take in the other's stack.
        if let (Some(stack), Some(id)) = (&whole.stack, &id)
            && whole.class() != Some(Class::Timeout)
            && self.triage.fails_alike(&reduced, whole)?
        {
            self.by_stack.insert(stack.clone(), id.clone());
        }
        Ok(id)
    }

    fn file_cause(
        &mut self,
        recorder: &Recorder,
        reduced: &Reduced,
        mut cause: Cause,
        passed: Option<&Program>,
    ) -> Result<Option<String>> {
        // Lines cost dozens of requests, so the other keys are tried first.
        for has_lines in [false, true] {
            if has_lines {
                self.triage.add_lines(reduced, &mut cause)?;
            }
            let takers = self.takers(recorder, &cause, passed.is_some())?;
            let is_done = |known: &&KnownBug| {
                !recorder.has_found(&known.bug.id) || takers.len() == 1 && !known.bug.wants(&cause)
            };
            if let Some(known) = takers.iter().find(is_done) {
                return Ok(Some(known.bug.id.clone()));
            }
        }
        let sought = self.sought(cause.check());
        // Only the full deadline tells a hang from a program that is slow.
        let is_real = cause.symptom.class != Class::Timeout
            && !self.takers(recorder, &cause, passed.is_some())?.is_empty();
        let finding = match is_real {
            true => self.triage.witness(cause, sought)?,
            false => self.triage.confirm(cause, sought)?,
        };
        let Some(finding) = finding else { return Ok(None) };
        let (cause, engines) = (&finding.cause, &self.shelf.engines.clone());
        let blame = blame(&mut self.triage, &finding, sought.whose)?;
        let mut cases = vec![Case { blame, ..Case::new(&finding, &cause.program, engines) }];
        if let Some(program) = passed {
            // The reduction may have slipped to a bug that was there before, so this program is kept.
            let whole = Cause { program: program.clone(), ..cause.clone() };
            let Some(again) = self.triage.witness(whole, sought)? else { return Ok(None) };
            let kept =
                Case { blame: cases[0].blame.clone(), ..Case::new(&again, program, engines) };
            let index = recorder.index(&self.shelf);
            let is_old =
                |known: &KnownBug| !recorder.has_found(&known.bug.id) && known.takes(cause);
            cases.retain(|case| case.file != kept.file && !index.0.iter().any(is_old));
            cases.push(Case { passed_before: true, ..kept });
        }
        // Confirming may have changed the keys.
        let mut takers = self.takers(recorder, cause, passed.is_some())?;
        takers.retain(|known| recorder.has_found(&known.bug.id));
        let is_ruled_out = |id: &str| self.current.get(id) == Some(&false);
        let id = recorder.record(&self.shelf, cause, cases, &takers, &is_ruled_out)?;
        self.current.insert(id.clone(), true);
        Ok(Some(id))
    }

    /// The current bugs that would take in a finding.
    fn takers(
        &mut self,
        recorder: &Recorder,
        cause: &Cause,
        passed_before: bool,
    ) -> Result<Vec<KnownBug>> {
        let mut takers = Vec::new();
        for known in &recorder.index(&self.shelf).0 {
            let is_new = recorder.has_found(&known.bug.id);
            let is_alike = match is_new {
                true => {
                    known.takes(cause)
                        || known.is_taken_by(cause)
                        || self.is_entangled(known, cause)?
                }
                false => {
                    !passed_before && (known.takes(cause) || self.is_in_disguise(known, cause))
                }
            };
            if is_alike && self.is_current(known)? {
                takers.push(known.clone());
            }
        }
        Ok(takers)
    }

    fn is_entangled(&mut self, known: &KnownBug, cause: &Cause) -> Result<bool> {
        for own in &known.causes {
            if self.triage.are_entangled([own, cause], self.shelf.whose)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A reduced program needs all that it holds. So a confirmed fault of libclassad that needs the
    /// pattern of an accepted one is that fault, however it shows in the end.
    fn is_in_disguise(&self, known: &KnownBug, cause: &Cause) -> bool {
        let is_relation = |cause: &Cause| cause.symptom.class == Class::Relation;
        let is_in_it = |own: &Cause| {
            (own.check(), is_relation(own)) == (cause.check(), is_relation(cause))
                && own.check() != Check::SelfChecks
                && own.may_be_in(&cause.program)
        };
        self.shelf.whose == Whose::Libclassads
            && known.status == Status::Accepted
            && known.causes.iter().any(is_in_it)
    }
}
