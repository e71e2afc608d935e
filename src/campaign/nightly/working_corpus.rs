//! The corpus that one nightly run hands to the next: programs that reach new lines of libclassad.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::campaign::corpus;
use crate::campaign::run::trace;
use crate::checks::{Pair, SHORT_DEADLINE};
use crate::model::{Program, Settings};

/// Replays the folder, shortest first, and deletes the programs that add no line. Returns how
/// many are left.
pub fn minimise(mut pair: Pair, folder: &Path) -> Result<usize> {
    let mut programs = corpus::load(folder, &Settings::default())?;
    if trace(&mut pair, &()).1.is_none() {
        return Ok(programs.len());
    }
    programs.sort_by_key(|program| program.text.len());
    // Programs that these engines do not support are kept, since another pair may use them.
    let (askable, mut kept): (Vec<Program>, _) =
        programs.into_iter().partition(|program| pair.allows(&program.settings));
    let observed = pair.observe(&askable, SHORT_DEADLINE)?;
    for (program, results) in askable.into_iter().zip(observed) {
        kept.extend(
            results.answers.iter().any(|answer| !answer.reached.is_empty()).then_some(program),
        );
    }
    let names = corpus::save(folder, &kept)?;
    for file in fs::read_dir(folder)? {
        let file = file?;
        if file.file_type()?.is_file() && !names.iter().any(|name| file.file_name() == **name) {
            fs::remove_file(file.path())?;
        }
    }
    Ok(names.len())
}
