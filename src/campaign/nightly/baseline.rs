//! News is what the ledger has gained since it was last reported on. Working it out from a copy
//! of the ledger covers every process that wrote to it, and the nights that were killed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::ledger::{Case, Entry, Ledger, Standing};
use crate::text::short_hash;
use crate::triage::{Key, RULES, Signature, Variant};

/// One variant that is news.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Novelty {
    pub standing: Standing,
    pub pair: [String; 2],
    pub signature: Signature,
    pub variant: Variant,
}

/// The ledger as it was when the first night that has not been reported on began.
pub struct Baseline {
    folder: PathBuf,
}

impl Baseline {
    pub fn take(root: &Path, out: &Path) -> Result<Baseline> {
        let ledger = Ledger::create(root)?;
        let name = short_hash(root.canonicalize()?.as_os_str().as_encoded_bytes());
        let baseline = Baseline { folder: out.join(format!("baseline-{name}")) };
        if !baseline.folder.exists() {
            let scratch = baseline.empty_scratch()?;
            Ledger::create(&scratch)?.merge(&ledger)?;
            fs::rename(scratch, &baseline.folder)?;
        }
        Ok(baseline)
    }

    pub fn ledger(&self) -> Result<Ledger> {
        Ledger::open(&self.folder)
    }

    pub fn discard(self) -> Result<()> {
        fs::rename(&self.folder, self.empty_scratch()?)?;
        self.empty_scratch().map(drop)
    }

    /// Half a baseline would make old entries news, so it comes and goes by way of this name.
    fn empty_scratch(&self) -> Result<PathBuf> {
        let scratch = self.folder.with_extension("partial");
        if scratch.exists() {
            fs::remove_dir_all(&scratch)
                .with_context(|| format!("cannot delete {}", scratch.display()))?;
        }
        Ok(scratch)
    }
}

/// The new entries, regressions and new variants of `now`, in that order. What someone has
/// already accepted or fixed is left out.
pub fn news_since(before: &Ledger, now: &Ledger) -> Vec<Novelty> {
    let novelty = |entry: &Entry, case: &Case| {
        let key = entry.key(case);
        let (standing, earlier) =
            (before.standing(&entry.pair, &key), before.get(&entry.pair, &key.signature));
        let unseen = match now.standing(&entry.pair, &key) {
            Standing::Open => true,
            // A duplicate's new variant counts as accepted as soon as it is recorded.
            Standing::Accepted => earlier.is_some_and(|earlier| earlier.mark == entry.mark),
            _ => false,
        };
        let signed_anew = || {
            let mut outdated =
                before.entries().filter(|old| old.rules < RULES && old.pair == entry.pair);
            standing != Standing::Regression
                && outdated.any(|old| old.cases.iter().any(|old| old.file == case.file))
        };
        let Key { signature, variant } = key;
        (standing.is_news() && unseen && !signed_anew()).then(|| Novelty {
            standing,
            pair: entry.pair.clone(),
            signature,
            variant,
        })
    };
    let cases = now.entries().flat_map(|entry| entry.cases.iter().map(move |case| (entry, case)));
    let mut news: Vec<_> = cases.filter_map(|(entry, case)| novelty(entry, case)).collect();
    news.sort_by_key(|novelty| novelty.standing);
    news
}
