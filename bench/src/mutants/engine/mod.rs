//! Whether a run hides a fault of our own engine, as cargo-mutants draws them.

pub mod inside;
mod workshop;

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Result, ensure};
use classad_diff::internals::{Spec, Tolerance};
use inside::Mutated;
use workshop::Workshop;

use crate::command::copy_committed_ledger;
use crate::hidden::cases::first_that_count;
use crate::hidden::runs::{Ending, Size};
use crate::hidden::score::{Trial, print_score};
use crate::hidden::truth::Change;

/// Our engine is meant to agree with libclassad to the last bit.
const TOLERANCE: Tolerance = Tolerance::Exact;

fn measure(mutated: &Mutated<'_>, size: Size, seed: u64) -> Result<Trial> {
    let run = mutated.run(&copy_committed_ledger(mutated.folder)?, size, seed)?;
    let truth = (run.ending == Ending::Passed).then(|| {
        let mut change = Change::start(&Spec::RUST, &mutated.as_adapter(), TOLERANCE)?;
        change.shortest_altered(mutated.log()?.programs(), size.cap)
    });
    Ok(Trial { run, truth: truth.transpose()? })
}

pub fn run(wanted: usize, size: Size, seed: u64, keep: Option<&Path>) -> Result<()> {
    let (workshop, scratch) = (Workshop::open()?, tempfile::tempdir()?);
    let mut mutants = workshop.mutants()?;
    println!("{} mutants of the engine, seed {seed}", mutants.len());
    fastrand::Rng::with_seed(seed).shuffle(&mut mutants);

    // Where the engine as it is fails a run, a mutant's failing shows nothing.
    let control = Mutated { folder: scratch.path() };
    ensure!(workshop.build(None, &control.program())?, "HEAD does not build");
    let control = control.run(&copy_committed_ledger(scratch.path())?, size, seed)?;
    if control.ending != Ending::Passed || control.is_capped {
        println!("The engine as it is does not pass a whole run, so read the figures with care.");
    }

    // One mutant is built while another runs.
    let (workshop, start) = (Mutex::new(workshop), Instant::now());
    let trials = first_that_count(&mutants, wanted, |number, mutant| {
        let own = tempfile::tempdir()?;
        let kept = keep.map(|keep| keep.join(format!("engine-{number}")));
        let mutated = Mutated { folder: kept.as_deref().unwrap_or(own.path()) };
        std::fs::create_dir_all(mutated.folder)?;
        let building = {
            let workshop = workshop.lock().unwrap_or_else(PoisonError::into_inner);
            let start = Instant::now();
            workshop.build(Some(mutant), &mutated.program())?.then(|| start.elapsed())
        };
        let Some(building) = building else { return Ok(None) };
        let trial = measure(&mutated, size, seed)?;
        println!("engine {number}: {} (built in {} s): {trial}", mutant.name, building.as_secs());
        Ok(Some(trial))
    })?;
    print_score("In our engine, against the committed ledger", &trials);
    let each = start.elapsed().as_secs_f64() / trials.len().max(1) as f64;
    println!("  seconds for each       {each:.0}");
    Ok(())
}
