//! Replays what a ledger holds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use serde::Serialize;

use super::blame::blame;
use super::replay::{Presence, Replayer, SOMETHING_ELSE, Sighting, sought_for};
use super::step::Step;
use super::{Recorder, Watcher, memory};
use crate::checks::{Class, Pair};
use crate::engines::{CLASSAD2, LIBCLASSAD, Spec, lineage};
use crate::ledger::{Bug, Case, Ledger, Mark, Status, regroup};
use crate::model::canon::Tolerance;
use crate::triage::{Cause, Signature, Triage, Variant, evidence, lacks_history};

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
    #[serde(rename = "resigned")]
    SignatureChanged {
        to: String,
    },
    /// The engines still differ on it, but over something else.
    Changed {
        to: String,
    },
    NotCompared {
        reason: &'static str,
    },
    /// Its engines are a command or a path, which run only when the user names them.
    NotAsked,
}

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
            Replayed::NotCompared { .. } | Replayed::NotAsked => Presence::CannotTell,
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
            Replayed::SignatureChanged { to } => format!("signed anew as {to}"),
            Replayed::Changed { to } => {
                format!("no longer reproduces; the sides now differ by {to}")
            }
            Replayed::NotCompared { reason } => format!("cannot tell: {reason}"),
            Replayed::NotAsked => {
                "not replayed; give its engines as --left and --right, such as exec:COMMAND".into()
            }
        })
    }

    pub fn was_asked(&self) -> bool {
        self.replayed != Replayed::NotAsked
    }

    pub fn was_compared(&self) -> bool {
        self.was_asked() && !matches!(self.replayed, Replayed::NotCompared { .. })
    }
}

