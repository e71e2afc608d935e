//! What is done with a program. docs/operations.md says what each operation answers.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::Form;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Display,
    IntoStaticStr,
    EnumString,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Op {
    #[default]
    Evaluate,
    Match,
    PrintNew,
    PrintLong,
    PrintJson,
    PrintXml,
    Flatten,
    References,
    Tree,
    Negotiate,
    Edit,
    Accessors,
    Assign,
    Stream,
    Inline,
    EvaluateCopy,
    EvaluateFlattened,
    EvaluateSignificant,
    // The relations. No engine is asked one: each is two requests, whose answers should be the same.
    SameFlattened,
    SameOptimised,
    SameCopied,
    SameRenamed,
    SameReordered,
    SameParenthesised,
}

impl Op {
    pub fn printing(form: Form) -> Op {
        match form {
            Form::New => Op::PrintNew,
            Form::Long => Op::PrintLong,
            Form::Json => Op::PrintJson,
            Form::Xml => Op::PrintXml,
        }
    }

    pub fn printed_form(self) -> Option<Form> {
        Form::VARIANTS.iter().copied().find(|&form| Op::printing(form) == self)
    }

    /// The forms that its programs can be in. The first is the usual one.
    pub fn forms(self) -> &'static [Form] {
        match self {
            // Another form would first have to be printed, which is a change of its own.
            Op::SameRenamed | Op::SameReordered | Op::SameParenthesised => &[Form::New],
            Op::Edit => &[Form::New],
            Op::Assign => &[Form::Long],
            // libclassad leaves it to its callers to split a file in the long form.
            Op::Stream => &[Form::New, Form::Json, Form::Xml],
            _ => Form::VARIANTS,
        }
    }

    pub fn has_two_ads(self) -> bool {
        self.is_a_match() || self == Op::Stream
    }

    /// Whether each of its two ads sees the other as `TARGET`.
    pub fn is_a_match(self) -> bool {
        matches!(self, Op::Match | Op::Negotiate | Op::SameOptimised)
    }

    /// Whether its answer holds the attributes under `left` and `right`.
    pub fn answers_by_side(self) -> bool {
        matches!(self, Op::Match | Op::Stream)
    }

    pub fn flattens(self) -> bool {
        self == Op::Flatten || self.builds_on().contains(&Op::Flatten)
    }

    pub fn is_relation(self) -> bool {
        self >= Op::SameFlattened
    }

    /// For a relation: what has been done to the program before the second request.
    pub fn change(self) -> Option<&'static str> {
        <&str>::from(self).strip_prefix("same-")
    }

    /// What an engine is asked, which for a relation is its first request.
    pub fn asked(self) -> Op {
        match self {
            Op::SameOptimised => Op::Match,
            op if op.is_relation() => Op::Evaluate,
            op => op,
        }
    }

    /// The same for a relation's second request.
    pub fn asked_second(self) -> Op {
        match self {
            Op::SameFlattened => Op::EvaluateFlattened,
            Op::SameOptimised => Op::Negotiate,
            Op::SameCopied => Op::EvaluateCopy,
            op => op.asked(),
        }
    }

    /// The operations beside `evaluate` that do a part of its work, and whose faults it therefore
    /// shows. The simplest come first.
    pub fn builds_on(self) -> &'static [Op] {
        use Op::*;
        match self {
            Inline | EvaluateFlattened => &[Flatten],
            Negotiate => &[Flatten, Inline, EvaluateFlattened, Match],
            SameFlattened => &[Flatten, EvaluateFlattened],
            SameOptimised => &[Flatten, Inline, EvaluateFlattened, Match, Negotiate, SameFlattened],
            SameCopied => &[EvaluateCopy],
            Edit => &[EvaluateCopy],
            _ => &[],
        }
    }
}
