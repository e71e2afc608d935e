//! Reads each file once, since it may be a stream, and tells what kind of file it is.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::built_in::BuiltIn;
use super::lines::{Entry, entries};
use super::text::{File, Text};
use super::transform::attributes_of;
use crate::model::canon::Value;
use crate::pool::upgrade::is_queue_log;
use crate::pool::upgrade::words::words;
use crate::text::printable;

pub const DUMP_HEADING: &str = "# Configuration from machine:";

/// By canonical path.
#[derive(Clone, Default)]
pub struct Files(pub BTreeMap<PathBuf, Rc<File>>);

impl Files {
    pub fn open(&mut self, path: &Path) -> io::Result<Rc<File>> {
        let own = path.canonicalize().unwrap_or(path.into());
        if let Some(file) = self.0.get(&own) {
            return Ok(file.clone());
        }
        let (mut raw, mut bytes) = (Vec::new(), Vec::new());
        match path == Path::new("-") {
            true => _ = io::stdin().read_to_end(&mut raw)?,
            false => raw = std::fs::read(path)?,
        }
        classad::decode(Box::new(&raw[..]))?.read_to_end(&mut bytes)?;
        // One character for each stray byte keeps the offsets.
        let valid = |chunk: std::str::Utf8Chunk<'_>| {
            chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len())
        };
        let text = bytes.utf8_chunks().map(valid).collect();
        let raw = (path.is_file() && raw.ends_with(&bytes)).then_some(raw);
        let name = printable(path.as_os_str().as_encoded_bytes());
        Ok(self.0.entry(own).or_insert(Rc::new(File::new(path.into(), name, text, raw))).clone())
    }
}

/// The files of a folder such as `config.d`, less the scripts and backups that HTCondor passes over.
pub fn in_folder(folder: &Path, built_in: &BuiltIn) -> io::Result<Vec<PathBuf>> {
    let excluded = built_in.default_of("LOCAL_CONFIG_DIR_EXCLUDE_REGEXP").unwrap_or(r"^\.".into());
    let is_excluded = |file: &Path| {
        let name =
            file.file_name().unwrap_or_default().to_string_lossy().replace(['"', '\\', '\n'], "_");
        built_in.evaluate(&format!("regexp(\"{excluded}\", \"{name}\")"))
            == Some(Value::Boolean(true))
    };
    let mut files: Vec<_> =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    files.retain(|file| file.is_file() && !is_excluded(file));
    files.sort();
    Ok(files)
}

pub enum Content {
    Configuration,
    Dump,
    Submit,
    Transform,
    /// Ads in brackets that are no slots and no jobs, such as routes or metrics.
    Brackets(Vec<(String, Text)>),
    Ads,
    Script,
}

pub fn content_of(file: &File) -> Content {
    let (text, all) = (&file.text, entries(&file.whole(), false));
    let has = |test: &dyn Fn(&Entry) -> bool| all.iter().any(|(_, entry)| test(entry));
    let is_statement = |entry: &Entry| matches!(entry, Entry::Other(line) if super::transform::is_statement(&line.text));
    // Knobs are in capitals and submit commands in lower case, but an ad's attributes are in neither.
    let starts_ad = |line: &str| {
        ["MyType = \"", "Name = \"", "ClusterId = "].iter().any(|start| line.starts_with(start))
    };
    let opens_ads = matches!(all.first(), Some((_, Entry::Other(line)))
        if line.text.starts_with(['[', '{']) || is_queue_log(&line.text) || ["//", "/*", "<?xml", "<classads", "<c>"].iter().any(|start| line.text.starts_with(start)));
    let is_of_a_pool = |(name, _): &(String, Text)| {
        ["MyType", "ClusterId", "Machine"].iter().any(|own| name.eq_ignore_ascii_case(own))
    };
    let may_be_brackets = opens_ads || words(text).first().is_some_and(|first| first.is("["));
    let brackets = may_be_brackets.then(|| attributes_of(&file.whole())).flatten();
    if text.lines().any(|line| line.starts_with(DUMP_HEADING)) {
        Content::Dump
    } else if text.starts_with("#!") {
        Content::Script
    } else if has(&|entry| matches!(entry, Entry::Queue(_))) {
        Content::Submit
    } else if let Some(attributes) = brackets {
        if attributes.iter().any(is_of_a_pool) {
            Content::Ads
        } else {
            Content::Brackets(attributes)
        }
    } else if opens_ads || text.lines().any(starts_ad) && !text.contains("@=") {
        Content::Ads
    } else if has(&is_statement) {
        Content::Transform
    } else if file.path.extension().is_some_and(|end| end == "sub" || end == "submit") {
        Content::Submit
    } else {
        Content::Configuration
    }
}
