use std::io::{self, BufWriter, Write};

use anyhow::{Result, ensure};
use serde_json::json;

use super::options::{Asking, Inputs};
use super::{Exit, complain, print_json};
use crate::engines::Spec;
use crate::input::Item;
use crate::model::canon::Value;
use crate::model::{Op, Outcome};
use crate::text::{printable, printable_lines};

/// Evaluate each ad in one engine
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  classad-diff eval --engine libclassad -e '[Cpus = 4; Big = Cpus > 2]'"
)]
pub struct Eval {
    /// The engine to ask
    #[arg(long, default_value = "rust")]
    engine: Spec,
    /// For each ad, write its canonical encoding or the outcome's word, then a newline
    #[arg(long, conflicts_with = "json")]
    canon: bool,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    inputs: Inputs,
}

fn write_readable(out: &mut impl Write, item: &Item, outcome: &Outcome) -> io::Result<()> {
    match outcome.value() {
        Some(Value::Ad(attributes)) if item.bare && item.program.settings.op == Op::Evaluate => {
            attributes.iter().try_for_each(|(_, value)| writeln!(out, "{value}"))
        }
        Some(Value::Ad(attributes)) => {
            attributes
                .iter()
                .try_for_each(|(name, value)| writeln!(out, "{} = {value}", printable(name)))?;
            writeln!(out)
        }
        Some(Value::String(printed)) => writeln!(out, "{}", printable_lines(printed)),
        _ => writeln!(out, "{}\n", outcome.describe()),
    }
}

impl Eval {
    pub fn run(self, json: bool) -> Result<Exit> {
        let (sources, reading) =
            (self.inputs.required()?, self.inputs.reading(self.asking.for_ads()?));
        let (mut engine, mut out) = (self.engine.start()?, BufWriter::new(io::stdout()));
        let (mut exit, mut documents) = (Exit::Agreement, Vec::new());
        let (mut asked, mut unsupported) = (0, 0);
        let mut fail = |message: String| {
            complain(&message);
            exit = Exit::Failure;
        };
        for source in sources {
            source.read(&reading, &mut |item| {
                let Ok(item) = item.map_err(|error| fail(format!("{error:#}"))) else { return Ok(()) };
                let settings = &item.program.settings;
                ensure!(engine.abilities().allow(settings), "{} does not offer {} in the {} form with these settings", self.engine, settings.op, settings.form);
                let outcome = engine.ask_one(&item.program)?;
                asked += 1;
                unsupported += usize::from(outcome == Outcome::Unsupported);
                let complaint = if outcome == Outcome::Rejected { item.complaint() } else { None };
                match (&outcome, self.canon) {
                    _ if json => {
                        let value = outcome.value().as_ref().map(ToString::to_string);
                        documents.push(json!({"file": item.file, "line": item.line, "outcome": outcome.word(), "value": value}));
                    }
                    (Outcome::Value(bytes), true) => out.write_all(bytes).and_then(|()| writeln!(out))?,
                    (_, true) => writeln!(out, "{}", outcome.word())?,
                    _ if complaint.is_some() => {}
                    _ => write_readable(&mut out, &item, &outcome)?,
                }
                complaint.into_iter().for_each(&mut fail);
                Ok(())
            })?;
        }
        out.flush()?;
        if asked > 0 && unsupported == asked {
            fail(format!(
                "nothing was evaluated: {} answered `unsupported` to every ad",
                self.engine
            ));
        }
        if json {
            print_json(&documents)?;
        }
        Ok(exit)
    }
}
