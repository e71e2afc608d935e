//! Runs a program on a pair of engines, and judges whether they agree.

mod budget;
mod follow_up;
mod pair;
mod prefilter;
pub mod relation;
mod results;
mod stack;
mod symptom;
mod tester;
mod verdict;
mod volatile;

pub use budget::{Budget, PROGRAM_COST};
pub use pair::{OutOfTime, Pair, UNINITIALISED};
pub use prefilter::{Forecast, Prefilter};
pub use results::Results;
pub use stack::{Stack, StackKind};
pub use symptom::Symptom;
pub use tester::{Comparison, Mode, SHORT_DEADLINE, Tester};
pub use verdict::{Class, Verdict};
