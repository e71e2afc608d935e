//! Whether a bug is in some engines, which need not be those that it was found in. It writes nothing.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use serde::Serialize;

use super::replay::is_unchanged;
use crate::compare::{Class, Comparison, Pair};
use crate::engines::{Engine, Identity, Rust, Spec, lineage};
use crate::generate::FeatureSet;
use crate::ledger::{Bug, Case};
use crate::model::canon::Tolerance;
use crate::model::{Outcome, Program};
use crate::triage::{Explained, Standard, Triage};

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
#[derive(Clone, Debug, Serialize)]
pub struct Sighting {
    pub verdict: Presence,
    /// Why it cannot be told.
    pub reason: Option<&'static str>,
    pub engines: [String; 2],
    pub answers: [String; 2],
}

/// For each side of a replay, one of the named engines, or `None` for ours.
type Casting = [Option<usize>; 2];

pub struct Replayer {
    named: Pair,
    triages: HashMap<Casting, Triage>,
}

fn is_ours(engine: &Identity) -> bool {
    engine.name == Spec::Rust.to_string()
}

/// A bug that was found against our engine is replayed against ours. Two builds that both have it
/// would agree with each other.
fn casting(then: &[Identity; 2], now: &[Identity; 2], is_relation: bool) -> Casting {
    let fitness = |&side: &usize| {
        let is_like =
            |test: fn(&Identity) -> String| then.iter().any(|old| test(old) == test(&now[side]));
        (!is_ours(&now[side]), !is_like(Identity::label), is_like(|engine| engine.name.clone()))
    };
    let subject = (0..2).max_by_key(fitness);
    let are_named = |order: [usize; 2]| (0..2).all(|side| then[side].name == now[order[side]].name);
    match then.iter().position(is_ours) {
        // A relation is broken by one engine alone, and shows only where both sides break it.
        _ if is_relation => [subject; 2],
        _ if are_named([0, 1]) => [Some(0), Some(1)],
        _ if are_named([1, 0]) => [Some(1), Some(0)],
        Some(0) => [None, subject],
        Some(_) => [subject, None],
        None => [Some(0), Some(1)],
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
            then.iter().any(|old| old.name == engine.name)
                && then.iter().all(|old| old.label() != engine.label())
        };
        lineage(&now) != bug.lineage() && now.iter().any(is_other_version)
    }

    fn triage(&mut self, casting: Casting) -> Result<&mut Triage> {
        let start = |side: Option<usize>| -> Result<Box<dyn Engine>> {
            side.map_or(Ok(Box::new(Rust::default())), |side| self.named.engines[side].fresh())
        };
        Ok(match self.triages.entry(casting) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let pair = Pair::new([start(casting[0])?, start(casting[1])?]);
                entry.insert(Triage::new(pair, Tolerance::Exact))
            }
        })
    }

    pub fn finding(&mut self, bug: &Bug, case: &Case) -> Result<Sighting> {
        let (class, program) = (case.signature.class, case.program()?);
        let casting = casting(&case.engines, &self.named.identities(), class == Class::Relation);
        self.triage(casting)?.on_leaks(case.is_leak(), |triage| {
            let (found, _) = triage.compare_in_full(&program)?;
            let verdict = match obstacle(&triage.pair, &program).filter(|_| class != Class::Missing)
            {
                Some(reason) => Err(reason),
                None if class.is_failure() => of_failure(&triage.pair, case, &found),
                None => of_answer(triage, bug, case, &program, &found)?,
            };
            Ok(sighting(verdict, class.labels(case.settings.op, &triage.pair.labels()), &found))
        })
    }

    /// For a program that no ledger knows, any difference or leak is the bug.
    pub fn program(&mut self, program: &Program) -> Result<(Sighting, Vec<Explained>)> {
        let triage = self.triage([Some(0), Some(1)])?;
        let (all, (found, _)) =
            (triage.explain_with_leaks(program)?, triage.compare_in_full(program)?);
        let has_no_fault = found.agrees() && found.results.has_answer();
        let verdict = match obstacle(&triage.pair, program) {
            Some(reason) => Err(reason),
            None if !all.is_empty() => Ok(Presence::StillThere),
            None if has_no_fault => Ok(Presence::Fixed),
            None => Err(NOT_COMPARED),
        };
        Ok((sighting(verdict, triage.pair.labels(), &found), all))
    }
}

type Verdict = Result<Presence, &'static str>;

const NOT_COMPARED: &str = "both engines fail on it, or its answer depends on chance";

fn sighting(verdict: Verdict, engines: [String; 2], found: &Comparison) -> Sighting {
    let answers = found.results.outcomes().map(|outcome| outcome.describe());
    Sighting {
        verdict: verdict.unwrap_or(Presence::CannotTell),
        reason: verdict.err(),
        engines,
        answers,
    }
}

fn obstacle(pair: &Pair, program: &Program) -> Option<&'static str> {
    match () {
        () if !pair.allows(&program.settings) => {
            Some("an engine does not offer its operation or settings")
        }
        () if pair.declared_missing().meets(FeatureSet::of(program)) => {
            Some("an engine lacks a feature that it uses")
        }
        () => None,
    }
}

/// Only the side that failed matters. Another build may fail otherwise for the same fault.
fn of_failure(pair: &Pair, case: &Case, found: &Comparison) -> Verdict {
    let class = case.signature.class;
    let side = case.cause.as_ref().and_then(|cause| cause.side);
    let has_failed = |words: &String| ["crashed", "timeout", "unstable"].contains(&&**words);
    let side = side.or_else(|| case.answers.iter().position(has_failed)).unwrap_or(1);
    let is_unseen =
        matches!(class, Class::Unstable | Class::Leak) && !pair.engines[side].can_poison();
    match &found.results.answers[side].outcome {
        Outcome::Leaked => Ok(Presence::StillThere),
        Outcome::Unsupported => Err("an engine does not support it"),
        _ if is_unseen && (case.is_leak() || !found.results.has_crash()) => {
            Err("that takes a view of the engine's memory, which an adapter does not give")
        }
        Outcome::Value(_) | Outcome::Rejected => Ok(Presence::Fixed),
        Outcome::TooLarge => Err("the answer is too large"),
        _ if case.is_leak() => Err("the engine fails on it before a leak can show"),
        _ => Ok(Presence::StillThere),
    }
}

fn of_answer(
    triage: &mut Triage,
    bug: &Bug,
    case: &Case,
    program: &Program,
    found: &Comparison,
) -> Result<Verdict> {
    if !found.differs() {
        let is_gone = found.agrees() && found.results.has_answer();
        return Ok(if is_gone { Ok(Presence::Fixed) } else { Err(NOT_COMPARED) });
    }
    let has_its_answers =
        found.results.outcomes().map(|outcome| outcome.describe()) == case.answers;
    if has_its_answers || is_unchanged(case, found) {
        return Ok(Ok(Presence::StillThere));
    }
    let all = triage.explain(program)?;
    let is_it = |each: &Explained| {
        bug.causes().any(|known| each.cause.is_explained_by(known, Standard::Likely))
    };
    Ok(if all.iter().any(is_it) {
        Ok(Presence::StillThere)
    } else {
        Err("the engines differ on it over something else")
    })
}
