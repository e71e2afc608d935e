//! Setting the status of bugs.

use anyhow::{Result, bail, ensure};

use super::{Bug, Case, Ledger, Mark, Status};
use crate::triage::Variant;

impl Mark {
    /// For the findings that someone left out when accepting others. It counts as a decision, so
    /// that a merge does not join them again.
    pub(super) fn left_open() -> Mark {
        Mark { revision: 1, ..Mark::default() }
    }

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
    /// Marks the bugs that `name` finds, and returns their ids. `mark.duplicate_of` is a name too.
    /// With `mark.variants`, findings of other variants are split off and stay as they were.
    pub fn mark(&mut self, name: &str, pair: Option<&str>, mut mark: Mark) -> Result<Vec<String>> {
        mark.check()?;
        self.update(|ledger| {
            let mut bugs: Vec<Bug> =
                ledger.find_in_one_pair(name, pair)?.into_iter().cloned().collect();
            if let Some(other) = mark.duplicate_of.take() {
                let original =
                    ledger.find_in_one_pair(&other, Some(&bugs[0].pair.join(" vs ")))?[0];
                let is_behind =
                    |bug: &Bug| bug.id != original.id && bug.id == ledger.original(original).id;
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
                bug.id.eq_ignore_ascii_case(name) || case.signature.is(name)
            };
            let has = |bug: &Bug, variant: &Variant| {
                bug.cases.iter().any(|case| is_named(bug, case) && variant.covers(&case.variant))
            };
            if let Some(idle) =
                chosen.iter().find(|variant| !bugs.iter().any(|bug| has(bug, variant)))
            {
                bail!("it has no variant `{idle}`; `ledger show` lists them");
            }
            bugs.retain(|bug| chosen.is_empty() || chosen.iter().any(|variant| has(bug, variant)));
            let ids = bugs.iter().map(|bug| bug.id.clone()).collect();
            for old in bugs {
                let is_left_out = |case: &Case| {
                    !chosen.is_empty()
                        && is_named(&old, case)
                        && !chosen.iter().any(|each| each.covers(&case.variant))
                };
                let (left_out, cases): (Vec<_>, _) =
                    old.cases.iter().cloned().partition(is_left_out);
                let stays_accepted = chosen.is_empty() && mark.status == Status::Accepted;
                let mut variants =
                    if stays_accepted { old.mark.variants.clone() } else { chosen.clone() };
                variants.retain(Variant::has_wildcard);
                let mark = Mark { revision: old.mark.revision + 1, variants, ..mark.clone() };
                ledger.bugs.retain(|bug| bug.id != old.id);
                if let Some(first) = left_out.first() {
                    let id = super::bug::id_for(&old.pair, &format!("{} {}", old.id, first.file));
                    let mark = Mark::left_open();
                    ledger.bugs.push(Bug { id, mark, cases: left_out, ..old.clone() });
                }
                ledger.bugs.push(Bug { mark, cases, ..old });
            }
            Ok(ids)
        })
    }
}
