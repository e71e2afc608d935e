//! Replays what a ledger holds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use serde::Serialize;

use super::Watcher;
use super::presence::{Presence, Replayer};
use super::replay::{Replayed, replay};
use crate::compare::Pair;
use crate::engines::{Spec, lineage};
use crate::ledger::{Bug, Case, Ledger, Mark, Status, regroup};
use crate::model::canon::Tolerance;
use crate::triage::{Signature, Triage, Variant};

/// What to do about findings that no longer reproduce.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WhenGone {
    Report,
    /// Where the rest of their bug stays, they become a bug of their own: it took another patch.
    Split,
    /// As `Split`, and a bug that is gone is marked fixed.
    MarkFixed,
}

#[derive(Debug, Default, Serialize)]
pub struct Recheck {
    pub results: Vec<Rechecked>,
    pub bugs: Vec<BugVerdict>,
    /// Each bug that was split, and the new one that has its findings that are gone.
    pub split: BTreeMap<String, String>,
    /// The bugs that are gone as a whole.
    pub gone: Vec<String>,
    /// The same, if they have been marked so.
    pub fixed: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Rechecked {
    pub pair: [String; 2],
    /// The id that its bug had before the recheck.
    pub bug: String,
    pub signature: Signature,
    pub variant: Variant,
    #[serde(skip)]
    file: String,
    #[serde(flatten)]
    pub replayed: Replayed,
    /// It was found in other engines than these, so its record stays as it is.
    #[serde(skip)]
    pub is_foreign: bool,
}

/// What a recheck says of one bug.
#[derive(Debug, Serialize)]
pub struct BugVerdict {
    pub id: String,
    pub title: String,
    pub verdict: Presence,
    #[serde(skip)]
    pub is_foreign: bool,
}

impl Rechecked {
    fn new(bug: &Bug, case: &Case, replayed: Replayed, is_foreign: bool) -> Rechecked {
        Rechecked {
            pair: bug.pair.clone(),
            bug: bug.id.clone(),
            signature: case.signature.clone(),
            variant: case.variant.clone(),
            file: case.file.clone(),
            replayed,
            is_foreign,
        }
    }

    fn presence(&self) -> Presence {
        match self.replayed {
            Replayed::Gone | Replayed::StaysFixed | Replayed::Changed { .. } => Presence::Fixed,
            Replayed::NotCompared | Replayed::NotAsked => Presence::CannotTell,
            _ => Presence::StillThere,
        }
    }

    /// Whether the ledger said something that is not so.
    pub fn needs_attention(&self) -> bool {
        self.is_gone() || self.replayed == Replayed::Regression
    }

    pub fn is_gone(&self) -> bool {
        !self.is_foreign && matches!(self.replayed, Replayed::Gone | Replayed::Changed { .. })
    }

    pub fn describe(&self) -> Option<String> {
        Some(match &self.replayed {
            _ if self.is_foreign => return None,
            Replayed::Reproduces | Replayed::StaysFixed => return None,
            Replayed::Gone => "no longer reproduces".into(),
            Replayed::Regression => "regression: marked fixed, and reproduces".into(),
            Replayed::Shrunk => "has a smaller reproducer now".into(),
            Replayed::Resigned { to } => format!("signed anew as {to}"),
            Replayed::Changed { to } => {
                format!("no longer reproduces; the sides now differ by {to}")
            }
            Replayed::NotCompared => {
                "cannot tell: an engine does not support it, or both give up".into()
            }
            Replayed::NotAsked => {
                "not replayed; give its engines as --left and --right, such as exec:COMMAND".into()
            }
        })
    }

    pub fn was_asked(&self) -> bool {
        self.replayed != Replayed::NotAsked
    }

