//! An outcome, with what the engine can tell about how it came about.

use crate::model::{Outcome, Phase};

/// How an evaluation crashed or hung.
#[derive(Clone, Debug, Default)]
pub struct Crash {
    /// Such as `SIGSEGV`, or a panic's message.
    pub cause: String,
    /// An adapter's own words: the `message` of its response, or the line of its standard error
    /// that names why it died. `cause` includes them.
    pub message: Option<String>,
    pub phase: Option<Phase>,
    /// For `Engine::describe_stack`.
    pub stack: Vec<u32>,
    /// The functions on that stack, innermost first.
    pub functions: Vec<String>,
    /// The frames as an adapter gave them, which may have files and lines.
    pub frames: Vec<String>,
    /// What a sanitizer calls it, such as `heap-buffer-overflow`.
    pub report: Option<String>,
    /// The stacks at which the block that it touched was allocated and freed, if they are known.
    pub history: [Vec<u32>; 2],
    /// The engine has reported it, and needs no restart.
    pub was_caught: bool,
}

/// The parts of `FUNCTION (FILE:LINE)`, as a stack or a trace has it. Either may stand alone.
pub struct Frame<'f> {
    pub function: Option<&'f str>,
    pub place: Option<&'f str>,
}

impl<'f> Frame<'f> {
    pub fn of(text: &'f str) -> Frame<'f> {
        let is_place = |text: &&str| {
            text.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok())
        };
        match text.strip_suffix(')').and_then(|text| text.rsplit_once(" (")) {
            Some((name, place)) => {
                Frame { function: Some(name), place: Some(place).filter(is_place) }
            }
            None if is_place(&text) => Frame { function: None, place: Some(text) },
            None => Frame { function: Some(text), place: None },
        }
    }
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub outcome: Outcome,
    pub crash: Option<Box<Crash>>,
    /// Positions in the engine's line table that no earlier request reached.
    pub reached: Vec<u32>,
    /// The frames that an adapter says it has run, if the request was for every line.
    pub lines: Vec<String>,
    /// The engine holds more memory than before, which is a leak or a table that is filled once.
    pub may_leak: bool,
    /// The engine's self-checks that failed, by their messages, each once and sorted. The outcome
    /// is what it would be without the checks.
    pub failed_checks: Vec<String>,
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Answer {
        Answer {
            outcome,
            crash: None,
            reached: Vec::new(),
            lines: Vec::new(),
            may_leak: false,
            failed_checks: Vec::new(),
        }
    }
}

impl Answer {
    /// Takes over what an earlier request for the same program has shown of the engine's insides.
    pub fn follow(&mut self, earlier: &mut Answer) {
        self.reached.append(&mut earlier.reached);
        self.may_leak |= earlier.may_leak;
        self.add_failed_checks(earlier.failed_checks.iter().cloned());
    }

    pub fn add_failed_checks(&mut self, checks: impl IntoIterator<Item = String>) {
        self.failed_checks.extend(checks);
        self.failed_checks.sort();
        self.failed_checks.dedup();
    }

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

pub fn is_signal_name(text: &str) -> bool {
    const LAST_SIGNAL: i32 = 64;
    (1..=LAST_SIGNAL).any(|signal| signal_name(signal) == text)
}
