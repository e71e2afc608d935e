//! The one step from a program to an event. `run`, the targets, `nightly` and `check --ledger` all take
//! it, and it decides which programs pass.
//!
//! A program fails the run if it leads to a new bug or a regression. It passes if:
//!
//! - the engines agree on it;
//! - it is not compared, for a [`Reason`], or its difference is [not repeated](Event::Unrepeated);
//! - the [referee](crate::verdict) confirms a fault of libclassad, and that fault is known; or
//! - it [looks like](super::grouper) a known bug of the engines under test, whose own reproducer still
//!   fails as it was recorded.
//!
//! Looks can deceive, so a run first gives each program that the ledger [remembers](super::memory) as
//! having passed to [`Step::replay`]. There the last way is closed. One that fails is an open bug from
//! then on.
//!
//! Too many programs that are not compared or not repeated also fail a run. The limits are in
//! [census](super::census).

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::Recorder;
use super::grouper::{Grouper, Guess};
use super::steering::Steering;
use crate::checks::{Budget, Check, Class, Comparison, Forecast, Mode, Pair, Prefilter, Results};
use crate::engines::Spec;
use crate::generate::FeatureSet;
use crate::model::{Outcome, Program};
use crate::triage::{Reduced, Sought, Triage, Whose};
use crate::verdict::{Case, Verdict, rests_on_undefined_behaviour};

/// For asking whether memory that a program left behind is a leak, and whose.
const LEAKS: Budget = Budget::new(2, Duration::from_millis(20));
/// The triage of a new leak is charged no more than this, so that it does not hold up the next.
const MOST_FOR_A_LEAK: Duration = Duration::from_millis(10);

/// What became of one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Event {
    Agreed,
    /// It was put down to a bug. The recorder knows whether that is new.
    Differed,
    Skipped(Reason),
    /// It differed, and did not when it was asked again or put to fresh engines.
    Unrepeated,
}

/// Why a program was not compared in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    /// It is probably endless, so [`Step::observe`] gave no answers for it. A sample of those gets some.
    Expensive,
    /// An engine answers `unsupported`, or does not offer its settings.
    Unsupported,
    /// It uses a feature that an engine lacks altogether, which is a bug of its own.
    MissingFeature,
    /// Both engines fail, or give up in their first few milliseconds; the text is malformed, and each
    /// parser recovers in its own way; or the difference needs a part of the program in which the stock
    /// library reads bad memory.
    NoRightAnswer,
    /// The answers differ only in what depends on `random`, on the machine's users or on a clock.
    Chance,
    /// It only magnifies a difference that is within the tolerance.
    Rounding,
    /// A build differs where C leaves the behaviour undefined, so the compiler may choose.
    UndefinedBehaviour,
}

/// What came of a program's first difference.
enum Fate {
    /// The bug's id, and the program without that difference, which may show another.
    Bug(String, Option<Program>),
    /// Why it is no bug, and again the program without it.
    Excused(Reason, Option<Program>),
    /// What still differs once the patterns of known bugs are out of the program.
    Remainder(Program),
    Gone(Event),
}

/// What one fuzzing thread keeps from program to program.
pub struct Step {
    pub prefilter: Prefilter,
    pub steering: Steering,
    /// For the differences of the engines under test.
    pub own: Grouper,
    /// For the confirmed faults of each release, which are triaged against our engine.
    faults: HashMap<Spec, Grouper>,
    leaks: Budget,
}

impl Step {
    pub fn new(pair: Pair, recorder: &Recorder) -> Result<Step> {
        Ok(Step {
            own: Grouper::new(pair.fresh()?, Whose::UnderTest, recorder),
            prefilter: Prefilter::new(pair),
            steering: Steering::default(),
            faults: HashMap::new(),
            leaks: LEAKS,
        })
    }

    /// The first, quick answers. `None` for a program that is passed over as too expensive.
    pub fn observe(&mut self, programs: &[Program]) -> Result<Vec<Option<Results>>> {
        let forecasts = self.forecast(programs)?;
        self.prefilter.complete(programs, forecasts)
    }

    /// The first half of `observe`.
    pub fn forecast(&mut self, programs: &[Program]) -> Result<Vec<Forecast>> {
        self.own.earn(programs.len());
        self.leaks.earn(programs.len());
        self.steering.earn(programs.len());
        self.prefilter.forecast(programs)
    }

    pub fn leave_out(&mut self, features: FeatureSet) {
        if !(features - self.prefilter.pair.without).is_empty() {
            self.prefilter.pair.leave_out(features);
            self.own.triage.pair.leave_out(features);
        }
    }

