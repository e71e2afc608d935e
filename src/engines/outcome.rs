//! What an engine made of a program.

use crate::canon::{self, Value};
use crate::text::{clipped, printable};
use crate::triage::Phase;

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
    /// The engine's interface cannot carry this program or its answer. Nothing is compared.
    Unsupported,
}

/// How an evaluation ended without a value.
#[derive(Clone, Debug, Default)]
pub struct Death {
    /// Such as `SIGSEGV`, or a panic's message.
    pub cause: String,
    pub phase: Option<Phase>,
    /// For `Engine::describe_stack`.
    pub stack: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub outcome: Outcome,
    pub death: Option<Box<Death>>,
    /// Positions in the engine's line table that no earlier question reached.
    pub reached: Vec<u32>,
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Answer {
        Answer { outcome, death: None, reached: Vec::new() }
    }
}

impl Answer {
    pub fn died(outcome: Outcome, cause: impl Into<String>) -> Answer {
        Answer {
            death: Some(Box::new(Death { cause: cause.into(), ..Death::default() })),
            ..outcome.into()
        }
    }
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
            Outcome::Unsupported => "unsupported",
        }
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

/// A signal's name, such as `SIGSEGV`.
pub fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal)
        .map_or_else(|| format!("signal {signal}"), Into::into)
}
