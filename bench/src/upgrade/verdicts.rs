//! Our verdicts against those of each release's `condor_test_match`.
//!
//! That tool never reads a configuration, so it evaluates in the strict dialect. It is run as it is,
//! and also with a daemon's settings, which a preloaded library makes.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::policy::Policies;
use super::{RELEASES, report};
use crate::command::{classad_diff, htcondor_tool};

const PAIRS: usize = 600;
const AS_A_DAEMON: &str = "void ClassAdReconfig(); static int once = (ClassAdReconfig(), 0);";

fn preload(folder: &Path) -> Result<PathBuf> {
    fs::write(folder.join("daemon.cc"), AS_A_DAEMON)?;
    let compile = ["-shared", "-fPIC", "daemon.cc", "-o", "daemon.so"];
    ensure!(
        Command::new("c++").current_dir(folder).args(compile).status()?.success(),
        "cannot compile"
    );
    Ok(folder.join("daemon.so"))
}

fn their_verdict(folder: &Path, release: &str, preload: Option<&Path>) -> Result<bool> {
    let mut command = htcondor_tool(folder, release, "condor_test_match")?;
    command.envs(preload.map(|file| ("LD_PRELOAD", file)));
    // Without both constraints, that of 25.7.2 prints nothing.
    let output = command
        .args(
            "-machine-ads slot -job-ads job -job-constraint true -claimed false demand".split(' '),
        )
        .output()?;
    let said = String::from_utf8_lossy(&output.stdout);
    ensure!(
        said.contains(" of 1)"),
        "condor_test_match failed: {said}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(said.contains("(1 of 1)"))
}

fn strictly(folder: &Path) -> Result<serde_json::Value> {
    let [left, right] = RELEASES.map(|release| format!("libclassad@{release}"));
    let mut check = Command::new(classad_diff()?);
    check.current_dir(folder).env_remove("LD_LIBRARY_PATH");
    check.args(["check", "--json", "--dialect", "strict", "--left", &left, "--right", &right]);
    Ok(serde_json::from_slice(&check.args(["slot", "--against", "job"]).output()?.stdout)?)
}

pub fn run(folder: &Path, seed: u64) -> Result<()> {
    let (mut policies, preload) = (Policies(fastrand::Rng::with_seed(seed)), preload(folder)?);
    // For each way of running it, and each release: the matches, and the verdicts that are equal.
    let (mut counts, mut changed) = ([[(0, 0); 2]; 2], 0);
    for number in 0..PAIRS {
        for (index, (file, kind)) in
            [("slot", "Name = \"slot\""), ("job", "ClusterId = 1\nProcId = 0")].iter().enumerate()
        {
            // Two random policies would seldom both hold.
            let policy = if number % 3 == index { "true".into() } else { policies.truth(2) };
            fs::write(
                folder.join(file),
                format!("{kind}\n{}Requirements = {policy}\n", policies.attributes(30)),
            )?;
        }
        let ways = [
            (report(folder, &["slot", "--against", "job"])?, Some(&*preload)),
            (strictly(folder)?, None),
        ];
        changed += usize::from(ways[0].0["matches_before"] != ways[0].0["matches_after"]);
        for ((ours, preload), counts) in ways.iter().zip(&mut counts) {
            for (side, field) in ["matches_before", "matches_after"].into_iter().enumerate() {
                let theirs = their_verdict(folder, RELEASES[side], *preload)?;
                let is_equal = ours["pairs"] == 1 && (ours[field] == 1) == theirs;
                counts[side] =
                    (counts[side].0 + usize::from(theirs), counts[side].1 + usize::from(is_equal));
                if !is_equal {
                    let [slot, job] =
                        ["slot", "job"].map(|file| fs::read_to_string(folder.join(file)));
                    println!(
                        "{} says {theirs}, preload {}:\n{}\n{}",
                        RELEASES[side],
                        preload.is_some(),
                        slot?,
                        job?
                    );
                }
            }
        }
    }
    println!("{PAIRS} pairs, seed {seed}; the upgrade changes {changed}");
    for (way, counts) in
        ["upgrade, with a daemon's settings", "check --dialect strict"].iter().zip(counts)
    {
        for (release, (matches, equal)) in RELEASES.iter().zip(counts) {
            println!("  {way}, {release}: {equal} verdicts equal, of which {matches} are matches");
        }
    }
    Ok(())
}