    /// Takes a program from its first answers to its event.
    pub fn take(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        results: Results,
    ) -> Result<Event> {
        // Only a sample is looked into, since most such programs have only filled a table.
        if results.may_leak() && !self.leaks.is_used_up() {
            let before = self.effort();
            self.examine(recorder, program, Check::Leaks)?;
            self.leaks.spend((self.effort() - before).min(MOST_FOR_A_LEAK));
        }
        if results.has_failed_self_check() {
            self.examine(recorder, program, Check::SelfChecks)?;
        }
        let found = Comparison::new(&self.prefilter.pair, program, results, recorder.tolerance);
        if (found.differs() || found.results.has(&Outcome::Unsupported))
            && recorder.survey.explains(recorder, &mut self.own.triage.pair, program)?
        {
            return Ok(Event::Skipped(Reason::MissingFeature));
        }
        self.settle(recorder, program, Rc::new(found), None)
    }

    /// The same for one check of a program that has not been asked about yet.
    pub fn examine(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        check: Check,
    ) -> Result<Event> {
        // Garbage from bad memory can be the right answer by luck, which only poison shows.
        let mode = if check == Check::Answers { Mode::CAREFUL } else { Mode::QUICK };
        let found = self.own.triage.compare(program, check.into(), mode)?;
        self.settle(recorder, program, found, None)
    }

    /// The same for a program that passed before. No bug from before this run can take it in.
    pub fn replay(&mut self, recorder: &Recorder, program: &Program) -> Result<Event> {
        let found = self.own.triage.compare(program, Sought::default(), Mode::QUICK)?;
        self.settle(recorder, program, found, Some(program))
    }

    /// Puts each of a program's differences down to a bug. `passed_before` is the program as the ledger
    /// remembers it, if it comes from there.
    fn settle(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        mut found: Rc<Comparison>,
        passed_before: Option<&Program>,
    ) -> Result<Event> {
        if !found.differs() {
            return Ok(without_a_difference(&found, Event::Agreed));
        }
        let (mut current, check) = (program.clone(), found.results.check);
        let (mut event, mut judged) = (None, HashSet::new());
        while found.differs() && judged.insert(current.clone()) {
            let (failure, before) = (self.prefilter.cost_of_failure(&found.results), self.effort());
            let rest = match self.first_difference(recorder, &current, found, passed_before)? {
                Fate::Gone(gone) => return Ok(event.unwrap_or(gone)),
                Fate::Remainder(rest) => Some(rest),
                Fate::Excused(reason, rest) => {
                    event.get_or_insert(Event::Skipped(reason));
                    rest
                }
                Fate::Bug(id, rest) => {
                    event = Some(Event::Differed);
                    recorder.count(&id);
                    let triage = self.effort() - before;
                    self.steering.charge(&id, failure, triage, || recorder.causes(&id));
                    rest
                }
            };
            let Some(rest) = rest else { break };
            (found, current) = (self.own.triage.compare(&rest, check.into(), Mode::QUICK)?, rest);
        }
        Ok(event.unwrap_or(Event::Unrepeated))
    }

    /// Asks with more and more care, until the difference has a bug or is gone. Poison may show bad
    /// memory behind what looked like a wrong answer, and only the full deadline tells a hang from a
    /// program that is slow. So the referee is asked anew each time.
    fn first_difference(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        mut found: Rc<Comparison>,
        passed_before: Option<&Program>,
    ) -> Result<Fate> {
        let (check, was_only_slow) = (found.results.check, found.results.has(&Outcome::Timeout));
        for mode in [Mode::QUICK, Mode::CAREFUL, Mode::FULL] {
            if mode != Mode::QUICK {
                found = self.own.triage.compare(program, check.into(), mode)?;
            }
            if !found.differs() {
                let if_agreed = if was_only_slow { Event::Agreed } else { Event::Unrepeated };
                return Ok(Fate::Gone(without_a_difference(&found, if_agreed)));
            }
            if let Some(fate) =
                self.judge_and_group(recorder, program, &found, mode, passed_before)?
            {
                return Ok(fate);
            }
        }
        Ok(Fate::Gone(Event::Unrepeated))
    }

