use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::{Exit, complain, print_json, unless_closed};
use crate::checks::Pair;
use crate::engines::Spec;
use crate::input::{Reading, Source};
use crate::model::Settings;
use crate::pool::upgrade::{Configuration, NotChecked, Pool, Role, upgrade};
use crate::report::{upgrade_markdown, write_upgrade};

/// Say what an upgrade of HTCondor changes for your pool, and what to edit
///
/// Give it any of: configuration, slots, and jobs. It reads them with both releases, which it
/// fetches on first use. Nothing leaves your machine.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  condor_config_val -dump > config.txt
  condor_status -long > slots.long
  condor_q -allusers -long > jobs.long
  classad-diff upgrade --from 23.0 --to 25.0 slots.long --against jobs.long --config config.txt

Exit status: 0 nothing changes, 1 something does, 2 could not check.")]
pub struct Upgrade {
    /// The release that you run, such as 23.0.3, or 23.0 for the newest of that series
    #[arg(long, value_name = "VERSION", value_parser = release)]
    from: Spec,
    /// The release that you are going to
    #[arg(long, value_name = "VERSION", value_parser = release)]
    to: Spec,
    /// The output of `condor_status -long`, or other ads
    #[arg(value_name = "SLOTS")]
    slots: Vec<PathBuf>,
    /// The output of `condor_q -long`, to match against the slots
    #[arg(long, value_name = "JOBS")]
    against: Vec<PathBuf>,
    /// Configuration files or folders, the output of `condor_config_val -dump`, or submit files
    #[arg(long, value_name = "FILE", num_args = 1..)]
    config: Vec<PathBuf>,
    /// The clock, in seconds since the epoch [default: when the ads were saved]
    #[arg(long, value_name = "SECONDS")]
    now: Option<String>,
    /// Also write the report to this file, as Markdown
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

fn release(text: &str) -> Result<Spec> {
    match text.starts_with(|letter: char| letter.is_ascii_digit()) {
        true => format!("libclassad@{text}").parse(),
        false => text.parse().context("write a version, such as 23.0.3 or 25.0"),
    }
}

impl Upgrade {
    pub fn run(mut self, json: bool) -> Result<Exit> {
        let is_empty =
            [&self.slots, &self.against, &self.config].iter().all(|files| files.is_empty());
        ensure!(
            !is_empty,
            "name something to check: a file of slots, --against JOBS, or --config FILE"
        );
        let mut given = Settings::default();
        let now = self.now.map(|now| given.set("now", &now).map(|()| given.now)).transpose()?;
        let (mut configuration, mut pool, mut has_failed) =
            (Configuration::default(), Pool::default(), false);
        for path in self.config {
            // `--config` takes every file that follows it.
            if !configuration.read(&path)? {
                self.slots.push(path);
            }
        }
        let files = self.slots.into_iter().map(|path| (path, Role::Slot));
        for (path, role) in files.chain(self.against.into_iter().map(|path| (path, Role::Job))) {
            Source::File(path).read(&Reading::default(), &mut |item| {
                match item {
                    Ok(item) => pool.add(item, role),
                    Err(error) => {
                        complain(&format!("{error:#}"));
                        pool.not_checked.push(NotChecked::anywhere(format!(
                            "What could not be read: `{error:#}`"
                        )));
                        has_failed = true;
                    }
                }
                Ok(())
            })?;
        }
        let report = upgrade(Pair::start(&self.from, &self.to)?, &configuration, pool, now)?;
        unless_closed(if json {
            print_json(&report)
        } else {
            write_upgrade(&mut io::stdout(), &report).map_err(Into::into)
        })?;
        if let Some(file) = &self.markdown {
            let written = std::fs::write(file, upgrade_markdown(&report));
            written.with_context(|| format!("cannot write {}", file.display()))?;
        }
        ensure!(
            report.has_compared(),
            "nothing was checked: the input has no expression and no ad"
        );
        Ok(if has_failed { Exit::Failure } else { Exit::of(!report.changes.is_empty()) })
    }
}
