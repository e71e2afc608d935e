//! A nightly run reports what the ledger has gained since the last report. Working that out from
//! a copy of the ledger covers every process that wrote to it, and the runs that were killed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::ledger::{Ledger, Novelty};
use crate::text::short_hash;
use crate::triage::{Signature, Variant};

/// A new bug or a regression, with the name of its smallest finding.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gain {
    #[serde(rename = "standing")]
    pub novelty: Novelty,
    /// Its id. Earlier releases wrote none.
    #[serde(default)]
    pub bug: String,
    pub pair: [String; 2],
    pub signature: Signature,
    pub variant: Variant,
}

/// The ledger as it was when the first nightly run that has not been reported on began.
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
            Ledger::create(&scratch)?.merge(&[ledger])?;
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

    /// A partial baseline would make old bugs look new. So a baseline is built and deleted under
    /// this scratch name, and renamed in one step.
    fn empty_scratch(&self) -> Result<PathBuf> {
        let scratch = self.folder.with_extension("partial");
        if scratch.exists() {
            fs::remove_dir_all(&scratch)
                .with_context(|| format!("cannot delete {}", scratch.display()))?;
        }
        Ok(scratch)
    }
}

/// The new bugs and regressions of `now`. What someone has already accepted or fixed is left out.
pub fn gains_since(before: &Ledger, now: &Ledger) -> Vec<Gain> {
    let gain = |(novelty, bug): (Novelty, &crate::ledger::Bug)| {
        let (signature, variant) =
            (bug.first_case().signature.clone(), bug.first_case().variant.clone());
        Gain { novelty, bug: bug.id.clone(), pair: bug.pair.clone(), signature, variant }
    };
    now.gained_since(before).into_iter().map(gain).collect()
}
