//! What a check could not compare, and why.

use serde::Serialize;

use crate::checks::{Agreement, Results};
use crate::model::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    #[strum(to_string = "too slow or too large in both engines")]
    GaveUp,
    #[strum(to_string = "crashes both engines")]
    Crashed,
    #[strum(to_string = "uses freed or uninitialised memory in both engines")]
    Unstable,
    #[strum(to_string = "an engine answers `unsupported`")]
    Unsupported,
    #[strum(to_string = "rejected without the rest of its ad")]
    Rejected,
    #[strum(to_string = "uses an attribute that fails or was not compared")]
    Depends,
    #[strum(to_string = "too many attributes of its ad fail")]
    TooMany,
    #[strum(to_string = "its value is compared, but its parse tree is too large")]
    Tree,
    #[strum(to_string = "depends on chance or on the machine")]
    Chance,
}

impl Reason {
    /// `None` if the engines differ, or both gave a value.
    pub fn of(results: &Results, agreement: Agreement) -> Option<Reason> {
        Some(match &results.answers[0].outcome {
            _ if agreement.class().is_some() => return None,
            _ if results.has(&Outcome::Unsupported) => Reason::Unsupported,
            Outcome::Value(_) => return None,
            Outcome::Rejected => Reason::Rejected,
            Outcome::Unstable => Reason::Unstable,
            Outcome::Timeout | Outcome::TooLarge => Reason::GaveUp,
            _ => Reason::Crashed,
        })
    }
}

/// One attribute that was left for one reason, in however many ads or pairs.
#[derive(Debug, Serialize)]
pub struct LeftOut {
    /// `None` for an ad that could not be cut into attributes.
    pub attribute: Option<String>,
    pub reason: Reason,
    pub count: usize,
    /// The first few, as `file:line` or `file:line against file:line`.
    pub examples: Vec<String>,
}
