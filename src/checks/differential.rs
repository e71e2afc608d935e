//! Whether two outcomes agree, and if not, in what way.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::volatile::Volatile;
use crate::model::canon::{self, Tolerance};
use crate::model::{Op, Outcome, Program};

/// The kinds of difference, the most harmful first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    Unstable,
    Crash,
    Panic,
    Timeout,
    Leak,
    /// Two calls of one library, which should do the same, do not.
    SelfCheck,
    Value,
    Acceptance,
    Encoding,
    /// Both engines give an answer that a harmless change to the program changes.
    Relation,
    /// One side lacks a feature altogether.
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agreement {
    Agree,
    /// They agree as far as they can be compared.
    Skipped,
    Differ(Class),
}

impl Class {
    /// Whether one side went wrong by itself, whatever the other answers.
    pub fn is_failure(self) -> bool {
        self < Class::Value
    }

    /// What to call the two answers of a difference between these engines.
    pub fn labels(self, op: Op, engines: &[String; 2]) -> [String; 2] {
        match op.change().filter(|_| self == Class::Relation) {
            Some(change) => ["as written".into(), change.into()],
            None => engines.clone(),
        }
    }

    /// A slow stack overflow is a crash one time and a timeout the next.
    pub fn is_crash_or_hang(self) -> bool {
        matches!(self, Class::Crash | Class::Timeout)
    }
}

impl Agreement {
    pub fn class(self) -> Option<Class> {
        if let Agreement::Differ(class) = self { Some(class) } else { None }
    }
}

pub fn judge(
    program: &Program,
    [left, right]: [&Outcome; 2],
    tolerance: Tolerance,
    clock_is_set: bool,
) -> Agreement {
    use Outcome::{Crashed, Leaked, Panicked, Rejected, Timeout, TooLarge, Unstable, Unsupported};
    Agreement::Differ(match (left, right) {
        (Panicked, _) | (_, Panicked) => Class::Panic,
        (Unsupported, _) | (_, Unsupported) => return Agreement::Skipped,
        _ if left == right => return Agreement::Agree,
        // Both gave up, each at its own limit.
        (Timeout | TooLarge, Timeout | TooLarge) => return Agreement::Agree,
        (Leaked, _) | (_, Leaked) => Class::Leak,
        (Outcome::Inconsistent(_), _) | (_, Outcome::Inconsistent(_)) => Class::SelfCheck,
        (Unstable, _) | (_, Unstable) => Class::Unstable,
        (Crashed, _) | (_, Crashed) => Class::Crash,
        (Timeout, _) | (_, Timeout) => Class::Timeout,
        (Rejected, _) | (_, Rejected) => Class::Acceptance,
        (TooLarge, _) | (_, TooLarge) => Class::Value,
        _ => {
            let Some((left, right)) = left.value().zip(right.value()) else {
                return Agreement::Differ(Class::Encoding);
            };
            let differences = canon::differences(&left, &right, tolerance);
            if differences.is_empty() {
                return Agreement::Agree;
            }
            let volatile = Volatile::of(program, clock_is_set);
            if differences.iter().all(|difference| volatile.suppresses(difference)) {
                return Agreement::Skipped;
            }
            Class::Value
        }
    })
}
