//! How often `equiv` finds the witness for an edit, and whether it is right where it finds none.

mod edits;
mod policies;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use classad_diff::internals::{Node, Spec};
use edits::{CHANGING, Edit, KEEPING, edited};
use fastrand::Rng;

use crate::command::{checkout, classad_diff, on_two_threads};
use crate::upgrade::rewrites::{NOW, ad, value};

#[derive(clap::Args)]
#[group(id = "witnesses")]
pub struct Options {
    /// Edits that people make. It also tries three that keep the meaning for every ten of those
    #[arg(long, default_value_t = 1000)]
    edits: usize,
    /// A folder of ads, whose policies get half of the edits [default: ../shared/real-ads, if it is there]
    #[arg(long, value_name = "FOLDER")]
    policies: Option<PathBuf>,
}

struct Case {
    source: &'static str,
    edit: &'static str,
    texts: [String; 2],
}

/// The status of `equiv`, or `None` for a witness that libclassad does not bear out; and its seconds.
type Tried = (Option<i32>, f64);

fn draw(
    count: usize,
    edits: &[(&'static str, Edit)],
    real: &[Node],
    random: &mut Rng,
) -> Vec<Case> {
    let mut cases = Vec::new();
    while cases.len() < count {
        let (source, policy) = match random.choice(real).filter(|_| cases.len() % 2 == 0) {
            Some(policy) => ("real", policy.clone()),
            None => ("made-up", policies::made_up(random)),
        };
        let Some((edit, new)) = edited(&policy, edits, random) else { continue };
        cases.push(Case {
            source,
            edit,
            texts: [policy, new].map(|own| String::from_utf8_lossy(&own.print()).into()),
        });
    }
    cases
}

/// With `is_to_differ`, it prints the cases without a witness; and else those that do not pass.
fn try_all(cases: &[Case], is_to_differ: bool) -> Result<Vec<(&Case, Tried)>> {
    let halves = on_two_threads(|half| {
        let (mut reference, mut all) = (Spec::Reference.start()?, Vec::new());
        for case in cases.chunks(2).skip(half).step_by(2).flatten() {
            let mut equiv = Command::new(classad_diff()?);
            equiv.env_remove("LD_LIBRARY_PATH").args([
                "equiv",
                "--json",
                "--now",
                &NOW.to_string(),
                "--",
            ]);
            let (start, output) = (Instant::now(), equiv.args(&case.texts).output()?);
            let (seconds, mut status) = (start.elapsed().as_secs_f64(), output.status.code());
            let found: serde_json::Value =
                serde_json::from_slice(&output.stdout).with_context(|| {
                    format!("{:?}: {}", case.texts, String::from_utf8_lossy(&output.stderr))
                })?;
            for witness in found["witnesses"].as_array().into_iter().flatten() {
                let ads = [ad(&witness["attributes"]), ad(&witness["target"])];
                let [before, after] =
                    case.texts.each_ref().map(|text| value(reference.as_mut(), text, &ads));
                let (before, after) = (before?, after?);
                status = status.filter(|_| {
                    before != after && witness["before"] == before && witness["after"] == after
                });
            }
            if status != Some(is_to_differ.into()) {
                let (Case { source, edit, texts: [old, new] }, found) =
                    (case, [&found["witness"]["text"], &found["unreached"]]);
                println!(
                    "status {status:?}, {source}, {edit}, {seconds:.1} s: {} {}\n  {old}\n  {new}",
                    found[0], found[1]
                );
            }
            all.push((case, (status, seconds)));
        }
        Ok(all)
    })?;
    Ok(halves.concat())
}

fn print_score(title: &str, all: &[(&Case, Tried)]) {
    let mut counts = BTreeMap::<_, [usize; 4]>::new();
    for (case, (status, _)) in all {
        for name in ["all", case.source, case.edit] {
            counts.entry(name).or_default()
                [status.map_or(3, |status| status.clamp(0, 2) as usize)] += 1;
        }
    }
    let mut seconds: Vec<_> = all.iter().map(|(_, (_, seconds))| *seconds).collect();
    seconds.sort_by(f64::total_cmp);
    println!("{title}, in a median of {:.2} s", seconds.get(seconds.len() / 2).unwrap_or(&0.0));
    println!("  {:12} witness  no difference  cannot tell  false witness", "");
    for (name, [same, differs, open, wrong]) in counts {
        println!("  {name:12} {differs:7} {same:14} {open:12} {wrong:14}");
    }
}

pub fn run(options: &Options, seed: u64) -> Result<()> {
    let usual = Some(checkout().join("../shared/real-ads")).filter(|folder| folder.is_dir());
    let real = options
        .policies
        .clone()
        .or(usual)
        .as_deref()
        .map(policies::real)
        .transpose()?
        .unwrap_or_default();
    let mut random = Rng::with_seed(seed);
    let changing = draw(options.edits, &CHANGING, &real, &mut random);
    let keeping = draw(options.edits * 3 / 10, &KEEPING, &real, &mut random);
    let (changing, keeping) = (try_all(&changing, true)?, try_all(&keeping, false)?);
    println!("Seed {seed}, with {} real policies", real.len());
    print_score("Edits that people make", &changing);
    print_score("Edits that keep the meaning", &keeping);
    Ok(())
}
