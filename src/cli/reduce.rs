use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};
use serde_json::json;

use super::options::{Asking, Inputs, Sides};
use super::{Exit, print_json};
use crate::model::{FUZZING_NOW, Program};
use crate::text::printable_lines;
use crate::triage::Triage;

/// Print the smallest program that shows the same difference
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  classad-diff reduce --left libclassad@23.0.3 -e '[Cpus = 4; Fits = Cpus ?: 1 > 8]'"
)]
pub struct Reduce {
    #[command(flatten)]
    sides: Sides,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    inputs: Inputs,
}

impl Reduce {
    pub fn run(self, json: bool) -> Result<Exit> {
        let [source] = &self.inputs.required()?[..] else { bail!("`reduce` takes one input") };
        let reading = self.inputs.reading(self.asking.for_ads()?);
        let mut programs = source.programs(&reading)?;
        // The input may be a fuzzer's artifact, so also try it with the clock used for fuzzing.
        if self.asking.now.is_none() {
            let at_present =
                programs.iter().filter(|program| program.settings.now == reading.settings.now);
            let then = |program: &Program| Program {
                settings: crate::model::Settings { now: FUZZING_NOW, ..program.settings.clone() },
                text: program.text.clone(),
            };
            programs.extend(at_present.map(then).collect::<Vec<_>>());
        }
        let mut triage = Triage::new(self.sides.start()?, self.sides.tolerance());
        for program in programs {
            triage.pair.require(&program.settings)?;
            let Some(first) = triage.explain(&program)?.into_iter().next() else { continue };
            let (signature, variant) = (first.cause.signature(), first.cause.variant());
            let reduced = first.cause.program.to_bytes();
            eprintln!("{signature} ({variant})");
            if json {
                let reproducer = String::from_utf8_lossy(&reduced);
                print_json(
                    &json!({"signature": signature, "variant": variant, "reproducer": reproducer}),
                )?;
            } else if io::stdout().is_terminal() {
                writeln!(io::stdout(), "{}", printable_lines(reduced))?;
            } else {
                io::stdout().write_all(&[&reduced[..], b"\n"].concat())?;
            }
            return Ok(Exit::Difference);
        }
        eprintln!("The engines agree on this input, so there is nothing to reduce.");
        if json {
            print_json(&json!({"signature": null, "variant": null, "reproducer": null}))?;
        }
        Ok(Exit::Agreement)
    }
}
