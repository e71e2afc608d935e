//! The programs that passed, for each pair of engines with bugs of its own: `passed/PAIR.tsv`.
//!
//! A new bug may look just like an open one. But a program that passed before and differs now is a
//! regression, whatever it looks like. Programs are kept as text, so they outlive the generator.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use bstr::ByteVec;

use super::store::file_name;
use super::{Bug, Ledger, conflict};
use crate::engines::{Identity, subject};
use crate::files::{is_hidden, write_atomically};
use crate::model::{Program, Settings};

const FOLDER: &str = "passed";
/// For all the pairs of a ledger together.
const MOST_BYTES: usize = 480_000;
const HEADING: &str = "# Programs that passed. Every run replays them; see docs/formats.md.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Entry {
    /// When there is no room for all, the lowest ranks stay. Each bug's programs count from zero.
    rank: usize,
    /// How often it has gone from passing to failing or back, so it passes if this is even. Deleting
    /// a program that fails would not do, since a merge would bring it back.
    changes: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    programs: BTreeMap<Vec<u8>, Entry>,
    /// The reproducers of the bugs that programs were chosen for.
    beside: BTreeSet<String>,
    /// The rank from which programs were dropped. Keeping it makes merges agree in any order.
    cutoff: Option<usize>,
}

impl Memory {
    /// The shortest first. A program whose zone this machine lacks is left out.
    pub fn programs(&self, passing: bool) -> Vec<Program> {
        let chosen = self.programs.iter().filter(|(_, entry)| entry.passes() == passing);
        let read = |(text, _): (&Vec<u8>, _)| Program::from_bytes(text, &Settings::default()).ok();
        let mut programs: Vec<_> = chosen.filter_map(read).collect();
        programs.sort_by_key(|program| program.text.len());
        programs
    }

    pub fn guards(&self, bug: &Bug) -> bool {
        bug.cases.iter().any(|case| self.beside.contains(&case.file))
    }

    pub fn guard(&mut self, bug: &Bug) {
        self.beside.extend(bug.cases.iter().map(|case| case.file.clone()));
    }

    pub fn add(&mut self, program: &Program, rank: usize) {
        self.insert(program.to_bytes(), Entry { rank, changes: 0 });
    }

    /// Notes whether a program that it has passes now.
    pub fn set(&mut self, program: &Program, passes: bool) {
        if let Some(entry) = self.programs.get_mut(&program.to_bytes()) {
            entry.changes += u32::from(entry.passes() != passes);
        }
    }

    fn insert(&mut self, text: Vec<u8>, new: Entry) {
        let entry = self.programs.entry(text).or_insert(new);
        *entry = Entry { rank: entry.rank.min(new.rank), changes: entry.changes.max(new.changes) };
    }

    fn merge(&mut self, other: Memory) {
        other.programs.into_iter().for_each(|(text, entry)| self.insert(text, entry));
        self.beside.extend(other.beside);
        self.cutoff = self.cutoff.into_iter().chain(other.cutoff).min();
    }

    fn trim(&mut self, most_bytes: usize) {
        let mut sizes = BTreeMap::<usize, usize>::new();
        for (text, entry) in &self.programs {
            *sizes.entry(entry.rank).or_default() += entry.line(text).len();
        }
        let mut used: usize = self.beside.iter().map(|file| file.len() + "beside\t\n".len()).sum();
        let is_too_much = |(_, size): &(usize, usize)| {
            used += size;
            used > most_bytes
        };
        let first_without_room = sizes.into_iter().find(is_too_much).map(|(rank, _)| rank);
        self.cutoff = self.cutoff.into_iter().chain(first_without_room).min();
        self.programs.retain(|_, entry| self.cutoff.is_none_or(|cutoff| entry.rank < cutoff));
    }

