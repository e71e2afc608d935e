use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::fuzzing::duration;
use super::upgrade::{PoolOptions, release};
use super::{Exit, print_json, unless_closed};
use crate::checks::Pair;
use crate::engines::Spec;
use crate::model::{Form, Op, Settings};
use crate::pool::upgrade::{Configuration, Releases, StandIns, edit, equivalence};
use crate::report::{Progress, write_equivalence};
use crate::text::printable;

/// Say whether an edit to a policy, or to a configuration, changes a result
///
/// It searches for values of attributes on which the two differ. Finding none is no proof that there
/// are none, and where the search has not reached a changed part it says that it cannot tell.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  classad-diff equiv 'Memory > 1024' '!(Memory < 1024)'
  classad-diff equiv --config old.conf new.conf slots.long --against jobs.long

Exit status: 0 no difference found, 1 they differ, 2 cannot tell.")]
pub struct Equiv {
    /// The expression as it is
    #[arg(allow_hyphen_values = true, required_unless_present = "config")]
    old: Option<String>,
    /// The expression as it is to be
    #[arg(allow_hyphen_values = true, required_unless_present = "config")]
    new: Option<String>,
    /// With --config, all of these arguments are files of slots
    #[arg(value_name = "SLOTS", requires = "config")]
    more: Vec<PathBuf>,
    /// Compare two configurations: files, folders, dumps or submit files
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"])]
    config: Vec<PathBuf>,
    /// What evaluates both, such as 23.0 or libclassad@23.0
    #[arg(long, default_value = "libclassad", value_parser = release)]
    engine: Spec,
    /// How long to search, for each expression
    #[arg(long, default_value = "10s", value_parser = duration)]
    time: Duration,
    #[command(flatten)]
    pool: PoolOptions,
}

impl Equiv {
    pub fn run(self, json: bool) -> Result<Exit> {
        if self.config.is_empty() {
            self.of_expressions(json)
        } else {
            self.of_configurations(json)
        }
    }

    fn of_expressions(self, json: bool) -> Result<Exit> {
        ensure!(
            self.pool.against.is_empty() && self.pool.markdown.is_none(),
            "--against and --markdown need --config OLD NEW"
        );
        let texts = [self.old, self.new]
            .map(|text| text.unwrap_or_default().replace("\\\n", " ").replace(['\r', '\n'], " "));
        let is_file = texts.each_ref().map(|text| Path::new(text).exists());
        let is_named_as_one = |side: usize| is_file[side] && texts[side].contains(['.', '/']);
        ensure!(
            is_file != [true; 2] && !(0..2).any(is_named_as_one),
            "these are read as expressions, and name files; to compare those, write `equiv --config OLD NEW`"
        );
        let mut stand_ins = StandIns::default();
        let pair = Pair::new([stand_ins.start(&self.engine)?, self.engine.as_ours().start()?]);
        let now = self.pool.now()?.unwrap_or_else(|| jiff::Timestamp::now().as_second());
        let long = Settings { now, ..Settings::default() }.with(Op::Match, Form::Long);
        let settings = if pair.allows(&long) { long } else { long.with(Op::Match, Form::New) };
        pair.require(&settings)?;
        let progress = Progress::default();
        let watch =
            |gone: Duration| progress.counted("searching", gone.as_secs() as usize, None, "second");
        let found = equivalence(
            &mut Releases::new(pair, settings),
            texts.each_ref().map(|text| text.trim()),
            self.time,
            &watch,
        )?;
        drop(progress);
        unless_closed(if json {
            print_json(&found)
        } else {
            write_equivalence(&mut io::stdout(), &found).map_err(Into::into)
        })?;
        let notes = stand_ins.notes();
        notes.iter().for_each(|note| eprintln!("Not checked: {}", note.what));
        let is_in_doubt = notes.iter().any(|note| note.may_hold_a_change);
        Ok(if found.unreached.is_empty() && !is_in_doubt {
            Exit::of(found.witness.is_some())
        } else {
            Exit::Failure
        })
    }

    fn of_configurations(self, json: bool) -> Result<Exit> {
        let paths: [PathBuf; 2] =
            self.config.try_into().ok().context("give --config once, with two files")?;
        let mut stand_ins = StandIns::default();
        let pair = stand_ins.pair([&self.engine; 2])?;
        let [old, new] =
            paths.each_ref().map(|path| Configuration::read(std::slice::from_ref(path), &pair));
        let both = [&old?, &new?];
        ensure!(
            both.iter().all(|own| own.ads.is_empty()),
            "--config takes configuration, and this is a file of ads"
        );
        let slots: Vec<_> = [self.old, self.new]
            .into_iter()
            .flatten()
            .map(PathBuf::from)
            .chain(self.more)
            .collect();
        let progress = Progress::default();
        let (pool, has_failed) = self.pool.read(&slots, &both, None, &progress)?;
        let watch =
            |stage: &str, done, all, noun: &str| progress.counted(stage, done, Some(all), noun);
        let names = paths.map(|path| printable(path.as_os_str().as_encoded_bytes()));
        let mut report = edit(pair, names, both, &pool, (self.pool.now()?, self.time), &watch)?;
        report.not_checked.extend(stand_ins.notes());
        drop(progress);
        self.pool.finish(&report, has_failed, json)
    }
}
