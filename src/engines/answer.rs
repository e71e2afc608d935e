//! An outcome, with what the engine can tell about how it came about.

use crate::model::{Outcome, Phase};

/// How an evaluation crashed or hung.
#[derive(Clone, Debug, Default)]
pub struct Crash {
    /// Such as `SIGSEGV`, or a panic's message.
    pub cause: String,
    pub phase: Option<Phase>,
    /// For `Engine::describe_stack`.
    pub stack: Vec<u32>,
    /// The functions on that stack, innermost first.
    pub functions: Vec<String>,
    /// The frames as an adapter gave them, which may have files and lines.
    pub frames: Vec<String>,
    /// The engine has reported it, and needs no restart.
    pub was_caught: bool,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub outcome: Outcome,
    pub crash: Option<Box<Crash>>,
    /// Positions in the engine's line table that no earlier request reached.
    pub reached: Vec<u32>,
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Answer {
        Answer { outcome, crash: None, reached: Vec::new() }
    }
}

impl Answer {
    pub fn crashed(outcome: Outcome, cause: impl Into<String>) -> Answer {
        Answer {
            crash: Some(Box::new(Crash { cause: cause.into(), ..Crash::default() })),
            ..outcome.into()
        }
    }
}

/// A signal's name, such as `SIGSEGV`.
pub fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal)
        .map_or_else(|| format!("signal {signal}"), Into::into)
}
