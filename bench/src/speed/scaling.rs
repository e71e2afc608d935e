//! Whether time is linear in the input, and memory follows the largest ad.

use std::io::{BufWriter, Seek, Write};

use anyhow::{Context, Result};
use classad::{Reader, Settings};

use super::{pool, seconds};

/// The most memory that this process has held since the last call, in megabytes.
fn peak_megabytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok()
    });
    std::fs::write("/proc/self/clear_refs", "5")?;
    Ok(peak.context("no VmHWM in /proc/self/status")? / 1000.0)
}

/// Reads a file of this size and evaluates one attribute of each ad.
fn read(megabytes: usize, piece: fn(u64) -> String) -> Result<(f64, f64)> {
    let (mut file, mut written) = (BufWriter::new(tempfile::tempfile()?), 0);
    for piece in (0..).map(piece) {
        file.write_all(piece.as_bytes())?;
        written += piece.len();
        if written >= megabytes * 1_000_000 {
            break;
        }
    }
    let (mut file, settings) = (file.into_inner()?, Settings::new());
    file.rewind()?;
    let before = peak_megabytes().and_then(|_| peak_megabytes())?;
    let evaluate = |ad: Result<classad::Ad, _>| {
        assert!(ad.is_ok_and(|ad| ad.evaluate("Start", &settings).is_ok()))
    };
    let time = seconds(|| Reader::new(file, &settings).for_each(evaluate));
    Ok((time, peak_megabytes()? - before))
}

pub fn run() -> Result<()> {
    let many: fn(u64) -> String = |number| pool::slot(number) + "\n";
    let one: fn(u64) -> String =
        |number| format!("Attribute{number} = ifThenElse(Cpus > {number}, \"some\", \"none\")\n");
    for (what, piece) in [("a file of slot ads", many), ("one ad", one)] {
        let (small, large) = (read(5, piece)?, read(50, piece)?);
        println!(
            "{what}: 50 MB takes {:.1}x the time of 5 MB; memory grows by {:.1} MB, against {:.1}",
            large.0 / small.0,
            large.1,
            small.1
        );
    }
    Ok(())
}
