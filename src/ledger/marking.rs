//! Setting the status of bugs.

use anyhow::{Context, Result, bail, ensure};

use super::naming::{Named, ensure_one_pair};
use super::{Bug, Case, Ledger, Mark, Status};
use crate::triage::Variant;

impl Mark {
    fn check(&self) -> Result<()> {
        let has_reason = self.reason.as_ref().is_some_and(|reason| !reason.trim().is_empty());
        ensure!(
            self.status != Status::Accepted || has_reason,
            "accepting needs --reason: whose bug it is, and why"
        );
        ensure!(
            self.status == Status::Accepted || self.variants.is_empty(),
            "--variant goes with `accepted`"
        );
        ensure!(
            (self.status == Status::Duplicate) == self.duplicate_of.is_some(),
            "`duplicate` and --of go together"
        );
        Ok(())
    }
}

impl Bug {
    /// Opens a bug again that was marked fixed.
    pub fn reopen(&mut self) {
        let reason = Some("a regression: it had been marked fixed".into());
        self.mark = Mark { revision: self.mark.revision + 1, reason, ..Mark::default() };
    }
}

impl Ledger {
    /// Marks the bugs that the names find, and returns their ids. `mark.duplicate_of` is a name too.
    /// With `mark.variants`, findings of other variants are split off and stay open.
    pub fn mark(
        &mut self,
        names: &[impl AsRef<str>],
        pair: Option<&str>,
        mark: Mark,
    ) -> Result<Vec<String>> {
        mark.check()?;
        self.update(|ledger| {
            let mut ids = Vec::new();
            for name in names {
                for id in ledger.mark_named(name.as_ref(), pair, mark.clone())? {
                    ids.extend((!ids.contains(&id)).then_some(id));
                }
            }
            Ok(ids)
        })
    }

    fn mark_named(
        &mut self,
        name: &str,
        pair: Option<&str>,
        mut mark: Mark,
    ) -> Result<Vec<String>> {
        let Named { mut bugs, by_glob } = self.named(name, pair)?;
        // Accepting a fixed bug by accident would hide its regression.
        if by_glob && mark.status != Status::Open {
            bugs.retain(|bug| matches!(bug.mark.status, Status::Open | Status::Accepted));
            ensure!(
                !bugs.is_empty(),
                "that glob fits only fixed bugs and duplicates; give their ids"
            );
        }
        ensure_one_pair(&bugs)?;
        if let Some(other) = mark.duplicate_of.take() {
            let mut originals = self.find(&other, None)?;
            originals.retain(|original| original.lineage() == bugs[0].lineage());
            let original = *originals.first().context("that bug is of another pair of engines")?;
            let is_behind =
                |bug: &&Bug| bug.id != original.id && bug.id == self.original(original).id;
            ensure!(
                !other.eq_ignore_ascii_case(name) && !bugs.iter().any(is_behind),
                "a bug cannot duplicate itself"
            );
            // Two signatures of one bug need no mark to say so.
            bugs.retain(|bug| bug.id != original.id);
            mark.duplicate_of = Some(original.id.clone());
            if bugs.is_empty() {
                return Ok(vec![original.id.clone()]);
            }
        }
        let chosen = std::mem::take(&mut mark.variants);
        let is_named = |bug: &Bug, case: &Case| {
            by_glob || bug.id.eq_ignore_ascii_case(name) || case.signature.is(name)
        };
        let has = |bug: &Bug, variant: &Variant| {
            bug.cases.iter().any(|case| is_named(bug, case) && variant.covers(&case.variant))
        };
        if let Some(idle) = chosen.iter().find(|variant| !bugs.iter().any(|bug| has(bug, variant)))
        {
            bail!("it has no variant `{idle}`; `ledger show` lists them");
        }
        bugs.retain(|bug| chosen.is_empty() || chosen.iter().any(|variant| has(bug, variant)));
        let bugs: Vec<Bug> = bugs.into_iter().cloned().collect();
        for old in &bugs {
            let is_left_out = |case: &Case| {
                !chosen.is_empty()
                    && is_named(old, case)
                    && !chosen.iter().any(|each| each.covers(&case.variant))
            };
            if let Some(rest) = self.split_off(&old.id, is_left_out) {
                self.set_mark(&rest, Mark::default());
            }
            let stays_accepted = chosen.is_empty() && mark.status == Status::Accepted;
            let mut variants =
                if stays_accepted { old.mark.variants.clone() } else { chosen.clone() };
            variants.retain(Variant::has_wildcard);
            self.set_mark(&old.id, Mark { variants, ..mark.clone() });
        }
        Ok(bugs.into_iter().map(|bug| bug.id).collect())
    }

    /// For use inside `update`. The mark gets the next revision.
    pub fn set_mark(&mut self, id: &str, mark: Mark) {
        for bug in self.bugs.iter_mut().filter(|bug| bug.id == id) {
            bug.mark = Mark { revision: bug.mark.revision + 1, ..mark.clone() };
        }
    }
}
