//! The findings so far: one entry for each signature of each pair of engines.

mod entry;
mod history;
mod recheck;
mod store;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

pub use entry::{Case, Entry, Mark, Status};
pub use history::{History, histories};
pub use recheck::{Rechecked, recheck};
use store::Store;

use crate::engines::{Identity, Spec};
use crate::text::printable;
use crate::triage::{Confirmed, Key, Signature, Variant};

/// What a finding is to a ledger.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    #[strum(to_string = "new finding")]
    New,
    #[strum(to_string = "regression")]
    Regression,
    #[strum(to_string = "new variant")]
    NewVariant,
    #[strum(to_string = "known, open")]
    Open,
    #[strum(to_string = "known, accepted")]
    Accepted,
}

impl Standing {
    pub fn is_news(self) -> bool {
        self < Standing::Open
    }
}

type Id = ([String; 2], Signature);

pub struct Ledger {
    store: Store,
    entries: BTreeMap<Id, Entry>,
}

fn id(entry: &Entry) -> Id {
    (entry.pair.clone(), entry.signature.clone())
}

impl Ledger {
    /// A folder that does not exist is an empty ledger, and is made by the first finding.
    pub fn open(root: impl Into<PathBuf>) -> Result<Ledger> {
        let store = Store { root: root.into() };
        let entries = store.load_all()?.into_iter().map(|entry| (id(&entry), entry)).collect();
        Ok(Ledger { store, entries })
    }

    /// For commands to which a missing folder is more likely a typing error.
    pub fn open_existing(root: &Path) -> Result<Ledger> {
        ensure!(
            root.is_dir(),
            "there is no ledger at {}; `run` makes one, and --ledger names another",
            root.display()
        );
        Ledger::open(root)
    }

    /// Makes the folder, so that a run learns at its start whether it could record anything.
    pub fn create(root: impl Into<PathBuf>) -> Result<Ledger> {
        let ledger = Ledger::open(root)?;
        ledger.store.lock()?;
        Ok(ledger)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values()
    }

    pub fn get(&self, pair: &[String; 2], signature: &Signature) -> Option<&Entry> {
        self.entries.get(&(pair.clone(), signature.clone()))
    }

    /// The entries of the pairs whose name holds `pair`.
    pub fn of_pair(&self, pair: Option<&str>) -> Vec<&Entry> {
        let is_named =
            |entry: &&Entry| pair.is_none_or(|pair| entry.pair.join(" vs ").contains(pair));
        self.entries().filter(is_named).collect()
    }

    /// The entries with this signature, among the pairs whose name holds `pair`.
    pub fn find(&self, signature: &str, pair: Option<&str>) -> Result<Vec<&Entry>> {
        let mut found = self.of_pair(pair);
        found.retain(|entry| entry.signature.to_string().eq_ignore_ascii_case(signature));
        ensure!(
            !found.is_empty(),
            "no entry `{}` in {}; `ledger list` shows them",
            printable(signature),
            self.store.root.display()
        );
        Ok(found)
    }

    pub fn find_one(&self, signature: &str, pair: Option<&str>) -> Result<&Entry> {
        match self.find(signature, pair)?[..] {
            [entry] => Ok(entry),
            ref several => {
                let pairs: Vec<_> = several
                    .iter()
                    .map(|entry| format!("--pair '{}'", entry.pair.join(" vs ")))
                    .collect();
                bail!("several pairs of engines have that signature; add {}", pairs.join(" or "))
            }
        }
    }

    /// The entry that a duplicate stands for, or the entry itself.
    fn original<'l>(&'l self, entry: &'l Entry) -> &'l Entry {
        let next = |entry: &&Entry| self.get(&entry.pair, entry.mark.duplicate_of.as_ref()?);
        // Merged ledgers can hold a ring of duplicates.
        std::iter::successors(Some(entry), next).take(self.entries.len()).last().unwrap_or(entry)
    }

    /// The status that an entry has, or follows as a duplicate.
    fn status(&self, entry: &Entry) -> Status {
        self.original(entry).mark.status
    }

    /// A fault of libclassad is its own, whichever implementation shows it up. Between two of its
    /// releases, the same difference is a change.
    fn is_accepted_against_rust(&self, pair: &[String; 2], key: &Key) -> bool {
        let mut swapped = key.variant.clone();
        swapped.outcomes.reverse();
        let (release, variant) = match pair.each_ref().map(|label| label.starts_with("libclassad@"))
        {
            [false, true] => (&pair[1], &key.variant),
            [true, false] => (&pair[0], &swapped),
            _ => return false,
        };
        self.get(&[Spec::Rust.to_string(), release.clone()], &key.signature)
            .is_some_and(|entry| entry.excuses(variant))
    }

