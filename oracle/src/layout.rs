//! Finds the library, its headers and libcondor_utils in whatever a user points to.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::Error;

/// Where a prefix has its libraries, the longer of two alike first.
pub(crate) const LIBRARY_FOLDERS: [&str; 6] =
    ["lib/condor", "lib64/condor", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib", "lib64"];
/// Where a prefix or a checkout of HTCondor has the folder `classad`.
const HEADER_FOLDERS: [&str; 3] = ["include", "include/condor", "src/classad"];
/// How far down a build tree is searched. HTCondor's has `src/classad/libclassad.so`.
const DEPTH: usize = 4;
const OPTIONS: [&str; 4] = ["include", "utils", "name", "preload"];

/// `PATH[,include=DIR][,utils=FILE][,name=NAME][,preload=FILE]`.
pub struct Wanted {
    pub path: PathBuf,
    options: Vec<(&'static str, String)>,
}

impl Wanted {
    /// Any other comma is a part of a path.
    pub fn parse(text: &Path) -> Wanted {
        let (Some(mut rest), mut options) = (text.to_str(), Vec::new()) else {
            return Wanted { path: text.into(), options: Vec::new() };
        };
        let last = |text: &str| {
            OPTIONS.iter().filter_map(|name| Some((text.rfind(&format!(",{name}="))?, *name))).max()
        };
        while let Some((at, name)) = last(rest) {
            options.push((name, rest[at + name.len() + 2..].into()));
            rest = &rest[..at];
        }
        Wanted { path: rest.into(), options }
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(own, _)| *own == name).map(|(_, value)| &**value)
    }

    /// An option's path. No shell expands a `~` in the middle of a word.
    pub fn place(&self, name: &str) -> Option<PathBuf> {
        self.option(name).map(|value| expanded(Path::new(value)))
    }
}

fn expanded(path: &Path) -> PathBuf {
    let at_home = path.strip_prefix("~").ok().zip(std::env::home_dir());
    at_home.map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub prefix: PathBuf,
    pub library: PathBuf,
    pub utilities: Option<PathBuf>,
    /// The folder that holds `classad/classad.h`.
    pub headers: PathBuf,
    /// Where the libraries that these need may be.
    pub folders: Vec<PathBuf>,
}

/// Wheels put a hash after the name: `libclassad-2ed0877c.so.25.0.14`.
fn is_classad(name: &str) -> bool {
    name.starts_with("libclassad.so") || name.starts_with("libclassad-") && name.contains(".so")
}

fn is_utilities(name: &str) -> bool {
    name.starts_with("libcondor_utils") && name.ends_with(".so")
}

/// The different files under a folder that have such a name.
fn search(folder: &Path, depth: usize, is_wanted: fn(&str) -> bool) -> BTreeSet<PathBuf> {
    let entries = WalkDir::new(folder).max_depth(depth).into_iter().flatten();
    let named = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_wanted));
    named.filter_map(|entry| entry.path().canonicalize().ok()).collect()
}

/// The library, and the folder in which it was found, which a link may have led out of.
fn find_library(root: &Path) -> Result<(PathBuf, PathBuf), Error> {
    let folders = [root.into()].into_iter().chain(LIBRARY_FOLDERS.map(|folder| root.join(folder)));
    let in_folder = |folder: PathBuf| {
        let usual = folder.join("libclassad.so").canonicalize().map(|file| [file].into());
        let found: BTreeSet<_> = usual.unwrap_or_else(|_| search(&folder, 1, is_classad));
        (!found.is_empty()).then_some((found, Some(folder)))
    };
    let (mut found, folder) = (folders.into_iter().find_map(in_folder))
        .unwrap_or_else(|| (search(root, DEPTH, is_classad), None));
    let listed: String = found.iter().map(|file| format!("\n  {}", file.display())).collect();
    match (found.pop_first(), found.is_empty()) {
        (Some(file), true) => Ok((file.clone(), folder.unwrap_or_else(|| parent(&file)))),
        (Some(_), false) => {
            Err(Error::Install(format!("{} has several; name one:{listed}", root.display())))
        }
        (None, _) => Err(Error::Install(format!(
            "no libclassad in {}: it needs lib/libclassad.so, or a build tree that has that file",
            root.display()
        ))),
    }
}

fn parent(path: &Path) -> PathBuf {
    path.parent().unwrap_or(path).into()
}

/// The prefix of which this is a folder of libraries.
fn prefix_of(folder: &Path) -> Option<PathBuf> {
    let ending = LIBRARY_FOLDERS.iter().find(|ending| folder.ends_with(ending))?;
    Some(folder.ancestors().nth(Path::new(ending).iter().count())?.into())
}

pub(crate) fn headers_in(root: &Path) -> Option<PathBuf> {
    let folders = HEADER_FOLDERS.iter().map(|folder| root.join(folder));
    let is_own = root.file_name() == Some(OsStr::new("classad"));
    let mut all = folders.chain([root.into()]).chain(is_own.then(|| parent(root)));
    all.find(|folder| folder.join("classad/classad.h").is_file())?.canonicalize().ok()
}

impl Layout {
    pub fn find(wanted: &Wanted) -> Result<Layout, Error> {
        let root = std::path::absolute(expanded(&wanted.path)).map_err(Error::at(&wanted.path))?;
        let (library, folder) = match fs::metadata(&root).is_ok_and(|found| found.is_file()) {
            true => (root.canonicalize().map_err(Error::at(&root))?, parent(&root)),
            false => find_library(&root)?,
        };
        let prefix =
            prefix_of(&folder).unwrap_or(if root.is_dir() { root } else { folder.clone() });
        let place = wanted.place("include").unwrap_or(prefix.clone());
        let headers = headers_in(&place).ok_or_else(|| {
            Error::Install(format!(
                "no classad/classad.h in {}; name the headers that {} was built from, as in libclassad:PATH,include=DIR",
                place.display(),
                library.display()
            ))
        })?;
        let beside = [folder.clone(), folder.join("condor"), folder.with_file_name("condor_utils")];
        let utilities = match wanted.place("utils") {
            Some(none) if none == Path::new("none") => None,
            Some(path) if path.is_file() => Some(path.canonicalize().map_err(Error::at(&path))?),
            Some(path) => {
                Some(search(&path, DEPTH, is_utilities).pop_first().ok_or_else(|| {
                    Error::Install(format!("no libcondor_utils in {}", path.display()))
                })?)
            }
            None => beside.iter().find_map(|folder| search(folder, 1, is_utilities).pop_first()),
        };
        // A library that was copied out of its prefix still needs that prefix's PCRE2.
        let of_headers = headers.ancestors().find(|folder| folder.ends_with("include"));
        let others =
            [Some(prefix.join("lib")), of_headers.map(|folder| folder.with_file_name("lib"))];
        let own = [Some(folder), Some(parent(&library)), utilities.as_deref().map(parent)];
        let mut folders: Vec<_> = own.into_iter().chain(others).flatten().collect();
        folders.dedup();
        let prefix = prefix.canonicalize().map_err(Error::at(&prefix))?;
        Ok(Layout { prefix, library, utilities, headers, folders })
    }
}
