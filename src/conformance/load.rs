//! The strict loader. A corpus that loads has one meaning; one that does not gets every
//! fault reported at once.

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use serde::Serialize;

use super::entry::{ABOUT, EXPECTED, Entry, INPUT, NAME_RULE, PARTNER, RESERVED, is_entry_name};
use super::tree::{Origin, Tree};
use crate::text::{counted, printable};

const README: &[u8] = b"README.md";

pub struct Corpus {
    pub origin: Origin,
    pub tree: Tree,
    pub entries: Vec<Entry>,
    pub summary: Summary,
}

/// Which corpus this is, and how large.
#[derive(Clone, Serialize)]
pub struct Summary {
    pub corpus: String,
    pub digest: String,
    /// A published digest was found, and is the same.
    pub digest_checked: bool,
    pub normative_entries: usize,
    pub normative_values: usize,
    pub provisional_entries: usize,
    pub provisional_values: usize,
}

impl Corpus {
    pub fn load(origin: Origin) -> Result<Corpus> {
        let tree = origin.read()?;
        let digest = tree.digest();
        let verified = origin.verify(&digest);
        let mut faults: Vec<_> = tree.faults.iter().cloned().chain(layout_faults(&tree)).collect();
        let names = tree
            .folders
            .iter()
            .filter(|path| !path.contains(&b'/'))
            .map(|name| name.to_str_lossy());
        let entries: Vec<_> =
            names.filter_map(|name| Entry::read(&name, &tree, &mut faults)).collect();
        faults.extend(
            tree.folders.is_empty().then(|| "the corpus is empty: it has no entry folder".into()),
        );
        faults.sort();
        faults.extend(verified.as_ref().err().map(|error| format!("{error:#}")));
        refuse_faults(&origin, &faults)?;

        let count = |normative| {
            let entries = entries.iter().filter(|entry| entry.about.is_normative() == normative);
            (entries.clone().count(), entries.map(Entry::value_count).sum())
        };
        let ((normative_entries, normative_values), (provisional_entries, provisional_values)) =
            (count(true), count(false));
        let summary = Summary {
            corpus: origin.to_string(),
            digest,
            digest_checked: verified?,
            normative_entries,
            normative_values,
            provisional_entries,
            provisional_values,
        };
        Ok(Corpus { origin, tree, entries, summary })
    }

    /// The digest of the files as they are, whether or not they load or match a published one.
    pub fn digest(origin: &Origin) -> Result<String> {
        let tree = origin.read()?;
        refuse_faults(origin, &tree.faults)?;
        Ok(tree.digest())
    }
}

pub fn refuse_faults(whole: &dyn std::fmt::Display, faults: &[String]) -> Result<()> {
    let lines: String = faults.iter().map(|fault| format!("\n  {}", printable(fault))).collect();
    ensure!(faults.is_empty(), "{whole} has {}:{lines}", counted(faults.len(), "fault"));
    Ok(())
}

fn layout_faults(tree: &Tree) -> impl Iterator<Item = String> {
    let allowed = [ABOUT, INPUT, PARTNER, EXPECTED];
    let files = tree.files.keys().filter_map(move |path| {
        let fault = match path.split_once_str("/").map(|(_, file)| file) {
            None if path == README => return None,
            None => "a stray file; beside the entries there is only README.md".into(),
            Some(file) if allowed.iter().any(|name| name.as_bytes() == file) => return None,
            Some(file) if file == RESERVED.as_bytes() => {
                "this name is reserved for a later version".into()
            }
            Some(_) => format!("a stray file; an entry holds only {}", allowed.join(", ")),
        };
        Some(format!("{}: {fault}", printable(path)))
    });
    let folders = tree.folders.iter().filter(|path| !is_entry_name(path)).map(|path| {
        let fault = if path.contains(&b'/') {
            "a stray folder; an entry holds only files"
        } else {
            NAME_RULE
        };
        format!("{}: {fault}", printable(path))
    });
    files.chain(folders)
}
