//! Asks the two releases about expressions.

use std::time::Duration;

use anyhow::Result;

use crate::checks::Pair;
use crate::engines::{LIBCLASSAD, Memory, Request};
use crate::model::canon::{self, Value};
use crate::model::{Form, Op, Outcome, Program, Settings};

/// The attribute that holds the expression in question. No pool has one of this name.
pub const HOLDER: &str = "Expression_";
/// The sides of the pair.
pub const OLD: usize = 0;
pub const NEW: usize = 1;

pub struct Releases {
    pub pair: Pair,
    /// As an administrator calls them.
    pub names: [String; 2],
    pub settings: Settings,
}

pub fn names(pair: &Pair) -> [String; 2] {
    let prefix = format!("{LIBCLASSAD}@");
    pair.labels().map(|label| label.strip_prefix(&prefix).unwrap_or(&label).into())
}

pub fn requests(programs: &[Program], deadline: Duration) -> Vec<Request<'_>> {
    // With zeros, an answer from uninitialised memory is at least the same each time.
    let request =
        |program| Request { program, deadline, memory: Memory::Zeroed, keep_lines: false };
    programs.iter().map(request).collect()
}

impl Releases {
    pub fn new(pair: Pair, settings: Settings) -> Releases {
        Releases { names: names(&pair), pair, settings }
    }

    pub fn ask(
        &mut self,
        side: usize,
        programs: &[Program],
        deadline: Duration,
    ) -> Result<Vec<Outcome>> {
        let answers = self.pair.engines[side].ask(&requests(programs, deadline))?;
        Ok(answers.into_iter().map(|answer| answer.outcome).collect())
    }

    fn ask_each(&mut self, side: usize, op: Op, texts: &[impl AsRef<str>]) -> Result<Vec<Outcome>> {
        let settings = self.settings.with(op, Form::Long);
        let program = |text: &_| {
            Program::new(&settings, format!("{HOLDER} = {}", AsRef::<str>::as_ref(text)))
        };
        self.ask(side, &texts.iter().map(program).collect::<Vec<_>>(), crate::engines::DEADLINE)
    }

    /// How a release reads each text as a line of an ad.
    pub fn readings(&mut self, side: usize, texts: &[impl AsRef<str>]) -> Result<Vec<Reading>> {
        let reading = |outcome: Outcome| match (outcome.value(), outcome) {
            (Some(Value::Ad(mut attributes)), _) if attributes.len() == 1 => {
                Reading::Tree(attributes.remove(0).1)
            }
            (_, Outcome::Rejected) => Reading::Rejected,
            _ => Reading::Unknown,
        };
        Ok(self.ask_each(side, Op::Tree, texts)?.into_iter().map(reading).collect())
    }

    pub fn reading(&mut self, side: usize, text: &str) -> Result<Reading> {
        Ok(self.readings(side, &[text])?.remove(0))
    }

    /// Whether a release takes all of a text as one expression, as it must in configuration. In a
    /// line of an ad, it ignores whatever follows a whole expression.
    pub fn takes_whole(&mut self, side: usize, text: &str) -> Result<bool> {
        if self.pair.engines[side].abilities().operations.contains(&Op::Assign) {
            return Ok(self.ask_each(side, Op::Assign, &[text])?[0] != Outcome::Rejected);
        }
        let ad = Program::new(
            &self.settings.with(Op::Evaluate, Form::New),
            format!("[{HOLDER} = ({text}\n)]"),
        );
        Ok(self.pair.engines[side].ask_one(&ad)? != Outcome::Rejected)
    }
}

#[derive(Clone, Debug)]
pub enum Reading {
    /// A list of a label and the operands, or a constant. It has no parentheses.
    Tree(Value),
    Rejected,
    /// The tree is too large to be shown.
    Unknown,
}

impl PartialEq for Reading {
    fn eq(&self, other: &Reading) -> bool {
        match (self, other) {
            (Reading::Tree(ours), Reading::Tree(theirs)) => {
                canon::encode(ours) == canon::encode(theirs)
            }
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}
