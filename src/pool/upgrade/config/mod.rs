//! HTCondor's configuration files, the output of `condor_config_val -dump`, and submit files.

mod lines;
mod macros;
mod statements;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lines::{Entry, entries};
use macros::{Definition, Macros};
pub use macros::{Expanded, MOST_WAYS, Origin, Replaced};
pub use statements::Statement;

use super::NotChecked;
use crate::text::printable;

/// What editors and package managers leave in a folder of configuration, and HTCondor passes over.
const LEFT_BEHIND: [&str; 6] = ["~", ".rpmsave", ".rpmnew", ".dpkg-old", ".dpkg-dist", ".cfsaved"];
/// The knobs that name more configuration. Their paths are those of the pool's machine, which may not be this one.
const LOCAL: [&str; 2] = ["LOCAL_CONFIG_FILE", "LOCAL_CONFIG_DIR"];

#[derive(Default)]
pub struct Configuration {
    knobs: Macros,
    /// Each has macros of its own.
    submit_files: Vec<Macros>,
    /// The files that are being read, so that one which includes itself ends.
    open: HashSet<PathBuf>,
    /// The files and folders that were read.
    done: HashSet<PathBuf>,
    /// A dump has what every file of its machine sets.
    has_dump: bool,
    not_checked: Vec<NotChecked>,
}

fn text_of(path: &Path) -> io::Result<String> {
    let stream: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    classad::decode(stream)?.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Knobs are in capitals and submit commands in lower case, but an ad's attributes are in neither.
fn holds_ads(text: &str) -> bool {
    let starts_ad = |line: &str| {
        ["MyType = \"", "Name = \"", "ClusterId = "].iter().any(|start| line.starts_with(start))
    };
    text.trim_start().starts_with(['[', '{', '<'])
        || text.lines().any(starts_ad) && !text.contains("@=")
}

impl Configuration {
    /// Reads a file, or a folder such as `config.d`. False for a file of ads, which it leaves alone.
    pub fn read(&mut self, path: &Path) -> Result<bool> {
        let name = printable(path.as_os_str().as_encoded_bytes());
        let own = path.canonicalize().unwrap_or(path.into());
        self.done.insert(own.clone());
        if path.is_dir() {
            let list =
                fs::read_dir(path).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
            let mut files: Vec<PathBuf> = list.context(name)?;
            files.sort();
            files.retain(|file| {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                file.is_file()
                    && !name.starts_with(['.', '#'])
                    && !LEFT_BEHIND.iter().any(|end| name.ends_with(end))
            });
            return files.iter().try_for_each(|file| self.read(file).map(drop)).map(|()| true);
        }
        let text = text_of(path).with_context(|| name.clone())?;
        if path.is_file() && holds_ads(&text) {
            return Ok(false);
        }
        let entries = entries(&text, 1);
        let is_submit_file = entries.iter().any(|(_, entry)| matches!(entry, Entry::Queue));
        let knobs = is_submit_file.then(|| std::mem::take(&mut self.knobs));
        self.open.insert(own.clone());
        self.take(entries, path, &name, is_submit_file);
        self.open.remove(&own);
        self.has_dump |= text.starts_with("# Configuration from machine:");
        self.submit_files.extend(knobs.map(|knobs| std::mem::replace(&mut self.knobs, knobs)));
        Ok(true)
    }

    fn take(&mut self, entries: Vec<(u64, Entry)>, path: &Path, file: &str, is_submit_file: bool) {
        let mut conditions = 0;
        for (line, entry) in entries {
            conditions = entry.conditions_after(conditions);
            let why = match entry {
                Entry::Definition { name, value, is_block } => {
                    // Which branch holds is not known, and a submit file may queue jobs with each value.
                    let may_be_skipped = conditions > 0 || is_submit_file;
                    self.knobs.define(Definition {
                        name,
                        value,
                        is_block,
                        file: file.into(),
                        line,
                        may_be_skipped,
                    });
                    continue;
                }
                Entry::If | Entry::EndIf | Entry::Queue | Entry::Harmless => continue,
                Entry::Include(other) => {
                    let other = path.with_file_name("").join(self.knobs.expand(&other).text);
                    let is_open =
                        other.canonicalize().is_ok_and(|other| self.open.contains(&other));
                    if other.is_file() && !is_open && self.read(&other).is_ok_and(|is_read| is_read)
                    {
                        continue;
                    }
                    &format!("It includes `{}`, which could not be read.", other.display())
                }
                Entry::Command => "Configuration from a command, which is never run.",
                Entry::Template => {
                    "A template of HTCondor's own. `condor_config_val -dump` shows what it sets."
                }
                Entry::Unended => "A block that never ends.",
                Entry::Other(_) => "A line that is no definition.",
            };
            self.not_checked.push(NotChecked::at(file, line, why));
        }
    }

    /// What could not be read, and the files that HTCondor would read next but that were not given.
    pub fn not_checked(&self) -> Vec<NotChecked> {
        let mut all = self.not_checked.clone();
        for definition in self.knobs.live().into_iter().map(|at| &self.knobs.definitions[at]) {
            if self.has_dump || !LOCAL.iter().any(|name| definition.name.eq_ignore_ascii_case(name))
            {
                continue;
            }
            let paths = self.knobs.expand(&definition.value).with_unknown_as_written();
            let is_left = |path: &&str| {
                let own = Path::new(&definition.file).with_file_name("").join(path).canonicalize();
                !path.is_empty() && !own.is_ok_and(|own| self.done.contains(&own))
            };
            all.extend(paths.split([',', ' ', '\t']).filter(is_left).map(|path| {
                let why = format!(
                    "HTCondor also reads `{path}`. Give it with `--config`, unless you have."
                );
                NotChecked::at(&definition.file, definition.line, why)
            }));
        }
        all
    }

    /// Every value that may be an expression, with its macros expanded.
    pub fn statements(&self) -> Vec<Statement> {
        [&self.knobs].into_iter().chain(&self.submit_files).flat_map(statements::of).collect()
    }

    /// Whether the negotiator has the expression cache on, as it does by default.
    pub fn has_cache(&self) -> bool {
        let setting = self
            .knobs
            .expand("$(NEGOTIATOR.ENABLE_CLASSAD_CACHING:$(ENABLE_CLASSAD_CACHING:true))");
        !setting.text.eq_ignore_ascii_case("false")
    }

    /// Whether a list such as `STARTD_ATTRS` puts this knob into an ad. `STARTD.NAME` and `SLOT1_NAME` go in as `NAME`.
    pub fn is_advertised(&self, name: &str) -> bool {
        let name = name.rsplit('.').next().unwrap_or(name).to_ascii_uppercase();
        let of_slot = name.strip_prefix("SLOT").map(|rest| {
            let rest = rest.trim_start_matches("_TYPE_");
            rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '_')
        });
        let is_it = |each: &str| {
            [Some(&*name), of_slot].into_iter().flatten().any(|own| each.eq_ignore_ascii_case(own))
        };
        let is_list = |list: &&Definition| {
            ["_ATTRS", "_EXPRS"].iter().any(|end| list.name.to_ascii_uppercase().ends_with(end))
        };
        let has_it = |list: &Definition| list.value.split([',', ' ', '\t']).any(is_it);
        self.knobs.definitions.iter().filter(is_list).any(has_it)
    }
}
