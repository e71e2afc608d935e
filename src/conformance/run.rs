//! Puts one entry to an engine, in both directions. The engine sees ordinary programs, and
//! nothing of the entry's name, status or answer.

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use strum::Display;

use super::entry::Entry;
use super::expected::Expected;
use crate::engines::{Engine, match_of};
use crate::model::canon::{self, Path, Tolerance, Value};
use crate::model::{FUZZING_NOW, Form, Op, Outcome, Program};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Read,
    Print,
    ReadBack,
}

#[derive(Serialize)]
pub struct Mismatch {
    pub direction: Direction,
    /// Empty where the whole outcome differs.
    pub path: Path,
    /// The attribute's expression as the entry writes it, or else the entry's whole input.
    pub expression: String,
    pub expected: String,
    pub actual: String,
}

#[derive(Default)]
pub struct Trial {
    pub mismatches: Vec<Mismatch>,
    /// Why the engine could not be asked, or not to the end.
    pub obstacle: Option<String>,
    pub read_back: bool,
}

impl Trial {
    pub fn of(entry: &Entry, engine: &mut dyn Engine) -> Trial {
        let mut trial = Trial::default();
        trial.obstacle =
            trial.both_directions(entry, engine).err().map(|error| format!("{error:#}"));
        trial
    }

    fn both_directions(&mut self, entry: &Entry, engine: &mut dyn Engine) -> Result<()> {
        let ads: Vec<_> = [&entry.input].into_iter().chain(&entry.partner).cloned().collect();
        let outcome = evaluate(engine, &ads)?;
        self.compare(Direction::Read, entry, &outcome);
        let has_ad =
            matches!((&entry.expected, &outcome), (Expected::Values(_), Outcome::Value(_)));
        let Some(form) = printed_form(engine, &entry.input).filter(|_| has_ad) else {
            return Ok(());
        };
        let mut printed = Vec::new();
        for ad in &ads {
            let printing =
                Program::new(&ad.settings.with(Op::printing(form), ad.settings.form), &*ad.text);
            let outcome = ask(engine, &printing)?;
            let Some(Value::String(text)) = outcome.value() else {
                self.whole_mismatch(Direction::Print, entry, "the ad's text", &outcome);
                return Ok(());
            };
            printed.push(Program::new(&ad.settings.with(Op::Evaluate, form), text));
        }
        self.compare(Direction::ReadBack, entry, &evaluate(engine, &printed)?);
        self.read_back = true;
        Ok(())
    }

    fn compare(&mut self, direction: Direction, entry: &Entry, outcome: &Outcome) {
        match (&entry.expected, outcome.value()) {
            (Expected::Rejection, _) if *outcome == Outcome::Rejected => {}
            (Expected::Rejection, _) => self.whole_mismatch(direction, entry, "rejected", outcome),
            (Expected::Values(expected), Some(actual @ Value::Ad(_))) => {
                for difference in canon::differences(expected, &actual, Tolerance::Exact) {
                    let [expected, actual] = difference.words();
                    self.mismatches.push(Mismatch {
                        direction,
                        expression: entry.expression_at(&difference.path),
                        path: difference.path,
                        expected,
                        actual,
                    });
                }
            }
            (Expected::Values(_), _) => self.whole_mismatch(direction, entry, "an ad", outcome),
        }
    }

    fn whole_mismatch(
        &mut self,
        direction: Direction,
        entry: &Entry,
        expected: &str,
        outcome: &Outcome,
    ) {
        let (expected, actual) = (expected.into(), outcome.describe());
        let path = Path::default();
        let expression = entry.expression_at(&path);
        self.mismatches.push(Mismatch { direction, path, expression, expected, actual });
    }
}

/// The input's own form, or failing that the new syntax, if the engine both prints and reads it.
fn printed_form(engine: &dyn Engine, input: &Program) -> Option<Form> {
    let abilities = engine.abilities();
    let both_ways = |form: &Form| {
        abilities.operations.contains(&Op::printing(*form)) && abilities.forms.contains(form)
    };
    [input.settings.form, Form::New].into_iter().find(both_ways)
}

fn evaluate(engine: &mut dyn Engine, ads: &[Program]) -> Result<Outcome> {
    match ads {
        [left, right] => {
            ask(engine, &match_of(left, right).context("the two ads cannot be paired")?)
        }
        _ => ask(engine, &ads[0]),
    }
}

fn ask(engine: &mut dyn Engine, program: &Program) -> Result<Outcome> {
    let settings = &program.settings;
    let needs = || {
        format!(
            "op={} form={} dialect={} tz={}",
            settings.op, settings.form, settings.dialect, settings.tz
        )
    };
    ensure!(engine.abilities().allow(settings), "the engine does not offer {}", needs());
    // Only an entry that reads the clock sets it.
    ensure!(
        engine.abilities().clock || settings.now == FUZZING_NOW,
        "the engine's clock cannot be set"
    );
    match engine.ask_one(program)? {
        Outcome::Unsupported => bail!("the engine answered `unsupported` to {}", needs()),
        outcome => Ok(outcome),
    }
}
