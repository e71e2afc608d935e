//! An engine answers a request with an outcome. Nothing downstream knows which engine it is.

mod adapter;
mod answer;
mod classad2;
mod identity;
mod libclassad;
mod pairing;
mod part;
mod process;
mod protocol;
mod release;
mod rust;
mod serve;
mod spec;
pub mod stop;
mod tracer;
mod worker_program;

use std::sync::Arc;
use std::time::Duration;

pub use answer::{Answer, Crash, Frame};
use anyhow::Result;
use classad_oracle::LineTable;
pub use classad_oracle::{Memory, Tracing};
pub use classad2::start_classad2;
pub use identity::{Identity, lineage, subject};
pub use pairing::{is_slot, match_of, pairing, verdicts_of};
pub use part::value_at;
pub use protocol::Abilities;
pub use rust::{Rust, capture_panics};
pub use serve::serve;
pub use spec::Spec;
pub use tracer::Tracer;
pub use worker_program::be_own_worker;

use crate::model::canon::{self, Value};
use crate::model::{Op, Outcome, Program};

/// Of attributes, in lower case.
pub type Names = std::collections::BTreeSet<String>;

pub const RUST: &str = "rust";
/// The name of a release that is asked through Python.
pub const CLASSAD2: &str = "classad2";
/// The name of HTCondor's library, in whichever release or build.
pub const LIBCLASSAD: &str = "libclassad";

/// Processor time after which a program counts as endless. Real ads take milliseconds.
pub const DEADLINE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Request<'q> {
    pub program: &'q Program,
    pub deadline: Duration,
    /// Ignored by an engine that cannot poison its memory.
    pub memory: Memory,
    /// An adapter tells of no lines for `NewLines`, and otherwise of each line once.
    pub tracing: Tracing,
}

impl<'q> Request<'q> {
    pub fn new(program: &'q Program) -> Self {
        Request { program, deadline: DEADLINE, memory: Memory::Stock, tracing: Tracing::NewLines }
    }
}

/// An `Err` means that the engine could not be asked, which is never a finding.
pub trait Engine: Send {
    fn identity(&self) -> Identity;

    fn abilities(&self) -> &Abilities;

    /// One answer for each request.
    fn ask(&mut self, requests: &[Request<'_>]) -> Result<Vec<Answer>>;

    /// Another of the same engine, with no memory of what this one was asked.
    fn fresh(&self) -> Result<Box<dyn Engine>>;

    /// An adapter may be slow, and may lack parts of the language.
    fn is_adapter(&self) -> bool {
        false
    }

    /// Whether it heeds `Request::memory`.
    fn can_poison(&self) -> bool {
        false
    }

    /// Whether it was built with a sanitizer, by someone who wants to hear of every fault.
    fn is_sanitized(&self) -> bool {
        false
    }

    /// Whether its deadline is a count of steps, so that even a very short one is repeatable.
    fn counts_steps(&self) -> bool {
        false
    }

    /// About how much longer than usual this answer took, if it was a crash or a timeout.
    fn cost_of_failure(&self, answer: &Answer, deadline: Duration) -> Duration {
        const FORK: Duration = Duration::from_millis(3);
        match answer.outcome {
            Outcome::Timeout => FORK + deadline,
            Outcome::Crashed | Outcome::Unstable => FORK,
            _ => Duration::ZERO,
        }
    }

    /// Whether `trace_lines` is worth trying.
    fn can_trace(&self) -> bool {
        false
    }

    /// Makes answers say which source lines they reached. `None` if the engine has no such thing.
    fn trace_lines(&mut self) -> Result<Option<Arc<LineTable>>> {
        Ok(None)
    }

    /// The frames of a crash, innermost first, each with its file and line. This is slow.
    fn describe_stack(&self, _stack: &[u32]) -> Vec<String> {
        Vec::new()
    }

    /// Where the uninitialised value comes from that a program uses. This takes seconds.
    fn origin_of_uninitialised(&self, _program: &Program) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Matches an ad against many, by the operation `Match` or `Negotiate`. The value has, for each
    /// partner, a list of whether the ad accepts it and it the ad, and of their ranks as reals; or
    /// `error` if it cannot be matched.
    fn match_many(&mut self, op: Op, ad: &Program, partners: &[Program]) -> Result<Outcome> {
        let mut verdicts = Vec::new();
        for partner in partners {
            let answer = pairing(op, ad, partner).map(|pair| self.ask_one(&pair)).transpose()?;
            let own = answer.and_then(|outcome| verdicts_of(op, &outcome.value()?, partner));
            verdicts.push(own.unwrap_or(Value::Error));
        }
        Ok(Outcome::Value(canon::encode(&Value::List(verdicts))))
    }

    /// The same for ads from which these attributes were cut, the ad's and then the partners'. `Err` has
    /// those of them that the matches may read.
    fn match_slices(
        &mut self,
        op: Op,
        ad: &Program,
        partners: &[Program],
        withheld: &[Names; 2],
        _deadline: Duration,
    ) -> Result<Result<Outcome, [Names; 2]>> {
        match withheld.iter().all(Names::is_empty) {
            true => self.match_many(op, ad, partners).map(Ok),
            false => Ok(Err(withheld.clone())),
        }
    }

    /// The default of `KNOB`, or the text of the template `CATEGORY:NAME`, in HTCondor's configuration.
    fn built_in(&mut self, _name: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn ask_one(&mut self, program: &Program) -> Result<Outcome> {
        Ok(self.ask(&[Request::new(program)])?.remove(0).outcome)
    }
}
