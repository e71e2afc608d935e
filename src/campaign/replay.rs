//! Asks engines about a stored finding again. They need not be those that it was found in. `replay`,
//! `recheck` and the start of every run all ask here, and nothing is written.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use classad::Release;
use serde::Serialize;

use crate::checks::{Check, Class, Comparison, Mode, Pair};
use crate::engines::{self, Engine, Identity, RUST, Rust, lineage};
use crate::generate::FeatureSet;
use crate::ledger::{Bug, Case, Learned, Ledger, Status};
use crate::model::canon::{Tolerance, Value};
use crate::model::{Form, Outcome, Program};
use crate::text::counted;
use crate::triage::{Cause, Explained, Sought, Triage, Whose, missing};

/// The worst comes last, and stands for a bug with several findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    #[strum(to_string = "fixed")]
    Fixed,
    #[strum(to_string = "cannot tell")]
    CannotTell,
    #[strum(to_string = "still there")]
    StillThere,
}

/// What became of one reproducer.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub verdict: Presence,
    /// Why it cannot be told.
    pub reason: Option<&'static str>,
    pub engines: [String; 2],
    pub answers: [String; 2],
    /// The differences that triage found in it, if it came to that.
    pub differences: Vec<Explained>,
}

type Finding = Result<Presence, &'static str>;

const NOT_COMPARED: &str = "both engines fail on it, or its answer depends on chance";
const NO_PROGRAM: &str =
    "it is no whole program: it is empty or cut short, or both engines reject it";
pub const SOMETHING_ELSE: &str = "the engines differ on it over something else";

/// For each side of a replay, one of the named engines, or `None` for ours.
type Casting = [Option<usize>; 2];
const AS_NAMED: Casting = [Some(0), Some(1)];

pub struct Replayer {
    named: Pair,
    triages: HashMap<(Casting, Release), Triage>,
}

/// A bug that was found against our engine is replayed against ours. Two builds that both have it
/// would agree with each other.
fn casting(then: &[Identity; 2], now: &[Identity; 2], is_relation: bool) -> Casting {
    let is_ours = |engine: &Identity| engine.name == RUST;
    let fitness = |&side: &usize| {
        let is_like =
            |test: fn(&Identity) -> String| then.iter().any(|old| test(old) == test(&now[side]));
        (!is_ours(&now[side]), !is_like(Identity::label), is_like(|engine| engine.name.clone()))
    };
    let subject = (0..2).max_by_key(fitness);
    let are_named = |order: [usize; 2]| (0..2).all(|side| then[side].name == now[order[side]].name);
    let [tested_then, tested_now] = [then, now].map(|pair| {
        let tested = pair.each_ref().map(|engine| engine.is_adapter() || engine.is_build());
        (tested[0] != tested[1]).then_some(tested)
    });
    match then.iter().position(is_ours) {
        _ if lineage(then) == lineage(now) => AS_NAMED,
        // A relation is broken by one engine alone, and shows only where both sides break it.
        _ if is_relation => [subject; 2],
        // The same engine is under test, against the other reference or on the other side.
        _ if tested_then.is_some() && engines::subject(then) == engines::subject(now) => {
            if tested_then == tested_now {
                AS_NAMED
            } else {
                [Some(1), Some(0)]
            }
        }
        _ if are_named([0, 1]) => AS_NAMED,
        _ if are_named([1, 0]) => [Some(1), Some(0)],
        Some(0) => [None, subject],
        Some(_) => [subject, None],
        None => AS_NAMED,
    }
}

/// What shows a stored finding.
pub fn sought_for(case: &Case) -> Sought {
    let is_corrected = case.cause.as_ref().is_some_and(|cause| cause.is_corrected);
    Sought {
        check: case.check(),
        whose: if is_corrected { Whose::UnderTest } else { Whose::Anyones },
    }
}

impl Replayer {
    pub fn new(named: Pair) -> Replayer {
        Replayer { named, triages: HashMap::new() }
    }

    /// Whether one of the named engines is another version or build of one that has this bug.
    pub fn is_relative_of(&self, bug: &Bug) -> bool {
        let (then, now) = (&bug.first_case().engines, self.named.identities());
        let is_other_version = |engine: &Identity| {
            engine.name != RUST
                && then.iter().any(|old| old.name == engine.name)
                && then.iter().all(|old| old.label() != engine.label())
        };
        lineage(&now) != bug.lineage() && now.iter().any(is_other_version)
    }

