//! Results as text for people.

mod check;
mod cpp;
mod finding;
mod html;
mod html_plot;
mod ledger;
mod markdown;
mod page;
mod progress;
mod releases;
mod summary;

pub use check::write_check;
pub use cpp::cpp_program;
pub use finding::{write_bug, write_difference, write_discovery, write_sighting};
pub use ledger::{bug_json, entry_json, write_bugs, write_history, write_list, write_rechecked};
pub use page::Page;
pub use progress::Progress;
pub use releases::{write_bug_table, write_table};
pub use summary::write_summary;
