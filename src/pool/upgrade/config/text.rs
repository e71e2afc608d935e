//! Pieces of a file that remember where each byte came from, so that a rewrite can be put back.

use std::ops::Range;
use std::path::PathBuf;

pub struct File {
    pub path: PathBuf,
    /// As it is shown.
    pub name: String,
    pub text: String,
    /// Its bytes on disk. They end with those of `text`, unless it had to be decoded or is a stream.
    pub raw: Option<Vec<u8>>,
    line_starts: Vec<usize>,
}

impl File {
    pub fn new(path: PathBuf, name: String, text: String, raw: Option<Vec<u8>>) -> File {
        let line_starts = line_ranges(&text).map(|line| line.start).collect();
        File { path, name, text, raw, line_starts }
    }

    pub fn whole(&self) -> Text {
        Text { text: self.text.clone(), offsets: (0..=self.text.len()).collect() }
    }

    /// The line and the column, both from 1.
    pub fn position(&self, offset: usize) -> (u64, u64) {
        let line = self.line_starts.partition_point(|start| *start <= offset).max(1);
        let start = self.line_starts.get(line - 1).copied().unwrap_or(0);
        (line as u64, (offset - start + 1) as u64)
    }
}

/// Without their ends, which may be those of any system.
fn line_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let line = start..start + rest.find(['\r', '\n']).unwrap_or(rest.len());
        start = line.end + if text[line.end..].starts_with("\r\n") { 2 } else { 1 };
        Some(line)
    })
}

#[derive(Clone, Debug)]
pub struct Text {
    pub text: String,
    /// In the file: of each byte, and then of the end.
    offsets: Vec<usize>,
}

impl Text {
    /// Text that stands in no file, and that is shown as if it stood at this offset.
    pub fn made_at(offset: usize, text: impl Into<String>) -> Text {
        let text = text.into();
        Text { offsets: vec![offset; text.len() + 1], text }
    }

    pub fn offset(&self, at: usize) -> usize {
        self.offsets[at.min(self.text.len())]
    }

    pub fn slice(&self, range: Range<usize>) -> Text {
        let (mut offsets, start) = (self.offsets[range.clone()].to_vec(), self.offset(range.start));
        offsets.push(offsets.last().map_or(start, |last| last + 1));
        Text { text: self.text[range].into(), offsets }
    }

    pub fn from(&self, start: usize) -> Text {
        self.slice(start..self.text.len())
    }

    pub fn trimmed(&self) -> Text {
        let start = self.text.len() - self.text.trim_ascii_start().len();
        self.slice(start..start + self.text.trim_ascii().len())
    }

    pub fn push(&mut self, more: &Text) {
        self.offsets.pop();
        self.offsets.extend(&more.offsets);
        self.text += &more.text;
    }

    pub fn lines(&self) -> impl Iterator<Item = Text> {
        line_ranges(&self.text).map(|line| self.slice(line))
    }
}
