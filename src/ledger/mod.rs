//! The bugs found so far for each pair of engines, with their findings. It asks no engine.

mod bug;
mod builtin;
mod conflict;
mod contrast;
mod entry;
mod grouping;
mod harm;
mod index;
mod marking;
mod memory;
mod migration;
mod moving;
mod naming;
mod store;
mod suspect;
#[cfg(test)]
pub mod tests;
mod title;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
pub use bug::{Blame, Bug, Case, Mark, Novelty, Status};
pub use contrast::Contrast;
pub use entry::Entry;
pub use grouping::regroup;
pub use index::{Index, KnownBug, Learned, Shelf};
pub use memory::Memory;
use store::{Record, Store};

use crate::text::short_hash;

pub struct Ledger {
    store: Store,
    /// By pair, then id.
    bugs: Vec<Bug>,
    /// They count as known, and are never written.
    builtin: &'static [Bug],
}

#[derive(serde::Serialize)]
pub struct Mended {
    /// Files.
    pub conflicts: usize,
    /// Bugs that were duplicates of others.
    pub joined: usize,
    pub bugs: usize,
}

/// A kill while a record of format 1 is being replaced leaves two records of one bug.
fn bugs_of(records: &[Record]) -> Vec<Bug> {
    let mut bugs: Vec<_> = records.iter().flat_map(|record| record.bugs.clone()).collect();
    bugs.sort_by(|first, second| (&first.pair, &first.id).cmp(&(&second.pair, &second.id)));
    let copies =
        bugs.chunk_by(|first, second| (&first.pair, &first.id) == (&second.pair, &second.id));
    copies.filter_map(|copies| copies.iter().cloned().reduce(Bug::merged)).collect()
}

impl Ledger {
    /// A folder that does not exist is an empty ledger, and is made by the first finding.
    pub fn open(root: impl Into<PathBuf>) -> Result<Ledger> {
        let store = Store { root: root.into(), is_mending: false };
        let _readers = store.lock_for_reading()?;
        let records = store.load_all()?;
        for warning in records.iter().flat_map(|record| &record.warnings) {
            eprintln!("warning: {warning}");
        }
        Ok(Ledger { bugs: bugs_of(&records), store, builtin: &[] })
    }

    /// With `true`, the known faults of libclassad count as accepted bugs of this ledger.
    pub fn with_builtin(self, wanted: bool) -> Ledger {
        Ledger { builtin: if wanted { &builtin::FAULTS } else { &[] }, ..self }
    }

    pub fn has_builtin(&self) -> bool {
        !self.builtin.is_empty()
    }

    /// A ledger of just the known faults of libclassad, to look at.
    pub fn of_builtin() -> Ledger {
        let store = Store { root: "the built-in faults".into(), is_mending: false };
        Ledger { store, bugs: builtin::FAULTS.clone(), builtin: &[] }
    }

    /// An empty ledger, for work that looks nothing up and records nothing.
    pub fn none() -> Ledger {
        Ledger { bugs: Vec::new(), ..Ledger::of_builtin() }
    }

    /// For commands to which a missing folder is more likely a typing error.
    pub fn open_existing(root: &Path) -> Result<Ledger> {
        ensure!(
            root.is_dir(),
            "there is no ledger at {}; `run` makes one, and --ledger names another",
            root.display()
        );
        let ledger = Ledger::open(root)?;
        if ledger.bugs.is_empty() {
            ledger.store.ensure_empty()?;
        }
        Ok(ledger)
    }

    /// Makes the folder, so that a run learns at its start whether it could record anything.
    pub fn create(root: impl Into<PathBuf>) -> Result<Ledger> {
        let ledger = Ledger::open(root)?;
        ledger.store.lock()?;
        Ok(ledger)
    }

    pub fn root(&self) -> &Path {
        &self.store.root
    }

    pub fn bugs(&self) -> impl Iterator<Item = &Bug> {
        self.bugs.iter()
    }

    /// The built-in bugs that the ledger has no copy of.
    pub fn builtin_bugs(&self) -> impl Iterator<Item = &Bug> {
        self.builtin.iter().filter(|fault| self.bugs().all(|bug| bug.id != fault.id))
    }

    pub fn is_builtin(bug: &Bug) -> bool {
        builtin::FAULTS.iter().any(|fault| fault.id == bug.id)
    }

    pub fn get(&self, id: &str) -> Option<&Bug> {
        self.bugs().chain(self.builtin).find(|bug| bug.id == id)
    }

    /// The bugs of the pairs whose name holds `pair`, the worst first within each pair.
    pub fn of_pair(&self, pair: Option<&str>) -> Vec<&Bug> {
        let is_named = |bug: &&Bug| {
            let has = |pair| {
                [bug.pair.clone(), bug.lineage()].iter().any(|own| own.join(" vs ").contains(pair))
            };
            pair.is_none_or(has)
        };
        let mut bugs: Vec<_> = self.bugs().filter(is_named).collect();
        bugs.sort_by_cached_key(|bug| (bug.lineage(), bug.mark.status, bug.harm(), bug.title()));
        bugs
    }

