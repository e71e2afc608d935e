//! Which bugs to look at first.

use super::{Bug, Case};
use crate::checks::Class;
use crate::model::{Dialect, Form, Op, Settings};
use crate::repetition::runs;
use crate::syntax::{Kind, Node};

/// The functions that pools' policies and HTCondor's own templates call.
#[rustfmt::skip]
const EVERYDAY_FUNCTIONS: &[&str] = &[
    "ifthenelse", "time", "isundefined", "iserror", "isstring", "isinteger", "int", "real", "string",
    "strcat", "substr", "size", "tolower", "toupper", "split", "join", "regexp", "eval", "member",
    "stringlistmember", "stringlistimember", "stringlistsintersect", "sum", "min", "max", "floor",
    "ceiling", "round", "pow", "quantize", "evalineachcontext", "countmatches",
];
/// The [sorts](crate::syntax::Sort) of constant that they are written with.
#[rustfmt::skip]
const EVERYDAY_CONSTANTS: &[&str] = &[
    "undefined", "true", "false", "zero", "one", "small integer", "integer", "negative integer",
    "integer over 32 bits", "fraction", "real zero", "whole real", "negative real", "empty string",
    "word", "word with capitals", "numeral", "several words", "string",
];

impl Case {
    fn is_malformed(&self) -> bool {
        self.cause.as_ref().is_some_and(|cause| cause.pattern.is_malformed())
    }

    /// Smaller is worse: by class, and then by how near it is to what pools do.
    pub(super) fn harm(&self) -> (Class, bool, bool, bool) {
        let Settings { op, form, .. } = self.settings;
        let is_markup = matches!(form, Form::Json | Form::Xml);
        let is_evaluated = op == Op::Evaluate || op.is_a_match();
        (self.signature.class, self.is_malformed(), is_markup, !is_evaluated)
    }

    /// Whether a daemon can meet it in a policy that is written as real ones are.
    fn is_everyday(&self) -> bool {
        let is_rare = |node: &Node| match node.kind {
            Kind::Call => !node.is_call_of(EVERYDAY_FUNCTIONS),
            Kind::Literal => node.sort().is_none_or(|sort| !EVERYDAY_CONSTANTS.contains(&sort)),
            _ => node.text.starts_with(b"'"),
        };
        let (_, is_malformed, is_markup, is_other_operation) = self.harm();
        let is_usual = !is_malformed && !is_markup && !is_other_operation;
        let tree = || self.program().ok().as_ref().and_then(Node::of);
        is_usual
            && self.settings.dialect == Dialect::Compatible
            && runs(&self.reproducer).is_empty()
            && tree().is_some_and(|tree| !tree.any(&is_rare))
    }
}

impl Bug {
    /// The smallest of its most harmful findings.
    pub fn worst_case(&self) -> &Case {
        let harm = |case: &&Case| (case.harm(), case.reproducer.len());
        self.cases.iter().min_by_key(harm).expect("a bug has a finding")
    }

    pub fn is_everyday(&self) -> bool {
        self.cases.iter().any(Case::is_everyday)
    }

    /// Whether all that is wrong is that an engine does not share an oddity of libclassad.
    pub fn is_oddity(&self) -> bool {
        self.cases.iter().all(|case| case.blame.as_ref().is_some_and(|blame| blame.is_oddity))
    }

    /// Sorts what real policies can meet first, then corner cases, and last the oddities.
    pub fn harm(&self) -> impl Ord + use<> {
        (self.is_oddity(), !self.is_everyday(), self.worst_case().harm())
    }
}
