//! The corpus as an archive whose bytes depend only on the files' names and contents.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::load::Corpus;

const SPECIFICATION: &str = include_str!("../../corpus/SPECIFICATION.md");

/// A gzipped tar of `corpus/`, its digest and the specification.
pub fn pack(corpus: &Corpus) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::best()));
    let mut append = |path: &Path, content: &[u8]| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        archive.append_data(&mut header, path, content)
    };
    append(Path::new("conformance.md"), SPECIFICATION.as_bytes())?;
    append(Path::new("corpus.sha256"), format!("{}\n", corpus.summary.digest).as_bytes())?;
    for (path, content) in &corpus.tree.files {
        append(&Path::new("corpus").join(OsStr::from_bytes(path)), content)?;
    }
    Ok(archive.into_inner()?.finish()?)
}
