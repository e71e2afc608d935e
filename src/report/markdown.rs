//! The report's new bugs and stages, short enough for a CI job's summary.
//!
//! Text from outside goes only into code spans and blocks, where no dialect of Markdown makes a
//! link, a mention or an element of it.

use anyhow::Result;

use super::Page;
use super::page::templates;
use crate::text::{clipped, printable};

/// Twenty findings of this size stay well under the 1 MiB that GitHub allows a summary.
const LONGEST_BLOCK: usize = 4000;

/// More backticks than the text has in a row.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

pub(super) fn code(text: &str) -> String {
    let (fence, line) = (fence(text, 1), text.replace('\n', " "));
    let space = if fence.len() > 1 || line.is_empty() { " " } else { "" };
    format!("{fence}{space}{line}{space}{fence}")
}

/// A sentence. What it has between backquotes is code, and nothing else is markup.
pub(super) fn prose(text: &str) -> String {
    let escaped = |letter: char| {
        let is_markup = "\\*_[]<>&~#@".contains(letter);
        is_markup.then_some('\\').into_iter().chain([letter])
    };
    let part = |(index, part): (usize, &str)| match index % 2 {
        0 => printable(part).chars().flat_map(escaped).collect::<String>().replace("://", "\\://"),
        _ => code(&printable(part)),
    };
    text.replace('\n', " ").split('`').enumerate().map(part).collect()
}

pub(super) fn whole_block(text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}\n{text}\n{fence}")
}

pub(super) fn block(text: &str) -> String {
    whole_block(&clipped(text.into(), LONGEST_BLOCK))
}

impl Page {
    pub fn markdown(&self) -> Result<String> {
        let mut templates = templates()?;
        templates.add_filter("code", code);
        templates.add_filter("prose", prose);
        templates.add_filter("block", block);
        self.render(&templates, "summary.md", include_str!("markdown.jinja"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backticks_cannot_close_a_span_or_a_block() {
        assert_eq!(code("<b>"), "`<b>`");
        assert_eq!(code("`a``\n# b"), "``` `a`` # b ```");
        assert_eq!(block("````\n# b"), "`````\n````\n# b\n`````");
    }
}
