//! The names of findings. A name says where a difference surfaces, and bugs are not told apart
//! by it.

use std::fmt;
use std::str::FromStr;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::Cause;
use crate::checks::Class;
use crate::model::{Form, Op, Phase};
use crate::syntax::Pattern;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Signature {
    pub class: Class,
    pub phase: Phase,
    pub construct: String,
}

/// The kinds of the operands and of the two outcomes. It is written `int,real -> int/error`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Variant {
    pub operands: Vec<String>,
    pub outcomes: [String; 2],
}

impl Cause {
    pub fn signature(&self) -> Signature {
        let (form, class) = (self.form, self.symptom.class);
        let construct = match &self.pattern {
            Pattern::Text(feature) if form == Form::Long => format!("long:{}", feature.construct),
            Pattern::Text(feature) | Pattern::Spelling(feature) => feature.construct.clone(),
            Pattern::Grouping(operator) => format!("precedence:{}", operator.replace(' ', "")),
            Pattern::Expression(shape) => shape.construct.clone(),
            Pattern::Missing(feature) => feature.clone(),
            Pattern::Compound(compound) => format!("{compound}-list-or-ad"),
            Pattern::Repetition(repetition) => repetition.word().into(),
            Pattern::Steps(verbs) => {
                format!("steps:{}", Vec::from_iter(verbs.iter().cloned()).join("+"))
            }
        };
        let construct = match self.op.change() {
            _ if self.program.settings.cache => format!("cache:{construct}"),
            Some(change) => format!("{change}:{construct}"),
            None => construct,
        };
        // Whatever a reader makes of wrongly grouped or printed text, it is the one fault.
        let is_indirect =
            matches!(self.pattern, Pattern::Grouping(_)) || self.phase() == Phase::Print;
        let class = if is_indirect && class == Class::Acceptance { Class::Value } else { class };
        Signature { class, phase: self.phase(), construct }
    }

    pub(super) fn phase(&self) -> Phase {
        match (&self.pattern, self.op) {
            (Pattern::Text(_), _) => Phase::Parse,
            (Pattern::Missing(_), _) => Phase::Evaluate,
            (_, op) if op.phase() != Phase::Evaluate => op.phase(),
            (Pattern::Spelling(_) | Pattern::Grouping(_), _) => Phase::Parse,
            _ if self.symptom.class == Class::Acceptance => Phase::Parse,
            (Pattern::Expression(shape), Op::Evaluate) => match &*shape.construct {
                _ if self.symptom.class.is_failure() || shape.within.is_some() => Phase::Evaluate,
                "list" => Phase::Force,
                "ad" => Phase::Nested,
                other if other.starts_with("literal:") => Phase::Parse,
                _ => Phase::Evaluate,
            },
            _ => Phase::Evaluate,
        }
    }

    pub fn variant(&self) -> Variant {
        let operands = match &self.pattern {
            _ if self.on_cycle => vec!["cycle".into()],
            Pattern::Text(feature) | Pattern::Spelling(feature) => vec![feature.detail.clone()],
            Pattern::Compound(_)
            | Pattern::Grouping(_)
            | Pattern::Missing(_)
            | Pattern::Repetition(_)
            | Pattern::Steps(_) => Vec::new(),
            Pattern::Expression(shape) => {
                shape.operands.iter().map(|hole| hole.kind().replace(' ', "-")).collect()
            }
        };
        let operands = operands.into_iter().filter(|kind| !kind.is_empty()).collect();
        Variant { operands, outcomes: self.symptom.outcomes.clone() }
    }
}

impl Signature {
    /// Whether a user means it by this name.
    pub fn is(&self, name: &str) -> bool {
        self.to_string().eq_ignore_ascii_case(name)
    }

    /// How lists of signatures are sorted.
    pub fn order(&self) -> impl Ord + use<> {
        use Class::*;
        let classes = [
            Value, Acceptance, Crash, Timeout, Panic, Unstable, Encoding, Missing, Relation, Leak,
            SelfCheck,
        ];
        (classes.iter().position(|class| *class == self.class), self.phase, self.construct.clone())
    }
}

impl Variant {
    pub fn has_wildcard(&self) -> bool {
        self.operands.iter().any(|kind| kind == "*")
    }

    /// Whether this pattern names the variant. `*` stands for one operand's kind.
    pub fn covers(&self, other: &Variant) -> bool {
        let fits = |(pattern, kind): (&String, &String)| pattern == "*" || pattern == kind;
        self.outcomes == other.outcomes
            && self.operands.len() == other.operands.len()
            && self.operands.iter().zip(&other.operands).all(fits)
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
