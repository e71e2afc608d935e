//! Files in which a git merge has left conflict markers.

use std::path::Path;

use bstr::ByteSlice;

/// What a file was on each branch, with the changes that git has merged. `None` if it has no conflict.
pub fn sides(text: &[u8]) -> Option<[Vec<u8>; 2]> {
    let (mut sides, mut is_wanted) = ([Vec::new(), Vec::new()], [true; 2]);
    let mut has_conflict = false;
    for line in text.lines_with_terminator() {
        match line.get(..7).unwrap_or_default() {
            b"<<<<<<<" => (is_wanted, has_conflict) = ([true, false], true),
            // With `merge.conflictStyle = diff3`, the common ancestor's lines follow.
            b"|||||||" => is_wanted = [false; 2],
            b"=======" => is_wanted = [false, true],
            b">>>>>>>" => is_wanted = [true; 2],
            _ => (0..2).filter(|side| is_wanted[*side]).for_each(|side| sides[side].extend(line)),
        }
    }
    has_conflict.then_some(sides)
}

pub fn error(file: &Path, root: &Path) -> anyhow::Error {
    anyhow::anyhow!(
        "{} has a conflict from a git merge; `classad-diff ledger mend --ledger {}` mends it",
        file.display(),
        crate::text::shell_word(&root.to_string_lossy())
    )
}
