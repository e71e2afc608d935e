//! The names of findings. They hold no name, literal, position or count, so that every hit
//! of one bug gets the same one.

use std::fmt;
use std::str::FromStr;

use anyhow::Context;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use crate::canon;
use crate::engines::Outcome;
use crate::program::Op;
use crate::syntax::{Kind, Node, is_scope_word, name_key};

/// Raise this when a reproducer would be signed differently. `ledger recheck` then re-signs.
pub const RULES: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Class {
    Value,
    Acceptance,
    Crash,
    Timeout,
    Panic,
    Unstable,
    Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Phase {
    Parse,
    Evaluate,
    Force,
    Nested,
    Print,
    ReadBack,
    Flatten,
    References,
    Match,
    Teardown,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Signature {
    pub class: Class,
    pub phase: Phase,
    pub construct: String,
}

/// Tells apart bugs that share a construct. It is written `int,real -> int/error`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Variant {
    pub operands: Vec<String>,
    pub outcomes: [String; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub signature: Signature,
    pub variant: Variant,
}

impl Phase {
    pub fn of(op: Op) -> Phase {
        match op {
            Op::Evaluate => Phase::Evaluate,
            Op::Match => Phase::Match,
            Op::Flatten => Phase::Flatten,
            Op::References => Phase::References,
            Op::Tree => Phase::Parse,
            Op::PrintNew | Op::PrintLong | Op::PrintJson | Op::PrintXml => Phase::Print,
        }
    }
}

impl Key {
    pub fn new(
        class: Class,
        phase: Phase,
        construct: String,
        operands: Vec<String>,
        outcomes: &[Outcome; 2],
    ) -> Key {
        // What the healthy side answers says nothing about why the other one died.
        let kind = |outcome: &Outcome| {
            if class == Class::Value { kind_of(outcome) } else { outcome.word().into() }
        };
        let variant = Variant { operands, outcomes: outcomes.each_ref().map(kind) };
        Key { signature: Signature { class, phase, construct }, variant }
    }
}

pub fn kind_of(outcome: &Outcome) -> String {
    outcome.value().map_or(outcome.word(), |value| canon::kind(&value)).into()
}

/// A variant's outcome where the right value is known: whether a side has it.
pub fn fate(is_right: bool) -> String {
    if is_right { "kept" } else { "lost" }.into()
}

impl Variant {
    /// Whether this pattern names the variant. `*` stands for one operand's kind.
    pub fn covers(&self, other: &Variant) -> bool {
        let fits = |(pattern, kind): (&String, &String)| pattern == "*" || pattern == kind;
        self.outcomes == other.outcomes
            && self.operands.len() == other.operands.len()
            && self.operands.iter().zip(&other.operands).all(fits)
    }
}

/// The operator, function or literal form at the top of an expression.
pub fn construct(node: &Node) -> String {
    let name = name_key(&node.text).to_str_lossy().into_owned();
    match node.kind {
        Kind::Literal => format!("literal:{}", literal_form(&node.text).0),
        Kind::Name if is_scope_word(&node.text) || name == "currenttime" => {
            format!("reference:{name}")
        }
        Kind::Name => "reference".into(),
        Kind::Rooted => "reference:rooted".into(),
        Kind::Unary => format!("unary:{name}"),
        Kind::Binary if name == "=?=" => "operator:is".into(),
        Kind::Binary if name == "=!=" => "operator:isnt".into(),
        Kind::Binary => format!("operator:{name}"),
        Kind::Elvis => "operator:?:".into(),
        Kind::Conditional => "conditional".into(),
        Kind::Select => "select".into(),
        Kind::Subscript => "subscript".into(),
        Kind::Call if classad::function_names().any(|known| known.eq_ignore_ascii_case(&name)) => {
            format!("call:{name}")
        }
        Kind::Call => "call:unknown".into(),
        Kind::Group => "parentheses".into(),
        Kind::List => "list".into(),
        Kind::Ad | Kind::Attribute | Kind::Program => "ad".into(),
    }
}

/// A literal's kind, and what is unusual about its spelling.
pub fn literal_form(text: &[u8]) -> (&'static str, &'static str) {
    let lower = text.to_ascii_lowercase();
    let digits = lower.strip_prefix(b"-").unwrap_or(&lower);
    let has = |bytes: &str| digits.find_byteset(bytes).is_some();
    let octal_escape = |pair: &[u8]| pair[0] == b'\\' && pair[1].is_ascii_digit();
    match digits {
        b"true" | b"false" => ("boolean", if lower == text { "plain" } else { "capitals" }),
        b"undefined" => ("undefined", if lower == text { "plain" } else { "capitals" }),
        b"error" => ("error", if lower == text { "plain" } else { "capitals" }),
        [b'"', inner @ .., _] if inner.replace("\\\\", "").replace("\\\"", "").contains(&b'"') => {
            ("string", "adjacent")
        }
        [b'"', ..] if digits.windows(2).any(octal_escape) => ("string", "octal-escape"),
        [b'"', ..] if has("\\") => ("string", "escape"),
        [b'"', ..] if !digits.iter().all(|byte| matches!(byte, b' '..=b'~')) => {
            ("string", "raw-byte")
        }
        [b'"', ..] => ("string", "plain"),
        [b'0', b'x', ..] => (if has(".") { "real" } else { "integer" }, "hexadecimal"),
        _ if digits.iter().any(|byte| byte.is_ascii_alphabetic() && *byte != b'e') => {
            ("suffixed", "number")
        }
        [.., b'.' | b'e' | b'+' | b'-'] => ("real", "unfinished"),
        _ if has("e") => ("real", "exponent"),
        [b'.', ..] => ("real", "leading-point"),
        _ if has(".") => ("real", "plain"),
        [b'0', _, ..] => ("integer", "leading-zero"),
        _ if text.to_str_lossy().parse::<i64>().is_err() => ("integer", "out-of-range"),
        _ => ("integer", if digits.len() < text.len() { "negative" } else { "plain" }),
    }
}

/// What is unusual about the names of an ad's attributes.
pub fn name_form(ad: &Node) -> &'static str {
    let mut keys = std::collections::HashSet::new();
    if !ad.keyed().all(|(key, _)| keys.insert(key)) {
        "repeated-name"
    } else if ad.children.iter().any(|attribute| attribute.text.starts_with(b"'")) {
        "quoted-name"
    } else if ad.children.is_empty() {
        "empty"
    } else {
        "plain-name"
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!(
            "{}/{}/{}",
            self.class,
            self.phase,
            crate::text::printable(&self.construct)
        ))
    }
}

