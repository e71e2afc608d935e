//! Asks the two releases about expressions.

use std::time::Duration;

use anyhow::Result;

use super::chains::ungrouped;
use crate::checks::Pair;
use crate::engines::{DEADLINE, LIBCLASSAD, Memory, Request};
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
    let request = |program| Request { deadline, memory: Memory::Zeroed, ..Request::new(program) };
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

    /// An ad whose one attribute is this text.
    pub fn holding(&self, op: Op, text: &str) -> Program {
        let settings = self.settings.with(op, self.settings.form);
        match settings.form {
            Form::Long => Program::new(&settings, format!("{HOLDER} = {text}")),
            _ => Program::new(&settings, format!("[{HOLDER} = {text}\n]")),
        }
    }

    fn ask_each(&mut self, side: usize, op: Op, texts: &[impl AsRef<str>]) -> Result<Vec<Outcome>> {
        let programs: Vec<_> = texts.iter().map(|text| self.holding(op, text.as_ref())).collect();
        self.ask(side, &programs, DEADLINE)
    }

    fn held_values(
        &mut self,
        side: usize,
        op: Op,
        texts: &[impl AsRef<str>],
    ) -> Result<Vec<Reading>> {
        let reading = |outcome| match outcome {
            Outcome::Value(bytes) if bytes.starts_with(b"C1,") => Reading::Tree(bytes),
            Outcome::Rejected => Reading::Rejected,
            _ => Reading::Unknown,
        };
        Ok(self.ask_each(side, op, texts)?.into_iter().map(reading).collect())
    }

    /// How a release reads each text as an attribute of an ad.
    pub fn readings(&mut self, side: usize, texts: &[impl AsRef<str>]) -> Result<Vec<Reading>> {
        self.held_values(side, Op::Tree, texts)
    }

    /// The value of each text by itself, in the place of its tree.
    pub fn values(&mut self, side: usize, texts: &[impl AsRef<str>]) -> Result<Vec<Reading>> {
        self.held_values(side, Op::Evaluate, texts)
    }

    pub fn reading(&mut self, side: usize, text: &str) -> Result<Reading> {
        Ok(self.readings(side, &[text])?.remove(0))
    }

    /// Whether a release takes all of a text as one expression, as it must in configuration. In a
    /// line of an ad, it ignores whatever follows a whole expression.
    pub fn takes_whole(&mut self, side: usize, text: &str) -> Result<bool> {
        let can_assign = self.pair.engines[side].abilities().operations.contains(&Op::Assign);
        if can_assign && self.settings.form == Form::Long {
            return Ok(self.ask_each(side, Op::Assign, &[text])?[0] != Outcome::Rejected);
        }
        let ad = Program::new(
            &self.settings.with(Op::Evaluate, Form::New),
            format!("[{HOLDER} = ({text}\n)]"),
        );
        Ok(self.pair.engines[side].ask_one(&ad)? != Outcome::Rejected)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    /// In its encoding, so that a tree of any depth can be compared.
    Tree(Vec<u8>),
    Rejected,
    /// The release crashes on it, or gives up.
    Unknown,
}

impl Reading {
    /// Whether they are the same, but for how chains of `&&` and `||` are grouped.
    pub fn means(&self, other: &Reading) -> bool {
        let meaning = |own: &Reading| own.tree().map(|tree| canon::encode(&ungrouped(tree)));
        self == other || meaning(self).is_some_and(|own| Some(own) == meaning(other))
    }

    /// A list of a label and the operands, or a constant. It has no parentheses.
    pub fn tree(&self) -> Option<Value> {
        /// Each level takes some of the stack, and each clause of a policy is a level.
        const DEEPEST: u32 = 2048;
        let Reading::Tree(bytes) = self else { return None };
        let Value::Ad(mut attributes) = canon::decode_to_depth(bytes, DEEPEST)? else {
            return None;
        };
        Some(attributes.pop()?.1)
    }
}
