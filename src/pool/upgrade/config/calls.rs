//! Finds the macros in a text.

use std::ops::Range;

const FUNCTIONS: [&str; 12] = [
    "",
    "INT",
    "REAL",
    "STRING",
    "EVAL",
    "CHOICE",
    "RANDOM_CHOICE",
    "RANDOM_INTEGER",
    "ENV",
    "SUBSTR",
    "BASENAME",
    "DIRNAME",
];

/// For a text that starts with `(`, where that is closed.
pub fn closing_bracket(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.strip_prefix('(')?;
    text.find(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    })
}

/// What may be a macro: `$(…)`, `$INT(…)` or `$$(…)`.
pub struct Call<'t> {
    pub range: Range<usize>,
    /// What stands before the bracket, after the first `$`.
    pub function: &'t str,
    pub inner: &'t str,
}

/// The first one from `start` on.
pub fn next_call(text: &str, mut start: usize) -> Option<Call<'_>> {
    loop {
        start += text[start..].find('$')?;
        let after = &text[start + 1..];
        let length = match after.starts_with('$') {
            true => 1,
            false => after.find(|letter: char| !letter.is_ascii_alphabetic() && letter != '_')?,
        };
        let (function, rest) = after.split_at(length);
        let is_of_files =
            function.strip_prefix('F').is_some_and(|rest| rest.chars().all(char::is_lowercase));
        let is_known = function == "$" || is_of_files || FUNCTIONS.contains(&function);
        match closing_bracket(rest).filter(|_| is_known) {
            Some(end) => {
                return Some(Call {
                    range: start..start + length + end + 2,
                    function,
                    inner: &rest[1..end],
                });
            }
            None => start += if function == "$" { 2 } else { 1 },
        }
    }
}

/// The text with a name of the same length in the place of each macro.
pub fn masked(text: &str) -> String {
    let (mut masked, mut start) = (text.to_owned(), 0);
    while let Some(Call { range, .. }) = next_call(text, start) {
        start = range.end;
        masked.replace_range(range.clone(), &"_".repeat(range.len()));
    }
    masked
}
