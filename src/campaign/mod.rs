//! The loops that join generator, engines, triage and ledger.

pub mod check;
pub mod corpus;
pub mod coverage;
mod credit;
mod job;
pub mod nightly;
mod recorder;
mod run;
mod screen;
pub mod target;

pub use recorder::{News, Recorder, Tally};
pub use run::{Limit, Plan, Sample, Summary, Watcher, all_operations, run};
