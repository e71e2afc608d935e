//! Reads the records of format 1, which kept one entry for each signature.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::bug::{Bug, Case, FORMAT, Mark, Status, id_for};
use super::store::file_name;
use crate::engines::Identity;
use crate::model::Settings;
use crate::triage::{Signature, Variant};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "format")]
    _format: u32,
    rules: u32,
    pair: [String; 2],
    signature: Signature,
    /// Its `duplicate_of` is a signature, and its `excuses` are all that it accepts.
    mark: Mark,
    cases: Vec<OldCase>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OldCase {
    variant: Variant,
    file: String,
    settings: Settings,
    engines: [Identity; 2],
    answers: [String; 2],
    #[serde(default)]
    evidence: Vec<String>,
    replay: String,
}

/// An entry becomes one bug. The variants that an accepted one left out become a second, open one.
pub fn read(record: &[u8], root: &Path, folder: &Path) -> Result<Vec<Bug>> {
    let Entry { rules, pair, signature, mut mark, cases, .. } = serde_json::from_slice(record)?;
    let name = signature.to_string();
    ensure!(!cases.is_empty(), "it has no cases");
    ensure!(
        root.join(file_name(&pair.join(" vs "))).join(file_name(&name)) == folder,
        "its folder is not the one for its signature"
    );
    let case = |OldCase { variant, file, settings, engines, answers, evidence, replay }| {
        let (signature, reproducer, cause) = (signature.clone(), Vec::new(), None);
        Case {
            signature,
            variant,
            file,
            reproducer,
            settings,
            engines,
            answers,
            evidence,
            printed: None,
            blame: None,
            moves: 0,
            replay,
            rules,
            cause,
        }
    };
    let (marked, left_out): (Vec<_>, Vec<_>) = cases.into_iter().map(case).partition(|case| {
        mark.status != Status::Accepted
            || mark.variants.iter().any(|each| each.covers(&case.variant))
    });
    mark.variants.retain(Variant::has_wildcard);
    mark.duplicate_of = mark.duplicate_of.map(|original| id_for(&pair, &original));
    // Leaving them out was a decision, so a merge must not join them again.
    let left_open = Mark { revision: 1, ..Mark::default() };
    let parts = [(name.clone(), mark, marked), (format!("{name}, the rest"), left_open, left_out)];
    let bug = |(words, mark, mut cases): (String, Mark, Vec<Case>)| {
        cases.sort_by(|first, second| first.file.cmp(&second.file));
        Bug { format: FORMAT, id: id_for(&pair, &words), pair: pair.clone(), mark, cases }
    };
    Ok(parts.into_iter().filter(|(.., cases)| !cases.is_empty()).map(bug).collect())
}