    fn read(path: &Path) -> Result<Memory> {
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Memory::default()),
            text => text.with_context(|| format!("cannot read {}", path.display()))?,
        };
        if conflict::sides(text.as_bytes()).is_some() {
            return Err(conflict::error(path, path.ancestors().nth(2).unwrap_or(path)));
        }
        Memory::parse(&text, path)
    }

    fn parse(text: &str, path: &Path) -> Result<Memory> {
        let mut memory = Memory::default();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            memory.read_line(line).with_context(|| {
                format!(
                    "{}:{} is damaged; restore the file, or delete it and run `ledger recheck`",
                    path.display(),
                    index + 1
                )
            })?;
        }
        Ok(memory)
    }

    fn read_line(&mut self, line: &str) -> Result<()> {
        match line.split('\t').collect::<Vec<_>>()[..] {
            [text] if text.is_empty() || text.starts_with('#') => {}
            ["cutoff", rank] => self.cutoff = self.cutoff.into_iter().chain([rank.parse()?]).min(),
            ["beside", file] => _ = self.beside.insert(file.into()),
            [rank, changes, text] => {
                let entry = Entry { rank: rank.parse()?, changes: changes.parse()? };
                self.insert(Vec::unescape_bytes(text), entry);
            }
            _ => bail!("it is no rank, count and program with tabs between them"),
        }
        Ok(())
    }
}

impl Entry {
    fn passes(self) -> bool {
        self.changes.is_multiple_of(2)
    }

    fn line(self, text: &[u8]) -> String {
        let mut line = format!("{}\t{}\t", self.rank, self.changes);
        for &byte in text {
            match byte {
                b'"' | b'\'' => line.push(byte.into()),
                _ => line.extend(byte.escape_ascii().map(char::from)),
            }
        }
        line + "\n"
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{HEADING}")?;
        self.cutoff.iter().try_for_each(|rank| writeln!(out, "cutoff\t{rank}"))?;
        self.beside.iter().try_for_each(|file| writeln!(out, "beside\t{file}"))?;
        self.programs.iter().try_for_each(|(text, entry)| out.write_str(&entry.line(text)))
    }
}

impl Ledger {
    fn memory_file(&self, engines: &[Identity; 2]) -> PathBuf {
        self.root().join(FOLDER).join(file_name(&subject(engines)) + ".tsv")
    }

    fn memory_files(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.root().join(FOLDER)).into_iter().flatten().flatten();
        let is_memory =
            |path: &PathBuf| !is_hidden(path) && path.extension() == Some("tsv".as_ref());
        files.map(|file| file.path()).filter(is_memory).collect()
    }

    pub fn memory(&self, engines: &[Identity; 2]) -> Result<Memory> {
        Memory::read(&self.memory_file(engines))
    }

    /// Merges this into what the ledger remembers of the pair, which another process may have changed.
    pub fn remember(&self, engines: &[Identity; 2], memory: Memory) -> Result<()> {
        let _lock = self.store.lock()?;
        self.add_memory(&self.memory_file(engines), memory)
    }

    /// For use inside `update`.
    pub(super) fn merge_memories(&self, other: &Ledger) -> Result<()> {
        other.memory_files().iter().try_for_each(|file| {
            let own = self.root().join(FOLDER).join(file.file_name().unwrap_or_default());
            self.add_memory(&own, Memory::read(file)?)
        })
    }

    /// Returns how many files had a conflict.
    pub(super) fn mend_memories(&self) -> Result<usize> {
        let (_lock, mut mended) = (self.store.lock()?, 0);
        for file in self.memory_files() {
            let Some(sides) = conflict::sides(&fs::read(&file)?) else { continue };
            let memory = Memory::parse(&String::from_utf8_lossy(&sides.concat()), &file)?;
            write_atomically(&file, memory.to_string().as_bytes())?;
            mended += 1;
        }
        Ok(mended)
    }

    fn add_memory(&self, file: &Path, more: Memory) -> Result<()> {
        self.store.make_folder(&self.root().join(FOLDER))?;
        let files: BTreeSet<_> = self.memory_files().into_iter().chain([file.into()]).collect();
        for each in &files {
            let before = Memory::read(each)?;
            let mut memory = before.clone();
            if each == file {
                memory.merge(more.clone());
            }
            memory.trim(MOST_BYTES / files.len());
            if memory != before {
                write_atomically(each, memory.to_string().as_bytes())?;
            }
        }
        Ok(())
    }
}
