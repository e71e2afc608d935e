//! What a run has done and found, as `run --json` prints it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::census::Generated;
use super::coverage::FileCoverage;
use super::{BugTally, Tally};
use crate::text::{counted, shell_word};
use crate::triage::Signature;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub seconds: f64,
    pub programs: u64,
    pub lines: usize,
    /// Distinct bugs hit.
    pub findings: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub engines: [String; 2],
    pub seed: u64,
    pub programs: u64,
    pub seconds: f64,
    /// New bugs and regressions.
    #[serde(default)]
    pub new_bugs: usize,
    /// Of those, the regressions.
    #[serde(default)]
    pub regressions: usize,
    /// An estimate of the chance that one more hour finds a new bug.
    #[serde(default)]
    pub chance_of_more: f64,
    /// The signatures of the new bugs and regressions.
    pub new: usize,
    /// The signatures of known bugs that were hit.
    pub known: usize,
    /// Of the known ones, those that are open.
    pub open: usize,
    /// Programs that were compared in full, and those that were not.
    #[serde(default)]
    pub compared: u64,
    pub skipped: u64,
    /// How many were skipped for each reason.
    #[serde(default)]
    pub skipped_because: BTreeMap<String, u64>,
    /// Of the skipped ones, those that differed and did not when they were asked again.
    #[serde(default)]
    pub unrepeated: u64,
    /// Programs that differ, and whose triage the end of the run cut short.
    #[serde(default)]
    pub unfinished: Vec<String>,
    /// Reduced programs on which a build differs where C leaves the behaviour undefined.
    #[serde(default)]
    pub undefined: Vec<String>,
    /// Why the run is no pass, although it may have found nothing.
    #[serde(default)]
    pub shortfall: Option<String>,
    /// The features that were to be left out, and the others that an engine turned out to lack.
    #[serde(default)]
    pub without: Vec<String>,
    #[serde(default)]
    pub missing: Vec<String>,
    #[serde(default)]
    pub generated: Generated,
    pub interrupted: bool,
    #[serde(default)]
    pub bugs: Vec<BugTally>,
    pub findings: BTreeMap<Signature, Tally>,
    pub coverage: Vec<FileCoverage>,
    pub timeline: Vec<Sample>,
}

impl Summary {
    pub fn outlook(&self) -> String {
        match (100.0 * self.chance_of_more).round().clamp(1.0, 99.0) {
            _ if self.chance_of_more == 0.0 => {
                "No new bug was hit only once, so this run gives no sign of more.".into()
            }
            percent => format!("One more hour has a chance of about {percent}% to find a new bug."),
        }
    }

    /// The line to add, if an engine lacks features that nobody has named.
    pub fn advice_on_missing(&self) -> Option<String> {
        let all = [&self.without[..], &self.missing].concat();
        (!self.missing.is_empty()).then(|| {
            format!(
                "An engine is missing {}, which this run left out. To say so, put this in its handshake:\n  \"without\": {}\nor run with:\n  --without {}",
                counted(self.missing.len(), "feature"),
                serde_json::json!(all),
                shell_word(&all.join(","))
            )
        })
    }
}

/// The chance that one more hour finds a new bug, after `seconds` in which the new ones had these hits.
///
/// Many bugs that were hit only once mean that many were not hit at all. Their number is Chao's
/// estimate, and they turn up at the rate at which the single ones did (Böhme, "STADS", 2018).
pub fn chance_of_more(hits: &[u64], seconds: f64) -> f64 {
    const HOUR: f64 = 3600.0;
    let [once, twice] = [1, 2].map(|count| hits.iter().filter(|own| **own == count).count() as f64);
    if once == 0.0 {
        return 0.0;
    }
    let unseen = once * once / (2.0 * twice.max(1.0));
    let expected = unseen * (1.0 - (-HOUR / seconds * once / unseen).exp());
    1.0 - (-expected).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_is_likely_after_many_single_hits_and_less_so_after_a_long_run() {
        assert_eq!(chance_of_more(&[2, 9, 400], 60.0), 0.0);
        assert!(chance_of_more(&[1, 1, 1, 1, 2, 50], 60.0) > 0.99);
        // One bug in a hundred hours: about one chance in a hundred for the next.
        assert!((0.009..0.011).contains(&chance_of_more(&[1, 30], 360_000.0)));
    }
}
