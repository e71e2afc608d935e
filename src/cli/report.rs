use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::nightly::exit_of;
use super::{Exit, print_json, unless_closed};
use crate::campaign::nightly::{FailOn, NightlyRun, gains_since};
use crate::files::write_atomically;
use crate::ledger::Ledger;
use crate::report::Page;

/// Write the ledger as one page
///
/// With --since or --night the page leads with the new bugs, and the exit status is a nightly run's.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  classad-diff report --html report.html")]
#[command(group = clap::ArgGroup::new("output").required(true).multiple(true))]
pub struct Report {
    /// Write a self-contained page
    #[arg(long, value_name = "FILE", group = "output")]
    html: Option<PathBuf>,
    /// Write a summary
    #[arg(long, value_name = "FILE", group = "output")]
    markdown: Option<PathBuf>,
    /// The ledger's folder
    #[arg(long, value_name = "DIR", default_value = "findings")]
    ledger: PathBuf,
    /// An earlier ledger; the bugs that it lacks are new [default: those of the nightly runs]
    #[arg(long, value_name = "DIR")]
    since: Option<PathBuf>,
    /// The night.json of nightly runs, for their stages, coverage and plots
    #[arg(long, value_name = "FILE", num_args = 1..)]
    night: Vec<PathBuf>,
    /// What makes the exit status 1
    #[arg(long, value_name = "WHAT", value_enum, default_value_t)]
    fail_on: FailOn,
}

fn read_nightly_run(path: &Path) -> Result<NightlyRun> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {} as a nightly run's night.json", path.display()))
}

impl Report {
    pub fn run(self, json: bool) -> Result<Exit> {
        let ledger = Ledger::open_existing(&self.ledger)?;
        let runs: Vec<_> =
            self.night.iter().map(|path| read_nightly_run(path)).collect::<Result<_>>()?;
        let gains = match &self.since {
            Some(before) => gains_since(&Ledger::open_existing(before)?, &ledger),
            None => runs.iter().flat_map(|run| run.gains.clone()).collect(),
        };
        let has_history = self.since.is_some() || !runs.is_empty();
        let page = Page::new(&ledger, has_history.then_some(&gains), &runs);
        if let Some(path) = &self.html {
            write_atomically(path, page.html()?.as_bytes())?;
        }
        if let Some(path) = &self.markdown {
            write_atomically(path, page.markdown()?.as_bytes())?;
        }
        let exit = exit_of(&runs, &gains, self.fail_on);
        unless_closed(match json {
            true => print_json(
                &json!({"entries": ledger.entries(None).len(), "new_bugs": gains.len(), "news": gains}),
            ),
            false => {
                Ok(writeln!(io::stderr(), "{}. The ledger has {}.", page.headline, page.census)?)
            }
        })?;
        Ok(exit)
    }
}
