//! From "these two answers differ" to "this bug, in one line".
//!
//! The stages are functions of a program and a [`Tester`]: [`locate`], then [`shrink`] and
//! [`simplest`] in turns, then [`generalise`] and [`lines`]. What they find gives a finding its
//! [`keys`]. All work by asking about other programs, so they serve any two engines.

mod departure;
mod entangled;
mod evidence;
mod generalise;
mod keys;
mod lines;
mod locate;
mod missing;
mod neighbours;
mod recognise;
mod reduce;
mod repetition;
mod shrink;
mod signature;
mod simplest;
mod tester;
#[cfg(test)]
pub mod tests;
mod witness;
mod wording;

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
pub use evidence::{evidence, lacks_history};
use generalise::Groupings;
pub use keys::Key;
use lines::Lines;
pub use locate::Located;
pub use missing::missing;
use neighbours::Neighbours;
pub use recognise::{Recognition, by_removal};
use serde::{Deserialize, Serialize};
pub use signature::{Signature, Variant};
pub use tester::{Sought, Tester, Whose};
pub use witness::Finding;

use crate::checks::{Check, Class, Comparison, Mode, Pair, Stack, StackKind, Symptom};
use crate::model::canon::Tolerance;
use crate::model::{Form, Op, Outcome, Program};
use crate::syntax::Pattern;
use crate::verdict::Referee;

/// Raise this when a reproducer would get another cause or name. `ledger recheck` then renews them.
pub const RULES: u32 = 5;
/// Moves to a simpler setting. Each is a real step down, so this only guards against a loop.
const MOST_MOVES: usize = 6;
/// Differences sought behind one another in one program.
const MOST_FINDINGS: usize = 24;
/// The last steps of a reduction are near enough to the reproducer to count as its neighbours.
const LAST_STEPS: usize = 30;

/// A program that would not shrink below this many bytes has suspect lines all over the library.
const LONGEST_TRACED: usize = 200;

/// Filling a stack takes longer than a reduction waits, so until then it looks like a hang.
const TIME_TO_OVERFLOW: Mode = Mode { deadline: Duration::from_millis(200), poison: false };

/// The evidence of what lies behind one reduced program's difference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    #[serde(skip)]
    pub program: Program,
    /// The simplest setting in which it shows.
    pub op: Op,
    pub form: Form,
    pub symptom: Symptom,
    /// The engine at fault, where that is known: 0 for the left one.
    pub side: Option<usize>,
    /// The operations under which it shows.
    pub operations: Vec<Op>,
    pub pattern: Pattern,
    /// It is a crash or a hang that needs an attribute which depends on itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_cycle: bool,
    /// libclassad is at fault on it too, so the other side was set against the confirmed answer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_corrected: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<Stack>,
    /// Suspect lines of an engine with coverage, as `function (file:line)`, the likeliest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<String>,
    /// Where the engine first takes another way than a second build of it. This joins no findings, since
    /// different bugs in code that is not traced all show at the line that calls it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub departure: Option<String>,
    /// The suspect lines are libclassad's, and not another implementation's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_lines_of_libclassad: bool,
}

impl Cause {
    pub fn check(&self) -> Check {
        Check::finding(self.symptom.class)
    }

    pub fn missing_feature(&self) -> Option<&str> {
        if let Pattern::Missing(feature) = &self.pattern { Some(feature) } else { None }
    }

    /// Whether a stored cause can be used without further checks.
    pub fn is_well_formed(&self) -> bool {
        self.side.is_none_or(|side| side < 2)
            && self.stack.as_ref().is_none_or(|stack| !stack.functions.is_empty())
    }
}

/// A program that is as small as it gets, and what is needed to go on from it.
#[derive(Clone, Debug)]
pub struct Reduced {
    pub program: Program,
    /// It only shows up a difference that is within the tolerance, as `==` may.
    pub is_rounding: bool,
    sought: Sought,
    mode: Mode,
    /// Programs that were tried on the way, each with whether it differs.
    nearby: Vec<(Program, bool)>,
}

impl Reduced {
    /// For a difference that no smaller program keeps. It is reported as it is.
    pub fn unchanged(program: &Program, sought: Sought, mode: Mode) -> Reduced {
        Reduced { program: program.clone(), is_rounding: false, sought, mode, nearby: Vec::new() }
    }
}

/// One difference of a program.
#[derive(Clone, Debug)]
pub struct Explained {
    pub located: Located,
    pub reduced: Reduced,
    pub cause: Cause,
    /// Whether it changes an answer of the program. One in a branch that is not taken does not.
    pub changes_answer: bool,
}

/// A pair of engines, and what the stages keep from one program to the next.
pub struct Triage {
    pub pair: Pair,
    pub tolerance: Tolerance,
    pub referee: Referee,
    groupings: Groupings,
    /// Of the reduced programs that `explain` has met.
    causes: HashMap<(Program, Sought), Cause>,
    /// Started when they are first needed.
    tracers: Option<[Option<Lines>; 2]>,
}

