//! Replays what a ledger holds.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::{Case, Entry, Id, Ledger, Mark, Status, id};
use crate::canon::Tolerance;
use crate::engines::Spec;
use crate::triage::{Class, Key, Pair, RULES, Signature, Triage, Variant};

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
    /// Today's rules name it otherwise, and it has been moved.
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

/// Replays every case, or with `named` only those of that pair.
pub fn recheck(ledger: &mut Ledger, named: Option<Pair>, shrink: bool) -> Result<Vec<Rechecked>> {
    let only = named.as_ref().map(Pair::labels);
    let mut triages: BTreeMap<_, _> =
        named.map(|pair| (pair.labels(), Some(Triage::new(pair)))).into_iter().collect();
    let entries: Vec<_> = ledger
        .entries()
        .filter(|entry| only.as_ref().is_none_or(|only| *only == entry.pair))
        .cloned()
        .collect();
    let mut results = Vec::new();
    for entry in entries {
        if !triages.contains_key(&entry.pair) {
            let specs = safe_spec(&entry.pair[0]).zip(safe_spec(&entry.pair[1]));
            let pair = specs.map(|(left, right)| Pair::start(&left, &right)).transpose()?;
            triages.insert(
                entry.pair.clone(),
                pair.filter(|pair| pair.labels() == entry.pair).map(Triage::new),
            );
        }
        for case in &entry.cases {
            let replayed = match triages.get_mut(&entry.pair) {
                Some(Some(triage)) => replay(ledger, triage, &entry, case, shrink)?,
                _ => Replayed::NotAsked,
            };
            let (pair, signature) = id(&entry);
            results.push(Rechecked { pair, signature, variant: case.variant.clone(), replayed });
        }
        if entry.rules < RULES && results.last().is_some_and(Rechecked::was_asked) {
            ledger.update(&id(&entry), |entry| entry.rules = RULES)?;
        }
    }
    Ok(results)
}

fn replay(
    ledger: &mut Ledger,
    triage: &mut Triage,
    entry: &Entry,
    case: &Case,
    shrink: bool,
) -> Result<Replayed> {
    let (program, engines) = (case.program()?, triage.pair.identities());
    let (key, is_fixed) = (entry.key(case), ledger.status(entry) == Status::Fixed);
    let findings = triage.explain_patiently(&program, Tolerance::Exact)?;
    // An answer that varies may show as any class on one replay.
    let same = |found: &Key| {
        *found == key
            || (key.signature.class == Class::Unstable
                && found.signature.construct == key.signature.construct
                && found.signature.class == Class::Value)
    };
    let Some(finding) = findings.iter().find(|finding| same(&finding.key)) else {
        let Some(other) = findings.first() else {
            return Ok(if is_fixed { Replayed::StaysFixed } else { Replayed::Gone });
        };
        let to = format!("{} ({})", other.key.signature, other.key.variant);
        if entry.rules < RULES {
            let resigned = Entry::new(&triage.witness(other.key.clone(), program)?, &engines);
            return ledger.move_case(entry, case, resigned).map(|()| Replayed::Resigned { to });
        }
        return Ok(if is_fixed { Replayed::StaysFixed } else { Replayed::Changed { to } });
    };
    if is_fixed {
        ledger.record(&triage.witness(key, program)?, &engines)?;
        return Ok(Replayed::Regression);
    }
    let smaller = if shrink { triage.reduce(finding)? } else { program };
    if smaller.to_bytes().len() >= case.reproducer.len() {
        return Ok(Replayed::Reproduces);
    }
    let shrunk = Case::new(&triage.witness(key, smaller)?, &engines);
    ledger.update(&id(entry), |entry| {
        entry
            .cases
            .iter_mut()
            .filter(|old| old.variant == case.variant)
            .for_each(|old| *old = shrunk.clone())
    })?;
    Ok(Replayed::Shrunk)
}

impl Ledger {
    fn update(&mut self, id: &Id, change: impl FnOnce(&mut Entry)) -> Result<()> {
        let _lock = self.store.lock()?;
        let Some(mut entry) = self.refresh(id)? else { return Ok(()) };
        let before = entry.clone();
        change(&mut entry);
        if !entry.cases.is_empty() {
            return self.save(entry);
        }
        self.entries.remove(id);
        self.store.remove(&before)
    }

    /// Files a case under its new name, with the mark that it had. The old one goes last,
    /// so that a kill between the two loses nothing.
    fn move_case(&mut self, from: &Entry, case: &Case, mut to: Entry) -> Result<()> {
        let (variant, target) = (to.cases[0].variant.clone(), id(&to));
        let excused = from.excuses(&case.variant).then(|| variant.clone());
        to.mark = Mark { excuses: Vec::new(), ..from.mark.clone() };
        {
            let _lock = self.store.lock()?;
            let mut merged = self.refresh(&target)?.map_or(to.clone(), |stored| Entry {
                mark: stored.mark.clone(),
                ..stored.merged(to)
            });
            if merged.mark.status == Status::Accepted && !merged.excuses(&variant) {
                merged.mark.excuses.extend(excused);
            }
            self.save(merged)?;
        }
        self.update(&id(from), |entry| {
            entry.cases.retain(|old| old.variant != case.variant);
            entry.mark.excuses.retain(|pattern| *pattern != case.variant);
        })
    }
}
