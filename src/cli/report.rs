use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::{Exit, print_json};
use crate::campaign::nightly::{Night, news_since};
use crate::files::write_atomically;
use crate::ledger::Ledger;
use crate::report::Page;

/// Write the ledger as one page
///
/// With --since or --night the page leads with the news, and the exit status is a nightly run's.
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
    /// An earlier ledger; what it lacks is the news [default: the news of the nights]
    #[arg(long, value_name = "DIR")]
    since: Option<PathBuf>,
    /// The night.json of nightly runs, for their stages, coverage and plots
    #[arg(long, value_name = "FILE", num_args = 1..)]
    night: Vec<PathBuf>,
}

fn read_night(path: &Path) -> Result<Night> {
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| format!("cannot read {} as a nightly run's night.json", path.display()))
}

impl Report {
    pub fn run(self, json: bool) -> Result<Exit> {
        let ledger = Ledger::open_existing(&self.ledger)?;
        let nights: Vec<_> =
            self.night.iter().map(|path| read_night(path)).collect::<Result<_>>()?;
        let news = match &self.since {
            Some(before) => news_since(&Ledger::open_existing(before)?, &ledger),
            None => nights.iter().flat_map(|night| night.news.clone()).collect(),
        };
        let mut page = Page::new(&ledger, &news, &nights);
        if self.since.is_none() && nights.is_empty() {
            page.headline = "Findings".into();
        }
        if let Some(path) = &self.html {
            write_atomically(path, page.html()?.as_bytes())?;
        }
        if let Some(path) = &self.markdown {
            write_atomically(path, page.markdown()?.as_bytes())?;
        }
        if json {
            print_json(&json!({"entries": ledger.entries().count(), "news": news}))?;
        } else {
            writeln!(io::stderr(), "{}. The ledger has {}.", page.headline, page.census)?;
        }
        Ok(if nights.iter().any(Night::failed) {
            Exit::Failure
        } else {
            Exit::of(!news.is_empty())
        })
    }
}
