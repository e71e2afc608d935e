//! Escapes and shortens untrusted text, so that a terminal or a shell treats it only as text.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::repetition::runs;

/// One line for a terminal: control characters and bytes that are not UTF-8 become escapes.
pub fn printable(bytes: impl AsRef<[u8]>) -> String {
    let mut out = String::new();
    for chunk in bytes.as_ref().utf8_chunks() {
        for character in chunk.valid().chars() {
            let reorders = matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
            if character.is_control() || reorders {
                out.extend(character.escape_default());
            } else {
                out.push(character);
            }
        }
        out.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    // The older form of a CI job's commands, `##[error]`, works anywhere in a line.
    if out.contains("##[") { out.replace("##[", "##\\[") } else { out }
}

/// As [`printable`], but keeping the line breaks.
pub fn printable_lines(bytes: impl AsRef<[u8]>) -> String {
    let line = |line| {
        // In a CI job's log, `::error::` is a command if only spaces stand before it.
        let text = printable(line);
        if text.trim_start().starts_with("::") { text.replacen(':', "\\:", 1) } else { text }
    };
    bytes.as_ref().split(|&byte| byte == b'\n').map(line).collect::<Vec<_>>().join("\n")
}

/// A program as it can be copied from a terminal or a page: the text itself, or where showing would
/// change that, a shell command that writes it.
pub fn pasteable(program: &[u8]) -> String {
    let shown = printable_lines(program);
    // Lines are indented for display, which would change a string that spans two.
    let lines = 1 + usize::from(program.starts_with(b"//!"));
    let is_safe = shown.as_bytes() == program
        && shown.split('\n').count() <= lines
        && shown.trim() == shown
        && runs(program).is_empty();
    if is_safe { shown } else { printf_command(program) }
}

/// Cuts text that would swamp a report.
pub fn clipped(mut text: String, characters: usize) -> String {
    if let Some((at, _)) = text.char_indices().nth(characters) {
        text.truncate(at);
        text.push('…');
    }
    text
}

/// One word for a POSIX shell.
pub fn shell_word(text: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"@%+=:,./-_".contains(&byte);
    if !text.is_empty() && text.bytes().all(plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', "'\\''"))
    }
}

/// A shell command, in printable ASCII, that writes these bytes.
pub fn printf_command(bytes: &[u8]) -> String {
    let print = |bytes| format!("printf {}", shell_word(&printf_format(bytes)));
    let (mut commands, mut done) = (Vec::new(), 0);
    for run in runs(bytes) {
        // The format is used once for each argument, and `%.0s` prints nothing of it.
        let format = shell_word(&format!("%.0s{}", printf_format(run.piece(bytes))));
        commands.extend((done < run.start).then(|| print(&bytes[done..run.start])));
        commands.push(format!("printf {format} $(seq {})", run.count));
        done = run.range().end;
    }
    if commands.is_empty() {
        return print(bytes);
    }
    commands.extend((done < bytes.len()).then(|| print(&bytes[done..])));
    format!("{{ {}; }}", commands.join("; "))
}

fn printf_format(bytes: &[u8]) -> String {
    let mut format = String::new();
    for &byte in bytes {
        match byte {
            b'\n' => format.push_str("\\n"),
            b'%' | b'\\' => format.extend([char::from(byte); 2]),
            b'[' if format.ends_with("##") => format.push_str("\\133"),
            // It would start an option.
            b'-' if format.is_empty() => format.push_str("\\055"),
            b' '..=b'~' => format.push(byte.into()),
            _ => write!(format, "\\{byte:03o}").expect("a string accepts every write"),
        }
    }
    format
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Twelve hex digits that stand for these bytes.
pub fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes)[..6])
}

/// The nearest of the known words, as a remark in parentheses. It is empty if none is near.
pub fn did_you_mean<'k>(word: &str, known: impl IntoIterator<Item = &'k str>) -> String {
    const NEAR: f64 = 0.6;
    const MOST: usize = 3;
    let word = word.to_ascii_lowercase();
    let likeness = |other: &str| match other.to_ascii_lowercase() {
        other if other.contains(&word) => 1.0,
        other => strsim::normalized_damerau_levenshtein(&word, &other),
    };
    let mut near: Vec<_> = known.into_iter().map(|other| (likeness(other), other)).collect();
    near.retain(|(likeness, _)| *likeness >= NEAR);
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then((a.1.len(), a.1).cmp(&(b.1.len(), b.1))));
    near.dedup();
    let words: Vec<_> =
        near.iter().take(MOST).map(|(_, other)| format!("`{}`", printable(other))).collect();
    if words.is_empty() {
        String::new()
    } else {
        format!(" (did you mean {}?)", words.join(" or "))
    }
}

/// `1 entry`, `2 entries`.
pub fn counted(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        _ => format!("{count} {noun}{}", if noun.ends_with("ch") { "es" } else { "s" }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_bytes_never_reach_a_terminal() {
        assert_eq!(
            printable(b"a\x1b[2J\n\xff\xc3\xa9\xc2\x9b"),
            "a\\u{1b}[2J\\n\\xff\u{e9}\\u{9b}"
        );
    }

    #[test]
    fn a_shell_gives_back_every_byte() {
        let bytes: Vec<u8> = b"//$(id) `id` "
            .iter()
            .copied()
            .chain(0..=255)
            .chain(b"%\\'".repeat(99))
            .chain(*b"-1")
            .collect();
        let output =
            std::process::Command::new("sh").args(["-c", &printf_command(&bytes)]).output();
        assert_eq!(output.unwrap().stdout, bytes);
    }
}
