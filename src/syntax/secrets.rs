//! HTCondor's private attributes. Whoever holds a claim id can run jobs on its slot, so their
//! values must reach no report, ledger or corpus. This works on text, which need not parse.

use std::ops::Range;

use bstr::ByteSlice;

use super::name_key;
use super::outline::{nesting, significant, xml_attribute_length};
use crate::model::{Form, Op, Program, Token, TokenKind};

/// The names that libcondor_utils 23.0.3 and 25.7.2 call private, and `PairedClaimId`, which
/// holds a claim id too.
const PRIVATE: [&str; 7] = [
    "capability",
    "childclaimids",
    "claimid",
    "claimidlist",
    "claimids",
    "pairedclaimid",
    "transferkey",
];
const PRIVATE_PREFIX: &str = "_condor_priv";
const KEYWORDS: [&str; 8] = ["true", "false", "undefined", "error", "is", "isnt", "null", "expr"];

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_private(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    PRIVATE.iter().any(|private| name == private.as_bytes()) || name.starts_with_str(PRIVATE_PREFIX)
}

/// Where each private name ends, wherever it stands.
fn private_words(text: &[u8]) -> impl Iterator<Item = usize> {
    let runs = text.chunk_by(|&left, &right| is_word_byte(left) == is_word_byte(right));
    let ends = runs.scan(0, |end, run| {
        *end += run.len();
        Some((*end, run))
    });
    ends.filter(|(_, run)| is_private(run)).map(|(end, _)| end)
}

pub fn names_a_secret(text: &[u8]) -> bool {
    private_words(text).next().is_some()
}

/// The rest of a string, from where it defines a private attribute, as code for `eval` may.
fn inside_string(string: &[u8]) -> Option<Range<usize>> {
    let defines = |&end: &usize| match string[end..].trim_ascii_start() {
        [b'=', next, ..] => !b"=?!".contains(next),
        _ => false,
    };
    private_words(string).find(defines).map(|end| end..string.len())
}

/// The private values among the tokens of the new syntax or of JSON, at any depth. `sign` stands
/// between a name and its value.
fn in_tokens(text: &[u8], sign: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut tokens) = (Vec::new(), significant(text).peekable());
    while let Some((start, token)) = tokens.next() {
        let Some((at, _)) =
            tokens.next_if(|(_, next)| next.text == sign && names_a_secret(&name_key(token.text)))
        else {
            let inner = inside_string(token.text).filter(|_| token.kind == TokenKind::String);
            found.extend(inner.map(|inner| start + inner.start..start + inner.end));
            continue;
        };
        let (mut depth, mut end) = (0, at + 1);
        // The nested ad of a GPU has a `Capability` that is its version, such as 8.0.
        let mut is_version = name_key(token.text) == b"capability";
        let goes_on = |token: &Token<'_>, depth| {
            depth > 0 || nesting(token.text) >= 0 && !matches!(token.text, b";" | b",")
        };
        while let Some((next, token)) = tokens.next_if(|(_, token)| goes_on(token, depth)) {
            is_version &= token.kind == TokenKind::Number && token.text.contains(&b'.');
            // After a quote that is never closed, nothing says where the value ends.
            let is_open = token.kind == TokenKind::Stray;
            let length = if is_open { text[next..].lines().next() } else { Some(token.text) };
            (depth, end) =
                (depth + nesting(token.text), end.max(next + length.map_or(0, <[u8]>::len)));
        }
        found.extend((!is_version).then_some(at + 1..end));
    }
    found
}

fn in_lines(text: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut start, mut is_wrapped) = (Vec::new(), 0, false);
    for line in text.lines_with_terminator() {
        let name = line.split_once_str("=").map_or(line, |(name, _)| name);
        let value = if is_wrapped { Some(0) } else { private_words(name).next() };
        // A string that a line leaves open goes on in the next, if a terminal has wrapped it.
        let quotes = line.find_iter("\"").count() - line.find_iter("\\\"").count();
        is_wrapped = value.is_some() && is_wrapped == quotes.is_multiple_of(2);
        let ranges = match value {
            Some(value) => Vec::from_iter(Some(value..line.len())),
            None if names_a_secret(line) => in_tokens(line, b"="),
            None => Vec::new(),
        };
        found.extend(ranges.into_iter().map(|range| start + range.start..start + range.end));
        start += line.len();
    }
    found
}

/// The text between the tags of each private `<a>` element, and what other text defines.
fn in_elements(text: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut start, mut private_until) = (Vec::new(), 0, 0);
    for run in text.chunk_by(|&before, &after| before != b'>' && after != b'<') {
        let end = start + run.len();
        if !run.starts_with(b"<") {
            let value = if start < private_until { Some(0..run.len()) } else { inside_string(run) };
            found.extend(value.map(|value| start + value.start..end));
        } else if names_a_secret(run) && !text[end..].starts_with(b"<r>") {
            let length = xml_attribute_length(&text[start..]).unwrap_or(text.len());
            private_until = private_until.max(start + length);
        }
        start = end;
    }
    found
}

