//! The loops that join generator, engines, triage and ledger.

mod blame;
mod census;
#[cfg(feature = "command")]
pub mod check;
pub mod corpus;
pub mod coverage;
pub mod history;
mod investigator;
mod job;
#[cfg(feature = "command")]
pub mod nightly;
pub mod presence;
pub mod recheck;
mod recorder;
mod replay;
mod run;
mod steering;
mod survey;
pub mod target;
#[cfg(test)]
mod tests;
mod watcher;

pub use recorder::{BugTally, Recorder, Tally};
pub use run::{Limit, Plan, Sample, Summary, all_operations, run};
pub use watcher::Watcher;
