//! The loops that join generator, engines, triage and ledger.

mod blame;
mod census;
pub mod corpus;
pub mod coverage;
mod grouper;
pub mod history;
mod job;
pub mod memory;
mod neighbourhood;
#[cfg(feature = "command")]
pub mod nightly;
pub mod recheck;
mod recorder;
pub mod replay;
#[cfg(feature = "command")]
pub mod review;
mod run;
mod source;
mod steering;
mod step;
mod summary;
mod survey;
pub mod target;
#[cfg(test)]
mod tests;
mod watcher;

pub use recorder::{BugTally, Recorder, Tally};
pub use run::{Limit, Plan, all_operations, run};
pub use step::Step;
pub use summary::{Sample, Summary};
pub use watcher::Watcher;
