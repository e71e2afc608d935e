use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};
use serde_json::json;

use super::options::{Asking, Inputs, Sides};
use super::{Exit, print_json, unless_closed};
use crate::pool::check::{Reduction, reduce};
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
    /// Reduce with the values of private attributes, such as ClaimId, which may then be printed
    #[arg(long)]
    show_private: bool,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    inputs: Inputs,
}

impl Reduce {
    pub fn run(self, json: bool) -> Result<Exit> {
        let [source] = &self.inputs.required()?[..] else { bail!("`reduce` takes one input") };
        let reading = self.inputs.reading(self.asking.for_ads()?);
        let programs = source.programs(&reading)?;
        // The input may be a fuzzer's artifact, so also try it with the clock used for fuzzing.
        let present = self.asking.now.is_none().then_some(reading.settings.now);
        let mut triage = Triage::new(self.sides.start()?, self.sides.tolerance());
        let (cause, is_shown) = match reduce(&mut triage, &programs, present, self.show_private)? {
            Reduction::Found(cause) => (cause, true),
            Reduction::Private(cause) => (cause, false),
            Reduction::NotCompared(why) => {
                bail!(
                    "nothing to reduce, but not all of the input could be compared: {why}; `check` names the attributes"
                )
            }
            Reduction::Agreement => {
                eprintln!("The engines agree on this input, so there is nothing to reduce.");
                if json {
                    print_json(&json!({"signature": null, "variant": null, "reproducer": null}))?;
                }
                return Ok(Exit::Agreement);
            }
        };
        let (signature, variant) = (cause.signature(), cause.variant());
        eprintln!("{signature} ({variant})");
        if !is_shown {
            eprintln!(
                "It needs the value of a private attribute; --show-private prints the program."
            );
        }
        let reduced = is_shown.then(|| cause.program.to_bytes());
        unless_closed(match reduced {
            _ if json => {
                let reproducer = reduced.as_deref().map(String::from_utf8_lossy);
                print_json(
                    &json!({"signature": signature, "variant": variant, "reproducer": reproducer}),
                )
            }
            Some(program) => print_program(&program),
            None => Ok(()),
        })?;
        Ok(Exit::Difference)
    }
}

fn print_program(program: &[u8]) -> Result<()> {
    if io::stdout().is_terminal() {
        Ok(writeln!(io::stdout(), "{}", printable_lines(program))?)
    } else {
        Ok(io::stdout().write_all(&[program, b"\n"].concat())?)
    }
}
