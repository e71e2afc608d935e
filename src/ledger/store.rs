//! Entries on disk: `PAIR/SIGNATURE/entry.json`, with the reproducers beside it.
//!
//! A reproducer is written before the record that names it, and each file arrives by a
//! rename. So a kill or a full disk leaves the old entry or the new one, and nothing between.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::entry::{Entry, FORMAT, reproducer_file};
use crate::files::{self, write_atomically};
use crate::text::{printable, short_hash};
use crate::triage::Signature;

const RECORD: &str = "entry.json";

pub struct Store {
    pub root: PathBuf,
}

/// A readable file name that no text can steer. The hash keeps different texts apart.
fn file_name(text: &str) -> String {
    let words =
        text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let readable: String = words.flat_map(|word| word.chars().chain(['-'])).take(60).collect();
    readable + &short_hash(text)[..8]
}

fn folders(parent: &Path) -> Result<Vec<PathBuf>> {
    let list =
        || -> io::Result<Vec<_>> { fs::read_dir(parent)?.map(|entry| Ok(entry?.path())).collect() };
    let mut paths = list().with_context(|| format!("cannot read {}", parent.display()))?;
    paths.retain(|path| path.is_dir() && !files::is_hidden(path));
    paths.sort();
    Ok(paths)
}

impl Store {
    fn folder(&self, pair: &[String; 2], signature: &Signature) -> PathBuf {
        self.root.join(file_name(&pair.join(" vs "))).join(file_name(&signature.to_string()))
    }

    /// Locks the folder itself, so that no lock file turns up in git.
    fn locked(&self, lock: fn(&File) -> io::Result<()>) -> Result<File> {
        let folder = File::open(&self.root).and_then(|folder| lock(&folder).map(|()| folder));
        folder.with_context(|| format!("cannot open the ledger {}", self.root.display()))
    }

    /// Must be held from reading an entry until writing it back.
    pub fn lock(&self) -> Result<File> {
        fs::create_dir_all(&self.root)
            .with_context(|| format!("cannot create the ledger {}", self.root.display()))?;
        self.locked(File::lock)
    }

    /// Every entry. The error names every one that cannot be read.
    pub fn load_all(&self) -> Result<Vec<Entry>> {
        if !self.root.exists() {
            return Ok(Vec::new());
        }
        let _readers = self.locked(File::lock_shared)?;
        let (mut entries, mut faults) = (Vec::new(), Vec::new());
        for pair in folders(&self.root)? {
            for folder in folders(&pair)? {
                match self.load_from(&folder) {
                    Ok(entry) => entries.extend(entry),
                    Err(error) => faults.push(format!("{error:#}")),
                }
            }
        }
        ensure!(faults.is_empty(), "{}", faults.join("\n"));
        Ok(entries)
    }

    pub fn load(&self, pair: &[String; 2], signature: &Signature) -> Result<Option<Entry>> {
        self.load_from(&self.folder(pair, signature))
    }

    /// A folder without a record is a first write that was cut short.
    fn load_from(&self, folder: &Path) -> Result<Option<Entry>> {
        let path = folder.join(RECORD);
        let record = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            record => record.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let format = serde_json::from_slice::<serde_json::Value>(&record)
            .ok()
            .and_then(|record| record["format"].as_u64());
        if let Some(format) = format.filter(|&format| format > FORMAT.into()) {
            bail!(
                "{} has format {format}, and this classad-diff reads up to {FORMAT}; upgrade it",
                path.display()
            );
        }
        let entry = self.parse(folder, &record);
        entry.map(Some).with_context(|| {
            format!("{} is damaged; restore it, or delete its folder", path.display())
        })
    }

    fn parse(&self, folder: &Path, record: &[u8]) -> Result<Entry> {
        let mut entry: Entry = serde_json::from_slice(record)?;
        ensure!(entry.format == FORMAT && !entry.cases.is_empty(), "it has no format or no cases");
        ensure!(
            self.folder(&entry.pair, &entry.signature) == folder,
            "its folder is not the one for its signature"
        );
        for case in &mut entry.cases {
            let name = printable(&case.file);
            ensure!(
                case.file
                    .strip_suffix(".ad")
                    .is_some_and(|stem| stem.bytes().all(|b| b.is_ascii_hexdigit())),
                "`{name}` is no reproducer's name"
            );
            case.reproducer =
                fs::read(folder.join(&case.file)).with_context(|| format!("cannot read {name}"))?;
            ensure!(reproducer_file(&case.reproducer) == case.file, "{name} has been changed");
        }
        Ok(entry)
    }

    pub fn save(&self, entry: &Entry) -> Result<()> {
        let folder = self.folder(&entry.pair, &entry.signature);
        for level in folder.ancestors().take(2) {
            ensure!(
                !level.is_symlink(),
                "{} is a symbolic link, which could lead out of the ledger",
                level.display()
            );
        }
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        for case in entry.cases.iter().filter(|case| !folder.join(&case.file).exists()) {
            write_atomically(&folder.join(&case.file), &case.reproducer)?;
        }
        write_atomically(
            &folder.join(RECORD),
            (serde_json::to_string_pretty(entry)? + "\n").as_bytes(),
        )?;
        sweep(&folder, |name| entry.cases.iter().any(|case| case.file == name))
    }

    pub fn remove(&self, entry: &Entry) -> Result<()> {
        let folder = self.folder(&entry.pair, &entry.signature);
        fs::remove_file(folder.join(RECORD))?;
        sweep(&folder, |_| false)?;
        // The folder stays if someone keeps notes in it.
        let _ = fs::remove_dir(&folder);
        Ok(())
    }
}

/// Deletes replaced reproducers and what a killed writer left, and nothing of the user's.
fn sweep(folder: &Path, in_use: impl Fn(&str) -> bool) -> Result<()> {
    for file in fs::read_dir(folder)? {
        let (path, name) =
            file.map(|file| (file.path(), file.file_name().to_string_lossy().into_owned()))?;
        let replaced = || {
            !in_use(&name) && fs::read(&path).is_ok_and(|content| reproducer_file(&content) == name)
        };
        if name.starts_with(files::TEMPORARY) || replaced() {
            fs::remove_file(&path)?;
        }
    }
    Ok(())
}
