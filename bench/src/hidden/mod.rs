//! Measures what a passing run hides. Few reports for each bug are easily had by calling every
//! difference known, so that figure means something only beside this one.

mod beside;
mod builds;
pub mod cases;
pub mod recording;
mod review;
pub mod runs;
pub mod score;
pub mod truth;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use classad_diff::internals::{Program, Spec, Tolerance};
use recording::Log;
use runs::{Ending, Size};

use crate::mutants::library::Stock;

/// That of a `run` without `--exact`. A difference that it allows is not a hidden one.
const TOLERANCE: Tolerance = Tolerance::Rounding;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Second changes beside an open bug, or for review
    #[arg(long, default_value_t = 40)]
    pairs: usize,
    /// Single changes in a build
    #[arg(long, default_value_t = 60)]
    builds: usize,
    /// Programs in each run
    #[arg(long, default_value_t = 30_000)]
    count: u64,
    /// Ends a run early, as one must whose mutant hangs on every program
    #[arg(long, value_name = "SECONDS", default_value_t = 40)]
    cap: u64,
}

impl Options {
    pub fn size(&self) -> Size {
        Size { count: self.count, cap: Duration::from_secs(self.cap) }
    }
}

/// What all the cases share.
struct Setup<'s> {
    stock: Stock,
    seed: u64,
    size: Size,
    /// The programs of a run against the stock library.
    sample: Vec<Program>,
    folder: &'s Path,
    keeps: bool,
}

impl Setup<'_> {
    /// Gives a case a folder of its own.
    fn in_folder<T>(&self, name: &str, case: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let folder = self.folder.join(name);
        fs::create_dir(&folder)?;
        let result = case(&folder)?;
        if !self.keeps {
            fs::remove_dir_all(folder)?;
        }
        Ok(result)
    }
}

/// Also tries the control: where the stock library fails a run, a mutant's failing shows nothing.
fn sample(folder: &Path, size: Size, seed: u64) -> Result<Vec<Program>> {
    let log = Log::default();
    let engines = [Spec::RUST.start()?, log.around(Spec::Reference.start()?)];
    let run = runs::in_process(engines, &folder.join("stock"), TOLERANCE, size, seed)?;
    if run.ending != Ending::Passed || run.is_capped {
        println!("The stock library does not pass a whole run, so read the figures with care.");
    }
    Ok(log.programs())
}

fn with_setup(
    options: &Options,
    seed: u64,
    keep: Option<&Path>,
    work: impl FnOnce(&Setup<'_>) -> Result<()>,
) -> Result<()> {
    let (scratch, size) = (tempfile::tempdir()?, options.size());
    let folder = &std::path::absolute(keep.unwrap_or(scratch.path()))?;
    fs::create_dir_all(folder)?;
    let (stock, sample) = (Stock::open()?, sample(scratch.path(), size, seed)?);
    let start = Instant::now();
    work(&Setup { stock, seed, size, sample, folder, keeps: keep.is_some() })?;
    println!("That took {} s.", start.elapsed().as_secs());
    Ok(())
}

pub fn run(options: &Options, seed: u64, keep: Option<&Path>) -> Result<()> {
    if options.pairs + options.builds == 0 {
        return Ok(());
    }
    println!("What a run of {} programs hides, seed {seed}", options.count);
    with_setup(options, seed, keep, |setup| {
        // Each part has its own jumps, so that the size of one does not change the other.
        let jumps = setup.stock.draw(seed);
        let (for_builds, for_pairs) = jumps.split_at(jumps.len() / 2);
        if options.pairs > 0 {
            beside::run(setup, for_pairs, options.pairs)?;
        }
        if options.builds > 0 {
            builds::run(setup, for_builds, options.builds)?;
        }
        Ok(())
    })
}

pub fn run_reviews(options: &Options, seed: u64, keep: Option<&Path>) -> Result<()> {
    println!("What a review reports, seed {seed}");
    with_setup(options, seed, keep, |setup| {
        review::run(setup, &setup.stock.draw(seed), options.pairs)
    })
}
