//! The normative entries that one engine is known not to pass: a name a line, `#` comments.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use super::load::{Corpus, refuse_faults};
use crate::engines::Identity;
use crate::files::write_atomically;
use crate::text::printable;

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/corpus/expected-failures");

#[derive(Default)]
pub struct ExpectedFailures {
    /// `None` where the engine has no list.
    place: Option<String>,
    text: String,
}

fn name_on(line: &str) -> Option<&str> {
    line.split('#').next().map(str::trim).filter(|name| !name.is_empty())
}

impl ExpectedFailures {
    /// The named list, or else the engine's own in `expected-failures` beside the corpus.
    pub fn find(
        named: Option<&Path>,
        corpus: &Corpus,
        engine: &Identity,
    ) -> Result<ExpectedFailures> {
        // An adapter chooses its own name, which must not lead out of the folder.
        let file = format!("{}.txt", engine.label().replace('/', "-"));
        let list = match (named, corpus.origin.named_folder()?) {
            (Some(path), _) => ExpectedFailures::read(path)?,
            (None, Some(folder)) => ExpectedFailures::read_if_there(
                &folder.with_file_name("expected-failures").join(file),
            )?,
            (None, None) => match BUILT_IN.get_file(&file).and_then(|file| file.contents_utf8()) {
                Some(text) => ExpectedFailures {
                    place: Some(format!("{file} (built in)")),
                    text: text.into(),
                },
                None => ExpectedFailures::default(),
            },
        };
        list.check(corpus).map(|()| list)
    }

    fn read(path: &Path) -> Result<ExpectedFailures> {
        let text =
            fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(ExpectedFailures { place: Some(path.display().to_string()), text })
    }

    fn read_if_there(path: &Path) -> Result<ExpectedFailures> {
        if path.exists() { ExpectedFailures::read(path) } else { Ok(ExpectedFailures::default()) }
    }

    /// A name that could never fail would stay on the list for ever.
    fn check(&self, corpus: &Corpus) -> Result<()> {
        let is_normative = |name| {
            corpus.entries.iter().any(|entry| entry.name == name && entry.about.is_normative())
        };
        let faults = (1..).zip(self.text.lines()).filter_map(|(number, line)| {
            let name = name_on(line).filter(|name| !is_normative(*name))?;
            Some(format!("line {number}: `{name}` is no normative entry; remove it"))
        });
        refuse_faults(&self.place().unwrap_or_default(), &faults.collect::<Vec<_>>())
    }

    /// Makes a file list exactly `names`. Comments stay, except those on the line of a name that goes.
    pub fn update<'n>(
        path: &Path,
        names: impl Iterator<Item = &'n str>,
    ) -> Result<ExpectedFailures> {
        let mut unlisted: BTreeSet<_> = names.collect();
        let old = ExpectedFailures::read_if_there(path)?;
        let kept: Vec<_> = old
            .text
            .lines()
            .filter(|line| name_on(line).is_none_or(|name| unlisted.remove(name)))
            .collect();
        let text: String = kept.into_iter().chain(unlisted).flat_map(|line| [line, "\n"]).collect();
        write_atomically(path, text.as_bytes())?;
        Ok(ExpectedFailures { place: Some(path.display().to_string()), text })
    }

    pub fn holds(&self, name: &str) -> bool {
        self.text.lines().any(|line| name_on(line) == Some(name))
    }

    pub fn place(&self) -> Option<String> {
        self.place.as_ref().map(printable)
    }
}
