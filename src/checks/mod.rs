//! Puts a program to a pair of engines, and says whether they agree.
//!
//! A [`Check`] says what is looked for. The operation says which requests that takes: one, or with
//! [`round_trip`] and [`relation`] a few more. [`differential`] compares the outcomes.

mod accessors;
mod budget;
mod comparison;
mod differential;
mod flattened;
mod leak;
mod normal_form;
mod pair;
mod poison;
mod prefilter;
pub mod relation;
mod results;
mod round_trip;
mod self_check;
mod stack;
mod symptom;
mod volatile;

pub use budget::{Budget, deadline_for};
pub use comparison::{Comparison, Mode, SHORT_DEADLINE};
pub use differential::{Agreement, Class, judge};
pub use pair::{Pair, can_answer};
pub use poison::UNINITIALISED;
pub use prefilter::{Forecast, Prefilter};
pub use results::Results;
pub use stack::{Stack, StackKind};
pub use symptom::Symptom;
pub use volatile::Volatile;

use crate::engines::{Answer, Engine, Request};

/// What a comparison looks for. A program may have a wrong answer, a leak and a failed self-check
/// at once, and each is looked for by itself so that none hides another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Check {
    #[default]
    Answers,
    Leaks,
    SelfChecks,
}

impl Check {
    pub const ALL: [Check; 3] = [Check::Answers, Check::Leaks, Check::SelfChecks];

    /// The check that finds differences of this class.
    pub fn finding(class: Class) -> Check {
        match class {
            Class::Leak => Check::Leaks,
            Class::SelfCheck => Check::SelfChecks,
            Class::Unstable
            | Class::Crash
            | Class::Panic
            | Class::Timeout
            | Class::Value
            | Class::Acceptance
            | Class::Encoding
            | Class::Relation
            | Class::Missing => Check::Answers,
        }
    }

    fn request<'r>(self, engine: &dyn Engine, request: &Request<'r>) -> Request<'r> {
        match self {
            Check::Leaks => leak::request(engine, request),
            Check::Answers | Check::SelfChecks => *request,
        }
    }

    fn answer(self, answer: Answer) -> Answer {
        match self {
            Check::SelfChecks => self_check::answer(answer),
            Check::Answers | Check::Leaks => answer,
        }
    }
}