    /// For the engines as they were named.
    pub fn triage(&mut self) -> Result<&mut Triage> {
        self.triage_for(AS_NAMED, Release::DEFAULT)
    }

    /// Our engine answers as `release` on a side that the casting leaves to it.
    fn triage_for(&mut self, casting: Casting, release: Release) -> Result<&mut Triage> {
        let start = |side: Option<usize>| -> Result<Box<dyn Engine>> {
            side.map_or(Ok(Box::new(Rust::of(release))), |side| self.named.engines[side].fresh())
        };
        Ok(
            match self
                .triages
                .entry((casting, if casting.contains(&None) { release } else { Release::DEFAULT }))
            {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let mut pair = Pair::new([start(casting[0])?, start(casting[1])?]);
                    pair.leave_out(pair.declared_missing());
                    entry.insert(Triage::new(pair, Tolerance::Exact))
                }
            },
        )
    }

    pub fn finding(&mut self, bug: &Bug, case: &Case) -> Result<Sighting> {
        let (class, program) = (case.signature.class, case.program()?);
        let (then, now) = (&case.engines, self.named.identities());
        let mut casting = casting(then, &now, class == Class::Relation);
        let mut release =
            casting[0].or(casting[1]).map(|side| now[side].language()).unwrap_or_default();
        // A difference from our engine as another release would vanish against ours as this one.
        if let Some(ours) = then.iter().position(Identity::is_ours)
            && then[0].language() != then[1].language()
            && casting[ours].is_none_or(|side| now[side].is_ours())
        {
            (casting[ours], release) = (None, then[ours].language());
        }
        let triage = self.triage_for(casting, release)?;
        // What the reproducer itself uses has to be asked, whatever fuzzing leaves out.
        let without = triage.pair.without;
        triage.pair.without = without - FeatureSet::of(&program);
        let seen = sight(triage, bug, case, &program);
        triage.pair.without = without;
        seen
    }

    /// For a program that no ledger knows, any difference, leak or failed self-check is the bug.
    pub fn program(&mut self, program: &Program) -> Result<Sighting> {
        let triage = self.triage()?;
        let differences = triage.explain_all(program, Whose::Anyones)?;
        let (found, _) = triage.compare_in_full(program, Sought::default())?;
        let is_blank = program.text.trim_ascii().is_empty();
        let finding = match obstacle(&triage.pair, program, &found) {
            Some(reason) => Err(reason),
            None if !differences.is_empty() => Ok(Presence::StillThere),
            None if !found.agrees_on_an_answer() => Err(NOT_COMPARED),
            None if is_blank || found.results.has(&Outcome::Rejected) => Err(NO_PROGRAM),
            None => Ok(Presence::Fixed),
        };
        Ok(Sighting::new(finding, triage.pair.labels(), &found, differences))
    }
}

impl Sighting {
    fn new(
        finding: Finding,
        engines: [String; 2],
        found: &Comparison,
        differences: Vec<Explained>,
    ) -> Sighting {
        let (verdict, reason) = (finding.unwrap_or(Presence::CannotTell), finding.err());
        Sighting { verdict, reason, engines, answers: found.results.described(), differences }
    }

    pub fn is_no_program(&self) -> bool {
        self.reason == Some(NO_PROGRAM)
    }
}

