//! Escapes and shortens untrusted text, so that a terminal or a shell treats it only as text.

use std::fmt::Write;

use sha2::{Digest, Sha256};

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
    out
}

/// As [`printable`], but keeping the line breaks.
pub fn printable_lines(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().split(|&byte| byte == b'\n').map(printable).collect::<Vec<_>>().join("\n")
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
    let mut format = String::new();
    for &byte in bytes {
        match byte {
            b'\n' => format.push_str("\\n"),
            b'%' | b'\\' => format.extend([char::from(byte); 2]),
            b' '..=b'~' => format.push(byte.into()),
            _ => write!(format, "\\{byte:03o}").expect("a string accepts every write"),
        }
    }
    format!("printf {}", shell_word(&format))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Twelve hex digits that stand for these bytes.
pub fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes)[..6])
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
        let bytes: Vec<u8> = b"//$(id) `id` ".iter().copied().chain(0..=255).collect();
        let output =
            std::process::Command::new("sh").args(["-c", &printf_command(&bytes)]).output();
        assert_eq!(output.unwrap().stdout, bytes);
    }
}