/// The engine behind a ledger's label, unless starting it would run something that the
/// ledger chose. A ledger may come from anyone.
fn safe_spec(label: &str) -> Option<Spec> {
    match label.replacen(CLASSAD2, LIBCLASSAD, 1).parse().ok()? {
        Spec::Release(release) if release == classad_oracle::REFERENCE => Some(Spec::Reference),
        spec @ (Spec::Rust(_) | Spec::Release(_)) => Some(spec),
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
    let mut replayers: BTreeMap<_, _> =
        only.clone().zip(named.map(|pair| Some(Replayer::new(pair)))).into_iter().collect();
    let bugs: Vec<_> = ledger
        .bugs()
        .filter(|bug| only.as_ref().is_none_or(|only| *only == bug.lineage()))
        .collect();
    let total = bugs.iter().map(|bug| bug.cases.len()).sum();
    let (mut results, mut renewals, mut outdated) = (Vec::new(), Vec::new(), Vec::new());
    for bug in bugs {
        if let Entry::Vacant(entry) = replayers.entry(bug.lineage()) {
            let specs = safe_spec(&bug.pair[0]).zip(safe_spec(&bug.pair[1]));
            let pair = specs.map(|(left, right)| Pair::start(&left, &right)).transpose()?;
            entry.insert(pair.filter(|pair| pair.labels() == bug.pair).map(Replayer::new));
        }
        for case in &bug.cases {
            watcher.replayed(results.len(), total);
            let (mut replayed, mut renewed) = (Replayed::NotAsked, None);
            if let Some(Some(replayer)) = replayers.get_mut(&bug.lineage()) {
                let seen = replayer.finding(bug, case)?;
                replayed = Replayed::of(&seen, ledger.status(bug));
                if seen.verdict == Presence::StillThere {
                    renewed = renewal(replayer.triage()?, case, shrink)?;
                }
            }
            if let (Replayed::Reproduces, Some(renewed)) = (&replayed, &renewed) {
                replayed = Replayed::after_renewal(case, renewed);
            }
            let (id, file) = (bug.id.clone(), case.file.clone());
            outdated.extend((renewed.is_some() && case.cause.is_none()).then(|| id.clone()));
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
    for replayer in replayers.values_mut().flatten() {
        let pair = &replayer.triage()?.pair;
        let recorder = Recorder::new(Ledger::open(ledger.root())?, pair, Tolerance::Exact)?;
        let step = &mut Step::new(pair.fresh()?, &recorder)?;
        memory::renew(&mut step.own.triage.pair, &recorder, when_gone == WhenGone::MarkFixed)?;
        // More passes after a mend, also near the other bugs.
        memory::extend(step, &recorder, memory::MOST_TRIED, !recheck.fixed.is_empty())?;
    }
    Ok(recheck)
}

fn name(cause: &Cause) -> String {
    format!("{} ({})", cause.signature(), cause.variant())
}

impl Replayed {
    fn of(seen: &Sighting, status: Status) -> Replayed {
        let other = seen.differences.first().filter(|_| seen.reason == Some(SOMETHING_ELSE));
        match (seen.verdict, other, status == Status::Fixed) {
            (Presence::StillThere, _, true) => Replayed::Regression,
            (Presence::StillThere, _, false) => Replayed::Reproduces,
            (Presence::Fixed, _, true) | (_, Some(_), true) => Replayed::StaysFixed,
            (Presence::Fixed, _, false) => Replayed::Gone,
            (_, Some(other), false) => Replayed::Changed { to: name(&other.cause) },
            (Presence::CannotTell, None, _) => {
                Replayed::NotCompared { reason: seen.reason.unwrap_or_default() }
            }
        }
    }

    fn after_renewal(old: &Case, new: &Case) -> Replayed {
        match &new.cause {
            _ if new.reproducer.len() < old.reproducer.len() => Replayed::Shrunk,
            Some(cause) if new.signature != old.signature => {
                Replayed::SignatureChanged { to: name(cause) }
            }
            _ => Replayed::Reproduces,
        }
    }
}

/// What to store in place of a finding that is still there, if anything.
fn renewal(triage: &mut Triage, case: &Case, shrink: bool) -> Result<Option<Case>> {
    let (program, sought, known) = (case.program()?, sought_for(case), case.current_cause());
    // A regression's reproducer is the very program that passed before.
    let may_shrink = shrink && !case.passed_before && case.signature.class != Class::Missing;
    if known.is_some() && !may_shrink {
        // It may have been recorded on a machine without valgrind.
        if case.signature.class != Class::Unstable || !lacks_history(&case.evidence) {
            return Ok(None);
        }
        let (found, _) = triage.compare_in_full(&program, sought)?;
        let evidence = evidence(&mut triage.pair, &program, &found.results, true);
        return Ok((evidence.len() > 1 && !lacks_history(&evidence))
            .then(|| Case { evidence, ..case.clone() }));
    }
    let Some(cause) = triage.cause_of(&program, sought)? else { return Ok(None) };
    let is_shrunk = may_shrink
        && cause.program.to_bytes().len() < case.reproducer.len()
        && known.is_none_or(|known| cause.meets(&known.keys()));
    if known.is_some() && !is_shrunk {
        return Ok(None);
    }
    let kept = if is_shrunk { cause.program.clone() } else { program };
    let Some(finding) = triage.witness(Cause { program: kept.clone(), ..cause }, sought)? else {
        return Ok(None);
    };
    let renewed = Case::new(&finding, &kept, &triage.pair.identities());
    Ok(Some(Case { blame: blame(triage, &finding, sought.whose)?, moves: case.moves, ..renewed }))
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
    /// if it has none of its own. A release or a build of libclassad is also asked about the built-in
    /// faults.
    pub fn add_other_pairs(
        &mut self,
        ledger: &Ledger,
        pair: Pair,
        watcher: &dyn Watcher,
    ) -> Result<()> {
        let wants_all = self.results.is_empty() && pair.labels()[0] != pair.labels()[1];
        let own = lineage(&pair.identities());
        let (mut replayer, mut results) = (Replayer::new(pair), Vec::new());
        let mut bugs = ledger.of_pair(None);
        bugs.retain(|bug| wants_all || replayer.is_relative_of(bug));
        let is_asked = |bug: &&Bug| bug.lineage() == own || replayer.is_relative_of(bug);
        bugs.extend(ledger.builtin_bugs().filter(is_asked));
        let total = bugs.iter().map(|bug| bug.cases.len()).sum();
        for (bug, case) in bugs.iter().flat_map(|bug| bug.cases.iter().map(move |case| (bug, case)))
        {
            watcher.replayed(results.len(), total);
            let seen = Sighting { differences: Vec::new(), ..replayer.finding(bug, case)? };
            let replayed = Replayed::of(&seen, Status::Open);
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
