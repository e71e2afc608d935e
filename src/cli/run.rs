use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::fuzzing::{Fuzzing, Recording, duration, interrupt_flag};
use super::options::{Asking, Sides};
use super::{Exit, complain, print_json, unless_closed};
use crate::campaign::{self, Limit, Plan, Recorder, corpus};
use crate::ledger::Ledger;
use crate::report::{Progress, write_summary};
use crate::syntax::without_secrets;

/// Fuzz two engines against each other, and record what is new
///
/// `--op all` takes every operation in turn, and varies the dialect, the zone, the clock and the cache.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  classad-diff run --time 60s --op all")]
#[command(group = clap::ArgGroup::new("limit").required(true).multiple(true))]
pub struct Run {
    #[command(flatten)]
    sides: Sides,
    /// How long to run, such as 60s, 10m or 8h
    #[arg(long, group = "limit", value_parser = duration)]
    time: Option<Duration>,
    /// How many programs to try; with --time, the run ends at whichever comes first
    #[arg(long, group = "limit")]
    count: Option<u64>,
    #[command(flatten)]
    fuzzing: Fuzzing,
    #[command(flatten)]
    recording: Recording,
    /// Also start from the ads of this file, or the programs of this folder
    #[arg(long, value_name = "PATH")]
    from: Vec<PathBuf>,
    /// Start from the programs of this folder, and add those that reach new lines
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Keep the values of private attributes, such as ClaimId, which may then be stored and printed
    #[arg(long)]
    show_private: bool,
    #[command(flatten)]
    asking: Asking,
}

impl Run {
    pub fn run(self, json: bool) -> Result<Exit> {
        let (settings, pair) = (self.asking.for_fuzzing()?, self.sides.start()?);
        let mut programs = Vec::new();
        for path in self.from.iter().chain(self.corpus.iter().filter(|folder| folder.exists())) {
            programs.extend(corpus::read(path, &settings)?);
        }
        if !self.show_private {
            programs = programs.into_iter().map(without_secrets).collect();
        }
        let limit = Limit { time: self.time, count: self.count };
        let plan = self.fuzzing.plan(&self.asking, &pair, limit, programs)?;
        let plan = Plan { keep_in: self.corpus.clone(), ..plan };
        let Recording { ledger: folder, no_builtin } = &self.recording;
        let ledger = Ledger::create(folder)?.with_builtin(!no_builtin);
        let recorder = Recorder::new(ledger, &pair, self.sides.tolerance())?;
        let summary =
            campaign::run(&plan, pair, &recorder, &Progress::default(), &interrupt_flag()?)?;
        if json {
            summary.advice_on_missing().inspect(|advice| eprintln!("{advice}"));
        }
        let exit = match &summary.shortfall {
            Some(shortfall) if summary.new_bugs == 0 => {
                complain(shortfall);
                Exit::Failure
            }
            _ => Exit::of(summary.new_bugs > 0),
        };
        unless_closed(if json {
            print_json(&summary)
        } else {
            write_summary(&mut io::stdout(), &summary, folder).map_err(Into::into)
        })?;
        Ok(exit)
    }
}