    /// First whose difference it is, and then which of that party's bugs. `None` if it takes more care
    /// than `mode` has to tell.
    fn judge_and_group(
        &mut self,
        recorder: &Recorder,
        program: &Program,
        found: &Rc<Comparison>,
        mode: Mode,
        passed_before: Option<&Program>,
    ) -> Result<Option<Fate>> {
        let Triage { referee, pair, .. } = &mut self.own.triage;
        let case = &mut Case { pair, program, found, mode, tolerance: recorder.tolerance };
        let (grouper, found, passed_before) = match referee.judge(case)? {
            Verdict::NoRightAnswer => {
                return Ok(Some(Fate::Excused(Reason::NoRightAnswer, None)));
            }
            Verdict::UnderTest(found) => (&mut self.own, found, passed_before),
            // A release never changes, so a fault of its own is no regression.
            Verdict::Libclassad(release, found) => {
                (self.faults_of(release, recorder)?, found, None)
            }
        };
        match grouper.guess(recorder, program, &found, mode, passed_before.is_some())? {
            Guess::Known(id) => Ok(Some(Fate::Bug(id, None))),
            Guess::Remainder(rest) => Ok(Some(Fate::Remainder(rest))),
            // Quick answers are too rough to reduce a program by.
            Guess::Unknown | Guess::ToAudit(_) if mode == Mode::QUICK => Ok(None),
            Guess::Unknown => {
                triage_in_full(grouper, recorder, program, &found, mode, passed_before)
            }
            Guess::ToAudit(id) => {
                let before = grouper.triage.pair.effort;
                let fate = triage_in_full(grouper, recorder, program, &found, mode, passed_before)?;
                grouper.spend_on_audit(&id, &found, program, grouper.triage.pair.effort - before);
                Ok(fate.or(Some(Fate::Bug(id, None))))
            }
        }
    }

    fn faults_of(&mut self, release: Spec, recorder: &Recorder) -> Result<&mut Grouper> {
        Ok(match self.faults.entry(release) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let triage = &self.own.triage;
                let pair = triage.referee.stock_pair(&triage.pair, entry.key())?;
                entry.insert(Grouper::new(pair, Whose::Libclassads, recorder))
            }
        })
    }

    /// About how long all requests beyond the first answers have taken.
    fn effort(&self) -> Duration {
        self.faults.values().chain([&self.own]).map(|grouper| grouper.triage.pair.effort).sum()
    }
}

pub fn without_a_difference(found: &Comparison, if_agreed: Event) -> Event {
    if found.results.has(&Outcome::Unsupported) {
        Event::Skipped(Reason::Unsupported)
    } else if !found.results.has_answer() {
        Event::Skipped(Reason::NoRightAnswer)
    } else if found.agrees() {
        if_agreed
    } else {
        Event::Skipped(Reason::Chance)
    }
}

/// The reasons that show only once a difference has been reduced.
fn excuse(
    grouper: &mut Grouper,
    recorder: &Recorder,
    reduced: &Reduced,
    found: &Comparison,
) -> Result<Option<Reason>> {
    let is_under_test = grouper.sought(found.results.check).whose == Whose::UnderTest;
    let Triage { referee, pair, .. } = &mut grouper.triage;
    // A release that can be poisoned has shown its bad memory by now. Through Python it cannot be.
    let may_be_garbage = !found.results.is_corrected && (is_under_test || !pair.can_poison());
    Ok(if reduced.is_rounding {
        Some(Reason::Rounding)
    } else if may_be_garbage && referee.needs_bad_memory(pair, &reduced.program)? {
        Some(Reason::NoRightAnswer)
    } else if is_under_test
        && found.class() == Some(Class::Value)
        && recorder.allows_undefined_behaviour()
        && rests_on_undefined_behaviour(&reduced.program)
    {
        recorder.note_undefined(&reduced.program);
        Some(Reason::UndefinedBehaviour)
    } else {
        None
    })
}

/// Reduces a difference and files it. `None` if that fails with the care that `mode` has.
fn triage_in_full(
    grouper: &mut Grouper,
    recorder: &Recorder,
    program: &Program,
    found: &Comparison,
    mode: Mode,
    passed_before: Option<&Program>,
) -> Result<Option<Fate>> {
    let sought = grouper.sought(found.results.check);
    // At the full deadline, each step of reducing a hang would take a second.
    if mode != Mode::FULL || found.class() != Some(Class::Timeout) {
        let Some((located, reduced)) = grouper.triage.reduce(program, found, sought, mode)? else {
            return Ok(Some(Fate::Excused(Reason::Chance, None)));
        };
        if let Some(reason) = excuse(grouper, recorder, &reduced, found)? {
            return Ok(Some(Fate::Excused(reason, located.rest)));
        }
        if let Some(id) = grouper.file(recorder, reduced, found, passed_before)? {
            return Ok(Some(Fate::Bug(id, located.rest)));
        }
    }
    // The reduction has lost the difference, so the program is filed as it is.
    if mode != Mode::FULL {
        return Ok(None);
    }
    let is_endless = found.class() == Some(Class::Timeout);
    let whole = Reduced::unchanged(program, sought, if is_endless { Mode::CAREFUL } else { mode });
    Ok(grouper.file(recorder, whole, found, passed_before)?.map(|id| Fate::Bug(id, None)))
}
