//! What the programs that show one bug have in common, with holes for what may vary.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::construct::{construct, usual_name};
use super::spelling::{Feature, text_features};
use super::{Compound, Kind, Node, Sort, is_scope_word, string_value};
use crate::model::Program;
use crate::repetition::Repetition;

pub const ANY_FUNCTION: &str = "call:any";
pub const ANY_PROGRAM: &str = "program";
pub const ANY_OPERATOR: &str = "operator:any";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pattern {
    /// A feature of the text that its tree does not keep, such as a comment.
    Text(Feature),
    /// A spelling that its tree does keep, such as a function's name in capitals.
    Spelling(Feature),
    /// This operator next to another, without parentheses.
    Grouping(String),
    Expression(Shape),
    /// Every use of this feature, such as `call:debug`. A run leaves those out, so the pattern is
    /// never looked for.
    Missing(String),
    Repetition(Repetition),
    /// A script with each of these verbs.
    Steps(BTreeSet<String>),
    /// Any use of a list or a nested ad.
    Compound(Compound),
}

/// One construct with its operands. A literal is its own one operand.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shape {
    pub construct: String,
    /// Others of its family that show the difference with the same operands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<String>,
    /// The construct around it, if the difference does not show without one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<String>,
    pub operands: Vec<Hole>,
}

/// What an operand may be.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Hole {
    /// The sort of the reproducer's operand.
    pub own: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub any: bool,
    /// The sorts whose sample shows the difference.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub sorts: BTreeSet<String>,
    /// The reproducer's operand, where the sample of its sort does not show the difference.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exact: Option<String>,
    /// `exact` is a string, and many strings like it show the difference too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub and_similar: bool,
}

/// How closely an operand has to fit a hole.
#[derive(Clone, Copy)]
pub struct Leniency {
    /// Any string will do where a hole has "this one and similar ones".
    pub any_string: bool,
    /// Anything that is not a constant will do, since it might have any value.
    pub any_computation: bool,
}

/// Where a pattern is looked for.
pub struct Subject<'s> {
    pub program: &'s Program,
    pub tree: Option<&'s Node>,
    leniency: Leniency,
    text_features: OnceCell<Vec<Feature>>,
    features: OnceCell<Vec<Feature>>,
    lower_case: OnceCell<Vec<u8>>,
}

impl<'s> Subject<'s> {
    pub fn new(program: &'s Program, tree: Option<&'s Node>, leniency: Leniency) -> Self {
        let (text_features, features, lower_case) = Default::default();
        Subject { program, tree, leniency, text_features, features, lower_case }
    }
}

/// For short texts, where setting up a search would take longer than looking.
pub fn has_word(text: &[u8], word: &[u8]) -> bool {
    word.first().is_none_or(|&first| {
        memchr::memchr_iter(first, text).any(|at| text[at..].starts_with(word))
    })
}

/// A string with `0` for each digit and `a` for each letter.
fn outline(bytes: &[u8]) -> Vec<u8> {
    let plain = |byte: &u8| match byte {
        b'0'..=b'9' => b'0',
        _ if byte.is_ascii_alphabetic() => b'a',
        other => *other,
    };
    bytes.iter().map(plain).collect()
}

impl Hole {
    fn exact_string(&self) -> Option<Vec<u8>> {
        string_value(self.exact.as_ref()?.as_bytes())
    }

    fn fits(&self, operand: &Node, subject: &Subject<'_>) -> bool {
        let Some(sort) = (!self.any).then(|| operand.sort()).flatten() else {
            let is_written_out = matches!(operand.kind, Kind::List | Kind::Ad)
                || operand.kind == Kind::Name && is_scope_word(&operand.text);
            let only_computed =
                self.sorts.iter().chain([&self.own]).all(|sort| sort.starts_with("computed"));
            return self.any
                || subject.leniency.any_computation && !(is_written_out && only_computed);
        };
        let given = string_value(&operand.text).filter(|_| operand.is_string());
        self.sorts.contains(sort)
            || match (self.exact_string(), given) {
                (Some(_), Some(_)) if self.and_similar && subject.leniency.any_string => true,
                (Some(exact), Some(given)) if self.and_similar => {
                    outline(&given).contains_str(outline(&exact))
                }
                (Some(exact), given) => given.is_some_and(|given| given.contains_str(exact)),
                (None, _) => self.own == sort,
            }
    }

