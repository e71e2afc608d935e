//! A large pool, in which every slot and every job has values of its own.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::command;
use crate::speed::pool::{JOB, slot};

#[derive(clap::Args)]
#[group(id = "pool")]
pub struct Options {
    #[arg(long, default_value_t = 20_000)]
    slots: usize,
    #[arg(long, default_value_t = 5000)]
    jobs: usize,
    /// The jobs of one cluster ask for the same resources
    #[arg(long, default_value_t = 250)]
    clusters: usize,
    /// Files with one slot each in the long form, to vary in the place of made-up ones
    #[arg(long, value_name = "FILE", num_args = 1..)]
    like_slots: Vec<PathBuf>,
    /// The same for jobs
    #[arg(long, value_name = "FILE", num_args = 1..)]
    like_jobs: Vec<PathBuf>,
}

/// The ad with these attributes in the place of its own.
fn varied(ad: &str, values: &[(&str, String)]) -> String {
    let is_kept = |line: &&str| {
        let name = line.split([' ', '=']).next().unwrap_or_default();
        !line.is_empty() && !values.iter().any(|(own, _)| own.eq_ignore_ascii_case(name))
    };
    let own = values.iter().map(|(name, value)| format!("{name} = {value}\n"));
    ad.lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect::<String>()
        + &own.collect::<String>()
        + "\n"
}

fn slot_values(number: usize, random: &mut Rng) -> Vec<(&'static str, String)> {
    vec![
        ("Name", format!("\"slot{number}@node{}\"", number / 8)),
        ("Machine", format!("\"node{}\"", number / 8)),
        ("Cpus", random.u32(1..=64).to_string()),
        ("Memory", random.u32(500..256_000).to_string()),
        ("Disk", random.u32(100_000..900_000_000).to_string()),
        ("LoadAvg", format!("{:.3}", random.f64())),
        ("EnteredCurrentState", random.u32(1_600_000_000..1_700_000_000).to_string()),
        ("GLIDEIN_ToRetire", random.u32(1_790_000_000..1_990_000_000).to_string()),
    ]
}

fn job_values(number: usize, cluster: usize, seed: u64) -> Vec<(&'static str, String)> {
    let mut random = Rng::with_seed(seed.wrapping_mul(1_000_003).wrapping_add(cluster as u64));
    vec![
        ("ClusterId", cluster.to_string()),
        ("ProcId", number.to_string()),
        ("GlobalJobId", format!("\"submit#{cluster}.{number}#1700000000\"")),
        ("QDate", (1_700_000_000 + number).to_string()),
        ("Owner", format!("\"user{}\"", random.u8(..60))),
        ("ProjectName", format!("\"project{}\"", random.u8(..30))),
        ("RequestCpus", (1 << random.u8(..5)).to_string()),
        ("RequestMemory", random.u32(100..64_000).to_string()),
        ("RequestDisk", random.u32(1000..100_000_000).to_string()),
    ]
}

fn write_pool(folder: &Path, options: &Options, seed: u64) -> Result<()> {
    let read =
        |files: &[PathBuf]| files.iter().map(fs::read_to_string).collect::<Result<Vec<_>, _>>();
    let (mut slots, mut jobs) = (read(&options.like_slots)?, read(&options.like_jobs)?);
    let changed = slot(1).replace("(StartExtra ?: true)", "(TARGET.RequestCpus ?: 1 < Cpus)");
    slots.extend(slots.is_empty().then(|| [slot(0), changed]).into_iter().flatten());
    jobs.extend(jobs.is_empty().then(|| JOB.into()));
    let (mut out, mut random) =
        (BufWriter::new(File::create(folder.join("slots"))?), Rng::with_seed(seed));
    for number in 0..options.slots {
        out.write_all(
            varied(&slots[number % slots.len()], &slot_values(number, &mut random)).as_bytes(),
        )?;
    }
    out.flush()?;
    let job = |number: usize| {
        let cluster = 1 + number % options.clusters;
        varied(&jobs[cluster % jobs.len()], &job_values(number, cluster, seed))
    };
    Ok(fs::write(folder.join("jobs"), (0..options.jobs).map(job).collect::<String>())?)
}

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

pub fn run(options: &Options, seed: u64) -> Result<()> {
    let (Options { slots, jobs, clusters, .. }, folder) = (options, tempfile::tempdir()?);
    ensure!(*clusters > 0, "there must be a cluster");
    let folder = folder.path();
    write_pool(folder, options, seed)?;
    let (start, mut most, out) = (Instant::now(), 0, File::create(folder.join("report"))?);
    let mut child = command(folder, &["slots", "--against", "jobs"])?.stdout(out).spawn()?;
    while child.try_wait()?.is_none() {
        most = most.max(memory(&child.id().to_string()));
        std::thread::sleep(Duration::from_millis(50));
    }
    let report: serde_json::Value = serde_json::from_slice(&fs::read(folder.join("report"))?)?;
    println!(
        "{slots} slots against {jobs} jobs in {clusters} clusters: {:.1} s, and {} MB with the workers",
        start.elapsed().as_secs_f64(),
        most / 1024
    );
    println!(
        "  {} pairs, {} matches before and {} after",
        report["pairs"], report["matches_before"], report["matches_after"]
    );
    Ok(())
}
