//! The loops that join generator, engines, triage and ledger.

pub mod check;
pub mod corpus;
pub mod coverage;
pub mod history;
mod investigator;
mod job;
pub mod nightly;
pub mod recheck;
mod recorder;
mod run;
mod steering;
pub mod target;
#[cfg(test)]
mod tests;

pub use recorder::{BugTally, Recorder, Tally};
pub use run::{Limit, Plan, Sample, Summary, Watcher, all_operations, run};
