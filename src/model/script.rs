//! The programs of `--op edit`: steps such as `insert(job, Cpus, 4)` and `chain(job, cluster)`.
//! docs/operations.md says what each does.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::token::{TokenKind, tokens};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    EnumString,
    IntoStaticStr,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
#[serde(rename_all = "camelCase")]
pub enum Verb {
    Insert,
    Set,
    Evaluate,
    Delete,
    Remove,
    Owns,
    PruneAttr,
    IsDirty,
    MarkDirty,
    MarkClean,
    Update,
    UpdateFromChain,
    Copy,
    CopyFromChain,
    Move,
    Chain,
    Same,
    Unchain,
    Prune,
    Clear,
    Track,
    Untrack,
    CleanAll,
}

/// What a step names after its ad.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    OtherAd,
    Name,
    Expression,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step<'t> {
    pub verb: Verb,
    /// Ads are numbered in the order of their first mention. A step with one ad has it as both.
    pub ad: usize,
    pub other: usize,
    /// These are empty where the verb takes none.
    pub name: &'t [u8],
    pub expression: &'t [u8],
}

impl Verb {
    pub fn all() -> Vec<Verb> {
        Verb::VARIANTS.into()
    }

    pub fn named(word: &[u8]) -> Option<Verb> {
        std::str::from_utf8(word).ok()?.parse().ok()
    }

    pub fn operands(self) -> &'static [Operand] {
        use Verb::*;
        match self {
            Insert | Set => &[Operand::Name, Operand::Expression],
            Evaluate => &[Operand::Expression],
            Delete | Remove | Owns | PruneAttr | IsDirty | MarkDirty | MarkClean => {
                &[Operand::Name]
            }
            Update | UpdateFromChain | Copy | CopyFromChain | Move | Chain | Same => {
                &[Operand::OtherAd]
            }
            Unchain | Prune | Clear | Track | Untrack | CleanAll => &[],
        }
    }
}

impl Step<'_> {
    /// An ad in the new syntax with the step's expression as `a`, or nothing.
    pub fn holder(&self) -> Vec<u8> {
        if self.expression.is_empty() {
            Vec::new()
        } else {
            [b"[a=", self.expression, b"]"].concat()
        }
    }
}

/// A step's verb, and the text of its arguments.
pub type Call<'t> = (Verb, Vec<&'t [u8]>);

pub fn calls(text: &[u8]) -> Option<Vec<Call<'_>>> {
    let (mut calls, mut verb, mut arguments) = (Vec::new(), None, Vec::new());
    let (mut depth, mut at, mut start) = (0, 0, 0);
    for token in tokens(text) {
        let end = at + token.text.len();
        match (depth, token.text) {
            _ if matches!(token.kind, TokenKind::Space | TokenKind::Comment) => {}
            (0, b";") if verb.is_none() => {}
            (0, b"(") if verb.is_some() => (depth, start) = (1, end),
            (0, word) if verb.is_none() => verb = Some(Verb::named(word)?),
            (0, _) | (1, b";" | b"]" | b"}") | (_, b"\0") => return None,
            (1, b"," | b")") => {
                arguments.push(&text[start..at]);
                start = end;
                if token.text == b")" {
                    depth = 0;
                    calls.push((verb.take()?, std::mem::take(&mut arguments)));
                }
            }
            (_, b"(" | b"[" | b"{") => depth += 1,
            (_, b")" | b"]" | b"}") => depth -= 1,
            _ => {}
        }
        at = end;
    }
    verb.is_none().then_some(calls)
}

fn word(text: &[u8]) -> Option<&[u8]> {
    let (text, keywords) =
        (text.trim_ascii(), ["true", "false", "undefined", "error", "is", "isnt"]);
    let is_word = tokens(text)
        .next()
        .is_some_and(|token| token.kind == TokenKind::Word && token.text == text);
    (is_word && !keywords.iter().any(|keyword| text.eq_ignore_ascii_case(keyword.as_bytes())))
        .then_some(text)
}

/// `None` for a malformed script. Its expressions are for the engines to judge.
pub fn steps(text: &[u8]) -> Option<Vec<Step<'_>>> {
    let mut ads: Vec<&[u8]> = Vec::new();
    let mut number = |text| {
        let name = word(text)?;
        let known = ads.iter().position(|ad| ad.eq_ignore_ascii_case(name));
        ads.extend(known.is_none().then_some(name));
        Some(known.unwrap_or(ads.len() - 1))
    };
    let mut steps = Vec::new();
    for (verb, arguments) in calls(text)? {
        let (first, rest) =
            arguments.split_first().filter(|(_, rest)| rest.len() == verb.operands().len())?;
        let ad = number(first)?;
        let mut step = Step { verb, ad, other: ad, name: b"", expression: b"" };
        for (operand, &text) in verb.operands().iter().zip(rest) {
            match operand {
                Operand::OtherAd => step.other = number(text).filter(|other| *other != ad)?,
                Operand::Name => step.name = word(text)?,
                Operand::Expression if text.is_empty() => return None,
                Operand::Expression => step.expression = text,
            }
        }
        steps.push(step);
    }
    Some(steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ads_are_numbered_and_expressions_are_kept_as_written() {
        let read =
            steps(b"insert(job, x, f(1, {2})) // c\nCHAIN(cluster,JOB); prune(job)").unwrap();
        let plain = |verb, ad, other| Step { verb, ad, other, name: b"", expression: b"" };
        let insert = Step { name: b"x", expression: b" f(1, {2})", ..plain(Verb::Insert, 0, 0) };
        assert_eq!(read, [insert, plain(Verb::Chain, 1, 0), plain(Verb::Prune, 0, 0)]);
    }

    #[test]
    fn a_malformed_script_has_no_steps() {
        for text in [
            "prune",
            "prune(a",
            "prune()",
            "prune(a,b)",
            "move(a,A)",
            "what(a)",
            "(a)",
            "delete(a,1)",
            "evaluate(a,)",
            "evaluate(a,1;b=2)",
            "evaluate(a,1][)",
        ] {
            assert_eq!(steps(text.as_bytes()), None, "{text}");
        }
    }
}
