//! Holds our reader of configuration to HTCondor's own tools, and `upgrade` to changes that are planted.

mod generator;
mod tools;

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use classad_diff::internals::{Configuration, Pair, Spec};
use generator::{Flavour, Generator};
use tools::{main_file, save};

use crate::command::on_two_threads;
use crate::upgrade::{RELEASES, command};

#[derive(Debug, Default)]
struct Expansions {
    equal: usize,
    unequal: usize,
    /// By the tool, and so drawn again.
    refused: usize,
}

fn expansions(flavour: Flavour, side: usize, count: usize, seed: u64) -> Result<Expansions> {
    let (folder, mut random) = (tempfile::tempdir()?, fastrand::Rng::with_seed(seed));
    let [own, other] = [side, 1 - side].map(|side| Spec::Release(RELEASES[side].into()));
    save(folder.path(), flavour, &Generator::wild(flavour, 0))?;
    let first = Configuration::read(
        &[folder.path().join(main_file(flavour))],
        &Pair::start(&own, &other)?,
    )?;
    let mut score = Expansions::default();
    while score.equal + score.unequal < count {
        ensure!(score.refused <= count, "{} refuses most of the files", RELEASES[side]);
        let sample = Generator::wild(flavour, random.u64(..));
        save(folder.path(), flavour, &sample)?;
        let Some(theirs) = tools::all(folder.path(), flavour, RELEASES[side], None)? else {
            score.refused += 1;
            continue;
        };
        let ours =
            first.read_again(Default::default())?.as_htcondor_expands("All").unwrap_or_default();
        let ours = if flavour == Flavour::Configuration { &ours } else { ours.trim_matches('"') };
        if ours == theirs {
            score.equal += 1;
        } else {
            score.unequal += 1;
            println!(
                "{} gives\n{theirs:?}, and we\n{ours:?} for\n{}",
                RELEASES[side],
                sample.texts.join("-- included\n")
            );
        }
    }
    Ok(score)
}

#[derive(Debug, Default)]
struct Planted {
    /// Those for which `upgrade` exits 0, 1 and 2.
    by_status: [usize; 3],
    /// Each item has a rewrite; and after the patch it exits 0 and both releases give the old values.
    rewritten: usize,
    mended: usize,
    /// Some item has a rewrite and some has none; and after the patch the old release gives its old values.
    in_part: usize,
    unharmed: usize,
}

