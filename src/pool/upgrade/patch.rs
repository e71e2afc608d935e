//! Rewrites as changes to the bytes of files, which leave comments and continued lines as they are.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use similar::{Algorithm, DiffTag, TextDiff, capture_diff_slices};

use super::config::{File, Files, Statement};

/// By the offsets of a file's text.
#[derive(Default)]
struct Changes {
    inserted: BTreeMap<usize, Vec<u8>>,
    deleted: BTreeSet<usize>,
}

impl Changes {
    fn applied_to(&self, text: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        for offset in 0..=text.len() {
            out.extend(self.inserted.get(&offset).into_iter().flatten());
            out.extend(text.get(offset).filter(|_| !self.deleted.contains(&offset)));
        }
        out
    }
}

#[derive(Default)]
pub struct Patch(BTreeMap<PathBuf, (Rc<File>, Changes)>);

impl Patch {
    /// Each statement comes with its new text.
    pub fn new<'s>(rewrites: impl Iterator<Item = (&'s Statement, &'s str)>) -> Patch {
        let mut patch = Patch::default();
        for (Statement { file, written, .. }, text) in
            rewrites.filter(|(own, text)| own.written.text != *text)
        {
            let (_, changes) =
                patch.0.entry(file.path.clone()).or_insert((file.clone(), Changes::default()));
            for step in
                capture_diff_slices(Algorithm::Myers, written.text.as_bytes(), text.as_bytes())
            {
                let (tag, old, new) = step.as_tag_tuple();
                if tag != DiffTag::Equal {
                    changes
                        .inserted
                        .entry(written.offset(old.start))
                        .or_insert_with(|| text.as_bytes()[new].into());
                    changes.deleted.extend(old.map(|at| written.offset(at)));
                }
            }
        }
        patch
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn applied_to(&self, files: &Files) -> Files {
        let patched = |file: &Rc<File>| {
            let Some((_, changes)) = self.0.get(&file.path) else { return file.clone() };
            let text =
                String::from_utf8_lossy(&changes.applied_to(file.text.as_bytes())).into_owned();
            Rc::new(File::new(file.path.clone(), file.name.clone(), text, None))
        };
        Files(files.0.iter().map(|(path, file)| (path.clone(), patched(file))).collect())
    }

    /// A unified diff, and the folder from which it names the files. That is the current one if they all
    /// lie below it, since `patch` follows no name upwards.
    pub fn unified(&self) -> Result<(Vec<u8>, PathBuf)> {
        let paths: Vec<_> =
            self.0.keys().map(|path| path.canonicalize().unwrap_or(path.clone())).collect();
        let here = Path::new(".").canonicalize()?;
        let is_below = paths.iter().all(|path| path.starts_with(&here));
        let (folder, mut out) = (if is_below { &here } else { Path::new("/") }, Vec::new());
        for ((file, changes), path) in self.0.values().zip(&paths) {
            let raw = file.raw.as_ref().with_context(|| {
                format!("{} cannot be patched, since it is a stream or in UTF-16; save it as a file in UTF-8", file.name)
            })?;
            let (mark, text) = raw.split_at(raw.len() - file.text.len());
            let (new, name) =
                ([mark, &changes.applied_to(text)].concat(), path.strip_prefix(folder)?);
            // The tab ends a name that has spaces.
            let name = format!("{}\t", name.display());
            write!(out, "--- {name}\n+++ {name}\n")?;
            TextDiff::from_lines(&raw[..], &new[..]).unified_diff().to_writer(&mut out)?;
        }
        Ok((out, if is_below { ".".into() } else { folder.into() }))
    }
}