    /// Whether the other's own operand would fit here.
    pub fn holds(&self, other: &Hole) -> bool {
        self.any
            || self.sorts.contains(&other.own)
            || match (self.exact_string(), other.exact_string()) {
                (Some(ours), Some(theirs)) => self.and_similar || theirs.contains_str(ours),
                (Some(_), None) => self.and_similar && other.kind() == "string",
                (None, _) => self.own == other.own,
            }
    }

    /// Whether some operand fits both.
    pub fn overlaps(&self, other: &Hole) -> bool {
        let is_odd_number = |hole: &Hole| hole.exact.is_some() && hole.exact_string().is_none();
        self.holds(other)
            || other.holds(self)
            || !self.sorts.is_disjoint(&other.sorts)
            || self.is_broad() && other.is_broad()
            || (is_odd_number(self) || is_odd_number(other)) && self.kind() == other.kind()
    }

    /// Whether it takes three kinds of value or more.
    fn is_broad(&self) -> bool {
        let kinds: BTreeSet<_> =
            self.sorts.iter().filter_map(|name| Some(Sort::named(name)?.kind)).collect();
        self.any || kinds.len() >= 3
    }

    pub fn kind(&self) -> &str {
        Sort::named(&self.own).map_or(&self.own, |sort| sort.kind)
    }
}

impl Shape {
    /// Whether two operands had to stay nearly as they are, as when a fault needs them equal.
    /// Operands are varied one at a time, so their holes then show only their kinds.
    pub fn has_tied_operands(&self) -> bool {
        let is_narrow = |hole: &&Hole| !hole.any && hole.sorts.iter().all(|sort| *sort == hole.own);
        self.operands.iter().filter(is_narrow).count() >= 2
            && self.operands.iter().any(|hole| hole.exact.is_some())
    }

    pub fn allows(&self, construct: &str) -> bool {
        match &*self.construct {
            ANY_FUNCTION => construct.starts_with("call:"),
            ANY_OPERATOR => construct.starts_with("operator:") || construct == "subscript",
            own if own.starts_with("literal:") => construct.starts_with("literal:"),
            own => own == construct || self.also.iter().any(|other| other == construct),
        }
    }

    fn fits(&self, node: &Node, subject: &Subject<'_>) -> bool {
        let operands = match node.kind {
            Kind::Literal => std::slice::from_ref(node),
            Kind::Ad | Kind::Program => &[],
            _ => &node.children,
        };
        // Reduction drops the arguments and elements that a bug does not need.
        let may_have_more =
            matches!(node.kind, Kind::Call | Kind::List) && !self.operands.is_empty();
        (operands.len() == self.operands.len()
            || may_have_more && operands.len() > self.operands.len())
            && self.is_of_kind(&node.kind)
            && self.allows(&construct(node))
            && self.operands.iter().zip(operands).all(|(hole, operand)| hole.fits(operand, subject))
    }

    /// A quick test that spares naming most nodes.
    fn is_of_kind(&self, kind: &Kind) -> bool {
        let prefix = |text| self.construct.starts_with(text);
        match kind {
            Kind::Call => prefix("call"),
            Kind::Literal => prefix("literal"),
            Kind::Name | Kind::Rooted => prefix("reference"),
            Kind::Binary | Kind::Elvis => prefix("operator"),
            Kind::Attribute => prefix("attribute"),
            _ => true,
        }
    }

    fn removed(&self, tree: &Node, subject: &Subject<'_>) -> Node {
        let mut rest = tree.clone();
        let mut remove = |node: &mut Node| {
            if self.fits(node, subject) {
                let place = if node.kind == Kind::Attribute { &mut node.children[0] } else { node };
                *place = Node::literal(if place.text == b"undefined" { "0" } else { "undefined" });
            }
        };
        for attribute in rest.children.iter_mut().flat_map(|ad| &mut ad.children) {
            attribute.visit_mut(&mut remove);
        }
        rest
    }
}

