//! What a target needs in a fuzzing service, which has no checkout and tells bugs apart by their output.

use std::env;
use std::path::PathBuf;

use crate::text::printable;
use crate::triage::Cause;

/// The folder that `./dev package` has put beside this target. `None` for a target of `cargo fuzz`.
fn kit() -> Option<PathBuf> {
    Some(env::current_exe().ok()?.with_file_name("kit")).filter(|kit| kit.is_dir())
}

/// The variables that point a packaged target to its kit.
pub fn environment() -> Vec<(&'static str, PathBuf)> {
    let Some(kit) = kit() else { return Vec::new() };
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
    all.push(("CLASSAD_DIFF_LEDGER", ledger));
    all
}

/// `cargo fuzz tmin` gives up when a smaller input has another token, so its targets print none.
pub fn wants_a_token() -> bool {
    kit().is_some()
}

/// Every difference ends in the same `abort`, so its stack would make them all one bug. ClusterFuzz goes
/// by the first of these lines instead, and libFuzzer by the second.
pub fn print_token(cause: &Cause) {
    let stack = cause.stack.as_ref().map(|stack| format!(" in {}", stack.functions.join(", ")));
    let token = printable(format!("{}{}", cause.signature(), stack.unwrap_or_default()));
    eprintln!("ASSERTION FAILED: {token}\nDEDUP_TOKEN: {token}");
}
