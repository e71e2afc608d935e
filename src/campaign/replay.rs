//! Asks the engines about one stored finding again.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::blame::blame;
use crate::compare::{Class, Comparison, Pair};
use crate::engines::lineage;
use crate::generate::FeatureSet;
use crate::ledger::{Bug, Case, KnownBug, Ledger, Status};
use crate::model::Program;
use crate::model::canon::Tolerance;
use crate::text::counted;
use crate::triage::{Cause, Triage, evidence, lacks_history, missing, witness};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Replayed {
    Reproduces,
    /// The engines agree now.
    Gone,
    /// It was marked fixed, and is.
    StaysFixed,
    /// It was marked fixed, and has been opened again.
    Regression,
    Shrunk,
    /// Today's rules name it otherwise.
    Resigned {
        to: String,
    },
    /// The engines still differ on it, but over something else.
    Changed {
        to: String,
    },
    /// An engine does not support it, or both give up.
    NotCompared,
    /// Its engines are a command or a path, which run only when the user names them.
    NotAsked,
}

/// What became of a finding, and what to store in its place.
pub(super) fn replay(
    triage: &mut Triage,
    bug: &Bug,
    status: Status,
    case: &Case,
    shrink: bool,
) -> Result<(Replayed, Option<Case>)> {
    // What the reproducer itself uses has to be asked, whatever fuzzing leaves out.
    let without = triage.pair.without;
    triage.pair.without = without - FeatureSet::of(&case.program()?);
    let result = match case.is_leak() && !triage.pair.can_poison() {
        true => Ok((Replayed::NotCompared, None)),
        false => triage
            .on_leaks(case.is_leak(), |triage| replay_as_open(triage, bug, status, case, shrink)),
    };
    triage.pair.without = without;
    let (replayed, renewed) = result?;
    let replayed = match replayed {
        _ if status != Status::Fixed => replayed,
        Replayed::Gone | Replayed::Changed { .. } => Replayed::StaysFixed,
        Replayed::NotCompared => replayed,
        _ => Replayed::Regression,
    };
    Ok((replayed, renewed))
}

fn replay_as_open(
    triage: &mut Triage,
    bug: &Bug,
    status: Status,
    case: &Case,
    shrink: bool,
) -> Result<(Replayed, Option<Case>)> {
    let (program, known) = (case.program()?, case.current_cause());
    if let Some(feature) = known.and_then(Cause::missing_feature)
        && missing(&mut triage.pair, FeatureSet::named(feature))?.is_some()
    {
        return Ok((Replayed::Reproduces, None));
    }
    let (found, _) = triage.compare_in_full(&program)?;
    if !found.differs() {
        let is_gone = found.agrees() && found.results.has_answer();
        return Ok((if is_gone { Replayed::Gone } else { Replayed::NotCompared }, None));
    }
    // A triage can take a slow engine many seconds. A regression is worth them.
    if !shrink && status != Status::Fixed && is_unchanged(case, &found) {
        return Ok((Replayed::Reproduces, with_more_evidence(triage, case, &program, &found)));
    }
    let Some(cause) = triage.cause_of(&program)? else { return Ok((Replayed::NotCompared, None)) };
    let to = format!("{} ({})", cause.signature(), cause.variant());
    if !is_same(triage, &cause, bug, status, case) {
        return Ok((Replayed::Changed { to }, None));
    }
    let is_shrunk = shrink && cause.program.to_bytes().len() < case.reproducer.len();
    let replayed = match () {
        () if is_shrunk => Replayed::Shrunk,
        () if known.is_none() && cause.signature() != case.signature => Replayed::Resigned { to },
        () => Replayed::Reproduces,
    };
    if !is_shrunk && known.is_some() {
        return Ok((replayed, None));
    }
    let kept = if is_shrunk { cause.program.clone() } else { program };
    let finding = witness(&mut triage.pair, Cause { program: kept.clone(), ..cause })?;
    let renewed = Case::new(&finding, &kept, &triage.pair.identities());
    Ok((replayed, Some(Case { blame: blame(triage, &finding)?, moves: case.moves, ..renewed })))
}

/// An earlier release stored less, and a machine without valgrind does.
fn with_more_evidence(
    triage: &mut Triage,
    case: &Case,
    program: &Program,
    found: &Comparison,
) -> Option<Case> {
    let mut renewed = case.clone();
    renewed.printed = renewed.printed.or_else(|| found.results.printed_texts());
    if found.class() == Some(Class::Unstable) && lacks_history(&case.evidence) {
        let fuller = evidence(&mut triage.pair, program, &found.results, true);
        renewed.evidence = if lacks_history(&fuller) { renewed.evidence } else { fuller };
    }
    (renewed != *case).then_some(renewed)
}

/// Whether both engines answer as they did, and a crash has the stack that it had.
pub(super) fn is_unchanged(case: &Case, found: &Comparison) -> bool {
    let has_stack = |cause: &Cause| match (&found.stack, &cause.stack) {
        (Some(ours), Some(theirs)) => ours.shows(theirs),
        (ours, theirs) => ours.is_none() && theirs.is_none(),
    };
    case.current_cause().is_some_and(has_stack)
        && found.results.outcomes().map(|outcome| outcome.describe()) == case.answers
}

/// Whether a reproducer shows what it was stored for. Where it has no cause to go by, a
/// difference of its class does.
fn is_same(triage: &Triage, cause: &Cause, bug: &Bug, status: Status, case: &Case) -> bool {
    let (was, is) = (case.signature.class, cause.symptom.class);
    match case.current_cause() {
        Some(_) => KnownBug::new(bug, status).explains(cause, !triage.pair.can_poison()),
        None => was == cause.signature().class || was == is || is == Class::Unstable,
    }
}

/// Findings of earlier releases have no cause until `recheck` stores one. This finds it for now.
pub(super) fn causes_of_old_findings(
    ledger: &Ledger,
    pair: &Pair,
) -> Result<HashMap<String, Vec<Cause>>> {
    let (engines, labels, mut learned) =
        (pair.identities(), pair.labels(), HashMap::<_, Vec<_>>::new());
    let bugs = ledger.known(&engines).into_iter().filter_map(|known| ledger.get(&known.id));
    let live = bugs.filter(|bug| ledger.status(bug) != Status::Fixed);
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
        let is_shared = |side: usize| bug.pair.contains(&labels[side]) && labels[side] != "rust";
        let cause = triage.cause_of(&case.program()?)?;
        // With another pair's reproducer, a fault of the engine that it did not have is no known one.
        let cause = cause.filter(|cause| {
            bug.lineage() == lineage(&engines) || cause.side.is_some_and(is_shared)
        });
        learned.entry(bug.id.clone()).or_default().extend(cause);
    }
    Ok(learned)
}
