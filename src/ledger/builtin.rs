//! The known faults of libclassad: the accepted bugs of the checkout's ledger, built into the
//! program so that they apply in any folder.

use std::sync::LazyLock;

use anyhow::Context;
use include_dir::{Dir, include_dir};

use super::store::{RECORD, read_reproducers};
use super::{Bug, Status};

/// Cargo is not told to watch this folder, or every new finding would rebuild the fuzz targets.
/// In a checkout the folder itself is the ledger, and goes before this copy.
static LEDGER: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/findings");

pub static FAULTS: LazyLock<Vec<Bug>> = LazyLock::new(|| {
    let mut bugs: Vec<_> = LEDGER.dirs().flat_map(Dir::dirs).filter_map(load).collect();
    // Someone may have recorded an engine of their own in the checkout.
    let is_built_in =
        |bug: &Bug| bug.first_case().engines.iter().all(|engine| !engine.is_adapter());
    bugs.retain(|bug| bug.mark.status == Status::Accepted && is_built_in(bug));
    bugs
});

/// A test holds the result to the folder, so a record that is passed over here does not go unseen.
fn load(folder: &Dir<'static>) -> Option<Bug> {
    let read = |name: &str| {
        let file = folder.get_file(folder.path().join(name));
        file.map(|file| file.contents().to_vec()).context("it is missing")
    };
    let mut bug: Bug = serde_json::from_slice(&read(RECORD).ok()?).ok()?;
    read_reproducers(&mut bug, read).ok().filter(|_| !bug.cases.is_empty())?;
    Some(bug)
}