    pub fn standing(&self, pair: &[String; 2], key: &Key) -> Standing {
        let entry = self.get(pair, &key.signature);
        if !entry.is_some_and(|entry| entry.has(&key.variant))
            && self.is_accepted_against_rust(pair, key)
        {
            return Standing::Accepted;
        }
        let Some(entry) = entry else { return Standing::New };
        match self.status(entry) {
            Status::Fixed => Standing::Regression,
            _ if entry.excuses(&key.variant) => Standing::Accepted,
            _ if !entry.has(&key.variant) => Standing::NewVariant,
            Status::Accepted if entry.mark.status == Status::Duplicate => Standing::Accepted,
            _ => Standing::Open,
        }
    }

    /// Reads an entry again, since another process may have changed it. Hold the lock.
    fn refresh(&mut self, id: &Id) -> Result<Option<Entry>> {
        let entry = self.store.load(&id.0, &id.1)?;
        match &entry {
            Some(entry) => self.entries.insert(id.clone(), entry.clone()),
            None => self.entries.remove(id),
        };
        Ok(entry)
    }

    fn save(&mut self, entry: Entry) -> Result<()> {
        if self.entries.get(&id(&entry)) != Some(&entry) {
            self.store.save(&entry)?;
            self.entries.insert(id(&entry), entry);
        }
        Ok(())
    }

    /// Records a finding if it is news, and says what it was.
    pub fn record(&mut self, found: &Confirmed, engines: &[Identity; 2]) -> Result<Standing> {
        let (_lock, new) = (self.store.lock()?, Entry::new(found, engines));
        let stored = self.refresh(&id(&new))?;
        let standing = self.standing(&new.pair, &found.key);
        if !standing.is_news() {
            return Ok(standing);
        }
        let Some(mut entry) = stored else { return self.save(new).map(|()| standing) };
        if standing == Standing::Regression {
            let reason = Some("a regression: it had been marked fixed".into());
            entry.mark = Mark { revision: entry.mark.revision + 1, reason, ..Mark::default() };
        }
        // A stored reproducer stays, even where this one is smaller.
        if !entry.has(&found.key.variant) {
            entry = Entry { mark: entry.mark.clone(), ..entry.merged(new) };
        }
        self.save(entry).map(|()| standing)
    }

    /// Sets an entry's status. An accepted entry excuses the variants in `mark.excuses`, or
    /// else those that it has now.
    pub fn mark(
        &mut self,
        pair: &[String; 2],
        signature: &Signature,
        mut mark: Mark,
    ) -> Result<()> {
        let _lock = self.store.lock()?;
        let mut entry =
            self.refresh(&(pair.clone(), signature.clone()))?.context("the entry is gone")?;
        let has_reason = mark.reason.as_ref().is_some_and(|reason| !reason.trim().is_empty());
        ensure!(
            mark.status != Status::Accepted || has_reason,
            "accepting needs --reason: whose bug it is, and why"
        );
        ensure!(
            mark.status == Status::Accepted || mark.excuses.is_empty(),
            "--variant goes with `accepted`"
        );
        ensure!(
            (mark.status == Status::Duplicate) == mark.duplicate_of.is_some(),
            "`duplicate` and --of go together"
        );
        if let Some(other) = &mark.duplicate_of {
            let other = self
                .get(pair, other)
                .with_context(|| format!("no entry `{other}` for this pair"))?;
            ensure!(
                id(other) != id(&entry) && id(self.original(other)) != id(&entry),
                "an entry cannot duplicate itself"
            );
        }
        if let Some(idle) = mark
            .excuses
            .iter()
            .find(|pattern| !entry.cases.iter().any(|case| pattern.covers(&case.variant)))
        {
            bail!("the entry has no variant `{idle}`; `ledger show` lists them");
        }
        if mark.status == Status::Accepted && mark.excuses.is_empty() {
            mark.excuses = still_excused(&entry);
        }
        entry.mark = Mark { revision: entry.mark.revision + 1, ..mark };
        self.save(entry)
    }

    /// Takes in another ledger's entries. Says what each of their variants was to this one.
    pub fn merge(&mut self, other: &Ledger) -> Result<Vec<(Standing, Entry)>> {
        let (_lock, mut news) = (self.store.lock()?, Vec::new());
        for theirs in other.entries() {
            let ours = self.refresh(&id(theirs))?;

            let standing = theirs
                .cases
                .iter()
                .map(|case| self.standing(&theirs.pair, &theirs.key(case)))
                .min();
            let merged = ours.map_or_else(|| theirs.clone(), |ours| ours.merged(theirs.clone()));
            news.extend(
                standing
                    .filter(|standing| standing.is_news() && merged.needs_triage())
                    .zip(Some(merged.clone())),
            );
            self.save(merged)?;
        }
        Ok(news)
    }
}

/// The entry's patterns that still name a variant, and each variant that they leave out.
fn still_excused(entry: &Entry) -> Vec<Variant> {
    let variants = || entry.cases.iter().map(|case| &case.variant);
    let patterns = entry
        .mark
        .excuses
        .iter()
        .filter(|pattern| variants().any(|variant| pattern.covers(variant)));
    patterns.chain(variants().filter(|variant| !entry.excuses(variant))).cloned().collect()
}
