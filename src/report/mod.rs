//! Results as text for people.

#[cfg(feature = "command")]
mod check;
#[cfg(feature = "command")]
mod cpp;
#[cfg(feature = "command")]
mod equivalence;
mod finding;
#[cfg(feature = "command")]
mod html;
#[cfg(feature = "command")]
mod html_plot;
mod ledger;
#[cfg(feature = "command")]
mod markdown;
#[cfg(feature = "command")]
mod page;
mod progress;
#[cfg(feature = "command")]
mod releases;
#[cfg(feature = "command")]
mod review;
#[cfg(feature = "command")]
mod sarif;
mod summary;
#[cfg(feature = "command")]
mod upgrade;

#[cfg(feature = "command")]
pub use check::write_check;
#[cfg(feature = "command")]
pub use cpp::cpp_program;
#[cfg(feature = "command")]
pub use equivalence::write_equivalence;
pub use finding::{write_bug, write_difference, write_discovery, write_rows, write_sighting};
pub use ledger::{bug_json, entry_json, write_bugs, write_history, write_list, write_rechecked};
#[cfg(feature = "command")]
pub use page::Page;
pub use progress::Progress;
#[cfg(feature = "command")]
pub use releases::{write_bug_table, write_table};
#[cfg(feature = "command")]
pub use review::{review_json, review_markdown, write_review};
#[cfg(feature = "command")]
pub use sarif::review_sarif;
pub use summary::write_summary;
#[cfg(feature = "command")]
pub use upgrade::{date, upgrade_markdown, write_upgrade};
