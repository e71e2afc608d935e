//! What a release of HTCondor brings to configuration: its version, its defaults and its templates.
//! They are asked of its libcondor_utils.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::{Error, Result};

use crate::checks::Pair;
use crate::engines::Engine;
use crate::model::canon::{self, Value};
use crate::model::{Form, Op, Program, Settings};
use crate::pool::upgrade::releases::{HOLDER, NEW, OLD};

/// Configuration is read as by the left engine of a pair.
pub struct BuiltIn {
    engines: RefCell<[Box<dyn Engine>; 2]>,
    pub versions: [Vec<u32>; 2],
    texts: RefCell<HashMap<(usize, String), Option<String>>>,
    values: RefCell<HashMap<String, Option<Value>>>,
    /// Expanding a macro cannot fail, so the first failure of an engine waits here.
    failure: RefCell<Option<Error>>,
}

impl BuiltIn {
    pub fn new(pair: &Pair) -> Result<BuiltIn> {
        let numbers =
            |version: &str| version.split('.').map_while(|part| part.parse().ok()).collect();
        let versions = pair.identities().map(|engine| numbers(&engine.release().version));
        let (texts, values, failure) = Default::default();
        Ok(BuiltIn { engines: pair.fresh()?.engines.into(), versions, texts, values, failure })
    }

    /// Fails if an engine could not be asked since the last call.
    pub fn check(&self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)
    }

    fn or_note<T>(&self, result: Result<Option<T>>) -> Option<T> {
        result.map_err(|error| _ = self.failure.borrow_mut().get_or_insert(error)).ok().flatten()
    }

    fn text(&self, side: usize, name: &str) -> Option<String> {
        let (mut texts, key) = (self.texts.borrow_mut(), (side, name.to_ascii_uppercase()));
        let ask = || self.or_note(self.engines.borrow_mut()[side].built_in(name));
        texts.entry(key).or_insert_with(ask).clone()
    }

    /// Our own engine has none.
    fn has_defaults(&self, side: usize) -> bool {
        self.text(side, "LOG").is_some()
    }

    /// If not, a knob of HTCondor's cannot be told from a macro of the user's.
    pub fn knows_the_knobs(&self) -> bool {
        self.has_defaults(OLD) || self.has_defaults(NEW)
    }

    pub fn default_of(&self, knob: &str) -> Option<String> {
        self.text(if self.has_defaults(OLD) { OLD } else { NEW }, knob)
    }

    /// Whether either release has this value by default.
    pub fn is_default(&self, knob: &str, value: &str) -> bool {
        let words = |text: &str| text.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
        [OLD, NEW]
            .iter()
            .any(|side| self.text(*side, knob).is_some_and(|own| words(&own) == words(value)))
    }

    /// A template that only the new release has may stand under `if version`.
    pub fn template(&self, category: &str, name: &str) -> Option<String> {
        [OLD, NEW].iter().find_map(|side| self.text(*side, &format!("{category}:{name}")))
    }

    pub fn evaluate(&self, expression: &str) -> Option<Value> {
        let ask = || {
            let settings = Settings::default().with(Op::Assign, Form::Long);
            let program = Program::new(&settings, format!("{HOLDER} = {expression}"));
            let answer =
                self.or_note(self.engines.borrow_mut()[OLD].ask_one(&program).map(Some))?;
            canon::attribute(&answer.value()?, HOLDER.as_bytes()).cloned()
        };
        self.values.borrow_mut().entry(expression.into()).or_insert_with(ask).clone()
    }
}