fn upgrade(folder: &Path, flavour: Flavour) -> Result<(usize, serde_json::Value)> {
    let output =
        command(folder, &["--patch", "patch", "--config", main_file(flavour)])?.output()?;
    let status = output.status.code().filter(|code| (0..3).contains(code));
    ensure!(status.is_some(), "`upgrade` failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok((status.unwrap_or(2) as usize, serde_json::from_slice(&output.stdout).unwrap_or_default()))
}

/// Saves a sample in which a changed expression takes effect, and gives the old release's values.
fn plant(folder: &Path, flavour: Flavour, random: &mut fastrand::Rng) -> Result<(String, String)> {
    for _ in 0..100 {
        let seed = random.u64(..);
        let place = random.usize(..Generator::sound(flavour, seed, None).places);
        let sample = Generator::sound(flavour, seed, Some((place, random.usize(..))));
        save(folder, flavour, &sample)?;
        let [before, after] = RELEASES.map(|release| tools::values(folder, flavour, release));
        // `if version` also gives the releases other values, and is no change to the language.
        let is_of_one_version = !sample.texts[0].contains(">= 24");
        if let (Some(before), after, true) = (before?, after?, is_of_one_version)
            && Some(&before) != after.as_ref()
        {
            return Ok((before, sample.texts.join("-- included\n")));
        }
    }
    anyhow::bail!("no planted expression takes effect")
}

fn planted(flavour: Flavour, count: usize, seed: u64) -> Result<Planted> {
    let (folder, mut random, mut score) =
        (tempfile::tempdir()?, fastrand::Rng::with_seed(seed), Planted::default());
    let folder = folder.path();
    for _ in 0..count {
        let (before, text) = plant(folder, flavour, &mut random)?;
        let (status, report) = upgrade(folder, flavour)?;
        score.by_status[status] += 1;
        let changes = report["changes"].as_array().into_iter().flatten();
        let (with, without): (Vec<_>, Vec<_>) =
            changes.partition(|change| change["rewrite"].is_string());
        let mut is_sound = status == 1;
        if !with.is_empty() {
            let patched = Command::new("patch")
                .current_dir(folder)
                .args(["-p0", "-i", "patch"])
                .stdout(Stdio::null())
                .status()?;
            let gives_the_old = |release| {
                anyhow::Ok(tools::values(folder, flavour, release)?.as_ref() == Some(&before))
            };
            is_sound = patched.success() && gives_the_old(RELEASES[0])?;
            if without.is_empty() {
                is_sound &= gives_the_old(RELEASES[1])? && upgrade(folder, flavour)?.0 == 0;
                (score.rewritten, score.mended) =
                    (score.rewritten + 1, score.mended + usize::from(is_sound));
            } else {
                (score.in_part, score.unharmed) =
                    (score.in_part + 1, score.unharmed + usize::from(is_sound));
            }
        }
        if !is_sound || !without.is_empty() {
            let fault = if is_sound { "an item without a rewrite" } else { "FAULT" };
            println!(
                "{fault}, with status {status}:\n{text}{}\n{}",
                report["changes"], report["not_checked"]
            );
        }
    }
    Ok(score)
}

/// `count` is that of the submit files.
pub fn run(count: usize, seed: u64) -> Result<()> {
    for (flavour, count) in
        [(Flavour::Configuration, 5 * count), (Flavour::Submit, count), (Flavour::Transform, count)]
    {
        let scores = on_two_threads(|side| expansions(flavour, side, count, seed))?;
        for (release, Expansions { equal, refused, .. }) in RELEASES.iter().zip(scores) {
            println!(
                "{flavour:?}, {release}: {equal} of {count} expand alike; {refused} more were refused by the tool"
            );
        }
    }
    for (flavour, count) in
        [(Flavour::Configuration, count - count / 4), (Flavour::Submit, count / 4)]
    {
        let halves =
            on_two_threads(|half| planted(flavour, (count + half) / 2, 2 * seed + half as u64))?;
        let sum = |of: fn(&Planted) -> usize| halves.iter().map(of).sum::<usize>();
        let statuses =
            [sum(|own| own.by_status[0]), sum(|own| own.by_status[1]), sum(|own| own.by_status[2])];
        println!("{flavour:?}, {count} planted with seed {seed}: {statuses:?} exit 0, 1 and 2");
        println!(
            "  {} have every rewrite, and {} of those are mended by the patch",
            sum(|own| own.rewritten),
            sum(|own| own.mended)
        );
        println!(
            "  {} have some, and {} of those keep the old release's values",
            sum(|own| own.in_part),
            sum(|own| own.unharmed)
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macros_expand_as_in_htcondors_own_tools() {
        for (flavour, count) in
            [(Flavour::Configuration, 80), (Flavour::Submit, 20), (Flavour::Transform, 20)]
        {
            for side in [0, 1] {
                assert_eq!(
                    expansions(flavour, side, count, 1).unwrap().equal,
                    count,
                    "{flavour:?}"
                );
            }
        }
    }

    #[test]
    fn a_planted_change_is_reported_and_its_patch_gives_the_old_values() {
        for (flavour, count) in [(Flavour::Configuration, 10), (Flavour::Submit, 4)] {
            let score = planted(flavour, count, 1).unwrap();
            assert_eq!(score.by_status, [0, count, 0]);
            assert!(
                score.mended > count / 2
                    && score.mended == score.rewritten
                    && score.unharmed == score.in_part,
                "{score:?}"
            );
        }
    }
}
