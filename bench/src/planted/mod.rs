//! Measures triage: with many known bugs live at once, is each found, and found once?

mod bugs;
mod wrapper;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use classad_diff::internals::{
    Key, Ledger, Limit, Pair, Plan, Program, Recorder, Rust, Settings, Tolerance, Triage, run,
};

use bugs::BUGS;
use wrapper::Planted;

#[derive(Debug, Default)]
pub struct Score {
    programs: u64,
    entries: usize,
    /// For each bug that was found, the entries that hold it.
    homes: BTreeMap<&'static str, BTreeSet<String>>,
    /// Variants under which more than one bug is filed, each with those bugs.
    merged: Vec<(String, BTreeSet<&'static str>)>,
    /// Reproducers that no one bug accounts for.
    strays: Vec<String>,
    hits: u64,
    unlocated_hits: u64,
    median_bytes: usize,
}

fn triage(live: impl IntoIterator<Item = usize>) -> Triage {
    Triage::new(Pair { engines: [Box::new(Planted::new(live)), Box::new(Rust::default())] })
}

/// The findings of each bug, live alone, on a sample of programs that the run also drew from.
fn keys_of_each_bug(reproducers: &[Program]) -> Result<BTreeMap<Key, BTreeSet<&'static str>>> {
    let (mut random, mut keys) = (fastrand::Rng::with_seed(2), BTreeMap::<_, BTreeSet<_>>::new());
    let sample: Vec<_> = (0..reproducers.len() * 30)
        .map(|_| classad_diff::internals::generate(&mut random, &Settings::default()))
        .collect();
    for (index, bug) in BUGS.iter().enumerate() {
        let mut alone = triage([index]);
        for program in reproducers.iter().chain(&sample) {
            keys.extend(alone.first(program)?.map(|finding| {
                let mut bugs = keys.get(&finding.key).cloned().unwrap_or_default();
                bugs.insert(bug.name);
                (finding.key, bugs)
            }));
        }
    }
    Ok(keys)
}

pub fn hunt(limit: Limit) -> Result<Score> {
    let (folder, pair) = (tempfile::tempdir()?, triage(0..BUGS.len()).pair);
    let plan = Plan::plain(limit, 1, 2);
    let recorder =
        Recorder::new(Ledger::open(folder.path())?, pair.identities(), Tolerance::Rounding);
    let summary = run(&plan, pair, &recorder, &(), &AtomicBool::new(false))?;
    let ledger = Ledger::open(folder.path())?;
    let cases: Vec<_> = ledger
        .entries()
        .flat_map(|entry| entry.cases.iter().map(move |case| (entry, case)))
        .collect();
    let reproducers: Vec<_> =
        cases.iter().map(|(_, case)| case.program()).collect::<Result<_>>()?;
    let keys = keys_of_each_bug(&reproducers)?;

    let mut score =
        Score { programs: summary.programs, entries: ledger.entries().count(), ..Score::default() };
    for ((entry, case), program) in cases.iter().zip(&reproducers) {
        let (key, mut shown) = (entry.key(case), false);
        for (index, bug) in BUGS.iter().enumerate() {
            if triage([index]).shows(program, &key)? {
                shown = true;
                score.homes.entry(bug.name).or_default().insert(entry.signature.to_string());
            }
        }
        let name = format!("{} ({})", key.signature, key.variant);
        score
            .strays
            .extend((!shown).then(|| format!("{name} {}", String::from_utf8_lossy(&program.text))));
        score
            .merged
            .extend(keys.get(&key).filter(|bugs| bugs.len() > 1).map(|bugs| (name, bugs.clone())));
    }
    for (signature, tally) in &summary.findings {
        score.hits += tally.hits;
        score.unlocated_hits +=
            if signature.construct.starts_with("unlocated") { tally.hits } else { 0 };
    }
    let mut sizes: Vec<_> =
        ledger.entries().map(|entry| entry.first_case().reproducer.len()).collect();
    sizes.sort_unstable();
    score.median_bytes = sizes.get(sizes.len() / 2).copied().unwrap_or(0);
    Ok(score)
}

impl Score {
    fn entries_a_bug(&self) -> f64 {
        self.entries as f64 / self.homes.len() as f64
    }

    fn unlocated_percent(&self) -> f64 {
        100.0 * self.unlocated_hits as f64 / self.hits as f64
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let split: Vec<_> = self.homes.iter().filter(|(_, homes)| homes.len() > 1).collect();
        writeln!(
            out,
            "found      {} of {} bugs in {} programs",
            self.homes.len(),
            BUGS.len(),
            self.programs
        )?;
        for bug in BUGS.iter().filter(|bug| !self.homes.contains_key(bug.name)) {
            writeln!(out, "             missed: {}", bug.name)?;
        }
        writeln!(out, "entries    {}, or {:.2} a bug", self.entries, self.entries_a_bug())?;
        self.strays
            .iter()
            .try_for_each(|stray| writeln!(out, "             of no one bug: {stray}"))?;
        writeln!(out, "split      {}", split.len())?;
        split.iter().try_for_each(|(bug, homes)| writeln!(out, "             {bug}: {homes:?}"))?;
        writeln!(out, "merged     {}", self.merged.len())?;
        self.merged
            .iter()
            .try_for_each(|(variant, bugs)| writeln!(out, "             {variant}: {bugs:?}"))?;
        writeln!(out, "unlocated  {:.2}% of {} hits", self.unlocated_percent(), self.hits)?;
        write!(out, "median reproducer  {} bytes", self.median_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_hunt_finds_most_bugs_once_each() {
        let score = hunt(Limit::Count(16_000)).unwrap();
        assert!(score.homes.len() * 100 >= BUGS.len() * 75, "{score}");
        assert!(score.entries_a_bug() <= 1.2 && score.merged.is_empty(), "{score}");
        assert!(score.unlocated_percent() < 2.0 && score.median_bytes <= 40, "{score}");
    }
}