fn sight(triage: &mut Triage, bug: &Bug, case: &Case, program: &Program) -> Result<Sighting> {
    let (class, sought, mut differences) = (case.signature.class, sought_for(case), Vec::new());
    let (mut found, _) = triage.compare_in_full(program, sought)?;
    // Poisoning shows nothing if it runs out of time, and earlier programs may have damaged the heap.
    // So a read of bad memory is gone only if new engines with the full deadline do not show it either.
    if class == Class::Unstable && !found.differs() {
        let mut anew = Triage::new(triage.pair.fresh()?, triage.tolerance);
        found = anew.compare(program, sought, Mode::FULL)?;
    }
    let feature = case.cause.as_ref().and_then(Cause::missing_feature).map(FeatureSet::named);
    let is_missing = feature.map(|feature| missing(&mut triage.pair, feature)).transpose()?;
    let finding = match obstacle(&triage.pair, program, &found) {
        _ if is_missing.flatten().is_some() => Ok(Presence::StillThere),
        Some(reason) => Err(reason),
        None if class.is_failure() => of_failure(&triage.pair, case, &found),
        // Then all that is left is libclassad's own fault.
        None if sought.whose == Whose::UnderTest && !found.differs() => Ok(Presence::Fixed),
        None if found.agrees_on_an_answer() => Ok(Presence::Fixed),
        None if !found.differs() => Err(NOT_COMPARED),
        None if found.results.described() == case.answers => Ok(Presence::StillThere),
        None => {
            differences = triage.explain(program, sought)?;
            let keys = bug.keys();
            let is_it = |each: &Explained| match case.current_cause() {
                // A wrong value may have been garbage all along.
                _ if each.cause.symptom.class == Class::Unstable => {
                    each.cause.signature().construct == case.signature.construct
                }
                Some(_) => each.cause.meets(&keys),
                None => each.cause.signature().class == class,
            };
            match differences.iter().any(is_it) {
                true => Ok(Presence::StillThere),
                false if differences.is_empty() => Err(NOT_COMPARED),
                false => Err(SOMETHING_ELSE),
            }
        }
    };
    let is_in_doubt =
        finding == Ok(Presence::Fixed) && case.is_edited() && !is_whole(program, &found);
    let finding = if is_in_doubt { Err(NO_PROGRAM) } else { finding };
    let labels = class.labels(case.settings.op, &triage.pair.labels());
    Ok(Sighting::new(finding, labels, &found, differences))
}

/// Only a closing bracket shows that nothing has been cut off.
fn is_whole(program: &Program, found: &Comparison) -> bool {
    let value = found.results.answers[0].outcome.value();
    program.settings.form != Form::Long && matches!(value, Some(Value::Ad(ad)) if !ad.is_empty())
}

fn obstacle(pair: &Pair, program: &Program, found: &Comparison) -> Option<&'static str> {
    if !pair.allows(&program.settings) {
        Some("an engine does not offer its operation or settings")
    } else if pair.declared_missing().meets(FeatureSet::of(program)) {
        Some("an engine lacks a feature that it uses")
    } else {
        found.results.has(&Outcome::Unsupported).then_some("an engine does not support it")
    }
}

/// Only the side that failed matters. Another build may fail otherwise for the same fault.
fn of_failure(pair: &Pair, case: &Case, found: &Comparison) -> Finding {
    let side = case.cause.as_ref().and_then(|cause| cause.side);
    let has_failed = |words: &String| ["crashed", "timeout", "unstable"].contains(&&**words);
    let side = side.or_else(|| case.answers.iter().position(has_failed)).unwrap_or(1);
    let is_unseen = matches!(case.signature.class, Class::Unstable | Class::Leak)
        && !case.engines[side].is_adapter()
        && !pair.engines[side].can_poison();
    match &found.results.answers[side].outcome {
        Outcome::Leaked | Outcome::Inconsistent(_) => Ok(Presence::StillThere),
        _ if is_unseen && (case.check() == Check::Leaks || !found.results.has_crash()) => {
            Err("that takes a view of the engine's memory, which an adapter does not give")
        }
        Outcome::Value(_) | Outcome::Rejected => Ok(Presence::Fixed),
        Outcome::TooLarge => Err("the answer is too large"),
        _ if case.check() != Check::Answers => Err("the engine fails on it before that can show"),
        _ => Ok(Presence::StillThere),
    }
}

/// Findings of earlier releases have no cause until `recheck` stores one. This finds it for now.
pub(super) fn causes_of_old_findings(ledger: &Ledger, pair: &Pair) -> Result<Learned> {
    let (engines, mut learned) = (pair.identities(), Learned::new());
    let live =
        ledger.bugs().filter(|bug| bug.is_of(&engines) && ledger.status(bug) != Status::Fixed);
    let cases = live.flat_map(|bug| bug.cases.iter().map(move |case| (bug, case)));
    let old: Vec<_> = cases.filter(|(_, case)| case.current_cause().is_none()).collect();
    if old.is_empty() {
        return Ok(learned);
    }
    eprintln!(
        "Replaying {} of an earlier release; `ledger recheck` does this once for all",
        counted(old.len(), "finding")
    );
    let mut triage = Triage::new(pair.fresh()?, Tolerance::Exact);
    for (bug, case) in old {
        let cause = triage.cause_of(&case.program()?, sought_for(case))?;
        learned.entry(bug.id.clone()).or_default().extend(cause);
    }
    Ok(learned)
}
