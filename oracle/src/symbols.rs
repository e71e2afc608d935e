//! The library's own debugging information: its statements, and names for its addresses.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::error::Error as StdError;
use std::path::PathBuf;
use std::sync::OnceLock;

use addr2line::Loader;
use object::{Object, ObjectSection};

use crate::wire::IN_UTILITIES;
use crate::{Error, Installation};

/// A line of libclassad's source that holds a statement.
#[derive(Clone, Debug)]
pub struct Line {
    pub file: String,
    pub number: u32,
    /// The first of its addresses.
    address: u32,
}

#[derive(Debug)]
pub struct LineTable {
    installation: Installation,
    /// By file, then number.
    pub lines: Vec<Line>,
    /// For each file's name, its path when the library was compiled.
    pub paths: BTreeMap<String, PathBuf>,
    /// Where the breakpoints go, in order.
    pub addresses: Vec<u32>,
    /// For each address, the positions in `lines` that start there.
    lines_at: Vec<Vec<u32>>,
    functions: OnceLock<Vec<String>>,
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Drops the namespace and the parameters, which crowd a report.
pub(crate) fn short(function: &str) -> String {
    let function = function.trim_start_matches("(anonymous namespace)::");
    function.split('(').next().unwrap_or(function).trim_start_matches("classad::").into()
}

impl Installation {
    /// Names the frames of a stack as `function (file:line)`, leaving out inlined headers and the
    /// standard library's templates.
    pub fn describe_stack(&self, stack: &[u32]) -> Vec<String> {
        let load = |path: Option<&PathBuf>| Loader::new(path?).ok();
        let library = LazyCell::new(|| load(Some(&self.library)));
        let utilities = LazyCell::new(|| load(self.utilities.as_ref()));
        let frame = |&frame: &u32| {
            let loader = if frame & IN_UTILITIES == 0 { &*library } else { &*utilities };
            // A return address belongs to the instruction after the call.
            describe(loader.as_ref()?, (frame & !IN_UTILITIES) - 1)
        };
        stack
            .iter()
            .filter_map(frame)
            .filter(|(function, _)| !function.contains("std::"))
            .map(|(function, place)| format!("{function} ({place})"))
            .collect()
    }

    pub fn line_table(&self) -> Result<LineTable, Error> {
        if !cfg!(target_arch = "x86_64") {
            return Err(Error::NoCoverage("breakpoints are supported only on x86-64".into()));
        }
        let file = std::fs::read(&self.library).map_err(Error::at(&self.library))?;
        let (statements, paths) =
            statements(&file).map_err(|error| Error::NoCoverage(error.to_string()))?;
        if statements.is_empty() {
            return Err(Error::NoCoverage(format!(
                "{} has no line tables",
                self.library.display()
            )));
        }
        let (mut lines, mut by_address) = (Vec::new(), BTreeMap::<u32, Vec<u32>>::new());
        for ((file, number), addresses) in statements {
            for &address in &addresses {
                by_address.entry(address).or_default().push(lines.len() as u32);
            }
            lines.push(Line { file, number, address: addresses[0] });
        }
        let (addresses, lines_at) = by_address.into_iter().unzip();
        let (installation, functions) = (self.clone(), OnceLock::new());
        Ok(LineTable { installation, lines, paths, addresses, lines_at, functions })
    }
}

/// The innermost function at an address that is in a `.cpp` file, and its `file:line`.
fn describe(loader: &Loader, address: u32) -> Option<(String, String)> {
    let (mut frames, mut found) = (loader.find_frames(address.into()).ok()?, None);
    while let Ok(Some(frame)) = frames.next() {
        let function = frame.function.as_ref().and_then(|name| name.demangle().ok());
        let location = frame.location.and_then(|place| Some((place.file?, place.line?)));
        if let (Some(function), Some((file, line))) = (function, location) {
            found = Some((short(&function), format!("{}:{line}", base_name(file))));
            if file.ends_with(".cpp") {
                break;
            }
        }
    }
    found.or_else(|| {
        let symbol = addr2line::demangle_auto(loader.find_symbol(address.into())?.into(), None);
        Some((short(&symbol), format!("+{address:#x}")))
    })
}

impl LineTable {
    /// The lines that a breakpoint stands for.
    pub fn lines_of(&self, breakpoint: u32) -> &[u32] {
        self.lines_at.get(breakpoint as usize).map_or(&[], Vec::as_slice)
    }

    /// The function that each line is in.
    pub fn functions(&self) -> &[String] {
        self.functions.get_or_init(|| {
            let loader = Loader::new(&self.installation.library).ok();
            let function = |line: &Line| Some(describe(loader.as_ref()?, line.address)?.0);
            self.lines.iter().map(|line| function(line).unwrap_or_else(|| "?".into())).collect()
        })
    }
}

type Statements = BTreeMap<(String, u32), Vec<u32>>;
type Paths = BTreeMap<String, PathBuf>;

/// The addresses of each line of the library's own `.cpp` files, and the paths of those files.
fn statements(file: &[u8]) -> Result<(Statements, Paths), Box<dyn StdError>> {
    let elf = object::File::parse(file)?;
    let code = elf.section_by_name(".text").ok_or("the library has no code")?;
    let code = code.address()..code.address() + code.size();
    let sections = gimli::DwarfSections::load(|id| {
        elf.section_by_name(id.name())
            .map_or(Ok(Default::default()), |section| section.uncompressed_data())
    })?;
    let dwarf = sections.borrow(|section| gimli::EndianSlice::new(section, gimli::LittleEndian));
    let (mut statements, mut paths, mut units) = (Statements::new(), Paths::new(), dwarf.units());
    while let Some(header) = units.next()? {
        let unit = dwarf.unit(header)?;
        let Some(program) = unit.line_program.clone() else { continue };
        let (mut rows, mut discarded) = (program.rows(), None);
        while let Some((header, row)) = rows.next_row()? {
            // A function that the linker dropped keeps its rows, counted from zero.
            let skip = *discarded.get_or_insert(!code.contains(&row.address()));
            if row.end_sequence() {
                discarded = None;
            } else if let (false, true, Some(file), Some(line)) =
                (skip, row.is_stmt(), row.file(header), row.line())
            {
                let path = dwarf.attr_string(&unit, file.path_name())?;
                if path.ends_with(b".cpp") {
                    let name = base_name(&path.to_string_lossy()).to_owned();
                    if !paths.contains_key(&name) {
                        // Each part is relative to the one before it, unless it is absolute.
                        let folder =
                            file.directory(header).map(|dir| dwarf.attr_string(&unit, dir));
                        let parts = [unit.comp_dir, folder.transpose()?, Some(path)].into_iter();
                        let parts = parts.flatten().map(|part| part.to_string_lossy().into_owned());
                        paths.insert(name.clone(), parts.collect());
                    }
                    let place = (name, line.get() as u32);
                    statements.entry(place).or_default().push(row.address() as u32);
                }
            }
        }
    }
    Ok((statements, paths))
}
