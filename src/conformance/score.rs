//! A whole run: what became of each entry, and the totals, which count only normative ones.

use serde::Serialize;

use super::entry::{About, Entry};
use super::expected_failures::ExpectedFailures;
use super::load::{Corpus, Summary};
use super::run::{Mismatch, Trial};
use crate::engines::{Engine, Identity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Passed,
    Mismatch,
    NotAsked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    Pass,
    Fail,
    /// Nothing is known to be wrong, but a normative entry could not be asked, or no entry at all.
    Incomplete,
}

#[derive(Serialize)]
pub struct Row<'c> {
    #[serde(skip)]
    pub entry: &'c Entry,
    pub name: &'c str,
    #[serde(flatten)]
    pub about: &'c About,
    pub verdict: Verdict,
    /// It is on the engine's list of expected failures, or fails in a release in which it does not hold.
    pub listed: bool,
    pub read_back: bool,
    pub differences: Vec<Mismatch>,
    pub not_asked_because: Option<String>,
}

#[derive(Serialize)]
pub struct Report<'c> {
    pub engine: Identity,
    #[serde(flatten)]
    pub summary: &'c Summary,
    pub conclusion: Conclusion,
    pub passed: usize,
    pub failed: usize,
    pub not_asked: usize,
    /// Of those that failed or were not asked, how many are listed as expected failures.
    pub excused: usize,
    pub unexpected_passes: usize,
    pub expected_failures: Option<String>,
    pub entries: Vec<Row<'c>>,
}

impl<'c> Row<'c> {
    fn new(entry: &'c Entry, Trial { mismatches, obstacle, read_back }: Trial) -> Row<'c> {
        let verdict = match (mismatches.is_empty(), &obstacle) {
            (false, _) => Verdict::Mismatch,
            (true, Some(_)) => Verdict::NotAsked,
            (true, None) => Verdict::Passed,
        };
        let Entry { name, about, .. } = entry;
        Row {
            entry,
            name,
            about,
            verdict,
            listed: false,
            read_back,
            differences: mismatches,
            not_asked_because: obstacle,
        }
    }

    /// The run's conclusion if this were its only entry.
    pub fn conclusion(&self) -> Conclusion {
        match (self.verdict, self.listed) {
            _ if !self.about.is_normative() => Conclusion::Pass,
            (Verdict::Mismatch, false) | (Verdict::Passed, true) => Conclusion::Fail,
            (Verdict::NotAsked, false) => Conclusion::Incomplete,
            _ => Conclusion::Pass,
        }
    }
}

fn has_compared(rows: &[Row<'_>]) -> bool {
    rows.iter().any(|row| row.verdict != Verdict::NotAsked)
}

impl<'c> Report<'c> {
    pub fn run(corpus: &'c Corpus, engine: &mut dyn Engine, list: &ExpectedFailures) -> Report<'c> {
        let rows =
            corpus.entries.iter().map(|entry| Row::new(entry, Trial::of(entry, engine))).collect();
        Report::tally(engine.identity(), &corpus.summary, rows, list)
    }

    /// The same answers, judged by another list.
    pub fn judged_by(self, list: &ExpectedFailures) -> Report<'c> {
        Report::tally(self.engine, self.summary, self.entries, list)
    }

    fn tally(
        engine: Identity,
        summary: &'c Summary,
        mut rows: Vec<Row<'c>>,
        list: &ExpectedFailures,
    ) -> Report<'c> {
        for row in &mut rows {
            let is_of_another_release =
                row.about.is_normative() && !row.about.holds_in(engine.language());
            row.listed =
                list.holds(row.name) || is_of_another_release && row.verdict == Verdict::Mismatch;
        }
        let count = |counts: fn(&Row<'_>) -> bool| {
            rows.iter().filter(|row| row.about.is_normative() && counts(row)).count()
        };
        let reached =
            |conclusion: &Conclusion| rows.iter().any(|row| row.conclusion() == *conclusion);
        let otherwise = if has_compared(&rows) { Conclusion::Pass } else { Conclusion::Incomplete };
        Report {
            engine,
            summary,
            conclusion: [Conclusion::Fail, Conclusion::Incomplete]
                .into_iter()
                .find(reached)
                .unwrap_or(otherwise),
            passed: count(|row| row.verdict == Verdict::Passed),
            failed: count(|row| row.verdict == Verdict::Mismatch),
            not_asked: count(|row| row.verdict == Verdict::NotAsked),
            excused: count(|row| row.listed && row.verdict != Verdict::Passed),
            unexpected_passes: count(|row| row.listed && row.verdict == Verdict::Passed),
            expected_failures: list.place(),
            entries: rows,
        }
    }

    /// Whether any entry could be asked.
    pub fn has_compared(&self) -> bool {
        has_compared(&self.entries)
    }

    /// The normative entries that did not pass.
    pub fn shortfalls(&self) -> impl Iterator<Item = &str> {
        self.entries
            .iter()
            .filter(|row| row.about.is_normative() && row.verdict != Verdict::Passed)
            .map(|row| row.name)
    }
}