impl FromStr for Signature {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Signature> {
        let parse = || {
            let (class, rest) = text.split_once('/')?;
            let (phase, construct) = rest.split_once('/')?;
            Some(Signature {
                class: class.parse().ok()?,
                phase: phase.parse().ok()?,
                construct: construct.into(),
            })
        };
        parse().context("a signature is class/phase/construct, such as value/evaluate/call:pow")
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{} -> {}", self.operands.join(","), self.outcomes.join("/"));
        out.pad(&crate::text::printable(text.trim_start()))
    }
}

impl FromStr for Variant {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Variant> {
        let parse = || {
            let (operands, outcomes) = text.rsplit_once("->")?;
            let outcomes: [&str; 2] =
                outcomes.split_once('/').filter(|_| !outcomes.contains('*'))?.into();
            let operands = operands.split(',').map(str::trim).filter(|kind| !kind.is_empty());
            Some(Variant {
                operands: operands.map(Into::into).collect(),
                outcomes: outcomes.map(|kind| kind.trim().into()),
            })
        };
        parse().context("a variant is `operand kinds -> left/right`, such as `int,* -> int/error`; only an operand may be `*`")
    }
}

macro_rules! stored_as_text {
    ($($kind:ty),*) => {$(
        impl From<$kind> for String {
            fn from(value: $kind) -> String {
                value.to_string()
            }
        }

        impl TryFrom<String> for $kind {
            type Error = anyhow::Error;

            fn try_from(text: String) -> anyhow::Result<$kind> {
                text.parse()
            }
        }
    )*};
}

stored_as_text!(Signature, Variant);
