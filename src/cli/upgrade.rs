use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Exit, complain, print_json, unless_closed};
use crate::engines::Spec;
use crate::files::write_atomically;
use crate::input::{Reading, Source};
use crate::model::Settings;
use crate::pool::upgrade::{
    Configuration, NotChecked, Patch, Pool, Report, Role, StandIns, is_queue_log, upgrade,
};
use crate::report::{Progress, upgrade_markdown, write_upgrade};
use crate::text::{printable, shell_word};

/// Say what an upgrade of HTCondor changes for your pool, and what to edit
///
/// Give it any of: configuration, slots, and jobs. It reads them with both releases, which it
/// fetches on first use, or else with its own engine. Nothing leaves your machine.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  condor_config_val -dump > config.txt
  condor_status -long > slots.long
  condor_q -allusers -long > jobs.long
  classad-diff upgrade --from 23.0 --to 25.0 slots.long --against jobs.long --config config.txt

Exit status: 0 nothing changes, 1 something does, 2 a part that may hold a change could not be checked.")]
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
    /// Configuration files or folders, the output of `condor_config_val -dump`, or submit files
    #[arg(long, value_name = "FILE", num_args = 1..)]
    config: Vec<PathBuf>,
    #[command(flatten)]
    pool: PoolOptions,
    /// Also write the rewrites of the --config files to this file, as a diff for `patch -p0`
    #[arg(long, value_name = "FILE", requires = "config")]
    patch: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct PoolOptions {
    /// The output of `condor_q -long`, or a `job_queue.log`, to match against the slots
    #[arg(long, value_name = "JOBS")]
    pub against: Vec<PathBuf>,
    /// The clock, in seconds since the epoch [default: when the ads were saved, or the present]
    #[arg(long, value_name = "SECONDS")]
    now: Option<String>,
    /// Also write the report to this file, as Markdown
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
}

pub fn release(text: &str) -> Result<Spec> {
    match text.starts_with(|letter: char| letter.is_ascii_digit()) {
        true => format!("libclassad@{text}").parse(),
        false => text.parse().context("write a version, such as 23.0.3 or 25.0"),
    }
}

impl Upgrade {
    pub fn run(mut self, json: bool) -> Result<Exit> {
        let is_empty =
            [&self.slots, &self.pool.against, &self.config].iter().all(|files| files.is_empty());
        ensure!(
            !is_empty,
            "name something to check: a file of slots, --against JOBS, or --config FILE"
        );
        let (now, mut stand_ins) = (self.pool.now()?, StandIns::default());
        let pair = stand_ins.pair([&self.from, &self.to])?;
        let configuration = Configuration::read(&self.config, &pair)?;
        // `--config` takes every file that follows it.
        self.slots.extend(configuration.ads.iter().cloned());
        let progress = Progress::default();
        let (pool, has_failed) =
            self.pool.read(&self.slots, &[&configuration], self.patch.as_ref(), &progress)?;
        let watch =
            |stage: &str, done, all, noun: &str| progress.counted(stage, done, Some(all), noun);
        let (mut report, patch) = upgrade(pair, &configuration, pool, now, &watch)?;
        report.not_checked.extend(stand_ins.notes());
        drop(progress);
        let exit = self.pool.finish(&report, has_failed, json)?;
        self.patch.map(|file| write_patch(&patch, &file)).transpose()?;
        Ok(exit)
    }
}

impl PoolOptions {
    pub fn now(&self) -> Result<Option<i64>> {
        let mut given = Settings::default();
        self.now.as_ref().map(|now| given.set("now", now).map(|()| given.now)).transpose()
    }

    /// Also says whether something could not be read. It first makes sure that no input will be written over.
    pub fn read(
        &self,
        slots: &[PathBuf],
        configurations: &[&Configuration],
        patch: Option<&PathBuf>,
        progress: &Progress,
    ) -> Result<(Pool, bool)> {
        let ads: Vec<_> =
            slots.iter().chain(&self.against).filter_map(|path| path.canonicalize().ok()).collect();
        for output in self.markdown.iter().chain(patch).filter_map(|path| path.canonicalize().ok())
        {
            let is_input = ads.contains(&output)
                || configurations.iter().any(|own| own.files.0.contains_key(&output));
            ensure!(
                !is_input,
                "{} is one of the files to check; name another to write to",
                output.display()
            );
        }
        let (mut pool, mut has_failed) = (Pool::default(), false);
        for (paths, role) in [(slots, Role::Slot), (&self.against, Role::Job)] {
            for path in paths {
                has_failed |= !read_ads(&mut pool, path, role, progress)?;
            }
        }
        Ok((pool, has_failed))
    }

    /// Writes the report.
    pub fn finish(&self, report: &Report, has_failed: bool, json: bool) -> Result<Exit> {
        unless_closed(if json {
            print_json(report)
        } else {
            write_upgrade(&mut io::stdout(), report).map_err(Into::into)
        })?;
        if let Some(file) = &self.markdown {
            write_atomically(file, upgrade_markdown(report).as_bytes())?;
        }
        ensure!(
            report.has_compared(),
            "nothing was checked: the input has no expression and no ad"
        );
        let has_changed =
            !report.changes.is_empty() || report.matches_lost + report.matches_gained > 0;
        Ok(if has_failed || !has_changed && report.open_questions() > 0 {
            Exit::Failure
        } else {
            Exit::of(has_changed)
        })
    }
}

/// Says whether all of the file could be read.
fn read_ads(pool: &mut Pool, path: &Path, role: Role, progress: &Progress) -> Result<bool> {
    let name = printable(path.as_os_str().as_encoded_bytes());
    // What is peeked at in a pipe would be lost to the reader of ads.
    if let Some(file) = path
        .is_file()
        .then(|| File::open(path).and_then(|file| classad::decode(Box::new(file))).ok())
        .flatten()
    {
        let mut log = BufReader::new(file);
        if log.fill_buf().is_ok_and(|start| is_queue_log(&String::from_utf8_lossy(start))) {
            return pool.add_queue_log(&name, log).context(name).map(|()| true);
        }
    }
    let (before, mut errors, mut items) = (pool.ads.len(), Vec::new(), 0);
    Source::File(path.into()).read(&Reading::default(), &mut |item| {
        items += 1;
        item.map_or_else(|error| errors.push(format!("{error:#}")), |item| pool.add(item, role));
        progress.counted("loading", pool.ads.len(), None, "ad");
        Ok(())
    })?;
    if errors.is_empty() && items > 0 && pool.ads.len() == before {
        errors.push(format!("{name}: this is no {}", if role == Role::Job { "job" } else { "ad" }));
    }
    for error in &errors {
        complain(error);
        pool.not_checked.push(NotChecked::anywhere(format!("What could not be read: `{error}`")));
    }
    Ok(errors.is_empty())
}

fn write_patch(patch: &Patch, file: &Path) -> Result<()> {
    let (diff, folder) = patch.unified()?;
    write_atomically(file, &diff)?;
    let [file, folder] = [file, &folder].map(|path| shell_word(&path.to_string_lossy()));
    match patch.is_empty() {
        true => eprintln!("No file has a rewrite, so {file} is empty."),
        false => eprintln!("To put the rewrites in: patch -d {folder} -p0 < {file}"),
    }
    Ok(())
}
