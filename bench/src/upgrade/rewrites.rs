//! Tries each witness and each rewrite again, without the code that found it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use classad_diff::internals::{Engine, Form, Op, Program, Settings, Spec, attribute};

use super::policy::Policies;
use super::{RELEASES, report};

pub const NOW: i64 = 1_800_000_000;
const POLICIES: usize = 200;
const FRESH_ADS: usize = 300;

/// The value of an expression in a match of two ads, as ClassAd text.
pub fn value(
    engine: &mut dyn Engine,
    expression: &str,
    [own, other]: &[String; 2],
) -> Result<String> {
    // A witness may have a time of its own.
    let time = own.lines().find_map(|line| line.strip_prefix("time() = ")?.parse().ok());
    let own = own.replace("time() = ", "# ");
    let settings =
        Settings { now: time.unwrap_or(NOW), ..Settings::default() }.with(Op::Match, Form::Long);
    let outcome = engine
        .ask_one(&Program::new(&settings, format!("{own}Result = {expression}\n\n{other}")))?;
    let answer = outcome.value();
    let result =
        answer.as_ref().and_then(|answer| attribute(attribute(answer, b"left")?, b"Result"));
    Ok(result.map_or(outcome.word().replace("rejected", "a syntax error"), ToString::to_string))
}

pub fn ad(attributes: &serde_json::Value) -> String {
    let line = |(name, value): (&String, &serde_json::Value)| {
        format!("{name} = {}\n", value.as_str().unwrap_or_default())
    };
    attributes.as_object().into_iter().flatten().map(line).collect()
}

pub fn run(folder: &Path, seed: u64) -> Result<()> {
    let mut policies = Policies(fastrand::Rng::with_seed(seed));
    let ad_of_policies: String =
        (0..4 * POLICIES).map(|number| format!("P{number} = {}\n", policies.truth(4))).collect();
    fs::write(folder.join("policies"), ad_of_policies)?;
    let report = report(folder, &["policies"])?;
    let mut changes: Vec<_> = report["changes"].as_array().into_iter().flatten().collect();
    changes.retain(|change| {
        change["what"].as_str().is_some_and(|what| !what.contains("read it alike"))
    });
    // The report has those with a witness first.
    changes.sort_by_key(|change| change["places"][0]["line"].as_u64());
    changes.truncate(POLICIES);
    let [old, new] = RELEASES.map(|release| Spec::Release(release.into()).start());
    let mut engines = [old?, new?];
    let (mut witnessed, mut exhausted, mut rewritten, mut kept) = (0, 0, 0, 0);
    for change in &changes {
        let (expression, witness) =
            (change["expression"].as_str().context("no expression")?, &change["witness"]);
        let ads = [ad(&witness["attributes"]), ad(&witness["target"])];
        let [before, after] =
            engines.each_mut().map(|engine| value(engine.as_mut(), expression, &ads));
        let (before, after) = (before?, after?);
        let is_witnessed =
            before != after && witness["before"] == before && witness["after"] == after;
        witnessed += usize::from(is_witnessed);
        exhausted += usize::from(witness.is_null() && change["exhaustive"] == true);
        if !is_witnessed && change["exhaustive"] != true || change["rewrite"].is_null() {
            println!("  witness {}, rewrite {}: {expression}", witness["text"], change["rewrite"]);
        }
        let Some(rewrite) = change["rewrite"].as_str() else { continue };
        let mut is_kept = true;
        for _ in 0..FRESH_ADS {
            let ads = [policies.attributes(8), policies.attributes(8)];
            let wanted = value(engines[0].as_mut(), expression, &ads)?;
            for engine in &mut engines {
                let got = value(engine.as_mut(), rewrite, &ads)?;
                if got != wanted && std::mem::take(&mut is_kept) {
                    println!("  {rewrite} gives {got} for {wanted} on {ads:?}");
                }
            }
        }
        (rewritten, kept) = (rewritten + 1, kept + usize::from(is_kept));
    }
    println!("{} policies that the releases read differently, seed {seed}", changes.len());
    println!(
        "  {witnessed} have a witness that holds, and {exhausted} agree on every combination of the usual values"
    );
    println!(
        "  {rewritten} have a rewrite, of which {kept} give the old value in both releases on {FRESH_ADS} fresh pairs of ads"
    );
    Ok(())
}
