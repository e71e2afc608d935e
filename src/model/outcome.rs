//! What an engine made of a program.

use super::canon::{self, Value};
use crate::text::{clipped, printable};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// In the canonical encoding.
    Value(Vec<u8>),
    Rejected,
    Crashed,
    Panicked,
    Timeout,
    TooLarge,
    /// The answer varies, or was read from freed memory.
    Unstable,
    /// It lost memory. Only a request that looks for leaks is answered so.
    Leaked,
    /// These self-checks failed. Only a request that looks for those is answered so.
    Inconsistent(Vec<String>),
    /// The engine's interface cannot carry this program or its answer. Nothing is compared.
    Unsupported,
}

impl Outcome {
    pub fn value(&self) -> Option<Value> {
        if let Outcome::Value(bytes) = self { canon::decode(bytes) } else { None }
    }

    pub fn word(&self) -> &'static str {
        match self {
            Outcome::Value(_) => "value",
            Outcome::Rejected => "rejected",
            Outcome::Crashed | Outcome::Panicked => "crashed",
            Outcome::Timeout => "timeout",
            Outcome::TooLarge => "too-large",
            Outcome::Unstable => "unstable",
            Outcome::Leaked => "leaked",
            Outcome::Inconsistent(_) => "inconsistent",
            Outcome::Unsupported => "unsupported",
        }
    }

    /// Whether `word` gives this for an engine that went wrong by itself.
    pub fn is_failure_word(word: &str) -> bool {
        matches!(word, "crashed" | "timeout" | "unstable" | "leaked" | "inconsistent")
    }

    /// Whether the engine got as far as a value or a rejection.
    pub fn is_answer(&self) -> bool {
        matches!(self, Outcome::Value(_) | Outcome::Rejected)
    }

    /// One line for a report.
    pub fn describe(&self) -> String {
        let words = match (self, self.value()) {
            (_, Some(value)) => canon::describe(&value),
            (Outcome::Value(bytes), None) => format!("no canonical value: {}", printable(bytes)),
            _ => self.word().into(),
        };
        clipped(words, 300)
    }
}
