//! One change in a build of libclassad, where only the built-in faults can hide it.

use std::path::Path;

use anyhow::Result;
use classad_diff::internals::Spec;
use fastrand::Rng;

use super::cases::first_that_count;
use super::recording::Log;
use super::runs::{self, Ending, Run};
use super::score::{Trial, print_score};
use super::truth::Change;
use super::{Setup, TOLERANCE};
use crate::mutants::library::Jump;

fn measure(setup: &Setup<'_>, jump: &Jump, folder: &Path) -> Result<Trial> {
    let prefix = folder.join("mutant");
    setup.stock.mutate(std::slice::from_ref(jump), &prefix)?;
    let (mutant, log) = (Spec::Prefix(prefix), Log::default());
    let seed = Rng::with_seed(setup.seed ^ (jump.offset as u64) << 32).u32(..).into();
    let run = mutant.start().and_then(|engine| {
        let engines = [Spec::RUST.start()?, log.around(engine)];
        runs::in_process(engines, &folder.join("ledger"), TOLERANCE, setup.size, seed)
    });
    // The command would exit with 2, as it does for a library that cannot be loaded.
    let run = run.inspect_err(|error| eprintln!("{jump}: {error:#}")).unwrap_or(Run::broken());
    let truth = (run.ending == Ending::Passed).then(|| {
        let mut change = Change::start(&Spec::Reference, &mutant, TOLERANCE)?;
        change.shortest_altered(log.programs(), setup.size.cap)
    });
    Ok(Trial { run, truth: truth.transpose()? })
}

pub fn run(setup: &Setup<'_>, jumps: &[Jump], wanted: usize) -> Result<()> {
    let trials = first_that_count(jumps, wanted, |number, jump| {
        let trial =
            setup.in_folder(&format!("build-{number}"), |folder| measure(setup, jump, folder))?;
        println!("build {number}: {jump}: {trial}");
        Ok(Some(trial))
    })?;
    print_score("In a build, against the built-in faults", &trials);
    Ok(())
}
