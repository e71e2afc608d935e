//! What is unusual about how a program is written, and the same program without that.

use std::collections::HashMap;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::construct::{construct, literal_form, usual_name};
use super::parse::Unexpected;
use super::{Kind, Node, is_plain_name, markup, name_key, parse, parse_expression, string_value};
use crate::model::{Form, Op, Program, Token, TokenKind, script, tokens};

const MALFORMED: &str = "malformed";

/// Such as `comment` and `block`, or `list` and `malformed`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Feature {
    pub construct: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

impl Feature {
    pub fn new(construct: impl Into<String>, detail: &str) -> Feature {
        Feature { construct: construct.into(), detail: detail.into() }
    }

    pub fn malformed(construct: impl Into<String>) -> Feature {
        Feature::new(construct, MALFORMED)
    }

    pub fn is_malformed(&self) -> bool {
        self.detail == MALFORMED
    }
}

/// The tree that a program means. JSON and XML go through a reader that is neither engine's.
pub fn meaning(program: &Program) -> Option<Node> {
    Node::of(markup::plain(program).as_ref().unwrap_or(program))
}

/// The features that a text has and its tree has not, the most telling first. There is always one.
pub fn text_features(program: &Program) -> Vec<Feature> {
    let text = &program.text;
    let mut features = match program.settings.form {
        Form::Json | Form::Xml => return markup::features(program),
        Form::New if program.settings.op == Op::Edit => {
            let steps = script::steps(text).unwrap_or_default();
            let faults = steps.iter().filter_map(|step| {
                parse_expression(step.expression).err().filter(|_| !step.expression.is_empty())
            });
            faults.flat_map(malformations).collect()
        }
        Form::New => {
            program.each_ad().filter_map(|ad| parse(ad).err()).flat_map(malformations).collect()
        }
        Form::Long => text.lines().flat_map(line_features).collect::<Vec<_>>(),
    };
    let has = |test: fn(&Token<'_>) -> bool| tokens(text).find(test);
    if let Some(comment) = has(|token| token.kind == TokenKind::Comment) {
        let style = if comment.text.starts_with(b"//") { "line" } else { "block" };
        features.push(Feature::new("comment", style));
    }
    if has(|token| token.text == b";").is_some() {
        features.push(Feature::new("token:;", ""));
    }
    if has(|token| token.kind == TokenKind::Space && token.text != b" ").is_some() {
        features.push(Feature::new("spacing", "control"));
    }
    if let Some(literal) = has(|token| token.kind == TokenKind::String) {
        let (kind, spelling) = literal_form(literal.text);
        features.push(Feature::new(format!("literal:{kind}"), spelling));
    }
    features.push(Feature::new("spacing", ""));
    features
}

/// Whether a line of the long form has a name that the new syntax would have to quote.
pub fn has_odd_name(program: &Program) -> bool {
    let is_odd = |line| line_features(line).contains(&Feature::new("name", ""));
    program.settings.form == Form::Long && program.text.lines().any(is_odd)
}

fn line_features(line: &[u8]) -> Vec<Feature> {
    let (name, value) = line.split_once_str("=").unwrap_or((line, b""));
    match parse_expression(value) {
        _ if matches!(line.trim_ascii(), [] | [b'#', ..]) => Vec::new(),
        _ if !is_plain_name(name.trim_ascii()) => vec![Feature::new("name", "")],
        Err(fault) => malformations(fault),
        Ok(_) => Vec::new(),
    }
}

/// Reduction strips every construct that a fault does not need, so the outermost one that is
/// left is the one whose parser goes wrong.
fn malformations(fault: Unexpected<'_>) -> Vec<Feature> {
    let named = |kind: Kind| match kind {
        Kind::Call => "call".into(),
        Kind::Binary | Kind::Unary => "operator".into(),
        other => construct(&Node::new(other, "", [])),
    };
    let token = match fault.token.map(|token| (token.kind, token.text)) {
        None => "token:end",
        Some((TokenKind::Stray, b"/")) => "comment",
        Some((TokenKind::Stray, _)) => "token:stray",
        Some((TokenKind::Symbol, _)) => "token:symbol",
        Some(_) => "token:operand",
    };
    let mut constructs: Vec<String> =
        fault.inside.into_iter().map(named).chain([token.into()]).collect();
    // A comment that never ends swallows the rest of every construct around it.
    constructs.sort_by_key(|construct| construct != "comment");
    constructs.into_iter().map(Feature::malformed).collect()
}

/// For a string or a quoted name with an escape that its character does not need: the class of the first
/// such escape, and the token with the bare character in place of each of that class. An engine that
/// mistreats `\q` does so whatever the letter.
fn without_rare_escapes(token: &[u8]) -> Option<(&'static str, Vec<u8>)> {
    let (mut rest, mut usual, mut found) = (token, Vec::new(), None);
    while let Some(at) = rest.find_byte(b'\\') {
        usual.extend(&rest[..at]);
        let (length, rare) = match rest[at + 1..] {
            [b'0' | b'1', b'0'..=b'7', b'0'..=b'7', ..] => {
                let digits = rest[at + 1..at + 4].iter();
                let byte = digits.fold(0, |value, digit| value * 8 + (digit - b'0'));
                (
                    4,
                    (byte.is_ascii_graphic() && !b"\\\"'".contains(&byte))
                        .then_some(("octal", byte)),
                )
            }
            [byte, ..] => {
                (2, (!b"abfnrtv\\\"'?01234567".contains(&byte)).then_some(("unknown", byte)))
            }
            [] => (1, None),
        };
        match rare.filter(|(class, _)| class == found.get_or_insert(*class)) {
            Some((_, byte)) => usual.push(byte),
            None => usual.extend(&rest[at..at + length]),
        }
        rest = &rest[at + length..];
    }
    Some((found?, [&usual, rest].concat()))
}

/// What is unusual about one node's spelling, and its usual spelling.
fn respelled(node: &Node) -> Option<(Feature, Node)> {
    let with = |text: &[u8]| Node { text: text.into(), ..node.clone() };
    let lower = node.text.to_ascii_lowercase();
    if let Some((class, usual)) = without_rare_escapes(&node.text) {
        return Some((Feature::new("escape", class), with(&usual)));
    }
    Some(match node.kind {
        Kind::Attribute | Kind::Name | Kind::Rooted | Kind::Select | Kind::Call
            if node.text.starts_with(b"'") =>
        {
            let key = name_key(&node.text);
            let place = match node.kind {
                Kind::Select => "after-dot",
                Kind::Call => "function",
                _ if key.iter().any(|byte| b"\"\\".contains(byte)) => "quote-or-backslash",
                _ => "attribute",
            };
            let plain = format!("q{}", crate::text::hex(&key)).into_bytes();
            (
                Feature::new("quoted-name", place),
                with(if is_plain_name(&key) { &key } else { &plain }),
            )
        }
        Kind::Call => {
            let usual = usual_name(&node.text).filter(|usual| usual.as_bytes() != node.text)?;
            (Feature::new("capitals", "function"), with(usual.as_bytes()))
        }
        Kind::Attribute | Kind::Name | Kind::Rooted | Kind::Select if lower != node.text => {
            (Feature::new("capitals", "name"), with(&lower))
        }
        Kind::Binary if lower != node.text => (Feature::new("capitals", "operator"), with(&lower)),
        Kind::Literal => {
            let (kind, spelling) = literal_form(&node.text);
            // What a string holds is a matter of its value, and is generalised as one.
            if matches!(spelling, "plain" | "negative")
                || kind == "string" && spelling != "adjacent"
            {
                return None;
            }
            let usual = node.value_alone().map_or("0".into(), |value| value.to_string());
            let usual = parse_expression(usual.as_bytes()).ok().filter(|usual| usual != node)?;
            (Feature::new(format!("literal:{kind}"), spelling), usual)
        }
        _ => return None,
    })
}

impl Node {
    /// The unusual spellings in a tree, each once.
    pub fn features(&self) -> Vec<Feature> {
        let mut features = Vec::new();
        self.visit(&mut |node| features.extend(respelled(node).map(|(feature, _)| feature)));
        features.sort();
        features.dedup();
        features
    }

    /// The tree with the usual spelling wherever it has this feature.
    pub fn without(&self, feature: &Feature) -> Node {
        let (mut tree, mut renamed) = (self.clone(), HashMap::new());
        tree.visit_mut(&mut |node| {
            if let Some((_, usual)) = respelled(node).filter(|(found, _)| found == feature) {
                let key = name_key(&node.text);
                if node.kind == Kind::Attribute && key != name_key(&usual.text) {
                    renamed.insert(key, usual.text.clone());
                }
                *node = usual;
            }
        });
        // `ad["name"]` must still find an attribute that had to get another name.
        tree.visit_mut(&mut |node| {
            if let (Kind::Subscript, [_, index]) = (&node.kind, &mut node.children[..])
                && let Some(name) = string_value(&index.text).filter(|_| index.is_string())
                && let Some(plain) = renamed.get(&name.to_ascii_lowercase())
            {
                index.text = [b"\"", &plain[..], b"\""].concat();
            }
        });
        tree
    }

    /// The tree with parentheses around every operator that is an operand of another.
    pub fn fully_grouped(&self) -> Node {
        let mut tree = self.clone();
        tree.visit_mut(&mut |node| {
            if node.takes_bare_operands() {
                let operators = node.children.iter_mut().filter(|child| child.is_operator());
                operators.for_each(|child| *child = child.clone().group());
            }
        });
        tree
    }

    /// The operators that meet another with no brackets between them.
    pub fn bare_operators(&self) -> Vec<&Node> {
        let mut operators = Vec::new();
        self.visit(&mut |node| {
            let inner = node.children.iter().filter(|child| child.is_operator());
            for child in inner.filter(|_| node.takes_bare_operands()) {
                operators.extend([node, child].into_iter().filter(|each| each.is_operator()));
            }
        });
        operators
    }

    fn takes_bare_operands(&self) -> bool {
        self.is_operator() || matches!(self.kind, Kind::Select | Kind::Subscript)
    }
}
