//! Reads what earlier releases stored. A finding of format 1 has no cause, which only engines can
//! tell, so `recheck` adds that.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::bug::{Bug, Case, FORMAT, Mark, Status, id_for, replay_command};
use super::store::file_name;
use crate::checks::{Class, StackKind};
use crate::engines::Identity;
use crate::model::{Outcome, Settings};
use crate::triage::{Signature, Variant};

/// The shim's self-checks, when a failed one was still recorded as a crash with this for its stack.
const SELF_CHECKS: [&str; 18] = [
    "a change to an ad reports a failure",
    "a change to an ad reports another result than it has",
    "a copy differs from its original",
    "a layout changes the text",
    "a projection changes the text",
    "an ad has not left its match",
    "an ad is not as it was before it was optimised",
    "an alias names another ad",
    "only the second evaluator aborts",
    "optimising reports another result than it has",
    "the cache changes what an expression equals",
    "the cache changes whether two attributes are equal",
    "the cache makes two different attributes equal",
    "the layout for one line has several",
    "two ads do not share a cached expression",
    "two ways to change an ad differ",
    "two ways to parse an ad differ",
    "two ways to read a stream differ",
];

/// A record of format 1, which kept one entry for each signature.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "format")]
    _format: u32,
    rules: u32,
    pair: [String; 2],
    signature: Signature,
    mark: OldMark,
    cases: Vec<OldCase>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OldMark {
    revision: u64,
    status: Status,
    reason: Option<String>,
    /// A signature.
    duplicate_of: Option<String>,
    /// All that it accepts.
    #[serde(default)]
    excuses: Vec<Variant>,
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
pub fn read_format_1(record: &[u8], root: &Path, folder: &Path) -> Result<Vec<Bug>> {
    let Entry { rules, pair, signature, mark, cases, .. } = serde_json::from_slice(record)?;
    let OldMark { revision, status, reason, duplicate_of, excuses: variants } = mark;
    let mut mark = Mark { revision, status, reason, duplicate_of, variants };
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
            contrast: None,
            evidence,
            printed: None,
            blame: None,
            passed_before: false,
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

/// Triage's rules 3 took a failed self-check for a crash. Its class decides how it is replayed, so that
/// cannot wait for a recheck.
pub fn renew(case: &mut Case) {
    let Some(cause) = case.cause.as_mut().filter(|_| case.rules == 3) else { return };
    if let (Some(side), Some(stack)) = (cause.symptom.failed_side(), &mut cause.stack)
        && stack.functions.iter().any(|name| SELF_CHECKS.contains(&&**name))
    {
        let word = Outcome::Inconsistent(Vec::new()).word();
        (stack.kind, cause.symptom.class) = (StackKind::SelfCheck, Class::SelfCheck);
        (cause.symptom.outcomes[side], case.answers[side]) = (word.into(), word.into());
        (case.signature.class, case.variant.outcomes[side]) = (Class::SelfCheck, word.into());
        case.evidence.iter_mut().for_each(|line| *line = line.replace(": exception: ", ": "));
        case.replay = replay_command(&cause.program, &case.engines, cause.check());
    }
}
