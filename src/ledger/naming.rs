//! Finds the bugs that a user means by a name: an id, a signature, a glob, or a part of one.

use anyhow::{Result, bail, ensure};
use wildmatch::WildMatch;

use super::{Bug, Case, Entry, Ledger};
use crate::text::{counted, did_you_mean, printable};

/// Bugs that an error lists.
const MOST_LISTED: usize = 12;

/// The bugs that one name stands for.
pub struct Named<'l> {
    pub bugs: Vec<&'l Bug>,
    pub by_glob: bool,
}

impl Bug {
    fn names(&self) -> Vec<String> {
        let signatures = self.signatures().into_iter().map(ToString::to_string);
        [self.id.clone(), self.title()].into_iter().chain(signatures).collect()
    }
}

impl Case {
    /// The start of its file's name, by which `show` lists it.
    pub fn id(&self) -> &str {
        self.file.get(..6).unwrap_or(&self.file)
    }

    /// Whether a user means it by this id, signature, reproducer or glob.
    pub(super) fn is_called(&self, name: &str) -> bool {
        name.starts_with(self.id()) && self.file.starts_with(name)
            || self.signature.is(name)
            || self.reproducer == name.as_bytes()
    }

    pub(super) fn fits(&self, glob: &str) -> bool {
        WildMatch::new_case_insensitive(glob).matches(&self.signature.to_string())
    }
}

impl Ledger {
    /// A signature may itself hold `*` or `?`, so a name is a glob only if it is no bug's own.
    pub(super) fn named(&self, name: &str, pair: Option<&str>) -> Result<Named<'_>> {
        let all = self.of_pair(pair);
        let those = |test: &dyn Fn(&Bug) -> bool| -> Vec<_> {
            all.iter().copied().filter(|bug| test(bug)).collect()
        };
        let exact = those(&|bug| {
            bug.id.eq_ignore_ascii_case(name)
                || bug.cases.iter().any(|case| case.signature.is(name))
        });
        let (glob, by_glob) = (WildMatch::new_case_insensitive(name), exact.is_empty());
        let fitting = |bug: &Bug| {
            name.contains(['*', '?']) && bug.names().iter().any(|own| glob.matches(own))
        };
        let bugs = if by_glob { those(&fitting) } else { exact };
        if bugs.is_empty() {
            let names: Vec<_> = all.iter().flat_map(|bug| bug.names()).collect();
            let hint = did_you_mean(
                name,
                names.iter().map(String::as_str).filter(|name| !name.contains(' ')),
            );
            bail!(
                "no entry or bug `{}` in {}{hint}; `ledger bugs` and `ledger list` show them",
                printable(name),
                self.store.root.display()
            );
        }
        Ok(Named { bugs, by_glob })
    }

    /// Whether it is an id or a signature, and not a glob.
    pub fn is_own_name(&self, name: &str) -> bool {
        self.named(name, None).is_ok_and(|named| !named.by_glob)
    }

    /// The bug with this id, those that have a finding with this signature, or those that fit a glob.
    pub fn find(&self, name: &str, pair: Option<&str>) -> Result<Vec<&Bug>> {
        Ok(self.named(name, pair)?.bugs)
    }

    /// As `find`, or else the one bug whose id, signature or title has `name` in it.
    pub fn find_by_part(&self, name: &str, pair: Option<&str>) -> Result<Vec<&Bug>> {
        self.find(name, pair).or_else(|error| {
            let part = name.to_lowercase();
            let mut bugs = self.of_pair(pair);
            bugs.retain(|bug| bug.names().iter().any(|own| own.to_lowercase().contains(&part)));
            ensure!(!bugs.is_empty(), error);
            ensure!(bugs.len() == 1, "{}", several(name, &bugs));
            Ok(bugs)
        })
    }

    /// As `find`, but there must be just one.
    pub fn find_one(&self, name: &str, pair: Option<&str>) -> Result<&Bug> {
        let bugs = self.find(name, pair)?;
        ensure!(bugs.len() == 1, "{}", several(name, &bugs));
        Ok(bugs[0])
    }

    /// The findings with this signature, or with the signature of this bug's smallest finding.
    pub fn find_entry(&self, name: &str, pair: Option<&str>) -> Result<Entry<'_>> {
        Entry::leading(self.find(name, pair)?, name)
    }
}

fn several(name: &str, bugs: &[&Bug]) -> String {
    let lines: String = bugs
        .iter()
        .take(MOST_LISTED)
        .map(|bug| format!("\n  {} {}", bug.id, bug.title()))
        .collect();
    let more = if bugs.len() > MOST_LISTED { "\n  …" } else { "" };
    format!(
        "`{}` fits {}; give one's id:{lines}{more}",
        printable(name),
        counted(bugs.len(), "bug")
    )
}

pub(super) fn ensure_one_pair(bugs: &[&Bug]) -> Result<()> {
    let mut pairs = bugs.to_vec();
    pairs.dedup_by_key(|bug| bug.lineage());
    let options: Vec<_> =
        pairs.iter().map(|bug| format!("--pair '{}'", bug.pair.join(" vs "))).collect();
    ensure!(
        options.len() < 2,
        "those bugs are of several pairs of engines; add {}",
        options.join(" or ")
    );
    Ok(())
}
