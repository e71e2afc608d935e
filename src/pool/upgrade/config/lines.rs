//! Cuts configuration into entries: it joins continued lines and `@=` blocks, and drops comments.

#[derive(Debug)]
pub enum Entry {
    Definition {
        name: String,
        value: String,
        is_block: bool,
    },
    If,
    EndIf,
    Queue,
    /// `else`, a message, and the like.
    Harmless,
    Include(String),
    Command,
    /// `use ROLE : Execute`
    Template,
    Unended,
    /// Such as a statement of a transform.
    Other(String),
}

impl Entry {
    /// How many `if` are open after it.
    pub fn conditions_after(&self, before: usize) -> usize {
        match self {
            Entry::If => before + 1,
            Entry::EndIf => before.saturating_sub(1),
            _ => before,
        }
    }
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

fn is_name(name: &str) -> bool {
    let plain = name.strip_prefix('+').unwrap_or(name);
    !plain.is_empty()
        && plain.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte))
}

fn entry(line: &str) -> Entry {
    let (word, rest) = line.split_at(line.find([' ', '\t', ':', '=']).unwrap_or(line.len()));
    let definition = |value: &str| Entry::Definition {
        name: word.into(),
        value: value.trim().into(),
        is_block: false,
    };
    match (&*word.to_ascii_lowercase(), rest.trim_start()) {
        (_, rest) if is_name(word) && rest.starts_with('=') => definition(&rest[1..]),
        ("if", _) => Entry::If,
        ("endif", _) => Entry::EndIf,
        ("queue", _) => Entry::Queue,
        ("else" | "elif" | "error" | "warning", _) => Entry::Harmless,
        ("use", _) => Entry::Template,
        ("include" | "@include", rest) => match rest.split_once(':') {
            Some((how, file)) if !how.contains("command") && !file.ends_with('|') => {
                Entry::Include(file.trim().into())
            }
            _ => Entry::Command,
        },
        // An old spelling of a definition.
        (_, rest) if is_name(word) && rest.starts_with(':') => definition(&rest[1..]),
        _ => Entry::Other(line.into()),
    }
}

/// Each entry with the number of its first line, of which the text's own is `first`.
pub fn entries(text: &str, first: u64) -> Vec<(u64, Entry)> {
    let unix = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut lines, mut found) = ((first..).zip(unix.lines()), Vec::new());
    while let Some((number, line)) =
        lines.find(|(_, line)| !line.trim().is_empty() && !is_comment(line))
    {
        let mut whole = line.trim().to_owned();
        while whole.ends_with('\\') {
            whole.pop();
            whole += lines.find(|(_, line)| !is_comment(line)).map_or("", |(_, line)| line.trim());
        }
        let block = whole.split_once("@=").filter(|(name, _)| is_name(name.trim_end()));
        let own = match block {
            Some((name, tag)) => {
                let end = format!("@{}", tag.trim());
                let is_ended = lines.clone().any(|(_, line)| line.trim() == end);
                let inside =
                    lines.by_ref().map(|(_, line)| line).take_while(|line| line.trim() != end);
                let body: Vec<_> = inside.collect();
                let (name, value) = (name.trim_end().into(), body.join("\n"));
                found.extend((!is_ended).then_some((number, Entry::Unended)));
                Entry::Definition { name, value, is_block: true }
            }
            None => entry(whole.trim_end()),
        };
        // The items of `queue … from (` follow on lines of their own.
        if matches!(own, Entry::Queue) && whole.trim_end().ends_with('(') {
            lines.find(|(_, line)| line.trim() == ")");
        }
        found.push((number, own));
    }
    found
}