    pub fn entries(&self, pair: Option<&str>) -> Vec<Entry<'_>> {
        Entry::all(self.of_pair(pair).into_iter())
    }

    /// The bug that a duplicate stands for, or the bug itself.
    pub fn original<'l>(&'l self, bug: &'l Bug) -> &'l Bug {
        let next = |bug: &&Bug| self.get(bug.mark.duplicate_of.as_ref()?);
        // Merged ledgers can hold a ring of duplicates.
        std::iter::successors(Some(bug), next).take(self.bugs.len()).last().unwrap_or(bug)
    }

    /// The status that a bug has, or follows as a duplicate.
    pub fn status(&self, bug: &Bug) -> Status {
        self.original(bug).mark.status
    }

    /// Reads the ledger again, since another process may have changed it, applies `change`, and
    /// writes the bugs that differ. What goes is removed last, so that a kill loses nothing.
    pub fn update<T>(&mut self, change: impl FnOnce(&mut Ledger) -> Result<T>) -> Result<T> {
        let _lock = self.store.lock()?;
        let records = self.store.load_all()?;
        self.bugs = bugs_of(&records);
        let result = change(self)?;
        self.bugs
            .sort_by(|first, second| (&first.pair, &first.id).cmp(&(&second.pair, &second.id)));
        let (kept, outdated): (Vec<_>, Vec<_>) = records.iter().partition(|record| {
            !record.is_conflicted && record.bugs.iter().all(|bug| self.bugs.contains(bug))
        });
        for bug in
            self.bugs.iter().filter(|bug| !kept.iter().any(|record| record.bugs.contains(bug)))
        {
            self.store.save(bug)?;
        }
        for record in outdated {
            if !self.bugs.iter().any(|bug| self.store.folder(bug) == record.folder) {
                self.store.remove(&record.folder)?;
            }
        }
        Ok(result)
    }

    /// For use inside `update`: starts a bug with this finding, and returns its id.
    pub fn add(&mut self, pair: [String; 2], case: Case) -> String {
        let bug = Bug::new(pair, case);
        // One program may show another bug than it did before.
        let id = self.unused_id(bug.id.clone());
        self.bugs.push(Bug { id: id.clone(), ..bug });
        id
    }

    /// For use inside `update`: gives a bug more findings, and those of other bugs, which then go.
    pub fn absorb(&mut self, id: &str, others: &[String], cases: Vec<Case>) {
        let gone: Vec<_> = self.bugs.extract_if(.., |bug| others.contains(&bug.id)).collect();
        if let Some(bug) = self.bugs.iter_mut().find(|bug| bug.id == id) {
            bug.add(gone.into_iter().flat_map(|other| other.cases).chain(cases));
        }
    }

    fn unused_id(&self, mut id: String) -> String {
        while self.get(&id).is_some() {
            id = short_hash(&id)[..8].into();
        }
        id
    }

    /// For use inside `update`.
    pub fn bugs_mut(&mut self) -> &mut Vec<Bug> {
        &mut self.bugs
    }

    /// Takes in other ledgers' bugs.
    pub fn merge(&mut self, others: &[Ledger]) -> Result<()> {
        self.update(|ledger| {
            ledger.bugs.extend(others.iter().flat_map(|other| other.bugs.clone()));
            grouping::join_copies(&mut ledger.bugs);
            grouping::join_unmarked(&mut ledger.bugs);
            others.iter().try_for_each(|other| ledger.merge_memories(other))
        })
    }

    /// Finishes a git merge of two branches' ledgers, as `merge` would have merged them.
    pub fn mend(root: &Path) -> Result<Mended> {
        ensure!(root.is_dir(), "there is no ledger at {}; --ledger names another", root.display());
        let store = Store { root: root.into(), is_mending: true };
        let records = store.load_all()?;
        let (mut ledger, before) = (Ledger { store, ..Ledger::none() }, bugs_of(&records).len());
        let conflicts = records.iter().filter(|record| record.is_conflicted).count();
        let conflicts = conflicts + ledger.mend_memories()?;
        ledger.merge(&[])?;
        Ok(Mended {
            conflicts,
            joined: before.saturating_sub(ledger.bugs.len()),
            bugs: ledger.bugs.len(),
        })
    }

    /// The open bugs that an earlier ledger lacked or had as fixed, the new ones first.
    pub fn gained_since(&self, before: &Ledger) -> Vec<(Novelty, &Bug)> {
        let novelty = |bug: &Bug| {
            let earlier = before.bugs().filter(|old| old.is_copy_of(bug));
            match earlier.map(|old| before.status(old) == Status::Fixed).min() {
                None if bug.is_regression() => Some(Novelty::Regression),
                None => Some(Novelty::New),
                Some(was_fixed) => was_fixed.then_some(Novelty::Regression),
            }
        };
        let open = self.of_pair(None).into_iter().filter(|bug| bug.mark.status == Status::Open);
        let mut gained: Vec<_> = open.filter_map(|bug| Some((novelty(bug)?, bug))).collect();
        gained.sort_by_key(|(novelty, _)| *novelty);
        gained
    }
}
