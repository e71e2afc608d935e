//! Measures triage with many known bugs live at once, in an engine that shows no stacks or lines.

mod bugs;
mod wrapper;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::Result;
use bugs::BUGS;
use classad_diff::internals::{
    Ledger, Limit, Mode, Pair, Plan, Recorder, Rust, Sought, Tolerance, Triage, run,
};
use wrapper::Planted;

#[derive(Debug, Default)]
pub struct Score {
    programs: u64,
    reported: usize,
    /// For each planted bug that was found, the titles of the reported bugs that hold it.
    homes: BTreeMap<&'static str, Vec<String>>,
    /// Reported bugs that no one planted bug explains, each with those that they hold.
    merged: Vec<(String, BTreeSet<&'static str>)>,
    /// Reported bugs that take several planted ones at once.
    strays: Vec<String>,
    median_bytes: usize,
}

fn pair(live: impl IntoIterator<Item = usize>) -> Pair {
    Pair::new([Box::new(Planted::new(live)), Box::new(Rust::default())])
}

pub fn hunt(limit: Limit) -> Result<Score> {
    let (folder, all) = (tempfile::tempdir()?, pair(0..BUGS.len()));
    let recorder = Recorder::new(Ledger::open(folder.path())?, &all, Tolerance::Rounding)?;
    let summary = run(&Plan::plain(limit, 1, 1), all, &recorder, &(), &Default::default())?;
    let ledger = Ledger::open(folder.path())?;
    let mut alone: Vec<_> =
        (0..BUGS.len()).map(|index| Triage::new(pair([index]), Tolerance::Rounding)).collect();
    let mut score =
        Score { programs: summary.programs, reported: ledger.bugs().count(), ..Score::default() };
    for reported in ledger.bugs() {
        let mut shown = Vec::new();
        for case in &reported.cases {
            let mut planted = BTreeSet::new();
            for (bug, triage) in BUGS.iter().zip(&mut alone) {
                planted.extend(
                    triage
                        .compare(&case.program()?, Sought::default(), Mode::PLAIN)?
                        .differs()
                        .then_some(bug.name),
                );
            }
            shown.extend((!planted.is_empty()).then_some(planted));
        }
        let held: BTreeSet<_> = shown.iter().flatten().copied().collect();
        let common =
            held.iter().copied().find(|name| shown.iter().all(|planted| planted.contains(name)));
        match common {
            None if held.is_empty() => score.strays.push(reported.title()),
            None => score.merged.push((reported.title(), held.clone())),
            Some(_) => {}
        }
        for name in held.into_iter().filter(|name| common.is_none_or(|common| common == *name)) {
            score.homes.entry(name).or_default().push(reported.title());
        }
    }
    let mut sizes: Vec<_> = ledger.bugs().map(|bug| bug.first_case().reproducer.len()).collect();
    sizes.sort_unstable();
    score.median_bytes = sizes.get(sizes.len() / 2).copied().unwrap_or(0);
    Ok(score)
}

impl Score {
    fn reported_for_each(&self) -> f64 {
        self.reported as f64 / self.homes.len() as f64
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let split: Vec<_> = self.homes.iter().filter(|(_, homes)| homes.len() > 1).collect();
        writeln!(
            out,
            "found     {} of {} bugs in {} programs",
            self.homes.len(),
            BUGS.len(),
            self.programs
        )?;
        for bug in BUGS.iter().filter(|bug| !self.homes.contains_key(bug.name)) {
            writeln!(out, "            missed: {}", bug.name)?;
        }
        writeln!(out, "reported  {}, or {:.2} for each", self.reported, self.reported_for_each())?;
        self.strays
            .iter()
            .try_for_each(|stray| writeln!(out, "            of no one bug: {stray}"))?;
        writeln!(out, "split     {}", split.len())?;
        split.iter().try_for_each(|(bug, homes)| writeln!(out, "            {bug}: {homes:?}"))?;
        writeln!(out, "merged    {}", self.merged.len())?;
        self.merged
            .iter()
            .try_for_each(|(title, bugs)| writeln!(out, "            {title}: {bugs:?}"))?;
        write!(out, "median reproducer  {} bytes", self.median_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_hunt_finds_most_bugs_once_each() {
        let score = hunt(Limit { time: None, count: Some(16_000) }).unwrap();
        assert!(score.homes.len() * 100 >= BUGS.len() * 75, "{score}");
        assert!(
            score.reported_for_each() <= 1.2 && score.merged.len() * 20 <= score.reported,
            "{score}"
        );
        assert!(score.median_bytes <= 40, "{score}");
    }
}