    pub fn was_compared(&self) -> bool {
        self.was_asked() && self.replayed != Replayed::NotCompared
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
pub fn recheck(
    ledger: &mut Ledger,
    named: Option<Pair>,
    shrink: bool,
    when_gone: WhenGone,
    watcher: &dyn Watcher,
) -> Result<Recheck> {
    watcher.stage("recheck");
    let only = named.as_ref().map(|pair| lineage(&pair.identities()));
    let triage = |mut pair: Pair| {
        pair.leave_out(pair.declared_missing());
        Triage::new(pair, Tolerance::Exact)
    };
    let mut triages: BTreeMap<_, _> =
        only.clone().zip(named.map(|pair| Some(triage(pair)))).into_iter().collect();
    let bugs: Vec<_> = ledger
        .bugs()
        .filter(|bug| only.as_ref().is_none_or(|only| *only == bug.lineage()))
        .collect();
    let total = bugs.iter().map(|bug| bug.cases.len()).sum();
    let (mut results, mut renewals, mut outdated) = (Vec::new(), Vec::new(), Vec::new());
    for bug in bugs {
        if let Entry::Vacant(entry) = triages.entry(bug.lineage()) {
            let specs = safe_spec(&bug.pair[0]).zip(safe_spec(&bug.pair[1]));
            let pair = specs.map(|(left, right)| Pair::start(&left, &right)).transpose()?;
            entry.insert(pair.filter(|pair| pair.labels() == bug.pair).map(triage));
        }
        for case in &bug.cases {
            watcher.replayed(results.len(), total);
            let (replayed, renewed) = match triages.get_mut(&bug.lineage()) {
                Some(Some(triage)) => replay(triage, bug, ledger.status(bug), case, shrink)?,
                _ => (Replayed::NotAsked, None),
            };
            let (id, file) = (bug.id.clone(), case.file.clone());
            outdated
                .extend((renewed.is_some() && case.current_cause().is_none()).then(|| id.clone()));
            renewals.extend(renewed.map(|case| Renewal {
                bug: id.clone(),
                file: file.clone(),
                case,
            }));
            results.push(Rechecked::new(bug, case, replayed, false));
        }
    }
    let mut recheck = Recheck::default();
    recheck.add(ledger, results);
    let is_change = |result: &Rechecked| {
        result.replayed == Replayed::Regression || result.is_gone() && when_gone != WhenGone::Report
    };
    if !renewals.is_empty() || recheck.results.iter().any(is_change) {
        ledger.update(|ledger| {
            for bug in ledger.bugs_mut() {
                renew(bug, &renewals, &recheck.results);
            }
            recheck.set_apart_what_is_gone(ledger, when_gone);
            regroup(ledger.bugs_mut(), &outdated);
            Ok(())
        })?;
    }
    Ok(recheck)
}

fn renew(bug: &mut Bug, renewals: &[Renewal], results: &[Rechecked]) {
    let own: Vec<_> = renewals.iter().filter(|renewal| renewal.bug == bug.id).collect();
    bug.cases.retain(|case| !own.iter().any(|renewal| renewal.file == case.file));
    bug.add(own.iter().map(|renewal| renewal.case.clone()));
    if results.iter().any(|each| each.bug == bug.id && each.replayed == Replayed::Regression) {
        bug.reopen();
    }
}

impl Recheck {
    fn add(&mut self, ledger: &Ledger, results: Vec<Rechecked>) {
        for own in results.chunk_by(|first, second| first.bug == second.bug) {
            let (id, is_foreign) = (own[0].bug.clone(), own[0].is_foreign);
            let title = ledger.get(&id).map(Bug::title).unwrap_or_default();
            let verdict = own.iter().map(Rechecked::presence).max().unwrap_or(Presence::CannotTell);
            self.bugs.push(BugVerdict { id, title, verdict, is_foreign });
        }
        self.results.extend(results);
    }

    /// Asks a pair about the bugs of other pairs: those of other versions of its engines, or all
    /// if it has none of its own.
    pub fn add_other_pairs(
        &mut self,
        ledger: &Ledger,
        pair: Pair,
        watcher: &dyn Watcher,
    ) -> Result<()> {
        let wants_all = self.results.is_empty() && pair.labels()[0] != pair.labels()[1];
        let (mut replayer, mut results) = (Replayer::new(pair), Vec::new());
        let mut bugs = ledger.of_pair(None);
        bugs.retain(|bug| wants_all || replayer.is_relative_of(bug));
        let total = bugs.iter().map(|bug| bug.cases.len()).sum();
        for (bug, case) in bugs.iter().flat_map(|bug| bug.cases.iter().map(move |case| (bug, case)))
        {
            watcher.replayed(results.len(), total);
            let replayed = match replayer.finding(bug, case)?.verdict {
                Presence::Fixed => Replayed::Gone,
                Presence::CannotTell => Replayed::NotCompared,
                Presence::StillThere => Replayed::Reproduces,
            };
            results.push(Rechecked::new(bug, case, replayed, true));
        }
        self.add(ledger, results);
        Ok(())
    }

    fn set_apart_what_is_gone(&mut self, ledger: &mut Ledger, when_gone: WhenGone) {
        for results in self.results.chunk_by(|first, second| first.bug == second.bug) {
            let gone: Vec<_> = results.iter().filter(|result| result.is_gone()).collect();
            let Some(id) =
                gone.first().map(|first| &first.bug).filter(|_| when_gone != WhenGone::Report)
            else {
                continue;
            };
            let part =
                ledger.split_off(id, |case| gone.iter().any(|result| result.file == case.file));
            self.split.extend(part.clone().map(|part| (id.clone(), part)));
            self.gone.extend(part.or_else(|| (gone.len() == results.len()).then(|| id.clone())));
        }
        for id in self.gone.iter().filter(|_| when_gone == WhenGone::MarkFixed) {
            let reason = ledger.get(id).and_then(|bug| bug.mark.reason.clone());
            ledger.set_mark(id, Mark { status: Status::Fixed, reason, ..Mark::default() });
            self.fixed.push(id.clone());
        }
    }
}
