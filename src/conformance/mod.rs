//! Two engines that are wrong in the same way agree. This corpus catches that: its answers
//! are written down from the manual. corpus/SPECIFICATION.md specifies it.

mod add;
mod entry;
mod expected;
mod expected_failures;
mod export;
mod hex_float;
mod json;
#[cfg(feature = "command")]
mod junit;
mod load;
#[cfg(feature = "command")]
mod pack;
mod report;
mod run;
mod score;
#[cfg(feature = "command")]
mod table;
mod tree;

pub use add::add;
pub use expected::Expected;
pub use expected_failures::ExpectedFailures;
pub use export::export;
#[cfg(feature = "command")]
pub use junit::junit;
pub use load::Corpus;
#[cfg(feature = "command")]
pub use pack::pack;
pub use report::{contradictions, text};
pub use score::{Conclusion, Report};
#[cfg(feature = "command")]
pub use table::Table;
pub use tree::{CHECKOUT_CORPUS, Origin};
