//! What a target needs in a fuzzing service, which has no checkout and tells bugs apart by their output.

use std::env;
use std::path::{Path, PathBuf};

use crate::text::printable;
use crate::triage::Cause;

/// The variables that point a packaged target to the kit that `./dev package` has put beside it.
pub fn environment(target: &Path) -> Vec<(&'static str, PathBuf)> {
    let kit = target.with_file_name("kit");
    let parts = [
        ("CLASSAD_DIFF_WORKER", "classad-diff"),
        ("CLASSAD_DIFF_CACHE", "cache"),
        ("CLASSAD_PREFIX", "build"),
        ("TZDIR", "zoneinfo"),
    ];
    let mut all = Vec::from(parts.map(|(name, part)| (name, kit.join(part))));
    all.retain(|(_, path)| path.exists());
    // The service keeps the bugs. With one ledger for all runs, a bug would fail only the first.
    let ledger = env::temp_dir().join(format!("classad-diff-{:016x}", fastrand::u64(..)));
    all.extend((!all.is_empty()).then_some(("CLASSAD_DIFF_LEDGER", ledger)));
    all
}

/// Every difference ends in the same `abort`, so its stack would make them all one bug. ClusterFuzz goes
/// by the first of these lines instead, and libFuzzer by the second. Only a packaged target prints them,
/// since `cargo fuzz tmin` gives up when a smaller input has another token.
pub fn print_token(cause: &Cause) {
    if !env::current_exe().is_ok_and(|target| target.with_file_name("kit").is_dir()) {
        return;
    }
    let stack = cause.stack.as_ref().map(|stack| format!(" in {}", stack.functions.join(", ")));
    let token = printable(format!("{}{}", cause.signature(), stack.unwrap_or_default()));
    eprintln!("ASSERTION FAILED: {token}\nDEDUP_TOKEN: {token}");
}
