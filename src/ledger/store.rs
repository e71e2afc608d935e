//! Bugs on disk: `PAIR/ID/entry.json`, with the reproducers beside it.
//!
//! A reproducer is written before the record that names it, and each file arrives by a
//! rename. So a kill or a full disk leaves the old record or the new one, and nothing between.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::bug::{Bug, FORMAT, reproducer_file};
use super::{conflict, migration};
use crate::files::{self, write_atomically};
use crate::text::{printable, short_hash};

pub const RECORD: &str = "entry.json";
/// Without this, git may change the line ends of reproducers, and with those their meaning. What
/// passed can be read in any order and with lines twice, so a merge may keep the lines of both sides.
const ATTRIBUTES: &str = "* -text\npassed/*.tsv merge=union\n";

/// A folder of the ledger. One of format 1 may hold two bugs.
pub struct Record {
    pub folder: PathBuf,
    pub bugs: Vec<Bug>,
    /// What is wrong with its reproducers.
    pub warnings: Vec<String>,
    /// A git merge has left it so that it must be written anew. `bugs` then has both sides.
    pub is_conflicted: bool,
}

pub struct Store {
    pub root: PathBuf,
    /// Whether to read what a git merge has left in conflict, instead of refusing it.
    pub is_mending: bool,
}

/// A readable file name that no text can steer. The hash keeps different texts apart.
pub fn file_name(text: &str) -> String {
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
    pub fn folder(&self, bug: &Bug) -> PathBuf {
        self.root.join(file_name(&bug.pair.join(" vs "))).join(&bug.id)
    }

    /// Locks the folder itself, so that no lock file turns up in git.
    fn locked(&self, lock: fn(&File) -> io::Result<()>) -> Result<File> {
        let folder = File::open(&self.root).and_then(|folder| lock(&folder).map(|()| folder));
        folder.with_context(|| format!("cannot open the ledger {}", self.root.display()))
    }

    /// Must be held from reading a bug until writing it back.
    pub fn lock(&self) -> Result<File> {
        fs::create_dir_all(&self.root)
            .with_context(|| format!("cannot create the ledger {}", self.root.display()))?;
        self.locked(File::lock)
    }

    pub fn lock_for_reading(&self) -> Result<Option<File>> {
        self.root.exists().then(|| self.locked(File::lock_shared)).transpose()
    }

    /// Every record. The error names every one that cannot be read. Hold a lock.
    pub fn load_all(&self) -> Result<Vec<Record>> {
        let (mut records, mut faults) = (Vec::new(), Vec::new());
        for pair in if self.root.exists() { folders(&self.root)? } else { Vec::new() } {
            for folder in folders(&pair)? {
                match self.load(&folder) {
                    Ok(record) => records.extend(record),
                    Err(error) => faults.push(format!("{error:#}")),
                }
            }
        }
        ensure!(faults.is_empty(), "{}", faults.join("\n"));
        Ok(records)
    }

    /// A folder without a record is a first write that was cut short.
    fn load(&self, folder: &Path) -> Result<Option<Record>> {
        let path = folder.join(RECORD);
        let record = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            record => record.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let Some(sides) = conflict::sides(&record) else {
            return self.read(folder, &record).map(Some);
        };
        if !self.is_mending {
            return Err(conflict::error(&path, &self.root));
        }
        let [ours, theirs] = sides.map(|side| self.read(folder, &side));
        let (ours, theirs) = (ours?, theirs?);
        Ok(Some(Record { bugs: [ours.bugs, theirs.bugs].concat(), is_conflicted: true, ..ours }))
    }

    fn read(&self, folder: &Path, record: &[u8]) -> Result<Record> {
        let path = folder.join(RECORD);
        let record = record.strip_prefix("\u{feff}".as_bytes()).unwrap_or(record);
        #[derive(serde::Deserialize)]
        struct Version {
            format: u64,
        }
        let format = serde_json::from_slice(record).ok().map(|Version { format }| format);
        if let Some(format) = format.filter(|&format| format > FORMAT.into()) {
            bail!(
                "{} has format {format}, and this classad-diff reads up to {FORMAT}; upgrade it",
                path.display()
            );
        }
        let record = self.parse(folder, record, format == Some(1));
        record.with_context(|| {
            format!("{} is damaged; restore it, or delete its folder", path.display())
        })
    }

    fn parse(&self, folder: &Path, record: &[u8], is_format_1: bool) -> Result<Record> {
        let mut bugs = match is_format_1 {
            true => migration::read_format_1(record, &self.root, folder)?,
            false => {
                let bug: Bug = serde_json::from_slice(record)?;
                ensure!(
                    bug.format == FORMAT && !bug.cases.is_empty(),
                    "it has no format or no findings"
                );
                ensure!(
                    is_hex(&bug.id) && self.folder(&bug) == folder,
                    "its folder is not the one for its id"
                );
                vec![bug]
            }
        };
        let (mut warnings, mut is_conflicted) = (Vec::new(), false);
        for bug in &mut bugs {
            // One branch may have moved or replaced a reproducer that the other's record still lists.
            let mut homes = vec![folder.to_owned()];
            let has = |homes: &[PathBuf], name: &str| {
                homes.iter().map(|home| home.join(name)).find(|file| file.exists())
            };
            if self.is_mending && bug.cases.iter().any(|case| has(&homes, &case.file).is_none()) {
                is_conflicted = true;
                homes.extend(folders(folder.parent().unwrap_or(folder))?);
                if bug.cases.iter().any(|case| has(&homes, &case.file).is_some()) {
                    bug.cases.retain(|case| has(&homes, &case.file).is_some());
                }
            }
            let changed = read_reproducers(bug, |name| {
                let file = has(&homes, name)
                    .context("it is missing; after a git merge, `ledger mend` mends that")?;
                Ok(fs::read(file)?)
            })?;
            warnings.extend(changed.iter().map(|name| {
                format!(
                    "{} has been changed, if only in its line ends, and is replayed as it is now",
                    folder.join(name).display()
                )
            }));
        }
        Ok(Record { folder: folder.into(), bugs, warnings, is_conflicted })
    }

    /// For a folder with no bugs in it: fails if it looks like something else than an empty ledger.
    pub fn ensure_empty(&self) -> Result<()> {
        let all = walkdir::WalkDir::new(&self.root).min_depth(1).max_depth(6).sort_by_file_name();
        let shown = all.into_iter().filter_entry(|entry| !files::is_hidden(entry.path())).flatten();
        let others: Vec<_> = shown.map(walkdir::DirEntry::into_path).collect();
        let (root, record) =
            (self.root.display(), others.iter().find(|path| path.ends_with(RECORD)));
        if let Some(ledger) = record.and_then(|record| record.ancestors().nth(3)) {
            bail!("{root} is no ledger; {} is one", ledger.display());
        }
        // A first write that was cut short leaves a reproducer, and people leave a README.
        let is_harmless = |path: &&PathBuf| {
            path.is_dir()
                || path.extension().is_some_and(|end| end == "ad" || end == "md" || end == "tsv")
        };
        match others.iter().find(|path| !is_harmless(path)) {
            Some(other) => bail!(
                "{root} is no ledger: it has no bugs, and other files such as {}",
                other.display()
            ),
            None => Ok(()),
        }
    }

    /// Makes a folder of the ledger, which is one or two levels down.
    pub fn make_folder(&self, folder: &Path) -> Result<()> {
        for level in folder.ancestors().take_while(|level| *level != self.root) {
            ensure!(
                !level.is_symlink(),
                "{} is a symbolic link, which could lead out of the ledger",
                level.display()
            );
        }
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let attributes = self.root.join(".gitattributes");
        if !attributes.exists() {
            write_atomically(&attributes, ATTRIBUTES.as_bytes())?;
        }
        Ok(())
    }

    pub fn save(&self, bug: &Bug) -> Result<()> {
        let folder = self.folder(bug);
        self.make_folder(&folder)?;
        for case in bug.cases.iter().filter(|case| !folder.join(&case.file).exists()) {
            write_atomically(&folder.join(&case.file), &case.reproducer)?;
        }
        write_atomically(
            &folder.join(RECORD),
            (serde_json::to_string_pretty(bug)? + "\n").as_bytes(),
        )?;
        sweep(&folder, |name| bug.cases.iter().any(|case| case.file == name))
    }

    pub fn remove(&self, folder: &Path) -> Result<()> {
        fs::remove_file(folder.join(RECORD))?;
        sweep(folder, |_| false)?;
        // The folder stays if someone keeps notes in it.
        let _ = fs::remove_dir(folder);
        let _ = folder.parent().map(fs::remove_dir);
        Ok(())
    }
}

/// Fills in a bug's reproducers, and returns the names of those that someone has edited.
pub fn read_reproducers(
    bug: &mut Bug,
    read: impl Fn(&str) -> Result<Vec<u8>>,
) -> Result<Vec<String>> {
    let mut changed = Vec::new();
    for case in &mut bug.cases {
        let name = printable(&case.file);
        ensure!(
            case.file.strip_suffix(".ad").is_some_and(is_hex),
            "`{name}` is no reproducer's name"
        );
        case.reproducer = read(&case.file).with_context(|| format!("cannot read {name}"))?;
        changed.extend(case.is_edited().then(|| name.clone()));
        // A zone that this machine lacks is an error only when the reproducer is replayed.
        let program = case.program().unwrap_or_default();
        ensure!(
            case.blame.as_ref().is_none_or(|blame| blame.side < 2),
            "the blame of {name} names no side"
        );
        if let Some(cause) = &mut case.cause {
            ensure!(cause.is_well_formed(), "the cause of {name} names no side or no function");
            cause.program = program;
        }
        migration::renew(case);
    }
    Ok(changed)
}

fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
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
