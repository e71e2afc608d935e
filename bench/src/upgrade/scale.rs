//! A large pool, in which every slot has values of its own.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::command;
use crate::speed::pool::{JOB, slot};

const SLOTS: u64 = 5000;
const JOBS: usize = 1000;
const KINDS: usize = 50;

/// The memory in use by a process and its descendants, in kilobytes.
fn memory(process: &str) -> u64 {
    let read =
        |file: String| fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
    let status = read("status".into());
    let own = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok());
    own.unwrap_or(0)
        + read(format!("task/{process}/children")).split_whitespace().map(memory).sum::<u64>()
}

pub fn run(folder: &Path) -> Result<()> {
    let changed =
        |number| slot(number).replace("(StartExtra ?: true)", "(TARGET.RequestCpus ?: 1 < Cpus)");
    let slots =
        (0..SLOTS).map(|number| if number % 2 == 0 { slot(number) } else { changed(number) });
    fs::write(folder.join("slots"), slots.collect::<Vec<_>>().join("\n"))?;
    let job = |number: usize| {
        let own = JOB.replace(
            "ImageSize = 2000000",
            &format!("ImageSize = {}", 200_000 * (1 + number % KINDS)),
        );
        format!("ClusterId = {number}\nQDate = {}\n{own}", 1_700_000_000 + number)
    };
    fs::write(folder.join("jobs"), (0..JOBS).map(job).collect::<Vec<_>>().join("\n"))?;
    let (start, mut most, out) = (Instant::now(), 0, fs::File::create(folder.join("report"))?);
    let mut child = command(folder, &["slots", "--against", "jobs"])?
        .stdout(out)
        .stderr(Stdio::null())
        .spawn()?;
    while child.try_wait()?.is_none() {
        most = most.max(memory(&child.id().to_string()));
        std::thread::sleep(Duration::from_millis(50));
    }
    let report: serde_json::Value = serde_json::from_slice(&fs::read(folder.join("report"))?)?;
    println!(
        "{SLOTS} slots against {JOBS} jobs of {KINDS} kinds: {:.1} s, and {} MB with the workers",
        start.elapsed().as_secs_f64(),
        most / 1024
    );
    println!(
        "  {} pairs, {} matches before and {} after",
        report["pairs"], report["matches_before"], report["matches_after"]
    );
    Ok(())
}