fn secrets(program: &Program) -> Vec<Range<usize>> {
    match program.settings.form {
        Form::Long => in_lines(&program.text),
        Form::Xml => in_elements(&program.text),
        Form::Json => in_tokens(&program.text, b":"),
        Form::New if program.settings.op == Op::Edit => {
            [b",", b"="].map(|sign| in_tokens(&program.text, sign)).concat()
        }
        Form::New => in_tokens(&program.text, b"="),
    }
}

pub fn has_secrets(program: &Program) -> bool {
    !secrets(program).is_empty()
}

/// Overwrites letters with `x` and digits with `1`. Escapes and keywords stay valid.
fn overwrite(mut rest: &mut [u8], form: Form) {
    while !rest.is_empty() {
        let word = rest.iter().take_while(|&&byte| is_word_byte(byte)).count();
        let is_keyword = |keyword: &&str| rest[..word].eq_ignore_ascii_case(keyword.as_bytes());
        let entities = ["&amp;", "&lt;", "&gt;", "&quot;", "&apos;"];
        let entity = entities.iter().find(|entity| rest.starts_with_str(entity));
        let (kept, replaced) = match (&*rest, entity) {
            (_, Some(entity)) => (entity.len(), 0),
            ([b'\\', b'u', _, _, _, _, ..], _) if form == Form::Json => {
                rest[2..6].copy_from_slice(b"0078");
                (6, 0)
            }
            ([b'&', b'#', ..], _) if form == Form::Xml => {
                rest[..2].fill(b'x');
                (2, 0)
            }
            ([b'\\', b'\\' | b'b' | b'f' | b'n' | b'r' | b't', ..], _) => (2, 0),
            _ if KEYWORDS.iter().any(is_keyword) => (word, 0),
            _ => (0, word.max(1)),
        };
        for byte in &mut rest[..replaced] {
            match byte {
                b'0'..=b'9' => *byte = b'1',
                b'a'..=b'z' | b'A'..=b'Z' | 0x80.. => *byte = b'x',
                _ => {}
            }
        }
        rest = &mut rest[kept + replaced..];
    }
}

/// The program with a stand-in for each private value. It has the same length and punctuation, so
/// most programs that differ with the real value differ with this one too.
pub fn without_secrets(mut program: Program) -> Program {
    for range in secrets(&program) {
        overwrite(&mut program.text[range], program.settings.form);
    }
    program
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Op, Settings};

    #[test]
    fn only_private_values_are_overwritten() {
        for (form, text, expected) in [
            (
                Form::Long,
                "A = 2\nclaimID = \"<9.8>#k[a=\\\"b\\\";]c\"\nB = 3",
                "A = 2\nclaimID = \"<1.1>#x[x=\\\"x\\\";]x\"\nB = 3",
            ),
            (Form::Long, "ClaimId = \"ab\ncd=\nef\"\nB = 3", "ClaimId = \"xx\nxx=\nxx\"\nB = 3"),
            (Form::Long, "103 1.0 TransferKey \"ab\"", "103 1.0 TransferKey \"xx\""),
            (
                Form::Long,
                "G = [Capability = 8.6; ClaimId = \"a\"; b = 2]",
                "G = [Capability = 8.6; ClaimId = \"x\"; b = 2]",
            ),
            (
                Form::Long,
                "PublicClaimId = \"a\"\nS = ClaimId == \"b\"",
                "PublicClaimId = \"a\"\nS = ClaimId == \"b\"",
            ),
            (
                Form::New,
                "[ChildClaimIds={\"a\",\"b\"};c=2;'_condor_privK'=73]",
                "[ChildClaimIds={\"x\",\"x\"};c=2;'_condor_privK'=11]",
            ),
            (
                Form::New,
                "[Capability=\"a\\nb\";ClaimIds=undefined]",
                "[Capability=\"x\\nx\";ClaimIds=undefined]",
            ),
            (Form::New, "['MY.ClaimId'=\"a\"]", "['MY.ClaimId'=\"x\"]"),
            (Form::New, "[ClaimId=\"a;b]c\nd=2]", "[ClaimId=\"x;x]x\nd=2]"),
            (
                Form::Json,
                r#"{"ClaimId":"a\u00e9","b":"\/Expr([ClaimId = \"k\"])\/"}"#,
                r#"{"ClaimId":"x\u0078","b":"\/Expr([ClaimId = \"x\"])\/"}"#,
            ),
            (
                Form::Xml,
                r#"<c><a n="ClaimId"><s>&lt;a</s></a><a n="b"><s>c</s></a></c>"#,
                r#"<c><a n="ClaimId"><s>&lt;x</s></a><a n="b"><s>c</s></a></c>"#,
            ),
        ] {
            let program = Program::new(&Settings::default().with(Op::Evaluate, form), text);
            assert_eq!(has_secrets(&program), text != expected, "{text}");
            assert_eq!(without_secrets(program).text.as_bstr(), expected);
        }
    }

    proptest::proptest! {
        #[test]
        fn any_text_keeps_its_length(text in r#"(ClaimId|<a n=|</a>|u00|&#|[\\"'=:;,<>\[\]{}a \n]){0,24}"#) {
            for form in [Form::New, Form::Long, Form::Json, Form::Xml] {
                let program = Program::new(&Settings::default().with(Op::Evaluate, form), &*text);
                super::super::Outline::of(&program);
                assert_eq!(without_secrets(program).text.len(), text.len());
            }
        }
    }
}
