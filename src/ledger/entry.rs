//! The findings of one signature, whichever bugs they belong to.

use anyhow::Result;

use super::naming::ensure_one_pair;
use super::{Bug, Case, Status};
use crate::triage::Signature;

pub struct Entry<'l> {
    pub pair: &'l [String; 2],
    pub signature: &'l Signature,
    /// In the order of their variants, and never empty.
    pub cases: Vec<(&'l Bug, &'l Case)>,
}

impl<'l> Entry<'l> {
    pub(super) fn all(bugs: impl Iterator<Item = &'l Bug>) -> Vec<Entry<'l>> {
        let mut cases: Vec<_> =
            bugs.flat_map(|bug| bug.cases.iter().map(move |case| (bug, case))).collect();
        cases.sort_by_cached_key(|(bug, case)| (&bug.pair, case.signature.order(), &case.variant));
        let entry = |cases: &[(&'l Bug, &'l Case)]| Entry {
            pair: &cases[0].0.pair,
            signature: &cases[0].1.signature,
            cases: cases.to_vec(),
        };
        let same = |(a, first): &(&Bug, &Case), (b, second): &(&Bug, &Case)| {
            a.pair == b.pair && first.signature == second.signature
        };
        cases.chunk_by(same).map(entry).collect()
    }

    /// Of the bugs that a name has found, the entry with that signature, or else with the signature
    /// of the first one's smallest finding.
    pub fn leading(bugs: Vec<&'l Bug>, name: &str) -> Result<Entry<'l>> {
        ensure_one_pair(&bugs)?;
        let smallest = &bugs[0].first_case().signature;
        let entries = Entry::all(bugs.into_iter()).into_iter();
        let entry =
            entries.max_by_key(|entry| (entry.signature.is(name), entry.signature == smallest));
        Ok(entry.expect("a bug has a finding"))
    }

    /// The case to show: the smallest, of those that both sides parse if there are any.
    pub fn first_case(&self) -> &'l Case {
        let rejected =
            |case: &Case| case.variant.outcomes.iter().any(|outcome| outcome == "rejected");
        let cases = self.cases.iter().map(|(_, case)| *case);
        cases.min_by_key(|case| (rejected(case), case.rank())).expect("an entry has a case")
    }

    /// The bug whose mark stands for the entry: an accepted one, or else an open one.
    pub fn leading_bug(&self) -> &'l Bug {
        let bugs = self.cases.iter().map(|(bug, _)| *bug);
        let order = |bug: &&Bug| (bug.mark.status != Status::Accepted, bug.mark.status);
        bugs.min_by_key(order).expect("an entry has a case")
    }

    /// Whether someone still has to look at it.
    pub fn needs_triage(&self) -> bool {
        self.cases.iter().any(|(bug, _)| bug.mark.status == Status::Open)
    }
}