impl Triage {
    pub fn new(mut pair: Pair, tolerance: Tolerance) -> Triage {
        pair.remember_answers();
        let (groupings, causes, tracers) = Default::default();
        Triage { referee: Referee::new(&pair), pair, tolerance, groupings, causes, tracers }
    }

    /// Tells it of known changes of precedence, which take thousands of requests to name.
    pub fn know(&mut self, causes: impl Iterator<Item = Cause>) {
        let is_grouping = |cause: &Cause| matches!(cause.pattern, Pattern::Grouping(_));
        self.groupings.known = causes.filter(is_grouping).collect();
    }

    pub fn tester(&mut self, sought: Sought, mode: Mode) -> Tester<'_> {
        Tester::new(&mut self.pair, &mut self.referee, sought, mode, self.tolerance)
    }

    pub fn compare(
        &mut self,
        program: &Program,
        sought: Sought,
        mode: Mode,
    ) -> Result<Rc<Comparison>> {
        self.tester(sought, mode).compare(program)
    }

    /// Locates and reduces the first difference of a program, which `found` shows under the mode
    /// `careful`. `None` for a difference that only depends on chance.
    pub fn reduce(
        &mut self,
        program: &Program,
        found: &Comparison,
        sought: Sought,
        careful: Mode,
    ) -> Result<Option<(Located, Reduced)>> {
        let needs_poison = found.class() == Some(Class::Unstable);
        for mode in [Mode::QUICK, Mode::PLAIN].into_iter().filter(|_| !needs_poison) {
            if !self.compare(program, sought, mode)?.is_like(found) {
                continue;
            }
            let Some((located, reduced)) = self.reduce_in(program, sought, mode)? else {
                return Ok(None);
            };
            // Without poison and with little time, a reduction can drift to garbage from freed memory,
            // or to a program that is only slow.
            let hasty = self.compare(&reduced.program, sought, mode)?;
            if self.compare(&reduced.program, sought, careful)?.is_like(&hasty) {
                return Ok(Some((located, reduced)));
            }
            break;
        }
        self.reduce_in(program, sought, careful)
    }

    fn reduce_in(
        &mut self,
        program: &Program,
        sought: Sought,
        mode: Mode,
    ) -> Result<Option<(Located, Reduced)>> {
        let mut tester = self.tester(sought, mode);
        let program = &repetition::shortened(&mut tester, program)?;
        if repetition::pattern(&mut tester, program)?.is_some() {
            let small = repetition::reduced(&mut tester, program)?;
            let located = locate::whole(&mut tester, program.clone(), None)?;
            return Ok(Some((located, Reduced::unchanged(&small, sought, mode))));
        }
        let located = locate::locate(&mut tester, program)?;
        let mut small = shrink::shrink(&mut tester, &located.program)?;
        for _ in 0..MOST_MOVES {
            let Some(simpler) = simplest::simpler(&mut tester, &small)? else { break };
            let part = locate::locate(&mut tester, &simpler)?.program;
            small = shrink::shrink(&mut tester, &part)?;
        }
        if simplest::depends_on_chance(&mut tester, &small)? {
            return Ok(None);
        }
        let is_rounding = simplest::is_rounding(&mut tester, &small)?;
        let nearby = tester.history.split_off(tester.history.len().saturating_sub(LAST_STEPS));
        Ok(Some((located, Reduced { is_rounding, program: small, sought, mode, nearby })))
    }

    /// Whether a reduced program still fails as the whole one did.
    pub fn fails_alike(&mut self, reduced: &Reduced, whole: &Comparison) -> Result<bool> {
        Ok(self.compare(&reduced.program, reduced.sought, reduced.mode)?.is_like(whole))
    }

    /// The cause, without its lines. `None` if the program has stopped differing.
    pub fn generalise(&mut self, reduced: &mut Reduced) -> Result<Option<Cause>> {
        let mut tester = Tester::new(
            &mut self.pair,
            &mut self.referee,
            reduced.sought,
            reduced.mode,
            self.tolerance,
        );
        let cause = generalise::generalise(&mut tester, &mut self.groupings, &reduced.program)?;
        reduced.nearby.append(&mut tester.history);
        let Some(mut cause) = cause else { return Ok(None) };
        if cause.stack.as_ref().is_some_and(|stack| stack.kind == StackKind::Recursion) {
            let later = self.compare(&cause.program, reduced.sought, TIME_TO_OVERFLOW)?;
            if let (Some(symptom), Some(stack)) = (&later.symptom, &later.stack) {
                (cause.symptom, cause.stack) = (symptom.clone(), Some(stack.clone()));
            }
        }
        Ok(Some(cause))
    }

    /// Adds the suspect lines, if the engine that may be at fault can show them.
    pub fn add_lines(&mut self, reduced: &Reduced, cause: &mut Cause) -> Result<()> {
        // Both engines are at fault, or the fault is that a guard is missing.
        if cause.symptom.class == Class::Relation || matches!(cause.pattern, Pattern::Repetition(_))
        {
            return Ok(());
        }
        if reduced.program.text.len() > LONGEST_TRACED {
            return Ok(());
        }
        if self.tracers.is_none() {
            let [left, right] =
                [0, 1].map(|side| Lines::start(&mut self.pair, side, &self.referee));
            self.tracers = Some([left?, right?]);
        }
        let (tracers, mut tester) = (
            self.tracers.iter_mut().flatten(),
            Tester::new(
                &mut self.pair,
                &mut self.referee,
                reduced.sought,
                reduced.mode,
                self.tolerance,
            ),
        );
        let sides = neighbours::suspect_sides(&mut tester, cause)?;
        let suspects = tracers.enumerate().filter(|(side, _)| sides.contains(side));
        if let Some((side, tracer)) =
            suspects.filter_map(|(side, own)| Some((side, own.as_mut()?))).last()
        {
            cause.has_lines_of_libclassad = !tester.pair.identities()[side].is_foreign();
            let near = Neighbours::of(&mut tester, cause, &reduced.nearby)?;
            cause.lines = tracer.suspects(tester.pair, &reduced.program, &near)?;
            cause.departure = tracer.departure(&reduced.program, &cause.lines)?;
        }
        Ok(())
    }

    /// A careful comparison, and the mode that it took. A timeout has outlasted the full deadline.
    pub fn compare_in_full(
        &mut self,
        program: &Program,
        sought: Sought,
    ) -> Result<(Rc<Comparison>, Mode)> {
        let found = self.compare(program, sought, Mode::CAREFUL)?;
        if !found.results.has(&Outcome::Timeout) {
            return Ok((found, Mode::CAREFUL));
        }
        let in_full = self.compare(program, sought, Mode::FULL)?;
        let is_endless =
            in_full.class() == Some(Class::Timeout) && found.class() == in_full.class();
        Ok((in_full, if is_endless { Mode::CAREFUL } else { Mode::FULL }))
    }

    /// The first difference of a program with all its evidence, if there is one.
    pub fn cause_of(&mut self, program: &Program, sought: Sought) -> Result<Option<Cause>> {
        let (found, mode) = self.compare_in_full(program, sought)?;
        let reduced =
            if found.differs() { self.reduce(program, &found, sought, mode)? } else { None };
        let Some((_, mut reduced)) = reduced else { return Ok(None) };
        let Some(mut cause) = self.generalise(&mut reduced)? else { return Ok(None) };
        self.add_lines(&reduced, &mut cause)?;
        // It takes the many samples of a full deadline to find a loop.
        if found.stack.as_ref().is_some_and(|stack| stack.kind == StackKind::Loop) {
            cause.stack.clone_from(&found.stack);
        }
        Ok(Some(cause))
    }

    /// The checks that can find anything in these engines.
    pub fn checks(&self) -> impl Iterator<Item = Check> + use<> {
        let can_poison = self.pair.can_poison();
        Check::ALL.into_iter().filter(move |check| *check != Check::Leaks || can_poison)
    }

    /// As `explain`, under each check in turn.
    pub fn explain_all(&mut self, program: &Program, whose: Whose) -> Result<Vec<Explained>> {
        let each = self.checks().map(|check| self.explain(program, Sought { check, whose }));
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Every difference in a program, each with the ones before it made harmless. Those that
    /// change its answer come first.
    pub fn explain(&mut self, program: &Program, sought: Sought) -> Result<Vec<Explained>> {
        let (mut all, mut current) = (Vec::<Explained>::new(), program.clone());
        let (mut found, mut mode) = self.compare_in_full(&current, sought)?;
        while found.differs() && all.len() < MOST_FINDINGS {
            let Some((located, mut reduced)) = self.reduce(&current, &found, sought, mode)? else {
                break;
            };
            // A pool has one expression in thousands of ads, each with values of its own.
            let key = (reduced.program.clone(), sought);
            let known = self.causes.get(&key).cloned();
            let Some(cause) =
                known.map_or_else(|| self.generalise(&mut reduced), |cause| Ok(Some(cause)))?
            else {
                break;
            };
            self.causes.insert(key, cause.clone());
            let rest = located.rest.clone().filter(|rest| *rest != current);
            all.push(Explained { located, reduced, cause, changes_answer: true });
            let Some(rest) = rest else { break };
            let before = found.results.outcomes();
            (found, mode) = self.compare_in_full(&rest, sought)?;
            let is_kept = |side: usize| {
                let both = [&before[side], &found.results.answers[side].outcome];
                self.pair.are_alike(&current, both, self.tolerance)
            };
            let last = all.len() - 1;
            (all[last].changes_answer, current) = (!(is_kept(0) && is_kept(1)), rest);
        }
        all.sort_by_key(|explained| !explained.changes_answer);
        Ok(all)
    }
}
