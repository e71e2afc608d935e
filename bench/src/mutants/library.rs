//! Copies of the stock library with conditional jumps, or else constants, changed. Each change is one real bug at a
//! known line, and takes no source and no compiler.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use classad_oracle::Installation;

/// The lexer, the parsers, the evaluator, the printers, ads, lists, values, the cache and matching.
const FILES: [&str; 16] = [
    "classad.cpp",
    "classadCache.cpp",
    "matchClassad.cpp",
    "exprList.cpp",
    "value.cpp",
    "fnCall.cpp",
    "operators.cpp",
    "attrrefs.cpp",
    "lexer.cpp",
    "source.cpp",
    "util.cpp",
    "sink.cpp",
    "jsonSink.cpp",
    "xmlSink.cpp",
    "jsonSource.cpp",
    "xmlSource.cpp",
];

#[derive(Clone, Debug)]
pub struct Jump {
    /// Of the byte that holds the condition. In this library an address is also the file offset.
    pub offset: usize,
    pub place: String,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Condition,
    /// The mutant crashes here, which shows whether the jump ever runs.
    Trap,
    /// In the place of a jump, a small constant is off by one. It takes no other branch there.
    Constant,
}

impl Jump {
    /// Whether a `file:line` is in its file, and at most this many lines away.
    pub fn is_near(&self, lines: u32, other: &str) -> bool {
        let places = [&self.place, other].map(|place| {
            place.split_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)))
        });
        matches!(places, [Some((file, line)), Some((other_file, other_line))]
            if file == other_file && u32::abs_diff(line, other_line) <= lines)
    }

    fn apply(&self, library: &mut [u8]) {
        const HALT: u8 = 0xF4;
        let opcode = library[self.offset];
        // The long form of a jump has one byte before its condition.
        match self.change {
            Change::Trap => library[self.offset - usize::from(opcode >= 0x80)] = HALT,
            Change::Condition => library[self.offset] = changed(opcode),
            Change::Constant => library[self.offset] ^= 1,
        }
    }
}

pub struct Stock {
    installation: Installation,
    file: PathBuf,
    pub jumps: Vec<Jump>,
}

/// The offset of the condition, if a line of objdump's is a conditional jump.
fn condition_offset(line: &str) -> Option<usize> {
    let (address, rest) = line.trim_start().split_once(":\t")?;
    let address = usize::from_str_radix(address, 16).ok()?;
    match rest.as_bytes() {
        [b'7', _, b' ', ..] => Some(address),
        [b'0', b'f', b' ', b'8', ..] => Some(address + 1),
        _ => None,
    }
}

/// The offset of the constant, if a line of objdump's puts one below 256 into a byte or a 32-bit register.
fn constant_offset(line: &str) -> Option<usize> {
    let [address, bytes, code] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
    let address = usize::from_str_radix(address.trim().strip_suffix(':')?, 16).ok()?;
    let (operation, operands) = code.split_once("$0x")?;
    let (constant, target) = operands.split_once(',')?;
    let width = match operation.trim() {
        "movb" => 1,
        "mov" if target.starts_with("%e") && constant.len() <= 2 => 4,
        _ => return None,
    };
    Some(address + bytes.split_whitespace().count() - width)
}

/// Moves an ordering by one, so that `<` becomes `<=`, and inverts any other condition.
fn changed(opcode: u8) -> u8 {
    match opcode & 0xF {
        0x2 | 0x3 | 0x6 | 0x7 => opcode ^ 4,
        0xC..=0xF => opcode ^ 2,
        _ => opcode ^ 1,
    }
}

impl Stock {
    pub fn open() -> Result<Stock> {
        Stock::open_for(Change::Condition)
    }

    pub fn open_for(change: Change) -> Result<Stock> {
        let offset_in = if change == Change::Constant { constant_offset } else { condition_offset };
        let installation = Installation::reference()?;
        let file = installation.library_directory().join("libclassad.so").canonicalize()?;
        let output = Command::new("objdump").args(["-dlw", "-j", ".text"]).arg(&file).output();
        let listing =
            String::from_utf8(output.context("mutants need objdump, from binutils")?.stdout)?;
        let (mut jumps, mut place) = (Vec::new(), "");
        for line in listing.lines() {
            if line.starts_with('/') {
                place =
                    line.split(' ').next().and_then(|path| path.rsplit('/').next()).unwrap_or("");
            } else if place.split_once(':').is_some_and(|(file, _)| FILES.contains(&file)) {
                jumps.extend(offset_in(line).map(|offset| Jump {
                    offset,
                    place: place.into(),
                    change,
                }));
            }
        }
        ensure!(!jumps.is_empty(), "{} has no line tables, or is not for x86-64", file.display());
        Ok(Stock { installation, file, jumps })
    }

    /// Different jumps, in an order that the seed decides.
    pub fn draw(&self, seed: u64) -> Vec<Jump> {
        let mut jumps = self.jumps.clone();
        fastrand::Rng::with_seed(seed).shuffle(&mut jumps);
        jumps
    }

    /// Makes a prefix of links to the stock one, with the library replaced.
    pub fn mutate(&self, jumps: &[Jump], prefix: &Path) -> Result<()> {
        let (lib, mut bytes) = (prefix.join("lib"), fs::read(&self.file)?);
        fs::create_dir_all(&lib)?;
        symlink(self.installation.prefix().join("include"), prefix.join("include"))?;
        jumps.iter().for_each(|jump| jump.apply(&mut bytes));
        let name = self.file.file_name().context("the library has no name")?;
        fs::write(lib.join(name), bytes)?;
        for entry in fs::read_dir(self.installation.library_directory())? {
            let entry = entry?;
            let is_library = entry.path().canonicalize().is_ok_and(|path| path == self.file);
            if entry.file_name() != name {
                symlink(
                    if is_library { name.into() } else { entry.path() },
                    lib.join(entry.file_name()),
                )?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Jump {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} ({:#x})", self.place, self.offset)
    }
}
