//! What a frequent bug costs once it is in the ledger.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use classad_diff::internals::{Mode, Pair, Settings, Sought, Spec, Tolerance, Triage, generate};
use serde_json::Value;

use super::library::Stock;
use super::spec;
use crate::command::{classad_diff, copy_committed_ledger, summary_of_run};

/// About a tenth of all programs.
const SHARE: Range<f64> = 0.08..0.15;
const SAMPLE: usize = 600;
const MUTANTS: usize = 3;
const SECONDS: &str = "10";

/// The share of generated programs on which the mutant and the stock library differ.
fn share_of_programs(prefix: &Path) -> Result<f64> {
    let pair = Pair::start(&Spec::Reference, &Spec::Prefix(prefix.into()))?;
    let (mut triage, mut random) =
        (Triage::new(pair, Tolerance::Exact), fastrand::Rng::with_seed(1));
    let programs: Vec<_> =
        (0..SAMPLE).map(|_| generate(&mut random, &Settings::default())).collect();
    let found = triage.tester(Sought::default(), Mode::QUICK).compare_all(&programs)?;
    Ok(found.iter().filter(|found| found.differs()).count() as f64 / SAMPLE as f64)
}

fn number(summary: &Value, field: &str) -> Result<f64> {
    summary[field].as_f64().with_context(|| format!("the summary has no {field}"))
}

fn measure(folder: &Path, seed: u64) -> Result<()> {
    let (prefix, ledger) = (folder.join("mutant"), copy_committed_ledger(folder)?);
    let run = |ledger: &Path, right: &str, turn: u64| {
        summary_of_run(
            ledger,
            &[
                "--op",
                "all",
                "--time",
                SECONDS,
                "--seed",
                &(seed + turn).to_string(),
                "--right",
                right,
            ],
        )
    };
    let rate =
        |summary: &Value| anyhow::Ok(number(summary, "compared")? / number(summary, "seconds")?);
    let clean = || rate(&run(&copy_committed_ledger(&folder.join("clean"))?, "libclassad", 1)?);
    let recorded = number(&run(&ledger, &spec(&prefix, false)?, 0)?, "new_bugs")?;
    // A machine's speed drifts, so the run is set against clean ones just before and after.
    let (before, again, after) = (clean()?, run(&ledger, &spec(&prefix, false)?, 1)?, clean()?);
    let log = folder.join("requests");
    let (program, library) = (classad_diff()?, spec(&prefix, false)?);
    let logging = format!(
        "exec:tee -a '{}' | '{}' serve --engine '{library}'",
        log.display(),
        program.display()
    );
    let served = run(&ledger, &logging, 2)?;
    let requests = fs::read(log)?.iter().filter(|&&byte| byte == b'\n').count();
    println!(
        "  recorded as {recorded} bugs; a new seed brings {} more",
        number(&again, "new_bugs")?
    );
    println!(
        "  programs compared a second: {:.0}% of a clean run's",
        200.0 * rate(&again)? / (before + after)
    );
    println!(
        "  through an adapter: {:.2} requests a program, {} more bugs",
        requests as f64 / number(&served, "programs")?,
        number(&served, "new_bugs")?
    );
    Ok(())
}

pub fn run(seed: u64) -> Result<()> {
    let (stock, mut measured) = (Stock::open()?, 0);
    for jump in stock.draw(seed) {
        let folder = tempfile::tempdir()?;
        stock.mutate(std::slice::from_ref(&jump), &folder.path().join("mutant"))?;
        let share = share_of_programs(&folder.path().join("mutant"))?;
        if SHARE.contains(&share) {
            println!("{jump} shows in {:.0}% of programs", 100.0 * share);
            measure(folder.path(), seed)?;
            measured += 1;
        }
        if measured == MUTANTS {
            break;
        }
    }
    Ok(())
}
