//! Replays what a ledger holds.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use serde::Serialize;

use crate::compare::{Class, Pair};
use crate::engines::Spec;
use crate::ledger::{Bug, Case, KnownBug, Ledger, Status, regroup};
use crate::model::canon::Tolerance;
use crate::text::counted;
use crate::triage::{Cause, Signature, Triage, Variant, witness};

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
    /// Its engines are a command or a path, which run only when the user names them.
    NotAsked,
}

#[derive(Debug, Serialize)]
pub struct Rechecked {
    pub pair: [String; 2],
    /// The id that its bug had before the recheck.
    pub bug: String,
    pub signature: Signature,
    pub variant: Variant,
    #[serde(flatten)]
    pub replayed: Replayed,
}

impl Rechecked {
    /// Whether the ledger said something that is not so.
    pub fn needs_attention(&self) -> bool {
        matches!(self.replayed, Replayed::Gone | Replayed::Regression | Replayed::Changed { .. })
    }

    pub fn describe(&self) -> Option<String> {
        Some(match &self.replayed {
            Replayed::Reproduces | Replayed::StaysFixed => return None,
            Replayed::Gone => "no longer reproduces".into(),
            Replayed::Regression => "regression: marked fixed, and reproduces".into(),
            Replayed::Shrunk => "has a smaller reproducer now".into(),
            Replayed::Resigned { to } => format!("signed anew as {to}"),
            Replayed::Changed { to } => {
                format!("no longer reproduces; the sides now differ by {to}")
            }
            Replayed::NotAsked => {
                "not replayed; give its engines as --left and --right, such as exec:COMMAND".into()
            }
        })
    }

    pub fn was_asked(&self) -> bool {
        self.replayed != Replayed::NotAsked
    }
}

/// The engine behind a ledger's label, unless starting it would run something that the
/// ledger chose. A ledger may come from anyone.
fn safe_spec(label: &str) -> Option<Spec> {
    match label.parse().ok()? {
        Spec::Release(release) if release == classad_oracle::REFERENCE => Some(Spec::Reference),
        spec @ (Spec::Rust | Spec::Release(_)) => Some(spec),
        _ => None,
    }
}

/// A stored finding that is to be replaced.
struct Renewal {
    bug: String,
    file: String,
    case: Case,
}

/// Replays every finding, or with `named` only those of that pair. Findings of earlier releases
/// get their causes, and are grouped into bugs by them.
pub fn recheck(ledger: &mut Ledger, named: Option<Pair>, shrink: bool) -> Result<Vec<Rechecked>> {
    let only = named.as_ref().map(Pair::labels);
    let triage = |pair| Triage::new(pair, Tolerance::Exact);
    let mut triages: BTreeMap<_, _> =
        named.map(|pair| (pair.labels(), Some(triage(pair)))).into_iter().collect();
    let (mut results, mut renewals, mut outdated) = (Vec::new(), Vec::new(), Vec::new());
    for bug in ledger.bugs().filter(|bug| only.as_ref().is_none_or(|only| *only == bug.pair)) {
        if !triages.contains_key(&bug.pair) {
            let specs = safe_spec(&bug.pair[0]).zip(safe_spec(&bug.pair[1]));
            let pair = specs.map(|(left, right)| Pair::start(&left, &right)).transpose()?;
            triages.insert(
                bug.pair.clone(),
                pair.filter(|pair| pair.labels() == bug.pair).map(triage),
            );
        }
        for case in &bug.cases {
            let (replayed, renewed) = match triages.get_mut(&bug.pair) {
                Some(Some(triage)) => replay(triage, bug, ledger.status(bug), case, shrink)?,
                _ => (Replayed::NotAsked, None),
            };
            outdated.extend(
                (renewed.is_some() && case.current_cause().is_none()).then(|| bug.id.clone()),
            );
            renewals.extend(renewed.map(|new| Renewal {
                bug: bug.id.clone(),
                file: case.file.clone(),
                case: new,
            }));
            let (signature, variant) = (case.signature.clone(), case.variant.clone());
            results.push(Rechecked {
                pair: bug.pair.clone(),
                bug: bug.id.clone(),
                signature,
                variant,
                replayed,
            });
        }
    }
    let is_back = |bug: &Bug| {
        results.iter().any(|each| each.bug == bug.id && each.replayed == Replayed::Regression)
    };
    if !renewals.is_empty() || ledger.bugs().any(is_back) {
        ledger.update(|ledger| {
            for bug in ledger.bugs_mut() {
                let own: Vec<_> = renewals.iter().filter(|renewal| renewal.bug == bug.id).collect();
                bug.cases.retain(|case| !own.iter().any(|renewal| renewal.file == case.file));
                bug.add(own.iter().map(|renewal| renewal.case.clone()));
                if is_back(bug) {
                    bug.reopen();
                }
            }
            regroup(ledger.bugs_mut(), &outdated);
            Ok(())
        })?;
    }
    Ok(results)
}

/// What became of a finding, and what to store in its place.
fn replay(
    triage: &mut Triage,
    bug: &Bug,
    status: Status,
    case: &Case,
    shrink: bool,
) -> Result<(Replayed, Option<Case>)> {
    let (program, is_fixed) = (case.program()?, status == Status::Fixed);
    let Some(cause) = triage.cause_of(&program)? else {
        return Ok((if is_fixed { Replayed::StaysFixed } else { Replayed::Gone }, None));
    };
    let to = format!("{} ({})", cause.signature(), cause.variant());
    if !is_same(triage, &cause, bug, status, case) {
        return Ok((if is_fixed { Replayed::StaysFixed } else { Replayed::Changed { to } }, None));
    }
    let is_shrunk = shrink && cause.program.to_bytes().len() < case.reproducer.len();
    let is_outdated = case.current_cause().is_none();
    let replayed = match () {
        () if is_fixed => Replayed::Regression,
        () if is_shrunk => Replayed::Shrunk,
        () if is_outdated && cause.signature() != case.signature => Replayed::Resigned { to },
        () => Replayed::Reproduces,
    };
    if !is_shrunk && !is_outdated {
        return Ok((replayed, None));
    }
    let kept = if is_shrunk { cause.program.clone() } else { program };
    let finding = witness(&mut triage.pair, Cause { program: kept.clone(), ..cause })?;
    Ok((replayed, Some(Case::new(&finding, &kept, &triage.pair.identities()))))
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
    let (labels, mut learned) = (pair.labels(), HashMap::<_, Vec<_>>::new());
    let bugs = ledger.known(&labels).into_iter().filter_map(|known| ledger.get(&known.id));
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
        let cause = cause.filter(|cause| bug.pair == labels || cause.side.is_some_and(is_shared));
        learned.entry(bug.id.clone()).or_default().extend(cause);
    }
    Ok(learned)
}
