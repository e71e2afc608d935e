//! Moves findings from one bug to another, as a person or `recheck` has decided.
//!
//! A finding counts its moves. So a merge can tell which ledger has it in the right bug, and no
//! automatic grouping undoes the decision.

use anyhow::{Result, ensure};

use super::grouping::with_both_reasons;
use super::naming::ensure_one_pair;
use super::{Bug, Case, Ledger, Mark, Status};
use crate::text::printable;

fn moved(case: Case) -> Case {
    Case { moves: case.moves + 1, ..case }
}

impl Ledger {
    /// For use inside `update`: makes some findings a bug of their own, with the same mark, and
    /// returns its id. `None` unless that parts the bug.
    pub fn split_off(&mut self, id: &str, goes: impl Fn(&Case) -> bool) -> Option<String> {
        let index = self.bugs.iter().position(|bug| bug.id == id)?;
        let old = self.bugs[index].clone();
        let (going, staying): (Vec<_>, Vec<_>) = old.cases.iter().cloned().partition(goes);
        let id = self.unused_id(old.id_of_part(going.first().filter(|_| !staying.is_empty())?));
        // A merge joins bugs that have never been marked, if they look alike.
        let mark = Mark { revision: old.mark.revision.max(1), ..old.mark.clone() };
        self.bugs[index] = Bug { mark: mark.clone(), cases: staying, ..old.clone() };
        self.bugs.push(Bug {
            id: id.clone(),
            mark,
            cases: going.into_iter().map(moved).collect(),
            ..old
        });
        Some(id)
    }

    /// Makes the named findings a bug of their own, or with none named, each finding. Returns the
    /// ids of all the parts.
    pub fn split(
        &mut self,
        name: &str,
        pair: Option<&str>,
        findings: &[String],
    ) -> Result<Vec<String>> {
        self.update(|ledger| {
            let bug = ledger.find_one(name, pair)?.clone();
            let mut chosen = Vec::new();
            for finding in findings {
                let is_exact = bug.cases.iter().any(|case| case.is_called(finding));
                let before = chosen.len();
                chosen.extend(bug.cases.iter().filter(|case| {
                    if is_exact { case.is_called(finding) } else { case.fits(finding) }
                }));
                ensure!(
                    chosen.len() > before,
                    "{} has no finding `{}`; `ledger show` lists them",
                    bug.id,
                    printable(finding)
                );
            }
            let parts = match findings.is_empty() {
                true => bug
                    .cases
                    .iter()
                    .filter(|case| *case != bug.worst_case())
                    .map(|case| vec![case])
                    .collect(),
                false => vec![chosen],
            };
            let new: Vec<_> = parts
                .iter()
                .filter_map(|part| ledger.split_off(&bug.id, |case| part.contains(&case)))
                .collect();
            ensure!(!new.is_empty(), "that would leave {} with no finding", bug.id);
            Ok([vec![bug.id.clone()], new].concat())
        })
    }

    /// Makes several bugs one, with the id and the status of the first. Returns that id.
    pub fn join(&mut self, names: &[String], pair: Option<&str>) -> Result<String> {
        self.update(|ledger| {
            let mut bugs = Vec::new();
            for bug in names
                .iter()
                .map(|name| ledger.find(name, pair))
                .collect::<Result<Vec<_>>>()?
                .concat()
            {
                bugs.extend((!bugs.contains(&bug)).then_some(bug));
            }
            ensure!(bugs.len() > 1, "those names stand for one bug, and it takes two to join");
            ensure_one_pair(&bugs)?;
            let ids: Vec<_> = bugs.iter().map(|bug| bug.id.clone()).collect();
            let first = bugs[0].clone();
            let with_moves = |bug: &&Bug| Bug {
                cases: bug.cases.iter().cloned().map(moved).collect(),
                ..(*bug).clone()
            };
            let all = bugs[1..].iter().map(with_moves).fold(first.clone(), with_both_reasons);
            let duplicate_of = first.mark.duplicate_of.filter(|original| !ids.contains(original));
            let status = match first.mark.status {
                Status::Duplicate if duplicate_of.is_none() => Status::Open,
                status => status,
            };
            let variants = if status == Status::Accepted { all.mark.variants } else { Vec::new() };
            let mark = Mark {
                revision: all.mark.revision + 1,
                status,
                reason: all.mark.reason,
                duplicate_of,
                variants,
            };
            ledger.bugs.retain(|bug| !ids.contains(&bug.id));
            for original in ledger.bugs.iter_mut().flat_map(|bug| &mut bug.mark.duplicate_of) {
                if ids.contains(original) {
                    original.clone_from(&first.id);
                }
            }
            ledger.bugs.push(Bug { mark, cases: all.cases, ..first });
            Ok(ids[0].clone())
        })
    }
}

/// Of the copies of a finding that merged ledgers hold, keeps those that have been moved last.
pub(super) fn drop_outdated_copies(bugs: &mut Vec<Bug>) {
    let with_lineage = |bug: &Bug| {
        let moved = bug.cases.iter().filter(|case| case.moves > 0);
        moved.map(|case| (bug.lineage(), case.clone())).collect::<Vec<_>>()
    };
    let moved: Vec<_> = bugs.iter().flat_map(with_lineage).collect();
    for bug in bugs.iter_mut() {
        let own = bug.lineage();
        bug.cases.retain(|case| {
            !moved.iter().any(|(lineage, later)| {
                later.moves > case.moves && *lineage == own && later.is_copy_of(case)
            })
        });
    }
    bugs.retain(|bug| !bug.cases.is_empty());
}
