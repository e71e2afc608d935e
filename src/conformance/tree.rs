//! A corpus's files, read once, so that what is hashed is also what is run or packed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::text::{hex, printable};

pub const CHECKOUT_CORPUS: &str = "corpus/conformance";
static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/corpus/conformance");

pub enum Origin {
    Folder(PathBuf),
    BuiltIn,
}

/// Paths are relative and slash-separated.
#[derive(Default)]
pub struct Tree {
    pub files: BTreeMap<Vec<u8>, Vec<u8>>,
    pub folders: BTreeSet<Vec<u8>>,
    /// One for each thing that is neither a folder nor a readable regular file.
    pub faults: Vec<String>,
}

fn bytes_of(path: &Path) -> Vec<u8> {
    path.as_os_str().as_encoded_bytes().to_vec()
}

impl Origin {
    /// The folder that was named, else a checkout's, else the copy in this program.
    pub fn choose(named: Option<PathBuf>) -> Origin {
        let checkout = || Some(PathBuf::from(CHECKOUT_CORPUS)).filter(|folder| folder.exists());
        named.or_else(checkout).map_or(Origin::BuiltIn, Origin::Folder)
    }

    pub fn read(&self) -> Result<Tree> {
        let mut tree = Tree::default();
        match self {
            Origin::BuiltIn => tree.add_built_in(&BUILT_IN),
            Origin::Folder(root) => tree.add_folder(root)?,
        }
        Ok(tree)
    }

    /// The folder, by a path that ends in its name even if it was given as `.`.
    pub fn named_folder(&self) -> Result<Option<PathBuf>> {
        let Origin::Folder(folder) = self else { return Ok(None) };
        Ok(Some(match folder.file_name() {
            Some(_) => folder.components().collect(),
            None => folder.canonicalize().with_context(|| format!("cannot find {self}"))?,
        }))
    }

    /// Checks a digest against the one published beside the folder. Says whether there was one.
    pub fn verify(&self, digest: &str) -> Result<bool> {
        let Some(folder) = self.named_folder()? else { return Ok(false) };
        let path = folder.with_added_extension("sha256");
        let published = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
            other => other.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let is_digest = |text: &&[u8]| {
            text.len() == digest.len()
                && text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        };
        let published = published.strip_suffix(b"\n").filter(is_digest);
        let published = published.with_context(|| {
            format!("{} must hold a lowercase digest and a newline", path.display())
        })?;
        ensure!(
            published == digest.as_bytes(),
            "digest mismatch: {self} has {digest}, but {} says {}; unpack the archive again",
            path.display(),
            printable(published)
        );
        Ok(true)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Folder(folder) => out.write_str(&printable(bytes_of(folder))),
            Origin::BuiltIn => out.write_str("(built in)"),
        }
    }
}

impl Tree {
    fn add_built_in(&mut self, folder: &Dir<'_>) {
        self.files
            .extend(folder.files().map(|file| (bytes_of(file.path()), file.contents().to_vec())));
        for inner in folder.dirs() {
            self.folders.insert(bytes_of(inner.path()));
            self.add_built_in(inner);
        }
    }

    fn add_folder(&mut self, root: &Path) -> Result<()> {
        ensure!(
            root.is_dir(),
            "there is no corpus at {}; --corpus takes the folder that holds the entries",
            root.display()
        );
        for item in WalkDir::new(root).min_depth(1) {
            let item = item.with_context(|| format!("cannot read {}", root.display()))?;
            let path = bytes_of(item.path().strip_prefix(root)?);
            let mut refuse = |fault: &dyn fmt::Display| {
                self.faults.push(format!("{}: {fault}", printable(&path)))
            };
            match item.file_type() {
                kind if kind.is_symlink() => refuse(&"a symbolic link; put the file itself there"),
                kind if kind.is_dir() => _ = self.folders.insert(path),
                kind if kind.is_file() => match fs::read(item.path()) {
                    Ok(content) => _ = self.files.insert(path, content),
                    Err(error) => refuse(&error),
                },
                _ => refuse(&"not a regular file"),
            }
        }
        Ok(())
    }

    pub fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        for (path, content) in &self.files {
            hasher.update(path);
            hasher.update(format!("\0{}\0", content.len()));
            hasher.update(content);
        }
        hex(&hasher.finalize())
    }
}