impl Pattern {
    pub fn occurs_in(&self, subject: &Subject<'_>) -> bool {
        match (self, subject.tree) {
            (Pattern::Text(feature), _) => subject
                .text_features
                .get_or_init(|| text_features(subject.program))
                .contains(feature),
            (Pattern::Repetition(repetition), _) => repetition.is_in(&subject.program.text),
            (Pattern::Missing(_), _) | (_, None) => false,
            (Pattern::Steps(verbs), Some(tree)) => verbs.iter().all(|verb| {
                tree.any(&|node| node.kind == Kind::Call && node.text == verb.as_bytes())
            }),
            (Pattern::Compound(compound), Some(tree)) => compound.is_in(tree),
            (Pattern::Spelling(feature), Some(tree)) => {
                subject.features.get_or_init(|| tree.features()).contains(feature)
            }
            (Pattern::Grouping(operator), Some(tree)) => {
                tree.bare_operators().iter().any(|node| operator_name(node) == *operator)
            }
            (Pattern::Expression(shape), Some(tree)) => {
                let (keywords, text) = (
                    self.keywords(),
                    subject.lower_case.get_or_init(|| tree.print().to_ascii_lowercase()),
                );
                (keywords.is_empty() || keywords.iter().any(|word| has_word(text, word.as_bytes())))
                    && (shape.construct == ANY_PROGRAM
                        || tree
                            .children
                            .iter()
                            .flat_map(|ad| &ad.children)
                            .any(|attribute| attribute.any(&|node| shape.fits(node, subject))))
            }
        }
    }

    /// The subject's tree without the parts that have this pattern.
    pub fn removed_from(&self, subject: &Subject<'_>) -> Option<Node> {
        let tree = subject.tree?;
        Some(match self {
            Pattern::Text(_) | Pattern::Missing(_) | Pattern::Repetition(_) => tree.clone(),
            Pattern::Steps(verbs) => {
                let mut rest = tree.clone();
                let is_listed = |node: &Node| {
                    node.verb().is_some_and(|verb| verbs.contains(<&str>::from(verb)))
                };
                rest.visit_mut(&mut |node| {
                    if node.kind == Kind::List {
                        node.children.retain(|step| !is_listed(step))
                    }
                });
                rest
            }
            Pattern::Compound(compound) => compound.removed(tree),
            Pattern::Spelling(feature) => tree.without(feature),
            Pattern::Grouping(_) => tree.fully_grouped(),
            Pattern::Expression(shape) => shape.removed(tree, subject),
        })
    }

    /// A program has the pattern only if its text, in lower case, holds one of these. It is
    /// empty where no such word is known.
    pub fn keywords(&self) -> Vec<&str> {
        match self {
            Pattern::Grouping(operator) => vec![operator.trim_start_matches("unary:")],
            Pattern::Missing(feature) => feature.strip_prefix("call:").into_iter().collect(),
            Pattern::Expression(shape)
                if ![ANY_FUNCTION, ANY_OPERATOR].contains(&&*shape.construct) =>
            {
                let constructs = [&shape.construct].into_iter().chain(&shape.also);
                let keywords =
                    constructs.filter_map(|construct| match construct.split_once(':')? {
                        ("call", "unknown") | ("literal", _) | (_, "rooted") => None,
                        (_, keyword) => Some(keyword),
                    });
                let with_synonym = |word| match word {
                    "is" => vec![word, "=?="],
                    "isnt" => vec![word, "=!="],
                    "?:" => vec![word, "? :"],
                    _ => vec![word],
                };
                keywords.flat_map(with_synonym).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn is_malformed(&self) -> bool {
        matches!(self, Pattern::Text(feature) if feature.is_malformed())
    }
}

/// How a grouping pattern names an operator.
pub fn operator_name(node: &Node) -> String {
    let symbol = node.text.to_ascii_lowercase();
    format!("{}{}", if node.kind == Kind::Unary { "unary:" } else { "" }, symbol.as_bstr())
}

/// A construct as people write it: `pow`, `+`, `subscript`.
pub fn written_name(construct: &str) -> &str {
    match construct.split_once(':') {
        Some(("call", name)) => usual_name(name.as_bytes()).unwrap_or(name),
        Some((_, name)) => name,
        None => construct,
    }
}
